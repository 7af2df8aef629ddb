"""A program's plan, as `--plan` prints it."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import prod
from typing import Any, Self

import numpy as np

from gyromap.base import Ints, MappingError


@dataclass(frozen=True)
class MessageKind:
    name: str
    operation: str
    pattern: str
    axes: tuple[int, ...]  # places in the process grid
    bytes: int  # for one destination in one call
    calls: int
    between: str = "ranks"
    offsets: tuple[int, ...] = ()
    periodic: bool = True


@dataclass(frozen=True)
class Plan:
    """Ranks count along the first axis fastest."""

    shape: tuple[int, ...]
    messages: tuple[MessageKind, ...]
    ranks_per_node: int = 1

    @classmethod
    def from_json(cls, plan: Mapping[str, Any]) -> Self:
        try:
            names = tuple(axis["name"] for axis in plan["axes"])
            messages = tuple(
                MessageKind(
                    kind["name"],
                    kind["operation"],
                    kind["pattern"],
                    tuple(sorted(names.index(axis) for axis in kind["axes"])),
                    kind["count"] * kind["element_bytes"],
                    kind["calls_per_step"],
                    kind.get("between", "ranks"),
                    tuple(kind.get("offsets", ())),
                    kind.get("periodic", True),
                )
                for kind in plan["messages"]
            )
            return cls(tuple(axis["size"] for axis in plan["axes"]), messages, plan.get("ranks_per_node", 1))
        except (KeyError, TypeError, ValueError) as error:
            raise MappingError(f"the plan is not one that this version reads ({error}); build again") from None

    @property
    def ranks(self) -> int:
        return prod(self.shape)

    def extent(self, axes: tuple[int, ...]) -> int:
        return prod(self.shape[axis] for axis in axes)

    def groups(self, axes: tuple[int, ...]) -> Ints:
        """A row for each set of ranks that differ only along `axes`, in rank order."""
        grid = np.arange(self.ranks).reshape(self.shape, order="F")
        others = [axis for axis in range(len(self.shape)) if axis not in axes]
        return grid.transpose([*reversed(others), *reversed(axes)]).reshape(-1, self.extent(axes))

    @property
    def segment_axes(self) -> tuple[int, ...]:
        """The axes of the heaviest all-to-all. The ranks of one such exchange are a segment."""
        exchanges = [kind for kind in self.messages if kind.pattern == "all-to-all" and self.extent(kind.axes) > 1]
        heaviest = max(exchanges, key=lambda kind: kind.bytes * kind.calls * (self.extent(kind.axes) - 1), default=None)
        return heaviest.axes if heaviest else ()
