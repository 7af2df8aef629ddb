"""Who is slower than the rest: always, or in too many launches."""

from collections.abc import Iterable, Sequence
from math import isfinite, log
from statistics import median, median_low

from scipy.cluster.hierarchy import DisjointSet

Launches = Sequence[float]  # one subject's times; infinite for a launch that failed

_LEAST_BACKGROUND = 0.1  # a few quiet launches do not show that a machine is never disturbed


def usual_time(subjects: Sequence[Launches], factor: float) -> float:
    """The median launch of the fast population: the subjects within `factor` of the fastest eighth.

    A plain median would follow a slow majority. Some subject must have a finite time.
    """
    working = [own for times in subjects if (own := list(filter(isfinite, times)))]
    anchor = sorted(map(median_low, working))[(len(working) - 1) // 8]
    return median(time for own in working if median_low(own) <= factor * anchor for time in own)


def outruns(times: Launches, usual: float, factor: float) -> bool:
    """Whether over two thirds of the launches are faster than usual by `factor`."""
    return factor * sorted(times)[2 * len(times) // 3] < usual


def background_share(subjects: Sequence[Launches], bar: float) -> float:
    """The share of launches over `bar` that sound subjects have: those mostly under it, less the worst of them."""
    shares = sorted(sum(time > bar for time in times) / len(times) for times in subjects if median_low(times) <= bar)
    return max(_LEAST_BACKGROUND, sum(shares[:-1]) / max(1, len(shares) - 1))


def evidence_of_fault(times: Launches, bar: float, background: float) -> float:
    """Wald's log likelihood ratio, for a fault that slows half of the launches against the background alone.

    However often it is looked at, a sound subject's ever reaches log(1 / p) with a chance of at most p.
    """
    slow = sum(time > bar for time in times)
    return slow * log((1 + background) / (2 * background)) - (len(times) - slow) * log(2)


def joined(names: Sequence[str], links: Iterable[Sequence[str]]) -> list[list[str]]:
    """The groups that the links connect, largest first, and otherwise in the order of `names`."""
    sets = DisjointSet(names)
    for link in links:
        sets.merge(*link)
    groups: dict[str, list[str]] = {}
    for name in names:
        groups.setdefault(sets[name], []).append(name)
    return sorted(groups.values(), key=len, reverse=True)
