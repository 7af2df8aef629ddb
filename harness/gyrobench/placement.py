"""Places a launch's ranks on its machine's network. `placement` is written like an option, but is the harness's."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from gyrobench.errors import InputError, unknown
from gyrobench.machine import Machine
from gyrobench.options import Options, spelled
from gyrobench.programs import Setup, Unavailable
from gyromap.allocation import Allocation
from gyromap.base import MappingError
from gyromap.formats import placement_file
from gyromap.placements import PLACEMENTS, Mapper, Placement
from gyromap.plan import Plan

if TYPE_CHECKING:
    from gyrobench.executables import Executables


@dataclass(frozen=True)
class Placed:
    allocation: Allocation
    placement: Placement
    threads: int

    @property
    def name(self) -> str:
        return self.placement.name

    def file(self, format_name: str) -> str:
        return placement_file(format_name, self.allocation, self.placement.slots, self.threads)

    def summary(self) -> dict[str, Any]:
        """For the record."""
        prediction = self.placement.prediction
        return {
            "name": self.name,
            "network": self.allocation.network.title,
            "note": self.placement.note,
            "predicted_seconds": prediction.seconds,
            "messages": {cost.name: cost.seconds for cost in prediction.costs},
        }


def placement_named(typed: str) -> str:
    name = typed.strip().lower().replace("optimized", "optimised")
    if name not in PLACEMENTS:
        raise InputError(unknown("placement", typed, PLACEMENTS))
    return name


def split_placement(options: Options) -> tuple[str, Options]:
    """The placement, or nothing; and the options that are the program's."""
    if "placement" not in options:
        return "", options
    if "rank_map" in options:
        raise InputError("give a placement or a rank map, not both")
    own = {key: value for key, value in options.items() if key != "placement"}
    return placement_named(spelled(options["placement"])), own


def plan_of(executables: Executables, setup: Setup, ranks_per_node: int) -> Plan:
    """Of the setup's variant, or of the program's first if that is empty."""
    asked = replace(setup, options={"ranks_per_node": ranks_per_node, **setup.options})
    plans = executables.plans(asked, [setup.variant] if setup.variant else [])
    if len(plans) != 1:
        raise InputError("a placement is for one variant, and one choice of each option; list only one")
    return Plan.from_json(plans[0])


def place(name: str, executables: Executables, setup: Setup, machine: Machine) -> Placed:
    """Every placement gets the same slots, those that the launcher fills, so that they compare fairly."""
    ranks_per_node = machine.ranks_per_node(setup.ranks, setup.threads)
    plan = plan_of(executables, setup, ranks_per_node)
    try:
        mapper = Mapper(plan, machine.allocation_for(setup.ranks, ranks_per_node), pack=True)
        return Placed(mapper.allocation, mapper.place(name), setup.threads)
    except MappingError as reason:
        raise Unavailable(str(reason)) from None
