"""A survey as sentences, tables, pictures and JSON."""

from collections.abc import Iterator, Sequence
from functools import partial
from math import inf, isfinite
from statistics import median, median_low
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gyrobench.base.units import counted, format_seconds, some, time_unit
from gyrobench.data.records import SCHEMA, Record
from gyrobench.report import charts
from gyrobench.report.blocks import Block, Paragraph, Plot, Section, Table
from gyrobench.suites.acceptance.survey import Outcome

_NAMED, _SOUND = "#d55e00", "#0072b2"
_MOST_TICKS = 32
_LONGEST_NAME = 20
_LETTERS_A_ROW = 80  # that fit side by side under a figure
_LETTER_INCHES = 0.07
_LAUNCHES = "Each launch's median step."
_PAIRS = (
    "A pair's launches count for both of its ends. "
    "Each pair's best launch, over the usual one. A slow end shows as a cross of cells, and a slow link as two."
)


def sections(outcomes: Sequence[Outcome], hosts: Sequence[str], recalled: int = 0) -> Iterator[Section]:
    ran = [outcome for outcome in outcomes if outcome.trials]
    plots = [Plot(outcome.name, _caption(outcome), partial(_draw, outcome)) for outcome in ran if _times(outcome)]
    header = ["Check", "Program", "Trials", "Fastest", "Median", "Slowest", "Median GB/s", "Findings", "Conditions"]
    yield Section("Checks", [Table(header, [_row(outcome) for outcome in ran]), *plots])

    rows = [[f.kind, f.name, outcome.name, f.reason] for outcome in outcomes for f in outcome.findings]
    blocks: list[Block] = [Table(["Kind", "Name", "Check", "Finding"], rows)] if rows else []
    if idle := [outcome.name for outcome in outcomes if not outcome.trials]:
        blocks.append(Paragraph(f"Not run, for lack of hosts or of --topology: {', '.join(idle)}."))
    if implied := [f"{o.name} on {t.name} ({t.seconds / t.implied:.2f})" for o in ran for t in o.trials if t.implied]:
        lead = "For lack of peers and thresholds, held only against the time that two hosts imply (with the ratio)"
        blocks.append(Paragraph(f"{lead}: {', '.join(implied)}."))
    unjudged = [[o.name, " – ".join(each.ends), each.reason, each.remedy] for o in ran for each in o.unjudged]
    if unjudged:
        blocks.append(Table(["Not judged", "On", "Why", "To judge it"], unjudged))
    named = list(dict.fromkeys(f"{kind} {name}" if kind != "machine" else "the machine" for kind, name, *_ in rows))
    if recalled:
        earlier = f"An earlier run into this folder made {counted(recalled, 'launch')} of these."
        blocks.append(Paragraph(f"{earlier} To test the machine afresh, give another --out.", prominent=True))
    sentence = f"Not accepted: {some(named, 20, ', ')}"
    sentence = sentence if named else f"Nothing is named: {counted(len(ran), 'check')} on {counted(len(hosts), 'host')}"
    if unjudged:
        sentence += f". Not judged: {', '.join(dict.fromkeys(row[0] for row in unjudged))}"
    yield Section("Verdict", [*blocks, Paragraph(sentence + ".", prominent=True)])


def _times(outcome: Outcome) -> list[float]:
    return [time for trial in outcome.trials for time in trial.times if isfinite(time)]


def _conditions(outcome: Outcome) -> str:
    return ", ".join(sorted({condition for trial in outcome.trials for condition in trial.conditions}))


def _caption(outcome: Outcome) -> str:
    return f"{_LAUNCHES} {_PAIRS}" if len(outcome.trials[0].ends) == 2 else _LAUNCHES


def _row(outcome: Outcome) -> list[str]:
    timed = [trial for trial in outcome.trials if isfinite(trial.seconds)]
    seconds = [trial.seconds for trial in timed]
    spread = [format_seconds(pick(seconds)) for pick in (min, median_low, max)] if timed else [""] * 3
    rate = median(trial.bytes_sent / trial.seconds / 1e9 for trial in timed) if timed else 0
    program = f"{outcome.check.program} {outcome.check.variant}"
    counts = str(len(outcome.trials)), str(len(outcome.findings))
    return [outcome.name, program, counts[0], *spread, f"{rate:.3g}" if rate else "", counts[1], _conditions(outcome)]


def _draw(outcome: Outcome) -> Figure:
    paired = len(outcome.trials[0].ends) == 2
    title = f"{outcome.name}: {outcome.check.program} {outcome.check.variant}"
    places = {
        end: place for place, end in enumerate(sorted({end for t in outcome.trials for end in t.ends}, key=_natural))
    }
    names = _short_names(places)
    height = 2.5 if paired else 1.8
    if _upright(names, paired):
        height += _LETTER_INCHES * max(map(len, names.values()))
    figure, panels = charts.new_figure(title, _conditions(outcome), 2 if paired else 1, height)
    _draw_launches(panels[0], outcome, places)
    charts.add_legend(figure)
    if paired:
        _draw_pairs(panels[1], outcome, places)
    return figure


