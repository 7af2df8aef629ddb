"""Places a launch's ranks on its machine's network. `placement` is written like an option, but is the harness's."""

from dataclasses import replace

from gyrobench.base.errors import InputError, unknown
from gyrobench.base.options import Options, spelled
from gyrobench.running.executables import Executables
from gyrobench.site.machine import Machine
from gyrobench.site.placed import Placed
from gyrobench.study.programs import Setup, Unavailable
from gyromap.base import MappingError
from gyromap.placements import PLACEMENTS, Mapper
from gyromap.plan import Plan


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
