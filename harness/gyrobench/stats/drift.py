"""How far a machine's drift may have moved a score, judged from the rounds of one campaign."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations
from math import exp, hypot, log, sqrt
from statistics import covariance, fmean, variance

from gyrobench.stats.estimates import CONFIDENCE, Estimate


def drift(series: Sequence[Sequence[float]]) -> float:
    """Half of a 95% interval, in logarithms. Each series holds one entry's times, round by round.

    A launch's own noise is in its entry's interval. What the entries of a round share is not: it is their covariance.
    A single entry cannot tell the two apart, so all of its scatter counts.
    """
    from scipy.special import stdtrit

    logs = [_without_slowest([log(time) for time in times]) for times in series]
    shared = fmean(covariance(*pair) for pair in combinations(logs, 2)) if len(logs) > 1 else variance(logs[0])
    # Drift does not average out, and rounds show only part of it. A random walk's mean varies about its start twice
    # as much as the walk does about that mean, and however many the rounds, they give three degrees of freedom at most.
    freedom = min(3, len(logs[0]) / 3)
    return float(stdtrit(freedom, (1 + CONFIDENCE) / 2)) * sqrt(2 * max(0, shared))


def _without_slowest(values: list[float]) -> list[float]:
    """One launch that was disturbed is no drift."""
    second = sorted(values)[-2]
    return [min(value, second) for value in values]


def widened(figure: Estimate, *drifts: float) -> Estimate:
    below, above = (hypot(log(figure.median / end), *drifts) for end in (figure.low, figure.high))
    return replace(figure, low=figure.median * exp(-below), high=figure.median * exp(above))
