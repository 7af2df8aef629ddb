"""Turns a plan into rounds: sets of messages that are on the network at the same time."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from gyromap.base import Ints, MappingError, Reals
from gyromap.plan import MessageKind, Plan

MOST_MESSAGES = 2**25
# A plan does not say what is sent when. GKV sends this halo before the others, and a shifter forwards after it sends.
_OWN_TURNS = ("halo-mu", "forwarded")

Pairs = tuple[Ints, Ints]


@dataclass(frozen=True)
class Traffic:
    """Every distinct message of a step, sorted by round. A step runs each round `repeats` times, one at a time."""

    sources: Ints
    targets: Ints
    sizes: Reals
    rounds: Ints
    repeats: Reals  # by round
    kinds: Ints  # by round: a place in `names`
    names: list[str]

    @property
    def weights(self) -> Reals:
        """Each message's bytes a step."""
        return self.sizes * self.repeats[self.rounds]


@dataclass
class _Round:
    name: str
    repeats: float
    parts: list[tuple[Pairs, float]] = field(default_factory=list)


def traffic_of(plan: Plan) -> Traffic:
    kinds = [kind for kind in plan.messages if kind.calls and plan.extent(kind.axes) > 1]
    # What stays within a node by design does not depend on the placement.
    kinds = [kind for kind in kinds if kind.between != "on-node"]
    _check_size(plan, kinds)
    rounds: list[_Round] = []
    for together in _overlapping(kinds):
        name = " + ".join(kind.name for kind in together)
        for parts in zip(*(_rounds_of(plan, kind) for kind in together), strict=True):
            sized = [(pairs, _bytes_a_pair(plan, kind)) for pairs, kind in zip(parts, together, strict=True)]
            rounds.append(_Round(name, _repeats(together[0]), sized))
    return _flattened([each for each in rounds if any(len(pairs[0]) for pairs, _ in each.parts)])


def _check_size(plan: Plan, kinds: list[MessageKind]) -> None:
    messages = plan.ranks * sum(plan.extent(kind.axes) - 1 if kind.pattern == "all-to-all" else 2 for kind in kinds)
    if messages > MOST_MESSAGES:
        raise MappingError(
            f"a step has {messages:,} distinct messages, and the limit is {MOST_MESSAGES:,}; "
            "use fewer ranks, or fewer in each all-to-all"
        )


def _repeats(kind: MessageKind) -> float:
    return kind.calls / max(1, len(kind.offsets))


def _is_pairwise(kind: MessageKind) -> bool:
    return kind.operation == "MPI_Sendrecv"


def _overlapping(kinds: list[MessageKind]) -> list[list[MessageKind]]:
    """Non-blocking shifts that recur equally often are in flight together, unless they have a turn of their own."""
    sets: dict[object, list[MessageKind]] = {}
    for place, kind in enumerate(kinds):
        turn = next((name for name in _OWN_TURNS if kind.name.startswith(name)), "")
        overlaps = kind.pattern == "shift" and not _is_pairwise(kind)
        sets.setdefault((turn, _repeats(kind)) if overlaps else place, []).append(kind)
    return list(sets.values())


def _bytes_a_pair(plan: Plan, kind: MessageKind) -> float:
    """A message between two nodes' leaders is shared out among the pairs of ranks that it stands for."""
    if kind.between != "leaders":
        return kind.bytes
    return float(kind.bytes / np.count_nonzero(plan.groups(kind.axes)[0] < plan.ranks_per_node) ** 2)


def _rounds_of(plan: Plan, kind: MessageKind) -> Iterator[Pairs]:
    groups = plan.groups(kind.axes)
    size = groups.shape[1]
    if kind.pattern == "reduction":
        steps = list(_recursive_doubling(size))
    elif kind.pattern == "shift":
        steps = [_shift(size, offset, kind.periodic) for offset in kind.offsets]
    elif kind.pattern == "all-to-all":
        steps = list(_pairings(size))
    else:
        raise MappingError(f"the plan has a pattern that this version does not know: {kind.pattern}")
    if steps and kind.pattern != "reduction" and (not _is_pairwise(kind) or kind.between == "leaders"):
        steps = [(np.concatenate([step[0] for step in steps]), np.concatenate([step[1] for step in steps]))]
    for senders, receivers in steps:
        yield groups[:, senders].ravel(), groups[:, receivers].ravel()


def _shift(size: int, offset: int, periodic: bool) -> Pairs:
    senders = np.arange(size)
    receivers = (senders + offset) % size if periodic else senders + offset
    sent = (receivers >= 0) & (receivers < size) & (receivers != senders)
    return senders[sent], receivers[sent]


def _pairings(size: int) -> Iterator[Pairs]:
    """Those of collectives/pairing.f90."""
    senders = np.arange(size)
    for step in range(size):
        receivers = senders ^ step if size & (size - 1) == 0 else (step - senders) % size
        if (sent := receivers != senders).any():
            yield senders[sent], receivers[sent]


def _recursive_doubling(size: int) -> Iterator[Pairs]:
    """Beyond a power of two, some ranks hand their terms to a neighbour first, and get the sums last."""
    doubling = 1 << (size.bit_length() - 1)
    extra = np.arange(0, 2 * (size - doubling), 2)
    active = np.setdiff1d(np.arange(size), extra)
    yield extra, extra + 1
    for bit in range(doubling.bit_length() - 1):
        yield active, active[np.arange(doubling) ^ (1 << bit)]
    yield extra + 1, extra


def _flattened(rounds: list[_Round]) -> Traffic:
    names = list(dict.fromkeys(each.name for each in rounds))
    parts = [(number, *part) for number, each in enumerate(rounds) for part in each.parts]
    lengths = np.array([len(pairs[0]) for _, pairs, _ in parts], dtype=np.int64)
    nothing = np.empty(0, dtype=np.int64)
    return Traffic(
        sources=np.concatenate([nothing, *(pairs[0] for _, pairs, _ in parts)]),
        targets=np.concatenate([nothing, *(pairs[1] for _, pairs, _ in parts)]),
        sizes=np.repeat(np.array([size for _, _, size in parts], dtype=float), lengths),
        rounds=np.repeat(np.array([number for number, _, _ in parts], dtype=np.int64), lengths),
        repeats=np.array([each.repeats for each in rounds], dtype=float),
        kinds=np.array([names.index(each.name) for each in rounds], dtype=np.int64),
        names=names,
    )
