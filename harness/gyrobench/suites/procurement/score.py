"""The weighted geometric mean of ratios of figures of merit, and its interval."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from math import exp, hypot, log

from gyrobench.stats.estimates import Estimate
from gyrobench.study.skeletons import BASELINE, TIERS
from gyrobench.suites.procurement.entries import Bid, Entry


@dataclass(frozen=True)
class Figure:
    value: float
    low: float
    high: float


def geometric_mean(terms: Iterable[tuple[float, Estimate, Estimate]]) -> Figure:
    """Of numerator over denominator, by weights that add up to 1.

    Each estimate's distances to the ends of its own interval add in quadrature, in logarithms. That is the method
    of variance estimates recovery, and keeps a lopsided interval lopsided.
    """
    centre = below = above = 0.0
    for weight, top, bottom in terms:
        centre += weight * log(top.median / bottom.median)
        below = hypot(below, weight * log(top.median / top.low), weight * log(bottom.high / bottom.median))
        above = hypot(above, weight * log(top.high / top.median), weight * log(bottom.median / bottom.low))
    return Figure(exp(centre), exp(centre - below), exp(centre + above))


def ratio(
    ours: Mapping[str, Entry], theirs: Mapping[str, Entry], weights: Mapping[str, float], *, per_node: bool
) -> Figure:
    def merit(entry: Entry) -> Estimate:
        return entry.merit.times(1 / entry.nodes if per_node else 1)

    return geometric_mean((weight, merit(ours[name]), merit(theirs[name])) for name, weight in weights.items())


@dataclass(frozen=True)
class Score:
    bid: Bid
    tier: str
    whole: Figure
    per_node: Figure


def scores(bids: Iterable[Bid], reference: Bid, weights: Mapping[str, float]) -> list[Score]:
    """Both tiers are set against the reference's baseline, so that their scores show what tuning gained."""
    base = reference.tier(BASELINE)
    accepted = [bid for bid in bids if not bid.faults]
    return [
        Score(bid, tier, ratio(ours, base, weights, per_node=False), ratio(ours, base, weights, per_node=True))
        for tier in TIERS
        for bid in accepted
        if (ours := bid.tier(tier))
    ]
