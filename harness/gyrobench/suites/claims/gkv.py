"""Maeyama et al.: GKV's messages, their mapping onto a torus, and their masking."""

from dataclasses import replace
from functools import partial
from itertools import chain
from math import inf

from gyrobench.report.sections.gkv_overlap import efficiency
from gyrobench.report.views import phase
from gyrobench.stats.estimates import Estimate, estimate
from gyrobench.stats.masking import CONTROL, Halves, masking_rates, shorter_communication
from gyrobench.suites.claims._charts import halves, times
from gyrobench.suites.claims._claim import OR_SIMULATED, Claim, Needs, Paper, Place, Rule, Unit
from gyrobench.suites.claims._evidence import Evidence, Missing, Reading, Series, by_round
from gyrobench.suites.claims._experiment import Experiment, Site

# The send count and the calls a step.
_TABLE_1 = {
    "transpose-f": (40960, 12),
    "transpose-fields": (5120, 16),
    "halo-z": (410240, 8),
    "halo-v": (410240, 8),
    "halo-mu": (410240, 8),
    "reduction": (25640, 8),
}
_PHASES = times({"Transposes per step": phase("transpose"), "Halos per step": phase("halo")})

_target = {"grid": [1024, 1024, 96, 96, 32, 2], "procs": [64, 12, 12, 4, 2]}
TARGET = Experiment(
    "gkv-table-1", Site.PLAN, "gkv-strong", {"ranks": [73728], "variants": [CONTROL], "options": _target}
)
MAPPING = (
    Experiment(
        "gkv-mapping-cluster",
        Site.CLUSTER,
        "simulated-gkv-paper",
        {"threads": [8], "launches": 6, "options": {"steps": 10, "warmup": 2}},
        _PHASES,
        torus=True,
    ),
    Experiment("gkv-mapping-simulated", Site.SIMULATION, "simulated-gkv-paper", {}, _PHASES, simulated_on="k-torus"),
)
MASKING = Experiment(
    "gkv-masking-cluster",
    Site.CLUSTER,
    "gkv-breakdown",
    {"variants": [CONTROL, "master-dynamic"], "options": {"trace": False}},
    halves,
)
LINK = Experiment("gkv-masking-link", Site.LINK, "gkv-masking", plots=halves)
STRONG = Experiment(
    "gkv-strong-cluster", Site.CLUSTER, "gkv-strong", {"ranks": [512, 4096], "variants": ["master-dynamic"], "vary": {}}
)


def _table_1(evidence: Evidence) -> Reading:
    try:
        ours = {each["name"]: (each["count"], each["calls_per_step"]) for each in evidence.plan["messages"]}
    except (KeyError, TypeError):
        raise Missing("its plan is damaged") from None
    share = sum(ours.get(name) == row for name, row in _TABLE_1.items()) / len(_TABLE_1)
    basis = ", ".join(f"{name} {count} x {calls}" for name, (count, calls) in ours.items())
    return Reading(Estimate(share, share, share, coverage=1, count=1), basis)


def _cut(name: str, evidence: Evidence) -> Reading:
    before = evidence.series("linear and blocking", phase(name), placement="linear", variant="blocking")
    after = evidence.series("segmented and simultaneous", phase(name), placement="segmented", variant="simultaneous")
    return by_round(lambda old, new: 1 - new / old, before, after)


def _halves(variant: str, evidence: Evidence) -> list[Series]:
    parts = {"C": "compute", "T": "communication", "step": False}
    return [evidence.series(f"{variant}'s {label}", variant=variant, only=only) for label, only in parts.items()]


def _masking(variant: str, evidence: Evidence) -> Reading:
    series = _halves(variant, evidence), _halves(CONTROL, evidence)
    own, control = (Halves(*(each.samples for each in parts)) for parts in series)
    rate = estimate(masking_rates(own, control))
    used = list(chain(*series))
    too_long = estimate(shorter_communication(own, control)).median > estimate(own.compute).median
    doubt = "communication took longer than the computation that was to hide it" if too_long else ""
    return Reading(rate, ", ".join(map(str, used)), tuple(each.measurement for each in used), doubt)


