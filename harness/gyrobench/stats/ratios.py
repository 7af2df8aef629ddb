"""Whether times grew between two sets of independent launches: Welch's interval on their logarithms.

From eight launches on, an eighth is trimmed from each end, as Yuen does. The intervals of one comparison hold all at
once (Bonferroni), so more points raise no more false alarms. A test on ranks could not: six launches a side have only
924 orders, too few to single out one point of 24.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil, exp, inf, log, sqrt
from statistics import fmean
from typing import Literal

from gyrobench.stats.estimates import CONFIDENCE

Finding = Literal["slower", "undecided", "passed", "faster"]  # the gravest first

_FEWEST = 3
_WIDEST = 500  # in logarithms, which keeps an absurd interval finite


@dataclass(frozen=True)
class Criteria:
    threshold: float  # a point is slower only if its interval shows a slowdown past this
    detect: float  # a point passes only if its interval rules out a slowdown this large


@dataclass(frozen=True)
class Ratio:
    """New time over base time. Too few launches leave the interval unbounded."""

    value: float
    low: float
    high: float
    finding: Finding
    needed: int | None = None  # launches a side, if more would decide it


def judge(pairs: Sequence[tuple[Sequence[float], Sequence[float]]], criteria: Criteria) -> list[Ratio]:
    """Takes the base and new times of everything that one comparison tests."""
    tail = (1 - CONFIDENCE) / 2 / max(1, len(pairs))
    return [_judge_pair(base, new, tail, criteria) for base, new in pairs]


def _judge_pair(base: Sequence[float], new: Sequence[float], tail: float, criteria: Criteria) -> Ratio:
    from scipy.special import stdtrit

    (before, *_), (after, *_) = sides = _centre(base), _centre(new)
    change, fewest = after - before, min(len(base), len(new))
    if fewest < _FEWEST:
        return Ratio(exp(change), 0, inf, "undecided", _FEWEST)
    variance = sum(error for _, error, _ in sides)
    freedom = 1 / sum((error / variance) ** 2 / degrees for _, error, degrees in sides) if variance else 1
    margin = min(_WIDEST, -stdtrit(freedom, tail) * sqrt(variance))
    interval = exp(change), exp(change - margin), exp(change + margin)
    threshold, detect = log(1 + criteria.threshold), log(1 + criteria.detect)
    if change - margin > threshold:
        return Ratio(*interval, "slower")
    if change + margin < detect:
        if fmean(new) > (1 + criteria.detect) * fmean(base):  # what was trimmed is a slowdown by itself
            return Ratio(*interval, "undecided")
        return Ratio(*interval, "faster" if change + margin < -threshold else "passed")
    # The error falls as the root of the launches, until either end of the interval settles the matter.
    room, needed = max(detect - change, change - threshold), fewest + 1
    while -stdtrit(freedom * needed / fewest, tail) * sqrt(variance * fewest / needed) > room:
        needed = ceil(1.05 * needed)
    return Ratio(*interval, "undecided", needed)


def _centre(times: Sequence[float]) -> tuple[float, float, int]:
    """The trimmed mean of their logarithms, its squared error, and the degrees of freedom."""
    logs, cut = sorted(map(log, times)), len(times) // 8
    kept = logs[cut : len(logs) - cut]
    clipped = [*kept, *[kept[0], kept[-1]] * cut]
    middle = fmean(clipped)
    squares = sum((each - middle) ** 2 for each in clipped)
    return fmean(kept), squares / max(1, len(kept) * (len(kept) - 1)), len(kept) - 1
