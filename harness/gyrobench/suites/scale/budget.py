"""What trials cost, and which of them a budget covers. Nothing here launches."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from math import ceil, inf

from gyrobench.base.options import Options
from gyrobench.data.scale import Entry, Role
from gyrobench.running.batch.dealing import longest_timeout, minutes_for
from gyrobench.site.machine import Machine
from gyrobench.study.points import Point
from gyrobench.suites.scale.ladder import Rung, ranks_text

SEARCH_LAUNCHES = 40  # that a search is expected to take, before its last trial
FINALISTS = 3

_LADDER_SHARE = 0.6  # of the budget; the rest is kept for the search
_PILOT_SHARE = 0.2
_RUNGS_A_FLIGHT = 3  # counts that go into the queue together, timed from the count below them
_UNMEASURED_SECONDS = 900
_SLACK_SECONDS, _SLACK = 30, 3  # a launch may take this long, plus so many times the longest that was seen


@dataclass(frozen=True)
class Trial:
    """One sweep, on one count of nodes."""

    name: str
    role: Role
    nodes: int
    points: Sequence[Point]
    options: Options
    launches: int
    timeout: float

    @property
    def point_ids(self) -> list[str]:
        return [point.id for point in self.points]


@dataclass
class Budget:
    """A job costs its whole time limit, since that is what the scheduler is asked for."""

    machine: Machine
    node_hours: float | None
    timeout: float | None = None  # the user's, for every launch
    spent: float = 0
    left_out: list[str] = field(default_factory=list)
    begun: Mapping[str, Entry] = field(default_factory=dict)  # by name; `spent` holds their charges

    def left(self, share: float = 1) -> float:
        return inf if self.node_hours is None else share * self.node_hours - self.spent

    def covers(self, trials: Sequence[Trial], room: float) -> bool:
        """What was begun always goes on, so that a resumed campaign takes the same course."""
        return all(trial.name in self.begun for trial in trials) or self.owed(trials) <= room

    def owed(self, trials: Sequence[Trial]) -> float:
        """The most that they can still cost."""
        entries = ((trial, self.begun.get(trial.name, Entry(trial.role, trial.nodes))) for trial in trials)
        return sum(max(0, self.cost(trial) - entry.node_hours) for trial, entry in entries if not entry.done)

    def cost(self, trial: Trial) -> float:
        """The most that it can be. Under a budget, each point has launches of its own."""
        shapes = Counter(point.threads for point in trial.points).values()
        return sum(self.cost_of(trial.nodes, cases, trial.launches, trial.timeout) for cases in shapes)

    def cost_of(self, nodes: int, cases: int, launches: int, timeout: float) -> float:
        if self.machine.queued:
            return nodes * minutes_for(self.machine, cases, launches, timeout) / 60
        return 0 if self.machine.simulated else nodes * cases * launches * timeout / 3600

    def timeout_after(self, longest: float | None) -> float:
        """For a launch, given the longest of its kind so far. Only a budget is a reason to keep it tight."""
        measured = ceil(_SLACK_SECONDS + _SLACK * longest) if longest is not None and self.node_hours else None
        return min(self.timeout or measured or _UNMEASURED_SECONDS, longest_timeout(self.machine) or inf)

    def final_cost(self, nodes: int, launches: int, timeout: float) -> float:
        """As if each finalist had a shape, and so jobs, of its own."""
        return FINALISTS * self.cost_of(nodes, 1, launches, timeout)

    def search_cost(self, nodes: int, launches: int, timeout: float) -> float:
        return self.cost_of(nodes, SEARCH_LAUNCHES, 1, timeout) + self.final_cost(nodes, launches, timeout)


# Carries trials out together, and charges them. Gives the seconds of the longest launch of each that has a time.
Measure = Callable[[Sequence[Trial]], dict[str, float]]


def climb(rungs: Sequence[Rung], launches: int, budget: Budget, measure: Measure) -> dict[str, float]:
    """Measures the rungs that the budget covers, the cheapest first. Gives their longest launches, by name."""
    longest: dict[str, float] = {}
    pilot = _pilot(rungs[0], budget, measure) if budget.node_hours else 0.0
    recent = {"strong": pilot, "weak": pilot}
    dropped: dict[str, list[int]] = {}
    if pilot is None:
        budget.left_out.append("strong scaling and all else, since the first launch gave no time")
        return longest
    for flight in _flights(rungs, budget):
        trials: list[Trial] = []
        for rung in flight:
            timeout = budget.timeout_after(recent[rung.scaling])
            trial = Trial(rung.name, rung.scaling, rung.nodes, [rung.point], rung.options, launches, timeout)
            share = 1 if rung in rungs[:2] else _LADDER_SHARE
            if rung.scaling in dropped or not budget.covers([trial], budget.left(share) - budget.owed(trials)):
                dropped.setdefault(rung.scaling, []).append(rung.point.ranks)
            else:
                trials.append(trial)
        longest |= measure(trials) if trials else {}
        recent |= {rung.scaling: longest[rung.name] for rung in flight if rung.name in longest}
    budget.left_out += [f"{name} scaling on {ranks_text(own)}, for the budget" for name, own in dropped.items()]
    return longest


def _pilot(rung: Rung, budget: Budget, measure: Measure) -> float | None:
    """One launch, from which the first jobs take their time limits."""
    timeout, most = budget.timeout_after(None), _PILOT_SHARE * (budget.node_hours or inf)
    while timeout > 2 * _SLACK_SECONDS and budget.cost_of(rung.nodes, 1, 1, timeout) > most:
        timeout = ceil(timeout / 2)
    trial = Trial("pilot", "pilot", rung.nodes, [rung.point], rung.options, 1, timeout)
    if not budget.covers([trial], budget.left()):
        return None
    return measure([trial]).get(trial.name)


def _flights(rungs: Sequence[Rung], budget: Budget) -> list[list[Rung]]:
    """With no budget they all go together, so that the machine's drift falls on them alike."""
    counts = sorted({rung.point.ranks for rung in rungs})
    size = _RUNGS_A_FLIGHT if budget.node_hours else len(counts)
    flights = (counts[first : first + size] for first in range(0, len(counts), size))
    return [[rung for rung in rungs if rung.point.ranks in own] for own in flights]


def rung_to_search(
    rungs: Sequence[Rung], wanted: int, longest: dict[str, float], launches: int, budget: Budget
) -> Rung | None:
    """The largest measured one, of at most the `wanted` ranks, whose search is begun or within the budget."""
    measured = [each for each in rungs if each.scaling == "strong" and each.name in longest]
    searched = {point for entry in budget.begun.values() if entry.role in ("search", "final") for point in entry.points}
    for rung in reversed([each for each in measured if each.point.ranks <= wanted]):
        cost = budget.search_cost(rung.nodes, launches, budget.timeout_after(longest[rung.name]))
        if rung.point.id in searched or cost <= budget.left():
            if rung.point.ranks < wanted:
                budget.left_out.append(f"a search on more than {ranks_text([rung.point.ranks])}, for the budget")
            return rung
    if measured:
        budget.left_out.append("the search for better settings, for the budget")
    return None
