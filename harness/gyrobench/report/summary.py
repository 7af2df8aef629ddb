"""A sweep's figures as tables: one for people, and one for spreadsheets."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd

from gyrobench.base.options import described
from gyrobench.base.units import counted, format_seconds, three_figures, time_unit
from gyrobench.data.records import dig
from gyrobench.data.results import Results
from gyrobench.report.blocks import Table
from gyrobench.report.views import View, views_of
from gyrobench.stats.estimates import Estimate
from gyrobench.study.points import point_title

_MEDIANS = {
    "bytes_sent": "bytes_sent",
    "bytes_off_node": "bytes_off_node",
    "program_bytes": "memory.program_bytes",
    "mpi_bytes": "memory.mpi_bytes",
}


def _interval(time: Estimate) -> str:
    if time.count == 1:
        return "none"
    length, unit = time_unit(time.median)
    return f"{three_figures(time.low / length)}–{three_figures(time.high / length)} {unit} ({time.coverage:.1%})"


def times_table(view: View) -> Table:
    base, flagged = view.base(), bool(view.conditions())
    rows = []
    for x in view.xs:
        for curve, point in view.at(x):
            row = [f"{x:.10g}", curve.label + " (limit)" * (not curve.ranked), format_seconds(point.time.median)]
            row += [_interval(point.time), str(point.time.count)]
            if base:
                speedup, efficiency = view.speedup(point, base[1]).median, view.efficiency(point, base[1]).median
                row += [f"{speedup:.2f}", f"{efficiency:.0%}"] if curve.ranked else ["", ""]
            rows.append(row + [", ".join(point.measurement.conditions)] * flagged)
    header = [view.axis.replace("_", " ").capitalize(), "Variant", "Step", "Interval (coverage)", "Launches"]
    header += ["Speed-up", "Efficiency"] * bool(base) + ["Conditions"] * flagged
    return Table(header, rows, base_sentence(view))


def base_sentence(view: View) -> str:
    base = view.base()
    if not base:
        return view.unequal_work and f"Speed-up and efficiency do not apply to this study. {view.unequal_work}"
    curve, point = base
    measure = "Speed-up, in work a second, and efficiency" if view.weak else "Speed-up and efficiency"
    return f"{measure} are against {curve.label} on {view.place(point.x)}: {format_seconds(point.time.median)} a step."


def unfinished_sentence(results: Results) -> str:
    return f"This sweep still lacks {counted(results.pending, 'measurement')}. Run it again to finish it."


def problems_table(results: Results) -> Table:
    """Points that have no time, gathered by cause."""
    causes: dict[tuple[str, str], list[str]] = {}
    for each in results.points:
        if not each.time:
            reason = each.reason or "its step times are missing, zero or absurd"
            causes.setdefault((each.status, reason), []).append(point_title(each.point))
    rows = [
        [status, "; ".join(points[:3]) + f"; and {len(points) - 3} more" * (len(points) > 3), reason]
        for (status, reason), points in causes.items()
    ]
    return Table(["Status", "Points", "Reason"], rows)


def write_csv(path: Path, everything: Iterable[Results]) -> None:
    rows = [row for results in everything for row in _rows(results)]
    pd.DataFrame([{key: as_text(value) for key, value in row.items()} for row in rows], dtype=object).to_csv(
        path, index=False
    )


def as_text(value: Any) -> Any:
    """A spreadsheet would run text that starts like a formula."""
    return "'" + value if isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r")) else value


def _rows(results: Results) -> Iterable[dict[str, Any]]:
    gains = {}
    for view in views_of(results):
        if base := view.base():
            for timed in (timed for curve in view.curves if curve.ranked for timed in curve.points):
                gains[timed.measurement.point.id] = {
                    "speedup": view.speedup(timed, base[1]).median,
                    "efficiency": view.efficiency(timed, base[1]).median,
                    "base": f"{base[0].label} on {view.place(base[1].x)}",
                    "base_seconds": base[1].time.median,
                }
    for each in results.points:
        point, time, first = each.point, each.time, next(iter(each.records), {})
        yield {
            "study": results.title,
            "folder": str(results.folder),
            "program": results.program.name,
            "scaling": results.scaling,
            "point_id": point.id,
            "variant": point.variant,
            "role": each.role,
            "ranks": point.ranks,
            "threads": point.threads,
            "nodes": first.get("nodes"),
            "vary": described(point.vary),
            "parameters": described(dig(first, "parameters") or {}),
            "status": each.status,
            "reason": each.reason,
            "conditions": " ".join(each.conditions),
            "launches": len(each.records),
            "median_seconds": time and time.median,
            "low_seconds": time and time.low,
            "high_seconds": time and time.high,
            "coverage": time and time.coverage,
            **gains.get(point.id, dict.fromkeys(("speedup", "efficiency", "base", "base_seconds"))),
            **{name: (value := each.estimate(path)) and round(value.median) for name, path in _MEDIANS.items()},
        }
