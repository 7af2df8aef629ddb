"""Figs. 7 and 8 of the GYRO paper: the direct bracket against the FFT, and where they cross on this machine."""

from collections import defaultdict
from collections.abc import Iterator

from matplotlib.figure import Figure

from gyrobench.base.options import described
from gyrobench.base.units import format_seconds, three_figures
from gyrobench.data.records import dig
from gyrobench.data.results import Results
from gyrobench.report import charts
from gyrobench.report.blocks import Paragraph, Section, Table
from gyrobench.report.views import Curve, Timed, View
from gyrobench.stats.estimates import FEWEST_LAUNCHES

ORDER = 50
PROGRAMS = ("gyro",)

_CAPTION = (
    "As Figs. 7 and 8 of the GYRO paper: the bracket alone, with no transposes. The FFT's length is three times the "
    "modes. In the paper, the direct method was still preferred at 16, 32 and 48 modes on three machines."
)

# The direct and the FFT bracket at one mode count.
_Pair = tuple[Timed, Timed]


def sections(results: Results) -> Iterator[Section]:
    for title, variants in _comparisons(results).items():
        curves = [
            Curve(variant, bracket, [pair[side] for pair in pairs])
            for variant, pairs in variants.items()
            for side, bracket in enumerate(("direct", "fft"))
        ]
        view = View(results, "modes", title, curves)
        caveat = f" Conditions: {view.conditions()}." if view.conditions() else ""
        rows = [_row(variant, *pair) for variant, pairs in variants.items() for pair in pairs]
        yield Section(
            view.heading("Direct against FFT"),
            [
                *(Paragraph(f"With {name}, {_crossover(pairs)}.{caveat}", True) for name, pairs in variants.items()),
                charts.view_plot(view, "brackets", _CAPTION, _draw),
                Table(["Variant", "Modes", "Direct", "FFT", "FFT / direct"], rows),
            ],
        )


def _comparisons(results: Results) -> dict[str, dict[str, list[_Pair]]]:
    """By title and variant: the points that differ only in their modes, and under weak scaling in their ranks."""
    found: dict[tuple[str, str], dict[int, dict[str, Timed]]] = defaultdict(lambda: defaultdict(dict))
    for each in results.points:
        time = each.estimate("results.bracket_seconds")
        if not time or time.low <= 0:
            continue
        ni, nj, nn, nk, ne = dig(each.records[0], "parameters.grid")
        free = {"variant", "grid", "bracket"} | ({"ranks"} if results.scaling == "weak" else set())
        fixed = {key: value for key, value in each.point.axes.items() if key not in free}
        title = ", ".join([described({"grid": [ni, nj, "nn", nk, ne], **fixed}), *each.kept_apart])
        found[title, each.point.variant][nn][dig(each.records[0], "parameters.bracket")] = Timed(nn, each, time)

    comparisons: dict[str, dict[str, list[_Pair]]] = defaultdict(dict)
    for (title, variant), by_modes in found.items():
        pairs = [(both["direct"], both["fft"]) for _, both in sorted(by_modes.items()) if len(both) == 2]
        if len(pairs) > 1:
            comparisons[title][variant] = pairs
    return comparisons


def _crossover(pairs: list[_Pair]) -> str:
    direct_wins = [int(direct.x) for direct, fft in pairs if direct.time.below(fft.time)]
    fft_wins = [int(direct.x) for direct, fft in pairs if fft.time.below(direct.time)]
    if direct_wins and fft_wins and direct_wins[-1] < fft_wins[0]:
        return f"the crossover lies between {direct_wins[-1]} and {fft_wins[0]} modes: direct wins below, FFT above"
    if direct_wins and fft_wins:
        return f"there is no single crossover: direct wins at {_listed(direct_wins)} modes, FFT at {_listed(fft_wins)}"
    if direct_wins:
        return f"direct wins at {_listed(direct_wins)} modes, so any crossover lies above {direct_wins[-1]} modes"
    if fft_wins:
        return f"FFT wins at {_listed(fft_wins)} modes, so any crossover lies below {fft_wins[0]} modes"
    return f"the intervals do not separate the brackets; that takes at least {FEWEST_LAUNCHES} launches"


def _listed(numbers: list[int]) -> str:
    return ", ".join(map(str, numbers))


def _row(variant: str, direct: Timed, fft: Timed) -> list[str]:
    times = direct.time.median, fft.time.median
    return [variant, f"{direct.x:.0f}", *map(format_seconds, times), three_figures(times[1] / times[0])]


def _draw(view: View) -> Figure:
    figure, (axes,) = charts.view_figure(view)
    charts.draw_curves(axes, view, lambda point: point.time.times(1000), "Bracket time per step (ms)")
    # Direct work grows as the modes squared, and is shared between the ranks.
    points = view.curves[0].points
    work = [point.x**2 / point.measurement.point.ranks for point in points]
    law = [1000 * points[-1].time.median * each / work[-1] for each in work]
    axes.plot([point.x for point in points], law, color="0.75", linewidth=2.2, zorder=1.5, label="modes² / ranks")
    charts.logarithmic(axes)
    charts.add_legend(figure)
    return figure
