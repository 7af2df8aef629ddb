"""Placements, by name."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from gyromap.allocation import Allocation
from gyromap.base import Ints, MappingError, shape_text
from gyromap.model import Prediction, predict
from gyromap.placements.optimised import optimised
from gyromap.placements.segmented import segmented
from gyromap.plan import Plan
from gyromap.traffic import traffic_of

PLACEMENTS = ("linear", "random", "segmented", "optimised")


@dataclass(frozen=True)
class Placement:
    name: str
    slots: Ints  # by rank
    prediction: Prediction
    note: str


class Mapper:
    """Places one plan on one allocation. With `pack`, only the slots that a launcher would fill are used."""

    def __init__(self, plan: Plan, allocation: Allocation, effort: float = 1, pack: bool = False) -> None:
        allocation.check_holds(plan.ranks)
        self.plan, self.effort = plan, effort
        self.allocation = allocation.just_enough(plan.ranks) if pack else allocation
        self.usable = np.arange(plan.ranks if pack else allocation.slots)
        self.traffic = traffic_of(plan)
        self._placed: dict[str, Placement] = {}

    def place(self, name: str) -> Placement:
        if name not in self._placed:
            slots, note = self._slots(name)
            self._placed[name] = Placement(name, slots, predict(self.traffic, self.allocation, slots), note)
        return self._placed[name]

    def _slots(self, name: str) -> tuple[Ints, str]:
        if name == "linear":
            return np.arange(self.plan.ranks), ""
        if name == "random":
            return np.random.default_rng(1).permutation(self.plan.ranks), ""
        if name == "segmented":
            slots, layout = segmented(self.plan, self.traffic, self.allocation)
            if slots.max() >= len(self.usable):
                raise MappingError("the segmented placement needs full nodes here; choose a rank count that fills them")
            return slots, f"segments of {shape_text(layout.segment)} nodes in a box of {shape_text(layout.extent[1:])}"
        if name == "optimised":
            rivals = [self.place("linear").slots]
            with suppress(MappingError):
                rivals.append(self.place("segmented").slots)
            return optimised(self.plan, self.traffic, self.allocation, rivals, self.usable, self.effort), ""
        raise MappingError(f"'{name}' is not a placement; use one of {', '.join(PLACEMENTS)}")
