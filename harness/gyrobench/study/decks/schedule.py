"""A schedule is a step's operations in order, as data. `gyrobench-replay` runs its text, which docs/decks.md gives."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from math import prod
from typing import Literal, Self

VERSION = 1

Element = Literal["real", "double", "complex", "double-complex"]
ELEMENT_BYTES: Mapping[Element, int] = {"real": 4, "double": 8, "complex": 8, "double-complex": 16}

# "allreduce" sums. "pingpong" is one round trip between a communicator's first and last ranks.
Kind = Literal[
    "alltoall", "ialltoall", "allgather", "allreduce", "allreduce-max", "bcast", "barrier", "pingpong", "halo"
]


@dataclass(frozen=True)
class Call:
    kind: Kind
    name: str  # of what it carries. Calls of one name are alike.
    timer: str  # the phase that its time goes to
    communicator: str
    count: int = 0  # elements: for each peer in an all-to-all, each way in a halo, and otherwise a rank's own
    element: Element = "double-complex"
    only: str = ""  # an axis outside the communicator: only the ranks at its start make the call
    without: str = ""  # likewise, but all others do
    along: str = ""  # a halo's axis
    with_next: bool = False  # a halo that is posted and waited for together with the next

    def words(self) -> list[object]:
        further = {"only": self.only, "without": self.without, "along": self.along}
        words = [self.kind, self.name, self.timer, self.communicator, self.count, self.element]
        words += [f"{key}={axis}" for key, axis in further.items() if axis]
        return [*words, "with-next"] if self.with_next else words


@dataclass(frozen=True)
class Wait:
    """For the "ialltoall" of this name."""

    name: str
    timer: str


@dataclass(frozen=True)
class Work:
    """Computation. A `Code` gives its `share` of the timer's time, and `Schedule.with_work` the seconds."""

    timer: str
    share: float = 1
    polls: int = 0  # how often the code lets MPI advance meanwhile
    seconds: float | None = None  # with none, it is left out


@dataclass(frozen=True)
class Repeat:
    times: int
    body: tuple["Operation", ...]


Operation = Call | Wait | Work | Repeat


def repeat(times: int, body: Iterable[Operation]) -> Repeat:
    return Repeat(times, tuple(body))


@dataclass(frozen=True)
class Schedule:
    axes: Mapping[str, int]  # the process grid, fastest first. One size may be 0, to take the remaining ranks.
    communicators: Mapping[str, tuple[str, ...]]  # the axes along which the members of each differ
    step: tuple[Operation, ...]
    periodic: tuple[str, ...] = ()  # axes whose halos wrap round
    notes: Mapping[str, object] = field(default_factory=dict)  # these become the record's parameters
    remark: str = ""  # for the reader of its times

    def size_of(self, communicator: str) -> int:
        return prod(self.axes[axis] for axis in self.communicators[communicator])

    def calls(self) -> Counter[Call]:
        """How often a step makes each call, in the order of their first use."""
        made: Counter[Call] = Counter()
        for operation, times in _counted(self.step):
            if isinstance(operation, Call):
                made[operation] += times
        return made

    def with_work(self, seconds: Mapping[str, float]) -> Self:
        """Spreads each timer's `seconds` a step over its places."""
        shares: dict[str, float] = {}
        for operation, times in _counted(self.step):
            if isinstance(operation, Work):
                shares[operation.timer] = shares.get(operation.timer, 0) + times * operation.share

        def timed(operation: Operation) -> Operation:
            if isinstance(operation, Repeat) and operation.times:
                return repeat(operation.times, map(timed, operation.body))
            if isinstance(operation, Work):
                part = operation.share / shares[operation.timer]
                return replace(operation, seconds=part * seconds.get(operation.timer, 0))
            return operation

        return replace(self, step=tuple(map(timed, self.step)))

    def text(self) -> str:
        """One word that no shell or launcher alters, so that a command line carries it and no rank opens a file."""
        statements: list[list[object]] = [["schedule", VERSION]]
        statements += (["note", key, value] for key, value in self.notes.items())
        statements.append(["remark", *self.remark.split()])
        for axis, size in self.axes.items():
            statements.append(["axis", axis, size, "periodic" if axis in self.periodic else "open"])
        statements += (["communicator", name, *axes] for name, axes in self.communicators.items())
        statements += _statements(self.step)
        return "/".join(",".join(map(_word, statement)) for statement in statements)


def _word(value: object) -> str:
    return re.sub(r"[^\w:=.+-]", "_", str(value), flags=re.ASCII)


def _counted(operations: Iterable[Operation], times: int = 1) -> Iterator[tuple[Operation, int]]:
    for operation in operations:
        if not isinstance(operation, Repeat):
            yield operation, times
        elif operation.times:
            yield from _counted(operation.body, times * operation.times)


def _statements(operations: Iterable[Operation]) -> Iterator[list[object]]:
    for operation in operations:
        match operation:
            case Call():
                yield operation.words()
            case Wait(name, timer):
                yield ["wait", name, timer]
            case Work(timer, _, polls, seconds) if seconds is not None:
                yield ["work", timer, f"{seconds:.6g}", polls]
            case Repeat(times, body) if times and (inner := list(_statements(body))):
                yield ["repeat", times]
                yield from inner
                yield ["end"]