def _short_names(places: dict[str, int]) -> dict[str, str]:
    """Without their domain, if that leaves them distinct."""
    short = {name: name.partition(".")[0] for name in places}
    distinct = len(set(short.values())) == len(short)
    return {name: (short[name] if distinct else name)[-_LONGEST_NAME:] for name in places}


def _upright(names: dict[str, str], paired: bool) -> bool:
    return len(names) * (max(map(len, names.values())) + 2) > _LETTERS_A_ROW / (3 if paired else 1)


def _natural(name: str) -> tuple[str, int, str]:
    return name.partition(".")[0].rstrip("0123456789"), len(name), name


def _draw_launches(axes: Axes, outcome: Outcome, places: dict[str, int]) -> None:
    named = {finding.ends for finding in outcome.findings}
    length, unit = time_unit(median(_times(outcome)))
    dots: dict[bool, list[tuple[int, float]]] = {False: [], True: []}
    for trial in outcome.trials:
        for end in trial.ends:
            dots[(end,) in named or trial.ends in named] += [(places[end], time / length) for time in trial.times]
    for guilty, found in dots.items():
        if timed := [dot for dot in found if isfinite(dot[1])]:
            look: dict[str, Any] = (
                {"color": _NAMED, "marker": "s", "label": "named"} if guilty else {"color": _SOUND, "marker": "o"}
            )
            axes.plot(*zip(*timed, strict=True), linestyle="", alpha=0.7, markersize=3, **look)
    if failed := sorted({place for found in dots.values() for place, time in found if time == inf}):
        top = axes.get_xaxis_transform()
        axes.plot(failed, [1] * len(failed), "kx", transform=top, clip_on=False, label="failed or wrong")
    if outcome.check.most_seconds:
        axes.axhline(outcome.check.most_seconds / length, color="black", linestyle=":", label="most_seconds")
    axes.set(ylabel=f"Time per step ({unit})", xlim=(-0.6, len(places) - 0.4))
    if axes.dataLim.ymax > 20 * axes.dataLim.ymin:
        charts.logarithmic(axes)
    else:
        charts.from_zero(axes)
    _name_places(axes, outcome, places, "x")


def _draw_pairs(axes: Axes, outcome: Outcome, places: dict[str, int]) -> None:
    """Markers rather than an image: a large machine's few measured cells must stay visible, slowest on top."""
    trials = sorted(outcome.trials, key=lambda trial: min(trial.times))
    usual = median_low(filter(isfinite, (min(trial.times) for trial in trials)))
    top = 1 + 4 * outcome.check.tolerance / 100
    cells = [
        (places[a], places[b], min(min(trial.times) / usual, 2 * top))
        for trial in trials
        for a, b in (trial.ends, trial.ends[::-1])
    ]
    xs, ys, ratios = zip(*cells, strict=True)
    side = max(2.0, 120 / len(places))
    drawn = axes.scatter(xs, ys, side**2, ratios, marker="s", cmap="viridis_r", vmin=1, vmax=top, linewidths=0)
    axes.figure.colorbar(drawn, ax=axes, extend="both", label="Best launch over the usual (×)")
    axes.set(xlim=(-0.5, len(places) - 0.5), ylim=(len(places) - 0.5, -0.5), aspect="equal")
    axes.grid(visible=False)
    _name_places(axes, outcome, places, "x")
    _name_places(axes, outcome, places, "y")


def _name_places(axes: Axes, outcome: Outcome, places: dict[str, int], which: str) -> None:
    """Where not every name fits, those that were named come first."""
    named = [end for finding in outcome.findings for end in finding.ends]
    gap = len(places) / (_MOST_TICKS if len(outcome.trials[0].ends) == 1 else _MOST_TICKS / 2)
    shown: list[str] = []
    for end in [*named, *places]:
        if all(abs(places[end] - places[other]) >= max(1, gap) for other in shown):
            shown.append(end)
    axis = axes.xaxis if which == "x" else axes.yaxis
    names = _short_names(places)
    upright = which == "x" and _upright(names, len(outcome.trials[0].ends) == 2)
    axis.set_ticks([places[end] for end in shown], [names[end] for end in shown], rotation=90 if upright else 0)
    for end, label in zip(shown, axis.get_ticklabels(), strict=True):
        if end in named:
            label.set(color=_NAMED, fontweight="bold")


def as_json(outcomes: Sequence[Outcome], hosts: Sequence[str]) -> Record:
    def check(outcome: Outcome) -> Record:
        trials = [
            {
                "ends": trial.ends,
                "hosts": trial.hosts,
                "seconds": [time if isfinite(time) else None for time in trial.times],
                "bytes": trial.bytes_sent,
                "implied_seconds": trial.implied,
                "faults": trial.faults,
                "conditions": sorted(trial.conditions),
            }
            for trial in outcome.trials
        ]
        return {**outcome.check.model_dump(mode="json"), "trials": trials}

    findings = [{**vars(finding), "check": outcome.name} for outcome in outcomes for finding in outcome.findings]
    checks = {outcome.name: check(outcome) for outcome in outcomes}
    unjudged = [{**vars(each), "check": outcome.name} for outcome in outcomes for each in outcome.unjudged]
    return {"schema": SCHEMA, "hosts": list(hosts), "findings": findings, "unjudged": unjudged, "checks": checks}
