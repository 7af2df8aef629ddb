"""Says in a plain sentence which variant won, or why none can be named."""

from dataclasses import dataclass, field
from math import ceil

from gyrobench.base.units import counted, format_seconds
from gyrobench.data.results import Measurement, mean_step_time
from gyrobench.report.reach import to_settle
from gyrobench.report.views import Curve, Timed, View
from gyrobench.stats.estimates import FEWEST_LAUNCHES, Estimate

# A simulation has no noise, so any rounding error would otherwise name a winner.
SIMULATED_TIE = 1.005
_CLOSE, _LOOSE = 0.1, 0.5  # a wider tie is the noise's doing, and the widest is no advice


@dataclass(frozen=True)
class Judgement:
    text: str
    won: bool = False  # by the first of the ranking
    tied: list[Timed] = field(default_factory=list)
    within: float = 0  # the most that one of those may lose against the first


def _leads(lead: Estimate, point: Measurement) -> bool:
    return lead.conclusive and lead.low > (SIMULATED_TIE if "simulated" in point.conditions else 1)


def beats(one: Measurement, other: Measurement) -> bool:
    """By the rule that names a winner."""
    return _leads(other.over(one), one) and other.over(one, mean_step_time).median >= 1 and not one.lost


def tie_sentence(within: float, lead: Estimate) -> str:
    if within > _LOOSE:
        return f"the noise hides up to {within:.0%} between them; {to_settle(lead)}"
    narrower = f" (more than {counted(lead.count, lead.noun)} would narrow that)" if within > _CLOSE else ""
    return f"take any of these, within {ceil(100 * within) or 1}%{narrower}"


def winner_sentence(view: View, x: float) -> str:
    ranked = view.ranking(x)
    unranked = ", ".join(curve.label for curve, point in view.at(x) if point.measurement.handicapped)
    handicaps = sorted({point.measurement.handicap for _, point in view.at(x)} - {""})
    aside = f" Not ranked, since {' or '.join(handicaps)}: {unranked}." if unranked else ""
    if not ranked:
        return f"At {view.place(x)}, {'no winner is named' if unranked else 'only a limit was timed'}.{aside}"
    conditions = dict.fromkeys(condition for _, point in ranked for condition in point.measurement.conditions)
    caveat = f" ({', '.join(conditions)})" if conditions else ""
    return f"At {view.place(x)}{caveat}, {judgement(ranked).text}.{aside}"


def distances_to_limits(view: View, x: float) -> list[str]:
    """How far the lowest median is from each limit."""
    limits = {name: places[x] for name, places in view.step_limits().items() if x in places}
    limits |= {curve.label: point.time for curve, point in view.at(x) if not curve.ranked}
    return [
        f"At {view.place(x)}, {curve.label} takes {point.time.median / limit.median:.2f} times as long as "
        f"the limit '{name}', {format_seconds(limit.median)}."
        for curve, point in view.ranking(x)[:1]
        for name, limit in limits.items()
    ]


def judgement(ranked: list[tuple[Curve, Timed]]) -> Judgement:
    """The leader must beat every other, pair by pair. However many there are, luck seldom passes that test."""
    (leader, best), *others = ranked
    time = format_seconds(best.time.median)
    if not others:
        return Judgement(f"{leader.label} took {time} a step, with nothing to compare it with")
    leads = {curve.label: point.measurement.over(best.measurement) for curve, point in others}
    if unsure := next((lead for lead in leads.values() if not lead.conclusive), None):
        need, have = counted(FEWEST_LAUNCHES, unsure.noun), counted(unsure.count, unsure.noun)
        return Judgement(f"no winner is named: a 95% interval needs {need}, and a point has only {have}")
    if close := {curve.label: point for curve, point in others if not _leads(leads[curve.label], best.measurement)}:
        *names, last = leader.label, *close
        within = max(max(leads[label].high, 1 / leads[label].low) for label in close) - 1
        text = f"{', '.join(names)} and {last} tie, at {time} a step: {tie_sentence(within, leads[last])}"
        return Judgement(text, tied=[best, *close.values()], within=within)
    if best.measurement.lost:
        lost = counted(len(best.measurement.lost), "launch")
        return Judgement(f"no winner is named: {leader.label} leads, but lost {lost}")
    if steadier := next((curve for curve, point in others if not beats(best.measurement, point.measurement)), None):
        return Judgement(
            f"no winner is named: {leader.label} has the fastest median step, but {steadier.label} stalls less"
        )
    second = min(leads, key=lambda label: leads[label].median)
    scope = " in this allocation" if leads[second].unit == "allocation" else ""
    lead = f"{leads[second].median:.2f} times as fast as the next, {second}"
    return Judgement(f"{leader.label} won{scope}: {time} a step, {lead}", won=True)
