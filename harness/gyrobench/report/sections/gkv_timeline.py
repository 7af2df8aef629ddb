"""Fig. 3 of the GKV paper: what each thread of rank 0 did in one stage, from --trace."""

import json
from collections.abc import Iterator
from functools import partial

from matplotlib.figure import Figure

from gyrobench.base.units import time_unit
from gyrobench.data.records import Record, dig
from gyrobench.data.results import Results
from gyrobench.report import charts
from gyrobench.report.blocks import Attachment, Block, Plot, Section
from gyrobench.report.sections.gkv_overlap import PHASE_COLOURS
from gyrobench.report.views import View, views_of

ORDER = 51
PROGRAMS = ("gkv", "fluxtube")

_IN_FLIGHT = -1  # in place of a thread
_CAPTION = (
    "As Fig. 3 of the GKV paper: the last Runge-Kutta stage on rank 0, in each variant's latest launch. Strong colours "
    "on thread 0 are time in MPI; polls between tasks are not drawn. A non-blocking message is in flight from its "
    "start until it has been waited for."
)


def sections(results: Results) -> Iterator[Section]:
    for view in views_of(results):
        points = view.curves_at(view.xs[-1])
        found = {curve.label: dig(point.measurement.records[-1], "results.trace") for curve, point in points}
        if traces := {label: events for label, events in found.items() if events}:
            chrome = json.dumps(chrome_trace(traces)).encode()
            blocks: list[Block] = [
                Plot(view.heading("timeline"), _CAPTION, partial(_draw, view, traces), len(_lanes(traces))),
                Attachment(f"{view.heading('timeline')}.json", "The same as a Chrome trace, for Perfetto.", chrome),
            ]
            yield Section(view.heading("Timeline"), blocks)


def chrome_trace(traces: dict[str, list[Record]]) -> Record:
    """A process for each variant. Messages in flight overlap, so they are asynchronous events."""
    made: list[Record] = []
    for process, (label, events) in enumerate(traces.items()):
        made.append({"ph": "M", "name": "process_name", "pid": process, "args": {"name": label}})
        for number, event in enumerate(events):
            begin, end = 1e6 * event["begin"], 1e6 * event["end"]
            shared = {"name": event["job"], "cat": event["phase"], "pid": process, "tid": max(0, event["thread"])}
            shared["args"] = {"piece": event["piece"]}
            if event["thread"] == _IN_FLIGHT:
                shared["id2"] = {"local": hex(number)}
                made += [{**shared, "ph": "b", "ts": begin}, {**shared, "ph": "e", "ts": end}]
            else:
                made.append({**shared, "ph": "X", "ts": begin, "dur": end - begin})
    return {"traceEvents": made, "displayTimeUnit": "ms"}


def _lanes(traces: dict[str, list[Record]]) -> list[tuple[str, int]]:
    return [(label, thread) for label, events in traces.items() for thread in sorted({e["thread"] for e in events})]


def _draw(view: View, traces: dict[str, list[Record]]) -> Figure:
    lanes = _lanes(traces)
    length, unit = time_unit(max(event["end"] for events in traces.values() for event in events))
    figure, (axes,) = charts.view_figure(view, 1, 0.8 + 0.15 * len(lanes), view.place(view.xs[-1]))
    for row, (label, thread) in enumerate(lanes):
        height = 0.4 if thread == _IN_FLIGHT else 0.8
        for phase, colour in PHASE_COLOURS.items():
            events = [event for event in traces[label] if (event["thread"], event["phase"]) == (thread, phase)]
            if spans := [(event["begin"] / length, (event["end"] - event["begin"]) / length) for event in events]:
                band = (row - height / 2, height)
                axes.broken_barh(spans, band, facecolor=colour, edgecolor="white", linewidth=0.1, label=phase)
        if row and label != lanes[row - 1][0]:
            axes.axhline(row - 0.5, color="0.5", linewidth=0.4)
    names = [f"{label}, {'in flight' if thread == _IN_FLIGHT else f'thread {thread}'}" for label, thread in lanes]
    charts.name_rows(axes, names)
    axes.set(xlabel=f"Time into the stage ({unit})", xlim=(0, None))
    charts.add_legend(figure)
    return figure
