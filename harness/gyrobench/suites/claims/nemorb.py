"""Ribeiro and Haefele: the Fourier filter, and the matrix transpose at scale."""

from functools import partial

from gyrobench.base.units import format_bytes
from gyrobench.data.records import Record, dig
from gyrobench.data.results import Quantity, step_time
from gyrobench.report.sections.costs import start_up
from gyrobench.report.views import phase
from gyrobench.suites.claims._charts import times
from gyrobench.suites.claims._claim import LEEWAY, OR_SIMULATED, Claim, Needs, Paper, Rule, Unit
from gyrobench.suites.claims._evidence import Evidence, Reading, by_round, least, ratio, time_over
from gyrobench.suites.claims._experiment import CHOOSING, Experiment, Site, simulation

_METHODS = ["xor", "xor-datatype", "alltoall", "alltoall-datatype"]
_LAYOUTS = ["xor", "hybrid", "shared", "two-level"]
_TRANSPOSE = phase("transpose")
_TRANSPOSES = times({"Transposes per step": _TRANSPOSE})
_FIRST_COUNT = 32  # with fewer ranks, much of a transpose stays within a node

_spectra = {"title": "NEMORB filter", "variants": ["xor"], "vary": {"spectrum": ["c2c", "r2c", "partial"]}}
SPECTRA = (
    Experiment("nemorb-spectra-cluster", Site.CLUSTER, "nemorb-spectra", {**_spectra, "ranks": [1024]}),
    Experiment("nemorb-spectra-node", Site.NODE, "nemorb-node", {**_spectra, "ranks": [2]}),
    simulation("nemorb-spectra-simulated", "nemorb-spectra", {**_spectra, "ranks": [256]}),
)

_methods = {"title": "NEMORB's four transposes", "variants": _METHODS, "vary": {}, "options": {"spectrum": "r2c"}}
METHODS = (
    Experiment(
        "nemorb-methods-cluster", Site.CLUSTER, "nemorb-strong", {**_methods, **CHOOSING, "ranks": [1024]}, _TRANSPOSES
    ),
    Experiment("nemorb-methods-node", Site.NODE, "nemorb-node", {**_methods, **CHOOSING, "ranks": [2]}, _TRANSPOSES),
)

_weak = {"variants": ["xor", "gather"], "ranks": [8, 16, 32, 64, 128, 256]}
WEAK = (
    Experiment("nemorb-gather-cluster", Site.CLUSTER, "nemorb-weak", _weak, _TRANSPOSES),
    simulation("nemorb-gather-simulated", "nemorb-weak", _weak, _TRANSPOSES),
)

_peers = {"title": "Matrix transpose", "variants": ["xor", "fftw", "scalapack"]}
PEERS = (
    Experiment("nemorb-libraries-cluster", Site.CLUSTER, "transpose-strong", {**_peers, "ranks": [1024]}),
    Experiment("nemorb-libraries-node", Site.NODE, "transpose-node", {**_peers, "ranks": [2]}),
)

LAYOUTS = (
    Experiment(
        "nemorb-layouts-cluster",
        Site.CLUSTER,
        "transpose-layouts",
        {"ranks": [32768], "options": {"grid": [524288, 524288]}, **CHOOSING},  # 128 MiB a core
    ),
    Experiment("nemorb-layouts-node", Site.NODE, "transpose-layouts-emulated", {"ranks": [4], **CHOOSING}),
)
TWO_LAYOUTS = simulation(
    "nemorb-layouts-simulated",
    "transpose-layouts",
    {
        "title": "Matrix transpose, flat against two-level",
        "ranks": [256],
        "variants": ["xor", "two-level"],
        "options": {"grid": [32768, 65536]},
    },
)


def _gain(before: str, after: str, evidence: Evidence) -> Reading:
    return ratio(evidence.series(before, spectrum=before), evidence.series(after, spectrum=after))


def _growth(variant: str, evidence: Evidence) -> Reading:
    counts = evidence.experiment.study.ranks[-1], _FIRST_COUNT
    return ratio(*(evidence.series(f"{n} ranks", _TRANSPOSE, variant=variant, ranks=n) for n in counts))


def _lead_of_first(quantity: Quantity, evidence: Evidence) -> Reading:
    first, *others = evidence.variants(evidence.experiment.study.variants, quantity)
    return ratio(least(others), first)


def _hybrid_lag(evidence: Evidence) -> Reading:
    (hybrid,) = evidence.variants(["hybrid"])
    return ratio(hybrid, least(evidence.variants(name for name in _LAYOUTS if name != "hybrid")))


def _start_up_gain(evidence: Evidence) -> Reading:
    return by_round(lambda flat, *others: flat / max(others), *evidence.variants(_LAYOUTS, start_up))


def _memory_gain(evidence: Evidence) -> Reading:
    def in_all(record: Record) -> float | None:
        return (a_rank := dig(record, "memory.mpi_bytes")) and float(a_rank * record["ranks"])

    return ratio(*(evidence.series(name, in_all, format_bytes, variant=name) for name in ("xor", "hybrid")))


_ITER = "one clone of 512 x 2048 x 1024, on up to 1024 cores"
_PETAFLOP = "Weak scaling at 128 MB a core, to 32k or 64k cores, with one run each."
_AT_FULL_SCALE = Needs(32768, remark="with a power of two as 'cores_per_node'")
_WEAK = "Bull CSC, 512 x 2048 points and one toroidal plane a task (Fig. 4). The text gives no times."

