"""Says in a plain sentence which variant won, or why none can be named."""

from gyrobench.base.units import counted, format_seconds
from gyrobench.data.results import mean_step_time
from gyrobench.report.views import Curve, Timed, View
from gyrobench.stats.estimates import FEWEST_LAUNCHES

# A simulation has no noise, so any rounding error would otherwise name a winner.
SIMULATED_TIE = 1.005


def verdict(view: View, x: float) -> str:
    ranked = view.ranking(x)
    unranked = ", ".join(curve.label for curve, point in view.at(x) if point.measurement.handicapped)
    aside = f" Not ranked, since the progress thread had no core of its own: {unranked}." if unranked else ""
    if not ranked:
        return f"At {view.place(x)}, {'no winner is named' if unranked else 'only a limit was timed'}.{aside}"
    conditions = dict.fromkeys(condition for _, point in ranked for condition in point.measurement.conditions)
    caveat = f" ({', '.join(conditions)})" if conditions else ""
    return f"At {view.place(x)}{caveat}, {_judgement(ranked)}.{aside}"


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


def _judgement(ranked: list[tuple[Curve, Timed]]) -> str:
    """The leader must beat every other, pair by pair. However many there are, luck seldom passes that test."""
    (leader, best), *others = ranked
    time = format_seconds(best.time.median)
    if not others:
        return f"{leader.label} took {time} a step, with nothing to compare it with"
    leads = {curve.label: point.measurement.over(best.measurement) for curve, point in others}
    if unsure := next((lead for lead in leads.values() if not lead.conclusive), None):
        have, unit = counted(unsure.count, unsure.counts), unsure.counts
        return f"no winner is named: a 95% interval needs {counted(FEWEST_LAUNCHES, unit)}, and a point has only {have}"
    simulated = "simulated" in best.measurement.conditions
    if close := [label for label, lead in leads.items() if lead.low <= (SIMULATED_TIE if simulated else 1)]:
        names = ", ".join([leader.label, *close[:-1]])
        if simulated:
            return f"{names} and {close[-1]} tie, at {time} a step"
        return f"the intervals cannot separate {names} and {close[-1]}; the lowest median is {time} a step"
    for curve, point in others:
        if point.measurement.over(best.measurement, mean_step_time).median < 1:
            return f"no winner is named: {leader.label} has the fastest median step, but {curve.label} stalls less"
    if best.measurement.lost:
        return f"no winner is named: {leader.label} leads, but lost {counted(len(best.measurement.lost), 'launch')}"
    second = min(leads, key=lambda label: leads[label].median)
    scope = " in this allocation" if leads[second].unit == "allocation" else ""
    return f"{leader.label} won{scope}: {time} a step, {leads[second].median:.2f} times as fast as the next, {second}"
