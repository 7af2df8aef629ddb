"""Medians over launches, with intervals that assume nothing about the noise."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from statistics import median

CONFIDENCE = 0.95
FEWEST_LAUNCHES = 6  # for that confidence


@dataclass(frozen=True)
class Estimate:
    median: float
    low: float
    high: float
    coverage: float  # the true chance that such an interval holds the population's median
    count: int

    @property
    def conclusive(self) -> bool:
        return self.coverage >= CONFIDENCE

    def below(self, other: "Estimate") -> bool:
        return self.conclusive and other.conclusive and self.high < other.low

    def times(self, factor: float) -> "Estimate":
        return Estimate(self.median * factor, self.low * factor, self.high * factor, self.coverage, self.count)

    def dividing(self, numerator: float) -> "Estimate":
        """`numerator / self`, such as a speed-up or a rate."""
        return Estimate(numerator / self.median, numerator / self.high, numerator / self.low, self.coverage, self.count)


@cache
def _trimmed(count: int) -> tuple[int, float]:
    """How many sorted samples the interval leaves out at each end, and its coverage, from the binomial tail."""
    outcomes, ways, tail, trim = 2**count, 1, 1, 0
    while True:
        ways = ways * (count - trim) // (trim + 1)
        if 1 - 2 * (tail + ways) / outcomes < CONFIDENCE:
            return trim, 1 - 2 * tail / outcomes
        tail, trim = tail + ways, trim + 1


def estimate(samples: Iterable[float]) -> Estimate | None:
    """The narrowest interval between order statistics that covers 95%. With too few samples, their whole range."""
    ordered = sorted(samples)
    if not ordered:
        return None
    trim, coverage = _trimmed(len(ordered))
    return Estimate(median(ordered), ordered[trim], ordered[-1 - trim], coverage, len(ordered))
