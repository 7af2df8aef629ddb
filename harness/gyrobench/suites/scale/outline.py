"""What a campaign expects to do and to cost, before anything is measured."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from gyrobench.base.quantities import clock
from gyrobench.base.terminal import say, show_table
from gyrobench.base.units import counted, format_bytes
from gyrobench.report.tuning import settings_text
from gyrobench.running.batch.dealing import rounded_up
from gyrobench.suites.scale.budget import Budget, Trial, climb, rung_to_search
from gyrobench.suites.scale.ladder import Rung
from gyrobench.suites.scale.probing import probe

_START_SECONDS = 5  # of a launch, by guess
_UNTIMED = 3  # times its timed steps: set-up, warm-up and checks


@dataclass(frozen=True)
class Launches:
    rung: int
    final: int


@dataclass
class Outline:
    budget: Budget  # as it would stand at the end
    trials: list[Trial]
    searched: Rung | None
    search_cost: float


def outline_of(rungs: Sequence[Rung], launches: Launches, budget: Budget) -> Outline:
    """It takes the campaign's own decisions, with guesses from the plans in place of measurements."""
    budget = replace(budget, left_out=list(budget.left_out))
    by_name = {"pilot": rungs[0]} | {rung.name: rung for rung in rungs}
    foreseen: list[Trial] = []

    def guess(trials: Sequence[Trial]) -> dict[str, float]:
        foreseen.extend(trials)
        budget.spent += sum(map(budget.cost, trials))
        timed = (each for each in trials if each.name in by_name)
        steps = {each.name: by_name[each.name].step_seconds * int(each.options.get("steps", 1)) for each in timed}
        return {name: _START_SECONDS + _UNTIMED * seconds for name, seconds in steps.items()}

    longest = climb(rungs, launches.rung, budget, guess)
    probe(rungs, longest, budget, guess)
    top = max((rung.point.ranks for rung in rungs if rung.scaling == "strong" and rung.name in longest), default=0)
    searched = rung_to_search(rungs, top, longest, launches.final, budget)
    cost = 0.0
    if searched:
        cost = budget.search_cost(searched.nodes, launches.final, budget.timeout_after(longest[searched.name]))
    budget.spent += cost
    return Outline(budget, foreseen, searched, cost)


def show_outline(outline: Outline, rungs: Sequence[Rung]) -> None:
    budget, memory = outline.budget, {rung.name: rung.memory_bytes for rung in rungs}
    rows = [
        [
            trial.role,
            str(trial.nodes),
            settings_text(trial.points[0]),
            "" if trial.role == "probe" else format_bytes(memory.get(trial.name, rungs[0].memory_bytes)),
            str(trial.launches),
            clock(round(trial.timeout)),
            rounded_up(budget.cost(trial)),
        ]
        for trial in outline.trials
    ]
    header = ["Trial", "Nodes", "Settings", "Memory a node", "Launches", "Timeout of each", "Node-hours"]
    columns = len(header) if budget.node_hours else -2
    show_table(header[:columns], (row[:columns] for row in rows))
    if rung := outline.searched:
        cost = f", for about {rounded_up(outline.search_cost)} node-hours" if budget.node_hours else ""
        say(f"It then searches for better settings on at most {counted(rung.nodes, 'node')}{cost}.")
    for reason in budget.left_out:
        say(f"Left out: {reason}.")
    if budget.node_hours:
        say(f"It would ask for {rounded_up(budget.spent)} node-hours, and never for more than {budget.node_hours:g}.")
        say("These timeouts are guesses from the plans. A run sets each from the launches before it.")
    if budget.machine.batch and not budget.machine.memory_per_node:
        say("The machine file gives no memory_per_node, so memory was not checked.")
