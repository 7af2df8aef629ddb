"""One sweep in Extra-P's JSON Lines format."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from gyrobench.base.errors import InputError
from gyrobench.base.options import described, spelled
from gyrobench.data.records import Record
from gyrobench.data.results import Measurement, Results, step_time
from gyrobench.report.views import phase

_FEWEST_VALUES = 5  # that Extra-P wants of each parameter

_Place = tuple[float, ...]


@dataclass(frozen=True)
class Export:
    lines: list[Record]
    notes: list[str]


def export(results: Results) -> Export:
    timed = [each for each in results.points if each.time]
    if not timed:
        raise InputError(f"no point in {results.folder} has a time")
    parameters, labels = _axes(timed)
    curves: dict[str, dict[_Place, Measurement]] = defaultdict(dict)
    for each in timed:
        axes = each.point.axes
        settings = described({key: axes.get(key) for key in labels})
        name = ", ".join(filter(None, [each.point.variant, settings, *each.kept_apart]))
        curves[name][tuple(axes[key] for key in parameters)] = each

    # Extra-P rejects a file in which a call path lacks a point.
    places = max((set(curve) for curve in curves.values()), key=len)
    notes = [f"Left out {name}: it lacks points that others have." for name in curves if places - set(curves[name])]
    if others := {place for curve in curves.values() for place in curve} - places:
        notes.append(f"Left out the points at {', '.join(map(spelled, sorted(others)))}, which few variants have.")
    for index, key in enumerate(parameters):
        if (values := len({place[index] for place in places})) < _FEWEST_VALUES:
            notes.append(f"Extra-P needs {_FEWEST_VALUES} values of {key} for a model, and this sweep has {values}.")
    growing = next((key for key in ("ranks", "nodes") if key in parameters and results.scaling == "strong"), None)
    lines = [
        line
        for name, curve in curves.items()
        if places <= set(curve)
        for line in _lines(name, {place: curve[place] for place in sorted(places)}, parameters, growing)
    ]
    return Export(lines, notes)


def _axes(timed: Sequence[Measurement]) -> tuple[list[str], list[str]]:
    """Those that vary: the positive numbers are Extra-P's parameters, and the rest go into the call paths' names."""
    parameters: list[str] = []
    labels: list[str] = []
    # In a study that counts in nodes, the ranks follow from them, and a model cannot tell two such axes apart.
    count, implied = ("nodes", {"ranks"}) if "nodes" in timed[0].point.vary else ("ranks", set())
    for key in dict.fromkeys(key for each in timed for key in each.point.axes if key not in {"variant", *implied}):
        values = [each.point.axes.get(key) for each in timed]
        if len(set(map(spelled, values))) > 1:
            numeric = all(isinstance(value, int | float) and value is not True and value > 0 for value in values)
            (parameters if numeric else labels).append(key)
    return parameters or [count], labels


def _lines(name: str, curve: dict[_Place, Measurement], parameters: list[str], growing: str | None) -> Iterator[Record]:
    """Under strong scaling, times are multiplied by the count that is `growing`."""
    conditions = sorted(
        {condition for each in curve.values() for condition in each.conditions if condition not in name}
    )
    root = _call(f"{name} ({', '.join(conditions)})" if conditions else name)
    phases = dict.fromkeys(title for each in curve.values() for r in each.records for title in r.get("phases") or ())
    for place, each in curve.items():
        records = [record for record in each.records if step_time(record)]
        values = {root: [step_time(record) or 0.0 for record in records]}
        # A phase that a point never entered, such as an exchange on one rank, took no time.
        for title in phases:
            values[f"{root}->{_call(title)}"] = [phase(title, "mean")(record) or 0.0 for record in records]
        for path, seconds in values.items():
            yield {
                "params": {"p" if key == "ranks" else key: value for key, value in zip(parameters, place, strict=True)},
                "callpath": path,
                "metric": f"time_x_{growing}" if growing else "time",
                "value": [value * (each.point.axes[growing] if growing else 1) for value in seconds],
            }


def _call(name: str) -> str:
    return name.replace("->", " to ")
