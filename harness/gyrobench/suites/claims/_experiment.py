"""An experiment is a shipped study, narrowed to what some claims need, and the kind of machine that runs it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property
from typing import Any

from gyrobench.study.study import Study, load_study
from gyrobench.suites.claims._charts import Plots, step_times

# For a claim against the fastest of several: three launches choose it, and six others measure it.
CHOOSING = {"launches": 9}


class Site(Enum):
    """In the order in which they run."""

    PLAN = auto()  # nothing is launched
    NODE = auto()  # any computer
    LINK = auto()  # two hosts, a rank on each
    CLUSTER = auto()  # the paper's own scale, if the machine has it
    SIMULATION = auto()


@dataclass(frozen=True, eq=False)
class Experiment:
    name: str  # of its folder
    site: Site
    shipped: str
    changes: Mapping[str, Any] = field(default_factory=dict)  # keys of the study; its `options` are merged
    plots: Plots = step_times
    simulated_on: str = ""  # a shipped machine
    torus: bool = False  # it places ranks on one
    assistants: bool = False  # its progress threads need cores of their own

    @cached_property
    def study(self) -> Study:
        keys = load_study(self.shipped).model_dump(exclude={"description"})
        options = {**keys["options"], **self.changes.get("options", {})}
        return Study.model_validate({**keys, **self.changes, "options": options})

    @property
    def cores(self) -> int:
        return self.study.ranks[-1] * self.study.threads[-1]


def simulation(name: str, shipped: str, changes: Mapping[str, Any], plots: Plots = step_times) -> Experiment:
    """On a fat tree. One step of messages suffices, since a simulation has no noise and times nothing else."""
    options = {"only": "communication", "steps": 1, "warmup": 0, **changes.get("options", {})}
    return Experiment(name, Site.SIMULATION, shipped, {**changes, "options": options}, plots, simulated_on="fat-tree")
