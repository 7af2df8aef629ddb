"""Medians, with intervals that assume nothing about the noise, and their geometric means."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from math import exp, hypot, log
from statistics import median

from gyrobench.stats.samples import Sample, Unit, independent, unit_of

CONFIDENCE = 0.95
FEWEST_LAUNCHES = 6  # for that confidence


@dataclass(frozen=True)
class Estimate:
    median: float
    low: float
    high: float
    coverage: float  # the true chance that such an interval holds the population's median
    count: int
    unit: Unit = "launch"

    @property
    def conclusive(self) -> bool:
        return self.coverage >= CONFIDENCE

    @property
    def noun(self) -> str:
        """What `count` counts."""
        return "job" if self.unit == "job" else "launch"

    def below(self, other: "Estimate") -> bool:
        return self.conclusive and other.conclusive and self.high < other.low

    def times(self, factor: float) -> "Estimate":
        return replace(self, median=self.median * factor, low=self.low * factor, high=self.high * factor)

    def dividing(self, numerator: float) -> "Estimate":
        """`numerator / self`, such as a speed-up or a rate."""
        return replace(self, median=numerator / self.median, low=numerator / self.high, high=numerator / self.low)


@cache
def _trimmed(count: int) -> tuple[int, float]:
    """How many sorted samples the interval leaves out at each end, and its coverage."""
    from scipy.special import bdtr  # slow to import, and most commands estimate nothing

    coverages = 1 - 2 * bdtr(range(count), count, 0.5)
    trim = max(0, int((coverages >= CONFIDENCE).sum()) - 1)
    return trim, float(coverages[trim])


def estimate(samples: Sequence[Sample], *, exact: bool = False) -> Estimate:
    """The narrowest interval between order statistics that covers 95%. With too few samples, their whole range.

    There is at least one sample. Those of a simulation are `exact`.
    """
    ordered = sorted(independent(samples))
    trim, coverage = (0, 1.0) if exact else _trimmed(len(ordered))
    return Estimate(median(ordered), ordered[trim], ordered[-1 - trim], coverage, len(ordered), unit_of(samples))


def geometric_mean(terms: Iterable[tuple[float, Estimate, Estimate]]) -> Estimate:
    """Of numerator over denominator, by weights that add up to 1. It is as sure as its least sure term.

    Each estimate's distances to the ends of its own interval add in quadrature, in logarithms. That is the method
    of variance estimates recovery, and keeps a lopsided interval lopsided.
    """
    centre, below, above = 1.0, 0.0, 0.0
    parts: list[Estimate] = []
    for weight, top, bottom in terms:
        centre *= (top.median / bottom.median) ** weight
        below = hypot(below, weight * log(top.median / top.low), weight * log(bottom.high / bottom.median))
        above = hypot(above, weight * log(top.high / top.median), weight * log(bottom.median / bottom.low))
        parts += top, bottom
    weakest = min(parts, key=lambda part: part.coverage)
    return replace(weakest, median=centre, low=centre * exp(-below), high=centre * exp(above))
