"""Whether times grew, from ranks alone: the Hodges-Lehmann ratio, with the interval of the Mann-Whitney test.

The intervals of one comparison hold all at once (Bonferroni), so more points raise no more false alarms.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import accumulate, count
from math import ceil, comb, floor, inf, log, sqrt
from statistics import NormalDist
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from gyrobench.stats.estimates import CONFIDENCE

Finding = Literal["slower", "faster", "passed", "undecided"]

_MOST_EXACT_PAIRS = 2500
_MOST_SAMPLES = 1000  # a side; more are thinned, which only widens the interval


@dataclass(frozen=True)
class Criteria:
    threshold: float  # a smaller change is no slowdown, however certain
    detect: float  # a point passes only if its interval rules out a slowdown this large


@dataclass(frozen=True)
class Ratio:
    """New time over base time. Too few launches leave the interval unbounded."""

    value: float
    low: float
    high: float
    finding: Finding
    needed: int | None = None  # launches a side, if undecided


def judge(pairs: Sequence[tuple[Sequence[float], Sequence[float]]], criteria: Criteria) -> list[Ratio]:
    """Takes the base and new launches' times of every point in a comparison."""
    tail = (1 - CONFIDENCE) / 2 / max(1, len(pairs))
    return [_judge_point(base, new, tail, criteria) for base, new in pairs]


def _judge_point(base: Sequence[float], new: Sequence[float], tail: float, criteria: Criteria) -> Ratio:
    before, after = _thinned(base), _thinned(new)
    ratios = np.sort(np.divide.outer(after, before), axis=None)
    value = sqrt(ratios[(ratios.size - 1) // 2] * ratios[ratios.size // 2])
    trim = _trim(len(before), len(after), tail)
    if trim < 0:
        return Ratio(value, 0, inf, "undecided", _fewest_launches(tail))
    low, high = float(ratios[trim]), float(ratios[-1 - trim])
    if low > 1 and value > 1 + criteria.threshold:
        return Ratio(value, low, high, "slower")
    if high < 1 and value < 1 / (1 + criteria.threshold):
        return Ratio(value, low, high, "faster")
    if high < 1 + criteria.detect:
        return Ratio(value, low, high, "passed")
    # An interval narrows as the root of the launches, until either end settles the matter.
    shrink = log(high / value) / log((1 + criteria.detect) / value) if value < 1 + criteria.detect else inf
    if value > 1 + criteria.threshold:
        shrink = min(shrink, log(value / low) / log(value))
    launches = min(len(base), len(new))
    return Ratio(value, low, high, "undecided", max(launches + 1, ceil(launches * shrink**2), _fewest_launches(tail)))


def _thinned(times: Sequence[float]) -> NDArray[np.float64]:
    if len(times) <= _MOST_SAMPLES:
        return np.asarray(times, dtype=float)
    return np.quantile(times, (np.arange(_MOST_SAMPLES) + 0.5) / _MOST_SAMPLES)


def _fewest_launches(tail: float) -> int:
    """At which all of one side being slower than all of the other is rare enough to mean something."""
    return next(launches for launches in count(1) if comb(2 * launches, launches) * tail >= 1)


@cache
def _trim(m: int, n: int, tail: float) -> int:
    """The largest u with P(U <= u) <= tail, for Mann and Whitney's U; -1 if there is none."""
    m, n = sorted((m, n))
    if m * n > _MOST_EXACT_PAIRS and m > 20:
        return floor(m * n / 2 - 0.5 + NormalDist().inv_cdf(tail) * sqrt(m * n * (m + n + 1) / 12))
    # The orderings with U = u are the coefficients of the Gaussian binomial (m + n choose m).
    ways = [1] + [0] * (m * n // 2)
    for i in range(1, m + 1):
        for u in range(len(ways) - 1, n + i - 1, -1):
            ways[u] -= ways[u - n - i]
        for u in range(i, len(ways)):
            ways[u] += ways[u - i]
    most = tail * comb(m + n, m)
    return sum(total <= most for total in accumulate(ways)) - 1
