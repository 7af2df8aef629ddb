"""A score is the weighted geometric mean of ratios of figures of merit."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from gyrobench.stats.estimates import Estimate, geometric_mean
from gyrobench.study.skeletons import BASELINE, TIERS
from gyrobench.suites.procurement.entries import Bid, Entry


def ratio(
    ours: Mapping[str, Entry], theirs: Mapping[str, Entry], weights: Mapping[str, float], *, per_node: bool
) -> Estimate:
    def merit(entry: Entry) -> Estimate:
        return entry.merit.times(1 / entry.nodes if per_node else 1)

    return geometric_mean((weight, merit(ours[name]), merit(theirs[name])) for name, weight in weights.items())


@dataclass(frozen=True)
class Score:
    bid: Bid
    tier: str
    whole: Estimate
    per_node: Estimate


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
