"""Preissl et al.: the particle shift with coarrays."""

from gyrobench.data.results import step_time
from gyrobench.suites.claims._charts import times
from gyrobench.suites.claims._claim import ALIKE, Claim, Needs, Paper, Rule, Unit
from gyrobench.suites.claims._evidence import Evidence, Reading, by_round, least, ratio, time_over
from gyrobench.suites.claims._experiment import CHOOSING, Experiment, Site

_MPI = ["mpi-ms", "mpi-ss"]
_BEST_BATCHES = range(500, 1501)
_NATIVE = "with coarrays whose atomic_fetch_add works"


def _on_hopper(name: str, ranks: int, threads: int, variants: list[str]) -> Experiment:
    # With threads, each of them puts, in the batches of the paper's section 4.
    options = {"threaded_puts": True, "batch": 256 * threads} if threads > 1 else {}
    shape = {"title": "GTS particle shift", "ranks": [ranks], "threads": [threads], "variants": variants, **CHOOSING}
    return Experiment(f"gts-{name}-cluster", Site.CLUSTER, "gts-weak", {**shape, "options": options})


LARGEST = _on_hopper("largest", 21120, 6, [*_MPI, "caf-atomic"])
SMALLEST = _on_hopper("smallest", 1600, 6, [*_MPI, "caf-atomic", "caf-lock"])
ONE_THREAD = _on_hopper("one-thread", 131072, 1, _MPI)
NODE = Experiment(
    "gts-node", Site.NODE, "gts-node", {"ranks": [2], "variants": [*_MPI, "caf-atomic", "caf-lock"], **CHOOSING}
)

_batches = {"variants": ["caf-atomic"], "vary": {"batch": [16, 128, 512, 1024, 8192, 65536]}, **CHOOSING}
_by_batch = times({"Time per step": step_time}, "Batch (particles a put)")
BATCHES = (
    Experiment("gts-batch-cluster", Site.CLUSTER, "gts-batch", {**_batches, "ranks": [1600]}, _by_batch),
    Experiment(
        "gts-batch-node",
        Site.NODE,
        "gts-batch",
        {**_batches, "ranks": [2], "options": {"procs": [2, 1], "steps": 5}},
        _by_batch,
    ),
)


def _coarray_gain(evidence: Evidence) -> Reading:
    *two_sided, coarrays = evidence.variants([*_MPI, "caf-atomic"])
    return ratio(least(two_sided), coarrays)


def _lock_cost(evidence: Evidence) -> Reading:
    return by_round(lambda lock, atomic: lock / atomic - 1, *evidence.variants(["caf-lock", "caf-atomic"]))


def _batch_lag(evidence: Evidence) -> Reading:
    timed = {size: evidence.series(f"batch {size}", batch=size) for size in evidence.experiment.study.vary["batch"]}
    inside = least(series for size, series in timed.items() if size in _BEST_BATCHES)
    return ratio(inside, least(series for size, series in timed.items() if size not in _BEST_BATCHES))


_HOPPER = "On a Cray XE6 with native coarrays and hardware atomics, 64 domains and 1.5 million particles a rank."
_NO_SCALE = "The paper names no scale for it; we ask for that of its smallest runs, 1,600 ranks."

PAPER = Paper(
    "gts",
    "GTS: the particle shift",
    "Preissl, Wichmann, Long, Shalf, Ethier and Koniges, Multithreaded global address space communication techniques "
    "for gyrokinetic fusion applications on ultra-scale platforms. SC11.",
    [
        Claim(
            "gts-coarrays",
            "Coarrays beat the best MPI shifter at the largest scale",
            "58% faster: 1.58×",
            f"100 shifts took 55.5 s against 87.6 s, on 21,120 ranks of 6 threads. {_HOPPER} In GTS itself the gain "
            "was 52%.",
            "the faster MPI shifter's time over caf-atomic's",
            _coarray_gain,
            Rule.gain(1.58),
            Needs(21120, 6, remark=_NATIVE),
            [LARGEST, NODE],
        ),
        Claim(
            "gts-coarrays-early",
            "With threads, coarrays lead from the smallest scale",
            "faster from 9,600 cores",
            f"With 6 threads a rank. {_HOPPER} The text gives no times.",
            "the faster MPI shifter's time over caf-atomic's",
            _coarray_gain,
            Rule.faster(),
            Needs(1600, 6, remark=_NATIVE),
            [SMALLEST, NODE],
        ),
        Claim(
            "gts-single-stage",
            "With one thread, the single-stage MPI shifter loses to the multi-stage one",
            "1.27× the time",
            f"100 shifts took 482.9 s against 380.2 s, on 131,072 ranks. {_HOPPER}",
            "mpi-ss's time over mpi-ms's",
            time_over("mpi-ss", "mpi-ms"),
            Rule.gain(482.9 / 380.2),
            Needs(131072),
            [ONE_THREAD, NODE],
        ),
        Claim(
            "gts-locks",
            "Locks cost little more than atomics",
            "5%",
            f"On a Cray XE6 with native coarrays and hardware atomics. {_NO_SCALE}",
            "caf-lock's time beyond caf-atomic's",
            _lock_cost,
            Rule.cost(0.05),
            Needs(1600, remark=_NATIVE),
            [SMALLEST, NODE],
        ),
        Claim(
            "gts-batch",
            "Puts of 500 to 1500 particles are the best",
            "500 to 1500 particles",
            f"With one thread, on a Cray XE6 with native coarrays and hardware atomics. {_NO_SCALE}",
            "the best time within that range over the best outside",
            _batch_lag,
            Rule(Unit.RATIO, high=1 + ALIKE),
            Needs(1600, remark=_NATIVE),
            BATCHES,
        ),
    ],
)
