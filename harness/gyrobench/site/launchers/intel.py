"""Intel MPI. Its Hydra takes the binding from the environment."""

from collections.abc import Sequence

from gyrobench.site.launchers import Launcher, Resources


class Intel(Launcher):
    name = "intel"
    signatures = ("Intel(R) MPI",)

    def flags(self, resources: Resources, exported: Sequence[str]) -> list[str]:
        return ["-ppn", str(resources.ranks_per_node), "-n", str(resources.ranks)]

    def environment(self, resources: Resources) -> dict[str, str]:
        # Left alone, it prefers the scheduler's ranks a node to -ppn.
        variables = {"I_MPI_JOB_RESPECT_PROCESS_PLACEMENT": "0"}
        if not resources.bound:
            return variables | {"I_MPI_PIN": "0"}
        # Without the cell, a domain counts hardware threads. "auto" would share a whole node among however few ranks.
        domain = f"{resources.cores_per_rank}:compact"
        return variables | {"I_MPI_PIN_CELL": "core", "I_MPI_PIN_DOMAIN": domain, "I_MPI_PIN_ORDER": "compact"}


LAUNCHER = Intel
