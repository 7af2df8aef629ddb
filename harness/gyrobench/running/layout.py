"""Which ranks share a node: as a launch intends it, and as its records show it."""

import re
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from itertools import groupby

from gyrobench.data.launches import Layout
from gyrobench.data.records import Record, dig
from gyrobench.running.cases import Case
from gyrobench.site.launchers import Launcher
from gyrobench.site.tuning import tuning_variables

# The ways in which a user hands a launcher one of the files of `gyrobench map`.
_OWN_ORDER = re.compile(r"rank_?file|vcoordfile|rank-map-hostfile|SLURM_HOSTFILE|MPICH_RANK_REORDER_METHOD=\W?3")


def planned_layout(launcher: Launcher, case: Case) -> Layout:
    per_node, machine = launcher.resources(case.setup.ranks, case.setup.threads).ranks_per_node, launcher.machine
    if case.placed:
        return Layout(per_node, node_of_rank=_numbered((case.placed.placement.slots // per_node).tolist()))
    variables = tuning_variables() | machine.environment | case.variables
    settings = [*machine.command, *machine.directives, *machine.setup, *map("=".join, variables.items())]
    return Layout(per_node, any_order=bool(case.setup.options.get("rank_map") or any(map(_OWN_ORDER.search, settings))))


def real_nodes(record: Record) -> list[int]:
    """For each rank, its node. Emulated nodes count as their host. Empty if the record does not say."""
    nodes, hosts = dig(record, "provenance.host_of_rank") or [], dig(record, "provenance.hosts") or []
    names = dict(enumerate(hosts)) if "emulated-nodes" in (record.get("conditions") or ()) else {}
    return _numbered(names.get(node, node) for node in nodes)


def layout_fault(layout: Layout | None, record: Record) -> str | None:
    if not layout or not (found := real_nodes(record)):
        return None
    planned = layout.node_of_rank or [rank // layout.ranks_per_node for rank in range(record["ranks"])]
    if _loads(found) != _loads(planned):
        return f"the ranks landed on their nodes as {loads_text(found)}, not as the planned {loads_text(planned)}"
    if found != planned and not layout.any_order:
        rank = next(rank for rank, node in enumerate(found) if node != planned[rank])
        return f"the ranks landed in another order: rank {rank} is on node {found[rank]}, not on node {planned[rank]}"
    return None


def loads_text(nodes: Sequence[int]) -> str:
    """Such as `4 + 2`, or `100 x 48 + 16`."""
    runs = [(load, len(list(same))) for load, same in groupby(_loads(nodes))]
    return " + ".join(f"{count} x {load}" if count > 2 else " + ".join([str(load)] * count) for load, count in runs)


def _loads(nodes: Sequence[int]) -> list[int]:
    return sorted(Counter(nodes).values(), reverse=True)


def _numbered(nodes: Iterable[Hashable]) -> list[int]:
    """From 0, in the order of their first ranks."""
    numbers: dict[Hashable, int] = {}
    return [numbers.setdefault(node, len(numbers)) for node in nodes]
