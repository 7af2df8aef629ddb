"""A score is the weighted geometric mean of ratios of figures of merit."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from statistics import fmean

from gyrobench.stats.drift import drift, widened
from gyrobench.stats.estimates import Estimate, geometric_mean
from gyrobench.study.skeletons import BASELINE, TIERS, TUNED
from gyrobench.suites.procurement.classes import SizeClass
from gyrobench.suites.procurement.entries import Bid, Entry
from gyrobench.suites.procurement.rounds import started


def ratio(
    ours: Mapping[str, Entry], theirs: Mapping[str, Entry], weights: Mapping[str, float], *, per_node: bool
) -> Estimate:
    def merit(entry: Entry) -> Estimate:
        return entry.merit.times(1 / entry.nodes if per_node else 1)

    mean = geometric_mean((weight, merit(ours[name]), merit(theirs[name])) for name, weight in weights.items())
    return widened(mean, _drift_of(ours.values()), _drift_of(theirs.values()))


def _drift_of(entries: Collection[Entry]) -> float:
    """It moves a campaign's entries together, so it counts in full, whatever their number and weights."""
    if not all(entry.campaign for entry in entries):
        return 0  # they had no rounds to show it
    launches = [sorted(entry.records, key=started) for entry in entries]
    series = [[fmean(record["step_seconds"]) for record in own] for own in launches]
    if min(started(own[-1]) for own in launches) < max(started(own[0]) for own in launches):
        return max(drift([times]) for times in series)  # a queue ended one entry before it began another
    return drift(series)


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


def deciding(found: Iterable[Score], size_class: SizeClass) -> list[tuple[Score, Estimate]]:
    """Each bid's one score that the class names, highest first. A bid that tuned nothing keeps its baseline's."""
    own = (
        (score, score.whole if size_class.decides == "whole" else score.per_node)
        for score in found
        if score.tier == (size_class.deciding_tier if score.bid.tier(TUNED) else BASELINE)
    )
    return sorted(own, key=lambda each: -each[1].median)