def _efficiency_lost(evidence: Evidence) -> Reading:
    few, many = evidence.experiment.study.ranks
    ends = (evidence.series(f"{ranks} ranks", ranks=ranks) for ranks in (few, many))
    return by_round(lambda first, last: 1 - efficiency(few, first, many, last), *ends)


_ON_K = "On K, for 256 x 256 x 32 x 32 x 32 x 2 points on 512 ranks of 8 threads (Fig. 4)."
_MAPPED = f"{_ON_K} K's own all-to-all and its default placement are not simulated."
_ON_A_TORUS = Needs(512, places=OR_SIMULATED, remark="on a torus that the machine file describes")
_RATE = "masking rate, (C + T − step) / T"
_STRICT = (
    f"Our T is the shorter of the variant's and {CONTROL}'s. {CONTROL.capitalize()} overlaps nothing, so any "
    "positive rate of its own is error, and is taken off."
)

PAPER = Paper(
    "gkv",
    "GKV: mapping and overlap",
    "Maeyama, Watanabe, Idomura, Nakata, Nunami and Ishizawa, Improved strong scaling of a spectral/finite difference "
    "gyrokinetic code for multi-scale plasma turbulence. Parallel Computing 49 (2015) 1–12.",
    [
        Claim(
            "gkv-table-1",
            "The messages of a step",
            "six rows of counts and calls",
            "Table 1, for 1024 x 1024 x 96 x 96 x 32 x 2 points on 64 x 12 x 12 x 4 x 2 ranks: "
            + ", ".join(f"{name} {count} x {calls}" for name, (count, calls) in _TABLE_1.items())
            + ". The paper does not give its 641 x 320 modes; we inferred them from this table. It omits the "
            "fields' halo in z.",
            "the rows that our plan gives exactly",
            _table_1,
            Rule(Unit.SHARE, low=1, high=1, published=(1,)),
            Needs(places=(Place.PLAN,), network=False),
            [TARGET],
        ),
        Claim(
            "gkv-mapping-transposes",
            "Segmented mapping cuts the transposes",
            "42%",
            _MAPPED,
            "the cut in the slowest rank's transposes",
            partial(_cut, "transpose"),
            Rule.saving(0.42),
            _ON_A_TORUS,
            MAPPING,
        ),
        Claim(
            "gkv-mapping-halos",
            "Segmented mapping and simultaneous sends cut the halos",
            "80%",
            _MAPPED,
            "the cut in the slowest rank's halos",
            partial(_cut, "halo"),
            Rule.saving(0.80),
            _ON_A_TORUS,
            MAPPING,
        ),
        Claim(
            "gkv-masking",
            "A pipeline with a communicating master thread masks most communication",
            "about 80%",
            f"{_ON_K} On BX900, with 4 threads and too little computation, it masked 63% of the transposes and 36% "
            f"of the halos. With one thread it can mask nothing. {_STRICT}",
            f"master-dynamic's {_RATE}",
            partial(_masking, "master-dynamic"),
            Rule.saving(0.80),
            Needs(512, 8, remark="with a network fast enough that T is less than C"),
            [MASKING],
        ),
        Claim(
            "gkv-masking-polled",
            "Our polled pipeline masks as much, with no thread to spare",
            "about 80%, by another method",
            f"{_ON_K} This tests the pipelining over mu, and not the paper's way of driving it. {_STRICT}",
            f"polled's {_RATE}",
            partial(_masking, "polled"),
            Rule.saving(0.80),
            Needs(2, places=(Place.REAL, Place.EMULATED), remark="with a link on which T is a little less than C"),
            [LINK],
        ),
        Claim(
            "gkv-strong-scaling",
            "With all of it, strong scaling loses little",
            "92.8% efficient: 7.2% lost",
            "On K, for 1024 x 1024 x 32 x 32 x 32 points, from 4,096 cores to 32,768, with 8 threads a rank (Fig. 5). "
            "With no optimisation it was 61.5%.",
            "master-dynamic's efficiency, short of 100%",
            _efficiency_lost,
            replace(Rule.cost(1 - 0.928), low=-inf),
            Needs(4096, 8),
            [STRONG],
        ),
    ],
)
