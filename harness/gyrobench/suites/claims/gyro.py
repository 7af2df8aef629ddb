"""Candy and Fahey: GYRO's column transpose, and its two brackets."""

from functools import partial

from gyrobench.data.records import dig
from gyrobench.report.sections.gkv_overlap import efficiency
from gyrobench.report.views import phase
from gyrobench.suites.claims._charts import from_report, times
from gyrobench.suites.claims._claim import LEEWAY, OR_SIMULATED, Claim, Needs, Paper, Rule, Unit
from gyrobench.suites.claims._evidence import Evidence, Reading, by_round, ratio
from gyrobench.suites.claims._experiment import Experiment, Site, simulation

_COLUMNS = phase("column transpose")
_PLOTS = times({"Columns per step": _COLUMNS})

# Without computation, a rank's time in the transposes holds no waiting for another's bracket.
COLUMN = (
    Experiment(
        "gyro-column-cluster",
        Site.CLUSTER,
        "gyro-column",
        {"variants": ["paper"], "options": {"only": "communication"}},
        _PLOTS,
    ),
    simulation("gyro-column-simulated", "gyro-column", {"variants": ["paper"]}, _PLOTS),
)


def _grid(modes: int) -> list[int]:
    return [128, 20, modes, 2, 2]


# The grid varies slowest, so that a round times the two brackets back to back.
_axes = {"grid": [_grid(modes) for modes in (16, 32, 48, 64, 128)], "bracket": ["direct", "fft"]}
CROSSOVER = Experiment(
    "gyro-crossover-node", Site.NODE, "gyro-crossover", {"vary": _axes, "launches": 9}, from_report("brackets")
)


def _column_efficiency(evidence: Evidence) -> Reading:
    few, *_, many = evidence.experiment.study.ranks
    ends = (evidence.series(f"{ranks} ranks", _COLUMNS, ranks=ranks) for ranks in (few, many))
    return by_round(lambda first, last: efficiency(few, first, many, last), *ends)


def _lead(winner: str, other: str, modes: int, evidence: Evidence) -> Reading:
    seconds = partial(dig, path="results.bracket_seconds")
    return ratio(*(evidence.series(name, seconds, bracket=name, grid=_grid(modes)) for name in (other, winner)))


_LOCAL = "A bracket sends nothing, so any rank count can decide. The paper does not give its radial grid."


def _direct_wins(modes: int, machine: str) -> Claim:
    return Claim(
        f"gyro-direct-{modes}",
        f"The direct bracket beats the FFT at {modes} modes",
        f"preferred on the {machine}",
        f"The crossover differed by machine. One mode a processor, and 20 orbit points (Fig. 7). {_LOCAL}",
        "the FFT bracket's time over the direct one's",
        partial(_lead, "direct", "fft", modes),
        Rule.faster(),
        Needs(network=False),
        [CROSSOVER],
    )


PAPER = Paper(
    "gyro",
    "GYRO: the column transpose and the brackets",
    "Candy and Fahey, GYRO performance on a variety of MPP systems. General Atomics report GA-A25048, 2005.",
    [
        Claim(
            "gyro-column-scaling",
            "The column transpose scales at fixed size",
            "near 1/processors",
            "From 8 processors, on a Cray X1 and an Opteron cluster with InfiniBand; less so on an IBM Power3 "
            "(Fig. 5). The text gives neither times nor the grid.",
            "the column transposes' efficiency from 8 ranks to 64",
            _column_efficiency,
            Rule(Unit.SHARE, low=1 - LEEWAY),
            Needs(64, places=OR_SIMULATED, remark="with 'cores_per_node' below 64"),
            COLUMN,
        ),
        _direct_wins(16, "IBM Power3"),
        _direct_wins(32, "AMD Opteron"),
        _direct_wins(48, "Cray X1"),
        Claim(
            "gyro-fft-128",
            "The FFT bracket wins on very large grids",
            "faster on very large grids",
            f"The paper names no size, but its FFTs rarely had more than 64 modes; we take twice that. {_LOCAL}",
            "the direct bracket's time over the FFT's",
            partial(_lead, "fft", "direct", 128),
            Rule.faster(),
            Needs(network=False),
            [CROSSOVER],
        ),
    ],
)
