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
        # A domain counts hardware threads, so only "auto" is sure to give whole cores.
        return variables | {"I_MPI_PIN_DOMAIN": "core" if resources.cores_per_rank == 1 else "auto"}


LAUNCHER = Intel
