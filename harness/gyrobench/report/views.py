"""Sorts a sweep's points into views: sets of curves that may fairly share a plot."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import groupby
from typing import Any

from gyrobench.base.options import described, spelled
from gyrobench.data.records import Record, dig
from gyrobench.data.results import Measurement, Quantity, Results
from gyrobench.stats.estimates import Estimate, geometric_mean
from gyrobench.study.programs._growth import unequal_plans

_RESOURCES = ("ranks", "threads", "nodes")
_MOST_NAMED = 3  # curves or places beside a condition
_SEVERAL = "some variants"


def phase(name: str, statistic: str = "max") -> Callable[[Record], Any]:
    """Its seconds a step; by default, on the slowest rank."""
    return lambda record: ((record.get("phases") or {}).get(name) or {}).get(statistic)


@dataclass(frozen=True)
class Timed:
    """A point on a curve."""

    x: float
    measurement: Measurement
    time: Estimate

    @property
    def phases(self) -> list[str]:
        return list(self.measurement.records[0].get("phases") or {})

    @property
    def conditions(self) -> str:
        return ", ".join(self.measurement.conditions)

    def positive(self, quantity: Quantity, factor: float = 1) -> Estimate | None:
        """Only if a logarithmic axis can show it."""
        value = self.measurement.estimate(quantity)
        return value.times(factor) if value and value.low > 0 else None


@dataclass(frozen=True)
class Curve:
    variant: str
    method: str  # the values of the program's method options, where the study varies them
    points: list[Timed]

    @property
    def label(self) -> str:
        return f"{self.variant} ({self.method})" if self.method else self.variant

    @property
    def ranked(self) -> bool:
        return self.points[0].measurement.role != "bound"


@dataclass(frozen=True)
class View:
    results: Results
    axis: str  # `ranks`, `threads` or a key of [vary]
    title: str  # what sets it apart from the sweep's other views
    curves: list[Curve]

    @cached_property
    def xs(self) -> list[float]:
        return sorted(self._places)

    @cached_property
    def points(self) -> list[Timed]:
        return [point for curve in self.curves for point in curve.points]

    @property
    def rows(self) -> list[tuple[Curve, Timed]]:
        """In a table's order: by place, and there the fastest first."""
        return [pair for x in self.xs for pair in self.at(x)]

    @property
    def axis_title(self) -> str:
        return self.axis.replace("_", " ").capitalize()

    @cached_property
    def _places(self) -> dict[float, list[tuple[Curve, Timed]]]:
        found = defaultdict(list)
        for curve in self.curves:
            for point in curve.points:
                found[point.x].append((curve, point))
        return found

    @property
    def scales(self) -> bool:
        """Whether the axis adds cores, so that speed-up and efficiency mean something."""
        return self.axis in _RESOURCES and len(self.xs) > 1

    @property
    def weak(self) -> bool:
        return self.axis in ("ranks", "nodes") and self.results.scaling == "weak"

    @cached_property
    def unequal_work(self) -> str:
        """Why a rank's work is not the same along a weak study's axis, or nothing."""
        if not self.weak:
            return ""
        records = (point.measurement.records[0] for point in self.points)
        reasons = [self.results.program.unequal_work([each.get("parameters") or {} for each in records])]
        for curve in self.curves:
            planned = {self.place(each.x): each.measurement.records[0].get("work_per_rank") for each in curve.points}
            reasons.append(unequal_plans(curve.label, planned))
        return next(filter(None, reasons), "")

    def heading(self, topic: str) -> str:
        return f"{topic}: {self.title}" if self.title else topic

    def curves_at(self, x: float) -> list[tuple[Curve, Timed]]:
        """In the curves' order."""
        return self._places.get(x, [])

    def at(self, x: float) -> list[tuple[Curve, Timed]]:
        """Fastest first."""
        return sorted(self.curves_at(x), key=lambda pair: pair[1].time.median)

    def ranking(self, x: float) -> list[tuple[Curve, Timed]]:
        """Those that compete, fastest first: no limit, and no variant whose progress thread lacked a core."""
        return [(curve, point) for curve, point in self.at(x) if curve.ranked and not point.measurement.handicapped]

    def place(self, x: float) -> str:
        return self._on_axis(f"{x:.10g}")

    def _on_axis(self, values: str) -> str:
        if self.axis in _RESOURCES:
            return f"{values} {self.axis[:-1] if values == '1' else self.axis}"
        return f"{self.axis.replace('_', ' ')} {values}"

    def base(self) -> tuple[Curve, Timed] | None:
        """The fastest ranked curve at the smallest count. One base for all, lest a slow start pass for good scaling."""
        if not self.scales or self.unequal_work:
            return None
        return next(iter(self.ranking(self.xs[0])), None)

    def ideal(self, start: float, x: float) -> float:
        """A step's time at `x` over that at `start`, if it scaled perfectly."""
        return 1 if self.weak else start / x

    def efficiency(self, point: Timed, base: Timed) -> Estimate:
        """The base's time is no surer than the point's, so the interval holds the noise of both."""
        if point is base:
            return replace(base.time, median=1.0, low=1.0, high=1.0)
        return geometric_mean([(1, base.time, point.time)]).times(self.ideal(base.x, point.x))

    def speedup(self, point: Timed, base: Timed) -> Estimate:
        """Under weak scaling, the gain in work a second."""
        return self.efficiency(point, base).times(point.x / base.x)

    def limits(self) -> dict[str, dict[float, Estimate]]:
        """Limits that a program timed beside its step, by name and place: the lowest that any variant's runs saw."""
        found: dict[str, dict[float, Estimate]] = defaultdict(dict)
        for point in self.points:
            for key in dig(point.measurement.records[0], "results.limits") or {}:
                if value := point.positive(f"results.limits.{key}"):
                    places = found[key.removesuffix("_seconds").replace("_", " ")]
                    places[point.x] = min(value, places.get(point.x, value), key=lambda each: each.median)
        return found

    def step_limits(self) -> dict[str, dict[float, Estimate]]:
        """Those that may be held against a whole step."""
        partial = self.results.program.partial_limits
        return {name: places for name, places in self.limits().items() if name not in partial}

    def conditions(self) -> str:
        """Each condition, with where it holds unless that is everywhere."""
        found = sorted({condition for point in self.points for condition in point.measurement.conditions})
        return "; ".join(f"{condition} {self._where(condition)}".strip() for condition in found)

    def _where(self, condition: str) -> str:
        """In a few words, such as "at 4 to 16 ranks, and for all but xor at 32 ranks". The tables have every point."""
        wholly, partly = [], {}
        for x in self.xs:
            holds = {curve.label: condition in point.measurement.conditions for curve, point in self.curves_at(x)}
            if all(holds.values()):
                wholly.append(x)
            elif any(holds.values()):
                partly[x] = _which(holds)
        parts = [self._at_places(wholly)] if wholly else []
        if partly:
            which, *others = set(partly.values())
            parts.append(f"for {_SEVERAL if others else which} {self._at_places(list(partly))}".strip())
        return ", and ".join(parts)

    def _at_places(self, xs: list[float]) -> str:
        if xs == self.xs:
            return ""
        spans = []
        for held, neighbours in groupby(self.xs, set(xs).__contains__):
            if held:
                run = [f"{x:.10g}" for x in neighbours]
                spans += [f"{run[0]} to {run[-1]}"] if len(run) > 2 else run
        if len(spans) > _MOST_NAMED:
            return f"at some of {self._on_axis(f'{xs[0]:.10g} to {xs[-1]:.10g}')}"
        return f"at {self._on_axis(', '.join(spans))}"


