"""Open MPI 4 and 5."""

import os
from collections.abc import Sequence

from gyrobench.site.launchers import Launcher, Resources


class OpenMpi(Launcher):
    name = "openmpi"
    signatures = ("Open MPI", "OpenRTE")

    def flags(self, resources: Resources, exported: Sequence[str]) -> list[str]:
        # Left alone, it pins each of one or two ranks to a single core, which that rank's threads then share.
        mapping = f"ppr:{resources.ranks_per_node}:node"
        if resources.bound:
            placement = ["--map-by", f"{mapping}:PE={resources.cores_per_rank}", "--bind-to", "core"]
        else:
            mapping += ":OVERSUBSCRIBE" if resources.oversubscribed else ""
            placement = ["--map-by", mapping, "--bind-to", "none"]
        return ["-n", str(resources.ranks), *placement, *(word for name in exported for word in ("-x", name))]

    def environment(self, resources: Resources) -> dict[str, str]:
        variables: dict[str, str] = {}
        if os.geteuid() == 0:
            variables |= {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}
        if resources.oversubscribed:
            variables["OMPI_MCA_mpi_yield_when_idle"] = "1"
        return variables

    def coarray_environment(self, ranks: int) -> dict[str, str]:
        """Debian's Open MPI 4 cannot start coarrays on a lone rank. Only there is the remedy sure to slow nothing."""
        return {"OMPI_MCA_osc": "sm,pt2pt"} if ranks == 1 and ") 4." in self.version else {}


LAUNCHER = OpenMpi
