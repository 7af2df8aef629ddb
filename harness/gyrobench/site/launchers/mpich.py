"""MPICH's Hydra. It forwards the whole environment, and oversubscribes unasked."""

from collections.abc import Sequence

from gyrobench.site.launchers import Launcher, Resources


class Mpich(Launcher):
    name = "mpich"
    signatures = ("HYDRA",)

    def flags(self, resources: Resources, exported: Sequence[str]) -> list[str]:
        binding = f"core:{resources.cores_per_rank}" if resources.bound else "none"
        return ["-n", str(resources.ranks), "-ppn", str(resources.ranks_per_node), "-bind-to", binding]


LAUNCHER = Mpich
