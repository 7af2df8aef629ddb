"""Says in a plain sentence which variant won, or why none can be named."""

from gyrobench.base.units import counted, format_seconds
from gyrobench.report.views import Curve, Timed, View
from gyrobench.stats.estimates import FEWEST_LAUNCHES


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
    (leader, best), *others = ranked
    time = format_seconds(best.time.median)
    if not others:
        return f"{leader.label} took {time} a step, with nothing to compare it with"
    fewest = min(point.time.count for _, point in ranked)
    if not all(point.time.conclusive for _, point in ranked):
        have = counted(fewest, "launch")
        return f"no winner is named: a 95% interval needs {FEWEST_LAUNCHES} launches, and a point has only {have}"
    close = [curve.label for curve, point in others if not best.time.below(point.time)]
    if close:
        names = ", ".join([leader.label, *close[:-1]])
        if "simulated" in best.measurement.conditions:
            return f"{names} and {close[-1]} tie, at {time} a step"
        return f"the intervals cannot separate {names} and {close[-1]}; the lowest median is {time} a step"
    second, next_best = others[0]
    ratio = next_best.time.median / best.time.median
    return f"{leader.label} won: {time} a step, {ratio:.2f} times as fast as the next, {second.label}"
