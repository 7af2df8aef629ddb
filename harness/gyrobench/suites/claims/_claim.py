"""A claim: what a paper found, how to read our figure for it, and what that figure must be."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from math import inf
from typing import Self

from gyrobench.base.units import three_figures
from gyrobench.suites.claims._evidence import Evidence, Reading
from gyrobench.suites.claims._experiment import Experiment

LEEWAY = 0.25  # the share of a published effect by which ours may be worse
ALIKE = 0.05  # times that differ by less are alike


class Place(StrEnum):
    REAL = "real cores"
    EMULATED = "emulated hosts"
    SIMULATED = "simulation"
    PLAN = "the plan"


class Unit(StrEnum):
    RATIO = "×"
    SHARE = "%"

    def spell(self, value: float) -> str:
        return f"{100 * value:.1f}%" if self is Unit.SHARE else f"{three_figures(value)}×"


@dataclass(frozen=True)
class Rule:
    """A claim holds if our whole interval lies from `low` to `high`, and fails if none of it does."""

    unit: Unit
    low: float = -inf
    high: float = inf
    published: tuple[float, ...] = ()  # one figure, or the ends of a range; none, if the paper has only words

    @classmethod
    def gain(cls, *ratios: float) -> Self:
        return cls(Unit.RATIO, low=1 + (1 - LEEWAY) * (min(ratios) - 1), published=ratios)

    @classmethod
    def saving(cls, share: float) -> Self:
        return cls(Unit.SHARE, low=(1 - LEEWAY) * share, published=(share,))

    @classmethod
    def cost(cls, share: float) -> Self:
        return cls(Unit.SHARE, low=0, high=(1 + LEEWAY) * share, published=(share,))

    @classmethod
    def faster(cls) -> Self:
        """For the other's time over the winner's."""
        return cls(Unit.RATIO, low=1)

    def __str__(self) -> str:
        low, high = self.unit.spell(self.low), self.unit.spell(self.high)
        if self.high == inf:
            return f"at least {low}"
        if self.low == -inf:
            return f"at most {high}"
        return f"exactly {low}" if self.low == self.high else f"from {low} to {high}"


@dataclass(frozen=True)
class Needs:
    """What a measurement must have, to decide a claim."""

    ranks: int = 1
    threads: int = 1
    places: tuple[Place, ...] = (Place.REAL,)
    network: bool = True  # more than one node
    remark: str = ""  # what else the machine must offer


# A simulation times only messages, so it may decide only a claim about messages alone.
OR_SIMULATED = (Place.REAL, Place.SIMULATED)


@dataclass(frozen=True)
class Claim:
    name: str
    title: str
    published: str
    conditions: str  # of the published figure
    quantity: str  # what our figure is
    read: Callable[[Evidence], Reading]
    rule: Rule
    needs: Needs
    experiments: Sequence[Experiment]  # nearest to the paper first; the first can always decide


@dataclass(frozen=True)
class Paper:
    name: str
    heading: str
    citation: str
    claims: Sequence[Claim]
