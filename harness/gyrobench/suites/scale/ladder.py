"""Picks the counts at which a subject is measured."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from gyrobench.base.errors import InputError
from gyrobench.base.options import Options
from gyrobench.base.units import counted, format_bytes
from gyrobench.study.points import Point
from gyrobench.study.programs import Unavailable
from gyrobench.suites.scale.subjects import Subject

# Ratios between rungs: the usual least, the most, and the last one's least.
_DOUBLE, _WIDEST, _NARROWEST = 1.9, 4.1, 1.3


@dataclass(frozen=True)
class Rung:
    scaling: Literal["strong", "weak"]
    nodes: int
    point: Point
    options: Options
    memory_bytes: int  # of a node
    step_seconds: float  # a guess from the plan, for what must be settled before a launch

    @property
    def name(self) -> str:
        return f"{self.scaling}-{self.point.ranks}"


@dataclass
class Rungs:
    """The weak scaling starts from the first strong rung, and so lacks its own."""

    all: list[Rung] = field(default_factory=list)  # the cheapest first
    refused: dict[tuple[str, str], list[int]] = field(default_factory=lambda: defaultdict(list))

    @property
    def left_out(self) -> list[str]:
        return [f"{scaling} scaling on {ranks_text(own)}, since {why}" for (scaling, why), own in self.refused.items()]


def ranks_text(counts: list[int]) -> str:
    return counted(counts[0], "rank") if len(counts) == 1 else f"{min(counts)} to {max(counts)} ranks"


def spaced(counts: Mapping[int, bool], node: int) -> list[int]:
    """Counts that about double. Those that keep the user's settings come first, then those that fill their nodes."""

    def merit(ranks: int) -> tuple[bool, bool]:
        return counts[ranks], ranks % node == 0

    chosen = [min(counts, key=lambda ranks: ([not each for each in merit(ranks)], ranks < node, abs(ranks - node)))]
    while higher := [ranks for ranks in counts if ranks >= _NARROWEST * chosen[-1]]:
        far = [ranks for ranks in higher if ranks >= _DOUBLE * chosen[-1]]
        close = [ranks for ranks in far if ranks <= _WIDEST * chosen[-1]] or sorted(far)[:1]
        chosen.append(max(close, key=lambda ranks: (*merit(ranks), -ranks)) if far else max(higher))
    while lower := [ranks for ranks in counts if ranks * _DOUBLE <= chosen[0]]:
        close = [ranks for ranks in lower if ranks * _WIDEST >= chosen[0]] or [max(lower)]
        chosen.insert(0, max(close, key=lambda ranks: (*merit(ranks), ranks)))
    return chosen


def rungs_for(subject: Subject, nodes: int, memory_bytes: int | None) -> Rungs:
    """It starts below a whole node only if there would be no second rung otherwise."""
    machine, threads = subject.machine, subject.request.threads
    node = machine.ranks_to_fill_node(threads)
    counts = subject.rank_counts(nodes * node)
    if machine.simulated:
        counts.pop(1, None)  # it would take no time
    if not counts:
        raise InputError(f"{subject.title} has no legal rank count within {counted(nodes * node, 'rank')}")
    wanted, rungs = spaced(counts, node), Rungs()

    def add(scaling: Literal["strong", "weak"], ranks: int) -> None:
        try:
            found = (
                subject.grown(rungs.all[0].point, ranks)
                if scaling == "weak"
                else (subject.own_at(ranks), subject.options)
            )
            if found:
                rungs.all.append(_rung(subject, scaling, *found, memory_bytes))
        except Unavailable as reason:
            rungs.refused[scaling, str(reason)].append(ranks)

    for ranks in (each for each in wanted if each >= node):
        add("strong", ranks)
    if len(rungs.all) < 2:
        for ranks in (each for each in wanted if each < node):
            add("strong", ranks)
    if not rungs.all:
        raise InputError(f"{subject.title} fits nowhere on this machine: {next(iter(rungs.refused))[1]}")
    rungs.all.sort(key=lambda rung: rung.point.ranks)
    for ranks in [each for each in wanted if each > rungs.all[0].point.ranks]:
        add("weak", ranks)
    rungs.all.sort(key=lambda rung: rung.point.ranks)
    return rungs


def memory_of(subject: Subject, point: Point, options: Options | None, available: int | None) -> int:
    """Bytes on a node. Raises Unavailable beyond what is `available`, which must hold all of a simulation."""
    machine, plan = subject.machine, subject.plan(point, options)
    per_node = machine.ranks_per_node(point.ranks, point.threads)
    own: int = plan["memory_bytes_per_rank"] * per_node
    real = subject.real_memory(point) * per_node
    if machine.memory_bytes and max(own, real) > machine.memory_bytes:
        raise Unavailable(f"it needs more than a node's {format_bytes(machine.memory_bytes)}")
    on_gpu = max(plan.get("device_bytes_per_rank", 0), subject.real_memory(point))
    if machine.rank_a_gpu and machine.gpu_bytes and on_gpu > machine.gpu_bytes:
        raise Unavailable(f"it needs more than a GPU's {format_bytes(machine.gpu_bytes)}")
    folded = machine.simulated and plan["parameters"].get("only") == "communication"
    held = plan["memory_bytes_per_rank"] * point.ranks if machine.simulated else own
    if available and held > available and not folded:
        raise Unavailable(f"it needs more than the {format_bytes(available)} that this computer has free")
    return max(own, real)


def _rung(
    subject: Subject, scaling: Literal["strong", "weak"], point: Point, options: Options, available: int | None
) -> Rung:
    machine, plan = subject.machine, subject.plan(point, options)
    per_node = machine.ranks_per_node(point.ranks, point.threads)
    nodes = -(-point.ranks // per_node)
    moved = plan["memory_bytes_per_rank"] * per_node / machine.node_gb_per_second
    moved += plan["bytes_sent"] / nodes / machine.link_gb_per_second
    return Rung(scaling, nodes, point, options, memory_of(subject, point, options, available), moved / 1e9)
