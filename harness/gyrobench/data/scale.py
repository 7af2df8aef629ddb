"""The folder of `gyrobench scale`: a sweep for each trial, and a journal that says what each was for."""

from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Literal, Self

from gyrobench.base.options import Options
from gyrobench.data.records import SCHEMA, Record, checked, read_json, write_json
from gyrobench.data.results import EFFICIENCY, Measurement, Results, load_results, results_in
from gyrobench.data.store import SWEEP, Store
from gyrobench.study.programs import program_or_plain

JOURNAL = "scale.json"

Role = Literal["pilot", "strong", "weak", "probe", "search", "final"]


@dataclass(frozen=True)
class Request:
    """What the user asked for."""

    case: str  # a program's name, or a deck's
    deck: Record | None = None
    options: Record = field(default_factory=dict)
    variant: str = ""
    threads: int = 1
    nodes: int | None = None
    budget: float | None = None  # node-hours
    efficiency: float = EFFICIENCY
    launches: int | None = None
    timeout: float | None = None


@dataclass
class Entry:
    """A trial that was begun. Once `done`, it is never run again, since later choices rest on it."""

    role: Role
    nodes: int
    points: list[str] = field(default_factory=list)  # their ids
    node_hours: float = 0  # charged so far
    done: bool = False


@dataclass(frozen=True)
class ForecastRung:
    """A step's seconds, with an 80% interval."""

    nodes: int
    ranks: int
    settings: str
    seconds: float
    low: float
    high: float
    untested: bool = False  # further than real machines have tested


@dataclass(frozen=True)
class Outlook:
    """What is forecast beyond the strong scaling's last rung."""

    rungs: list[ForecastRung]
    next_nodes: int  # of the one run that would narrow it most
    span_then: float  # high over low at the furthest rung, after that run
    caveats: list[str]


@dataclass
class Journal:
    request: Request
    title: str
    program: str
    # The room that it began with. Another allocation or a fuller memory must not change its ladder.
    nodes: int
    memory_bytes: int | None
    machine_file: str = ""
    origin: str = ""  # the folder in which it began, by which a copy is told from it
    identity: Record = field(default_factory=dict)  # what all its sweeps must share
    trials: dict[str, Entry] = field(default_factory=dict)  # by folder, in order
    final: str = "final"  # the trial that decides; a raised budget may have led to several
    finalists: dict[str, str] = field(default_factory=dict)  # the ids of the points `own`, `rival` and `library`
    own_changed: bool = False  # the user's settings cannot run on the finalists' ranks, so `own` is the nearest
    left_out: list[str] = field(default_factory=list)
    fragment: str = ""
    script: str = ""
    outlook: Outlook | None = None
    finished: bool = False

    @classmethod
    def find(cls, folder: Path) -> Self | None:
        path = folder / JOURNAL
        return checked(cls, read_json(path), path) if path.is_file() else None

    @property
    def node_hours(self) -> float:
        return sum(entry.node_hours for entry in self.trials.values())

    def save(self, folder: Path) -> None:
        write_json(folder / JOURNAL, {"schema": SCHEMA, **asdict(self)})

    def reopen(self, folder: Path) -> None:
        """Nothing gave a time, so whoever mends the cause may try again, also with other settings."""
        self.identity = {}
        for entry in self.trials.values():
            entry.done = False
        self.save(folder)

    def raise_budget(self, request: Request, folder: Path) -> None:
        """Whatever the smaller one left out is decided again. All that was measured stays."""
        self.request, self.finished, self.outlook = request, False, None
        for name, entry in self.trials.items():
            entry.done = entry.done and not lacks_launches(folder / name)

    def sweeps(self, folder: Path, *roles: Role) -> list[Path]:
        """Those that exist, of these roles or of all."""
        paths = (folder / Path(name).name for name, each in self.trials.items() if not roles or each.role in roles)
        return [path for path in paths if (path / SWEEP).exists()]


@dataclass(eq=False, kw_only=True)
class Ladder(Results):
    """The rungs of one scaling, as if one sweep had measured them. The strong one also holds the search."""

    journal: Journal
    layouts: dict[int, Options]  # of the rungs, by ranks
    rungs: list[Results] = field(default_factory=list)
    searched: list[Results] = field(default_factory=list)
    finalists: dict[str, Measurement] = field(default_factory=dict)
    probed: list[Results] = field(default_factory=list)
    outlook: Outlook | None = None

    @property
    def censored(self) -> bool:
        """Each rung has a time limit of its own, which a second try may have raised."""
        return any(rung.censored for rung in self.rungs)

    @property
    def succeeded(self) -> bool:
        """A search drops a setting that fails, but a wrong result is never passed over."""
        wrong = any(each.status == "wrong" for trial in (*self.searched, *self.probed) for each in trial.points)
        return super().succeeded and not wrong and all(each.status != "failed" for each in self.finalists.values())


def lacks_launches(trial: Path) -> bool:
    """For want of jobs. Points that failed have their own reasons."""
    return not (trial / SWEEP).exists() or results_in(Store(trial)).pending > 0


def load_studies(path: Path) -> list[Results]:
    """As `load_results`, and also for the folder of `scale`."""
    journal = Journal.find(path)
    return list(ladders_in(path, journal)) if journal else load_results(path)


def ladders_in(folder: Path, journal: Journal) -> list[Ladder]:
    def results(*roles: Role) -> list[Results]:
        return [results_in(Store(path)) for path in journal.sweeps(folder, *roles)]

    rungs = results("strong")
    strong = _ladder(folder, journal, "strong", rungs or results("pilot"))
    strong.searched = results("search", "final")
    strong.probed, strong.outlook = results("probe"), journal.outlook
    deciding = (trial for trial in strong.searched if trial.folder.name == journal.final)
    final = {each.point.id: each for trial in deciding for each in trial.points}
    strong.finalists = {name: final[point] for name, point in journal.finalists.items() if point in final}
    grown = results("weak")
    return [strong, _ladder(folder, journal, "weak", rungs[:1] + grown)] if grown else [strong]


def _ladder(folder: Path, journal: Journal, scaling: str, rungs: list[Results]) -> Ladder:
    """It counts in nodes if every rung fills its own alike, and otherwise in ranks."""
    found = [(journal.trials[rung.folder.name].nodes, each) for rung in rungs for each in rung.points]
    whole = len(found) > 1 and len({each.point.ranks / nodes for nodes, each in found}) == 1
    points = [replace(each, point=replace(each.point, vary={"nodes": n} if whole else {})) for n, each in found]
    counts = {"nodes": [nodes for nodes, _ in found]} if whole else {"ranks": [each.point.ranks for _, each in found]}
    study = {
        "title": f"{journal.title}, {scaling} scaling",
        "scaling": scaling,
        "options": rungs[0].study["options"] if rungs else {},
        **counts,
    }
    return Ladder(
        folder,
        program_or_plain(journal.program),
        study,
        rungs[0].machine if rungs else {},
        points,
        pending=sum(rung.pending for rung in rungs if not journal.trials[rung.folder.name].done),
        efficiency=journal.request.efficiency,
        journal=journal,
        rungs=rungs,
        layouts={each.point.ranks: each.point.vary for _, each in found},
    )