PAPER = Paper(
    "nemorb",
    "NEMORB: the Fourier filter and the transpose",
    "Ribeiro and Haefele, NEMORB's Fourier filter and distributed matrix transposition on petaflop systems.",
    [
        Claim(
            "nemorb-real-transforms",
            "Real transforms speed the filter up",
            "1.5× to 2.0×",
            f"On Bull JSC and Bull CSC, with XOR, for {_ITER}, at the most cores.",
            "the step with c2c over that with r2c",
            partial(_gain, "c2c", "r2c"),
            Rule.gain(1.5, 2.0),
            Needs(1024),
            SPECTRA,
        ),
        Claim(
            "nemorb-partial-transpose",
            "Not sending the filter's zeros gains a little more",
            "5 to 10%: 1.05× to 1.10×",
            f"Over real transforms, for {_ITER}. Below 4 ranks there is no pair to skip. Our partial also "
            "never works out the modes that it drops, so a gain in its FFTs counts too.",
            "the step with r2c over that with partial",
            partial(_gain, "r2c", "partial"),
            Rule.gain(1.05, 1.10),
            Needs(1024),
            (SPECTRA[0], SPECTRA[2], SPECTRA[1]),
        ),
        Claim(
            "nemorb-both-gains",
            "The two gains together",
            "1.7× to 2.2×",
            f"On Bull JSC and Bull CSC, for {_ITER}.",
            "the step with c2c over that with partial",
            partial(_gain, "c2c", "partial"),
            Rule.gain(1.7, 2.2),
            Needs(1024),
            SPECTRA,
        ),
        Claim(
            "nemorb-xor-fastest",
            "XOR with packed buffers is the fastest of four transposes",
            "fastest on both Bull systems",
            f"For {_ITER}. On an IBM Power6, MPI_Alltoall with derived types was the fastest: it depends on the "
            "machine.",
            "the transposes of the fastest other method over xor's",
            partial(_lead_of_first, _TRANSPOSE),
            Rule.faster(),
            Needs(1024),
            METHODS,
        ),
        Claim(
            "nemorb-xor-gather",
            "XOR beats a sequence of gathers",
            "faster at scale",
            _WEAK,
            "gather's transposes over xor's, on 256 ranks",
            time_over("gather", "xor", _TRANSPOSE),
            Rule.faster(),
            Needs(256, places=OR_SIMULATED),
            WEAK,
        ),
        Claim(
            "nemorb-xor-flat",
            "XOR's weak scaling is flat",
            "mostly flat to 256 cores",
            _WEAK,
            f"xor's transposes on 256 ranks over those on {_FIRST_COUNT}",
            partial(_growth, "xor"),
            Rule(Unit.RATIO, high=1 + LEEWAY),
            Needs(256, places=OR_SIMULATED),
            WEAK,
        ),
        Claim(
            "nemorb-gather-linear",
            "A sequence of gathers slows down with the ranks",
            "linear in the cores",
            _WEAK,
            f"gather's transposes on 256 ranks over those on {_FIRST_COUNT}",
            partial(_growth, "gather"),
            Rule.gain(256 / _FIRST_COUNT),
            Needs(256, places=OR_SIMULATED),
            WEAK,
        ),
        Claim(
            "nemorb-fftw",
            "FFTW's transpose is slower than XOR",
            "3×",
            "FFTW 3.3 on Bull CSC, for a matrix of 32768 x 32768 on 1024 tasks.",
            "fftw's time over xor's",
            time_over("fftw", "xor"),
            Rule.gain(3),
            Needs(1024),
            PEERS,
        ),
        Claim(
            "nemorb-scalapack",
            "ScaLAPACK's transpose is far slower than XOR",
            "58×",
            "Intel MKL's BLACS on Bull CSC, for a matrix of 32768 x 32768 on 1024 tasks.",
            "scalapack's time over xor's",
            time_over("scalapack", "xor"),
            Rule.gain(58),
            Needs(1024),
            PEERS,
        ),
        Claim(
            "nemorb-flat-layout",
            "Flat is faster than the hybrid, shared and two-level layouts",
            "the others take about 1.5×",
            f"On Bull CSC. {_PETAFLOP} On Blue Gene/Q, two-level was by far the fastest: it depends on the machine. "
            "Of the others, only two-level can be simulated.",
            "the fastest other layout's time over flat's",
            partial(_lead_of_first, step_time),
            Rule.gain(1.5),
            _AT_FULL_SCALE,
            (LAYOUTS[0], TWO_LAYOUTS, LAYOUTS[1]),
        ),
        Claim(
            "nemorb-hybrid-layout",
            "Hybrid is never the fastest layout",
            "on none of four machines",
            _PETAFLOP,
            "hybrid's time over the fastest other layout's",
            _hybrid_lag,
            Rule.faster(),
            _AT_FULL_SCALE,
            LAYOUTS,
        ),
        Claim(
            "nemorb-start-up",
            "The other three layouts start up faster than flat",
            "an order of magnitude",
            f"On Cray XE6 and IBM iDataPlex, where flat took 200 s, and more so on Bull CSC. {_PETAFLOP}",
            "flat's start-up over the slowest other layout's",
            _start_up_gain,
            Rule.gain(10),
            _AT_FULL_SCALE,
            LAYOUTS,
        ),
        Claim(
            "nemorb-mpi-memory",
            "Hybrid leaves MPI less memory to hold",
            "an order of magnitude",
            f"On all four machines. {_PETAFLOP}",
            "MPI's memory in all, flat over hybrid",
            _memory_gain,
            Rule.gain(10),
            _AT_FULL_SCALE,
            LAYOUTS,
        ),
    ],
)
