"""The probe of the network, as trials of a campaign."""

from collections.abc import Collection, Sequence

from gyrobench.running.executables import is_built
from gyrobench.study.points import Point
from gyrobench.study.probe import LAUNCHES, NODES, VARIANT, probe_options
from gyrobench.study.programs import find_program
from gyrobench.study.study import REPLAY
from gyrobench.suites.scale.budget import Budget, Measure, Trial
from gyrobench.suites.scale.ladder import Rung

_MOST_SHARE = 0.2  # of what the ladder has left of the budget
_MOST_SECONDS = 120  # of a launch, which takes a few


def probe(rungs: Sequence[Rung], measured: Collection[str], budget: Budget, measure: Measure) -> None:
    """Only after a ladder that left the node, and on no more nodes than that had."""
    strong = [rung for rung in rungs if rung.scaling == "strong" and rung.name in measured]
    if not strong or strong[-1].nodes == 1:
        return
    machine, threads = budget.machine, strong[-1].point.threads
    launches = 1 if machine.simulated else LAUNCHES
    timeout = min(budget.timeout_after(None), budget.timeout or _MOST_SECONDS)
    memory = {key: value for key, value in strong[-1].options.items() if key == "memory"}
    trials = [
        Trial(
            f"probe-{nodes}",
            "probe",
            nodes,
            [Point(VARIANT, ranks, threads, {})],
            probe_options(ranks) | memory,
            launches,
            timeout,
        )
        for nodes in NODES
        if nodes <= strong[-1].nodes and (ranks := nodes * machine.ranks_to_fill_node(threads)) > 1
    ]
    if not is_built(find_program(REPLAY), machine.simulated):
        budget.left_out.append("the probe of the network and the forecast, since gyrobench-replay is not built")
    elif budget.covers(trials, _MOST_SHARE * budget.left()):
        measure(trials)
    elif begun := [trial for trial in trials if trial.name in budget.begun]:
        budget.left_out.append("part of the probe of the network, for the budget")
        measure(begun)
    else:
        budget.left_out.append("the probe of the network and the forecast, for the budget")
