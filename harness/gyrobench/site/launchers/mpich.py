"""MPICH's Hydra. It forwards the whole environment, and oversubscribes unasked."""

from collections.abc import Sequence

from gyrobench.site.launchers import MVAPICH_UNBOUND, Launcher, Resources


class Mpich(Launcher):
    name = "mpich"
    signatures = ("HYDRA",)

    def flags(self, resources: Resources, exported: Sequence[str]) -> list[str]:
        binding = f"core:{resources.cores_per_rank}" if resources.bound else "none"
        return ["-n", str(resources.ranks), "-ppn", str(resources.ranks_per_node), "-bind-to", binding]

    def environment(self, resources: Resources) -> dict[str, str]:
        return MVAPICH_UNBOUND


LAUNCHER = Mpich