def _which(holds: dict[str, bool]) -> str:
    having, others = ([label for label in holds if holds[label] is wanted] for wanted in (True, False))
    if len(having) <= _MOST_NAMED:
        return ", ".join(having)
    return f"all but {', '.join(others)}" if len(others) <= _MOST_NAMED else _SEVERAL


@lru_cache(maxsize=1)  # every section asks in turn
def views_of(results: Results) -> list[View]:
    """Verified and unverified times never share a view, nor do simulated and measured ones."""
    timed = [(each, each.time) for each in results.points if each.time]
    values: dict[str, dict[str, Any]] = defaultdict(dict)
    for each, _ in timed:
        for key, value in each.point.axes.items():
            values[key][spelled(value)] = value
    varied = [key for key in values if key != "variant" and len(values[key]) > 1]
    rivals = [*results.program.method_options, "placement"]
    if "nodes" in values:
        # Counted in nodes, flat and hybrid launches have equal resources, and so compete.
        rivals.append("threads")
        varied = ["nodes", *(key for key in varied if key not in ("nodes", "ranks"))]
    methods = [key for key in varied if key in rivals or key.startswith("$")]
    numeric = (key for key in varied if all(type(value) in (int, float) for value in values[key].values()))
    axis = next(numeric, "ranks")

    grouped: dict[str, dict[tuple[str, str], list[Timed]]] = defaultdict(lambda: defaultdict(list))
    for each, time in timed:
        axes = each.point.axes
        fixed = ", ".join(_setting(key, axes.get(key)) for key in varied if key != axis and key not in methods)
        method = ", ".join(_method(key, axes.get(key)) for key in methods if key != axis)
        grouped[", ".join(filter(None, [fixed, *each.kept_apart]))][each.point.variant, method].append(
            Timed(axes[axis], each, time)
        )

    order = {name: place for place, name in enumerate(results.study.get("variants", []))}
    views = []
    for title, members in grouped.items():
        curves = [Curve(*key, sorted(points, key=lambda point: point.x)) for key, points in members.items()]
        curves.sort(key=lambda curve: (not curve.ranked, order.get(curve.variant, len(order))))
        views.append(View(results, axis, title, curves))
    return views


def _setting(key: str, value: Any) -> str:
    return "whole step" if key == "only" and not value else described({key: value})


def _method(key: str, value: Any) -> str:
    self_explaining = isinstance(value, str) and value not in ("on", "off") and not key.startswith("$")
    return value if self_explaining else described({key: value})
