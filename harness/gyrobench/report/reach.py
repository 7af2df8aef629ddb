"""How far a curve scales at the asked efficiency, and the phase that stops it."""

from dataclasses import dataclass
from functools import cached_property
from operator import sub

from gyrobench.base.units import counted
from gyrobench.data.records import Record, dig
from gyrobench.data.results import Measurement, Results
from gyrobench.report.views import Curve, Timed, View, phase, views_of
from gyrobench.running.layout import real_nodes
from gyrobench.stats.estimates import FEWEST_LAUNCHES, Estimate, estimate
from gyrobench.stats.samples import paired

WHOLE_STEP, COMMUNICATION, COMPUTATION = "the whole step", "communication alone", "computation alone"


def scope_of(point: Measurement) -> str:
    only = dig(point.records[0], "parameters.only")
    if only == "compute":
        return COMPUTATION
    # A replay may stand time in for the computation, even in a simulation, where computing is otherwise free.
    computation = dig(point.records[0], "results.computation") or ("none" if "simulated" in point.conditions else "")
    return COMMUNICATION if only == "communication" or computation == "none" else WHOLE_STEP


def nodes_of(point: Measurement) -> int:
    """Those that are paid for, and so no emulated ones."""
    record = point.records[0]
    return int(point.point.vary.get("nodes") or len(set(real_nodes(record))) or record.get("nodes") or 1)


def main_view(results: Results) -> View | None:
    """The one that a study's verdict speaks of: verified if any is, and with the longest curves."""
    return min(views_of(results), key=lambda view: ("unverified" in view.title, -len(view.xs)), default=None)


@dataclass(frozen=True)
class Bottleneck:
    phase: str
    share: float  # of the time that all phases lose against ideal scaling


@dataclass(frozen=True)
class Reach:
    view: View
    curve: Curve
    base_curve: Curve
    base: Timed
    rungs: list[Timed]  # the curve's points beyond the base; at least one

    def efficiency(self, rung: Timed) -> Estimate:
        return self.view.efficiency(rung, self.base)

    @property
    def wanted(self) -> float:
        return self.view.results.efficiency

    @cached_property
    def beyond(self) -> Timed | None:
        """The first rung that is not shown to hold the efficiency."""
        return next(
            (each for each in self.rungs if not self._known(each) or self.efficiency(each).low < self.wanted), None
        )

    @property
    def decided(self) -> bool:
        """Whether `beyond` is shown to fall short."""
        return not self.beyond or (self._known(self.beyond) and self.efficiency(self.beyond).high < self.wanted)

    @property
    def last(self) -> Timed | None:
        """How far it scales. None if even the first step up is undecided."""
        holding = [each for each in self.rungs if not self.beyond or each.x < self.beyond.x]
        return holding[-1] if holding else self.base if self.decided else None

    @property
    def strained(self) -> Timed:
        """Where to look for the cause. Communication alone loses efficiency long before it matters to a step."""
        top = self.rungs[-1]
        if not (self.beyond and self.decided):
            return top
        recovers = self.efficiency(top).median > self.efficiency(self.beyond).high
        return self.beyond if recovers or scope_of(self.base.measurement) == WHOLE_STEP else top

    @cached_property
    def bottleneck(self) -> Bottleneck | None:
        """The phase that loses most time against ideal scaling, if its loss, or its share of the step, surely grows."""
        first, rung = self.curve.points[0], self.strained
        ideal = self.view.ideal(first.x, rung.x)
        losses = {name: self._growth(name, first, rung, ideal) for name in rung.phases}
        lost = {name: loss for name, loss in losses.items() if loss and loss.median > 0}
        if not lost:
            return None
        name = max(lost, key=lambda each: lost[each].median)
        share = self._growth(name, first, rung, None)
        if not any(each and each.conclusive and each.low > 0 for each in (lost[name], share)):
            return None
        return Bottleneck(name, lost[name].median / sum(loss.median for loss in lost.values()))

    def _known(self, rung: Timed) -> bool:
        return rung.time.conclusive and self.base.time.conclusive

    @staticmethod
    def _growth(name: str, first: Timed, rung: Timed, ideal: float | None) -> Estimate | None:
        """Of a phase's seconds beyond the `ideal` part of its first ones; with no ideal, of its share of the step."""

        def figure(record: Record) -> float:
            means = {each: phase(each, "mean")(record) or 0 for each in record.get("phases") or {}}
            return float(means.get(name, 0) / (1 if ideal else sum(means.values()) or 1))

        before = [each._replace(value=each.value * (ideal or 1)) for each in first.measurement.samples(figure)]
        growth = paired(sub, rung.measurement.samples(figure), before)
        return estimate(growth, exact="simulated" in rung.measurement.conditions) if growth else None


def leading_curve(view: View) -> Curve | None:
    """The fastest at the largest count that had a core for every thread."""
    places = [ranking[0] for x in reversed(view.xs) if (ranking := view.ranking(x))]
    roomy = [curve for curve, point in places if "oversubscribed" not in point.measurement.conditions]
    return next(iter(roomy or [curve for curve, _ in places]), None)


def reach_of(view: View) -> Reach | None:
    base, curve = view.base(), leading_curve(view)
    if not (base and curve):
        return None
    rungs = [
        each for each in curve.points if each.x > base[1].x and "oversubscribed" not in each.measurement.conditions
    ]
    return Reach(view, curve, *base, rungs) if rungs else None


def to_settle(figure: Estimate) -> str:
    """What would narrow a figure that decides nothing."""
    if figure.conclusive:
        return (
            f"{counted(3 * figure.count, figure.noun)} instead of {figure.count}, or a quieter machine, may settle it"
        )
    return f"{counted(FEWEST_LAUNCHES, figure.noun)} instead of {figure.count} would give an interval"
