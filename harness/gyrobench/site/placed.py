"""Where on a machine's network a launch's ranks go."""

from dataclasses import dataclass
from typing import Any

from gyromap.allocation import Allocation
from gyromap.formats import placement_file
from gyromap.placements import Placement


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
