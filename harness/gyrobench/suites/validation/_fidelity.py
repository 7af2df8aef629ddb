"""Judges how well a skeleton predicts a solver: its messages, its phases' times, and its ranking of the variants."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import permutations
from statistics import median

from matplotlib.figure import Figure

from gyrobench.base.options import spelled
from gyrobench.base.units import format_seconds
from gyrobench.data.records import Record
from gyrobench.report import charts, style
from gyrobench.report.blocks import Paragraph, Plot, Table
from gyrobench.report.checks import Check, at_most, holds
from gyrobench.report.tables import values_of
from gyrobench.stats.estimates import FEWEST_LAUNCHES, Estimate, estimate
from gyrobench.stats.samples import Sample, paired
from gyrobench.suites.validation._kept import Kept, Run
from gyrobench.suites.validation._topics import MOST_LAUNCHES, Finding

_TIME_TOLERANCE = 0.15
_ALIKE = 0.05
_RANDOM_BYTES = 0.02
_UNTRUSTED = {"oversubscribed", "threads-share-core"}

# For each variant, a record of every launch.
_Launches = dict[str, list[Record]]


@dataclass(frozen=True)
class Pair:
    skeleton: Run
    solver: Run
    count_tolerance: float = 0
    solver_choice: str = ""  # the solver's option that names the skeleton's variant, if that is not --variant
    elsewhere: tuple[str, ...] = ()  # the solver's messages that another skeleton stands for, by their first words


@dataclass(frozen=True)
class _Phase:
    variant: str
    name: str
    skeleton: list[Sample]
    solver: list[Sample]

    @cached_property
    def ratio(self) -> Estimate:
        """Of launches that ran one after the other."""
        return _ratio(self.skeleton, self.solver)


def judge_pair(pair: Pair, kept: Kept) -> Iterator[Finding]:
    skeleton, solver = _launches(pair, kept)
    variants = list(skeleton)
    plans = _by_variant(kept.plans(pair.skeleton), ""), _by_variant(kept.plans(pair.solver), pair.solver_choice)
    yield from _judge_messages(pair, {variant: (plans[0][variant][0], plans[1][variant][0]) for variant in variants})
    for run, launches, own in ((pair.skeleton, skeleton, plans[0]), (pair.solver, solver, plans[1])):
        errors = [_error(each["bytes_sent"], own[v][0]["bytes_sent"]) for v in variants for each in launches[v]]
        tolerance = _RANDOM_BYTES if "particles" in run.options else 0
        yield at_most(f"Bytes that {run.program} sent, relative to its plan's", max(errors, default=None), tolerance)
    yield from _judge_times(skeleton, solver, pair, kept.machine)


def is_too_noisy(pair: Pair, kept: Kept) -> bool:
    """Whether a phase's interval is wider than the tolerance, and more launches may narrow it.

    Where the ratio lies plays no part: going on until it passes would flatter the skeleton.
    """
    skeleton, solver = _launches(pair, kept)
    if _UNTRUSTED.intersection(_conditions(skeleton, solver)):
        return False
    ratios = [phase.ratio for phase in _phases(skeleton, solver)]
    return any(r.conclusive and r.count < MOST_LAUNCHES and r.high > (1 + _TIME_TOLERANCE) * r.low for r in ratios)


def _launches(pair: Pair, kept: Kept) -> tuple[_Launches, _Launches]:
    """The skeleton's and the solver's, of the variants that both could run."""
    skeleton = _by_variant(kept.records(pair.skeleton), "")
    solver = _by_variant(kept.records(pair.solver), pair.solver_choice)
    variants = [variant for variant in pair.skeleton.variants if variant in skeleton and variant in solver]
    return {variant: skeleton[variant] for variant in variants}, {variant: solver[variant] for variant in variants}


def _by_variant(records: Iterable[Record], choice: str) -> _Launches:
    launches = defaultdict(list)
    for record in records:
        launches[record["parameters"][choice] if choice else record["variant"]].append(record)
    return launches


def _error(found: float, expected: float) -> float:
    return abs(found - expected) / max(expected, 1)


def _judge_messages(pair: Pair, plans: dict[str, tuple[Record, Record]]) -> Iterator[Finding]:
    rows, extra = [], set()
    for variant, (skeleton, solver) in plans.items():
        theirs = {_kind(message): message for message in solver["messages"]}
        differing = []
        for message in skeleton["messages"]:
            other = theirs.pop(_kind(message), None)
            rows.append([variant, message["name"], message["operation"], _size(message), _size(other)])
            if not other or not _same_size(message, other, pair.count_tolerance):
                differing.append(message["name"])
        found = f"{', '.join(differing)} differ" if differing else f"all {len(skeleton['messages'])} agree"
        wanted = f"the solver's, within {pair.count_tolerance:.0%}" if pair.count_tolerance else "the solver's"
        yield holds(f"Messages of {variant}", bool(skeleton["messages"]) and not differing, found, wanted)
        extra |= {(m["name"], m["operation"], _size(m)) for m in theirs.values()}
    only = sorted(message for message in extra if not message[0].startswith(pair.elsewhere))
    listed = "; ".join(f"{name} ({operation}, {size})" for name, operation, size in only)
    yield Paragraph(f"Messages that only the solver sends: {listed or 'none'}.")
    header = ["Variant", "Message", "Operation", "Skeleton", "Solver"]
    yield Table(header, rows, "Messages, as calls a step x elements x bytes", folded=True)


def _kind(message: Record) -> tuple[str, ...]:
    return tuple(str(message.get(key)) for key in ("name", "operation", "pattern", "between", "offsets"))


def _size(message: Record | None) -> str:
    return f"{message['calls_per_step']} x {message['count']} x {message['element_bytes']}" if message else "absent"


def _same_size(ours: Record, theirs: Record, tolerance: float) -> bool:
    return all(_error(ours[key], theirs[key]) <= tolerance for key in ("count", "element_bytes", "calls_per_step"))


def _seconds(launches: list[Record], phases: Iterable[str]) -> list[Sample]:
    """Means over the ranks, which add up."""
    return [Sample(sum(record["phases"].get(name, {"mean": 0})["mean"] for name in phases)) for record in launches]


def _ratio(top: list[Sample], bottom: list[Sample]) -> Estimate:
    return estimate(paired(lambda above, below: above / max(below, 1e-12), top, bottom))


def _phases(skeleton: _Launches, solver: _Launches) -> list[_Phase]:
    return [
        _Phase(variant, name, _seconds(ours, [name]), _seconds(solver[variant], [name]))
        for variant, ours in skeleton.items()
        for name in ours[0]["phases"]
    ]


def _conditions(*sides: _Launches) -> list[str]:
    return values_of((record for side in sides for launches in side.values() for record in launches), "conditions")


def _judge_times(skeleton: _Launches, solver: _Launches, pair: Pair, machine: str) -> Iterator[Finding]:
    phases, conditions = _phases(skeleton, solver), _conditions(skeleton, solver)
    totals, steps = [], []
    for variant, ours in skeleton.items():
        names, theirs = list(ours[0]["phases"]), solver[variant]
        totals.append(_Phase(variant, "all shared phases", _seconds(ours, names), _seconds(theirs, names)))
        whole = ([Sample(median(record["step_seconds"])) for record in launches] for launches in (ours, theirs))
        steps.append(_Phase(variant, "whole step", *whole))
    rows = [[each.variant, each.name, *_figures(each)] for each in (*totals, *steps)]
    count = min((each.ratio.count for each in totals), default=0)
    caption = (
        f"Launches: {count}. Medians, with 95% intervals from six on. Conditions: {', '.join(conditions) or 'none'}."
    )
    yield Table(["Variant", "Time", "Skeleton", "Solver", "Skeleton over solver"], rows, caption)

    doubts = sorted(_UNTRUSTED.intersection(conditions))
    doubts += [] if all(phase.ratio.conclusive for phase in phases) else ["too few launches"]
    if doubts:
        yield Check("Times", ", ".join(doubts), f"{FEWEST_LAUNCHES} launches, a core a thread", "inconclusive")
        return
    for phase in phases:
        found = "{2}: {0} for {1}".format(*_figures(phase))
        close = abs(phase.ratio.median - 1) <= _TIME_TOLERANCE
        yield holds(f"Time of {phase.name} in {phase.variant}", close, found, f"1 within {_TIME_TOLERANCE:.0%}")
    if len(totals) > 1:
        yield _judge_ranking(totals)
    procs = spelled(pair.solver.options.get("procs", ""))
    title = f"{pair.skeleton.program} against {pair.solver.program}, procs {procs}, on {machine}"
    draw = partial(_draw, title, ", ".join(conditions), [*phases, *totals])
    yield Plot(f"{pair.skeleton.name} {machine}", "Time a step in each shared phase. The band is the tolerance.", draw)


def _figures(phase: _Phase) -> list[str]:
    ratio = phase.ratio
    interval = f" ({ratio.low:.2f}–{ratio.high:.2f})" if ratio.conclusive else ""
    times = (format_seconds(estimate(each).median) for each in (phase.skeleton, phase.solver))
    return [*times, f"{ratio.median:.2f}{interval}"]


def _judge_ranking(totals: list[_Phase]) -> Check:
    """Wherever either program tells two variants apart, the other's medians must be in that order.

    They are apart if their intervals are, or if launch by launch they are shown not to be alike.
    """
    agree: list[str] = []
    disagree: list[str] = []
    for first, second in permutations(totals, 2):
        sides = (first.skeleton, second.skeleton), (first.solver, second.solver)
        if any(estimate(one).below(estimate(other)) or _ratio(other, one).low > 1 + _ALIKE for one, other in sides):
            same = all(estimate(one).median < estimate(other).median for one, other in sides)
            (agree if same else disagree).append(f"{first.variant} beats {second.variant}")
    title, wanted = "Ranking of the variants", "the same in both, wherever it is significant"
    if not agree + disagree:
        return Check(title, "no two differ significantly", wanted, "inconclusive")
    return holds(title, not disagree, f"in one only: {'; '.join(disagree)}" if disagree else "; ".join(agree), wanted)


def _draw(title: str, conditions: str, phases: list[_Phase]) -> Figure:
    variants = list(dict.fromkeys(phase.variant for phase in phases))
    phases = sorted(phases, key=lambda phase: variants.index(phase.variant))
    figure, (times, ratios) = charts.new_figure(title, conditions, 2, charts.bars_height(len(phases)))
    rows = range(len(phases))
    sides = {"skeleton": [phase.skeleton for phase in phases], "solver": [phase.solver for phase in phases]}
    for (label, values), colour, offset in zip(sides.items(), style.PALETTE, (-0.2, 0.2), strict=False):
        times.barh(
            [row + offset for row in rows],
            [1e3 * estimate(each).median for each in values],
            0.4,
            color=colour,
            label=label,
        )
    times.set_xlabel("Time a step (ms)")
    found = [phase.ratio for phase in phases]
    ratios.axvspan(1 - _TIME_TOLERANCE, 1 + _TIME_TOLERANCE, color="0.85", linewidth=0)
    ratios.errorbar([ratio.median for ratio in found], rows, xerr=charts.whiskers(found), fmt="ko", elinewidth=0.7)
    ratios.set(xlabel="Skeleton over solver", xlim=(0, min(3, max(2, *(ratio.high for ratio in found)))))
    for axes in (times, ratios):
        charts.name_rows(axes, [f"{phase.variant}: {phase.name}" for phase in phases])
    charts.add_legend(figure)
    return figure
