"""One figure for a paper: a strip for each claim, with our figures beside the published one."""

from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gyrobench.report import charts, style
from gyrobench.suites.claims._claim import Unit
from gyrobench.suites.claims._verdicts import Finding, Verdict

_COLOURS = {Verdict.HOLDS: "#00805c", Verdict.FAILS: "#c4500a", Verdict.OPEN: "0.35"}
_ROW_INCHES, _FRAME_INCHES = 0.2, 0.62
_MARGIN = 0.06  # of the axis, on each side


def draw_overview(findings: Sequence[Finding]) -> Figure:
    heights = [_ROW_INCHES * (len(finding.observations) + 0.2) for finding in findings]
    figure = Figure(figsize=(style.PAGE_WIDTH, sum(heights) + _FRAME_INCHES * len(heights)), layout="constrained")
    strips = figure.subplots(len(findings), squeeze=False, height_ratios=heights)[:, 0]
    for axes, finding in zip(strips, findings, strict=True):
        _draw_strip(axes, finding)
    charts.add_legend(figure)
    return figure


def _draw_strip(axes: Axes, finding: Finding) -> None:
    claim, rule = finding.claim, finding.claim.rule
    scale, nothing = (100, 0) if rule.unit is Unit.SHARE else (1, 1)
    values = [each.reading.value.times(scale) for each in finding.observations]
    for row, (observation, value) in enumerate(zip(finding.observations, values, strict=True)):
        fill = "white" if observation.obstacles(claim.needs) else style.PALETTE[0]
        axes.errorbar(value.median, row, xerr=charts.whiskers([value]), color=style.PALETTE[0], marker="o", mfc=fill)
    for published in rule.published:
        axes.axvline(scale * published, color="black", linestyle="--", label="published", zorder=1.5)

    thresholds = [scale * threshold for threshold in (rule.low, rule.high)]
    shown = [nothing, *(scale * each for each in rule.published), *(each for each in thresholds if abs(each) < 1e9)]
    shown += [end for value in values for end in (value.low, value.high)]
    margin = _MARGIN * max(max(shown) - min(shown), 0.1 * scale)
    left, right = min(shown) - margin, max(shown) + margin
    axes.axvspan(
        max(thresholds[0], left), min(thresholds[1], right), color="#d5eee3", zorder=0, label="where it would hold"
    )
    axes.set(xlim=(left, right), xlabel=f"{claim.quantity} ({rule.unit})")
    charts.name_rows(axes, [each.where for each in finding.observations])
    axes.tick_params(labelleft=True)
    axes.set_title(f"{claim.name}: {finding.verdict}", loc="left", color=_COLOURS[finding.verdict], weight="bold")
