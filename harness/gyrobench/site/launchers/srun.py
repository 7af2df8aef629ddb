"""Slurm's srun. A site that needs `--mpi=pmix` gives it in `command`."""

from collections.abc import Sequence

from gyrobench.site.launchers import MVAPICH_UNBOUND, Launcher, Resources


class Srun(Launcher):
    name = "srun"
    signatures = ("slurm",)
    default_commands = ("srun",)

    def flags(self, resources: Resources, exported: Sequence[str]) -> list[str]:
        # "block" would deal ranks evenly where they do not fill their nodes, and "Pack" fills nodes past our count.
        uneven = resources.ranks % resources.ranks_per_node
        return [
            f"--nodes={resources.nodes}",
            f"--ntasks={resources.ranks}",
            f"--ntasks-per-node={resources.ranks_per_node}",
            # Since Slurm 22.05, srun does not take this from the job's header.
            f"--cpus-per-task={resources.cores_per_rank}",
            f"--distribution=plane={resources.ranks_per_node}" if uneven else "--distribution=block:block",
            *(["--threads-per-core=1", "--cpu-bind=cores"] if resources.bound else ["--cpu-bind=none"]),
            *(["--overcommit"] if resources.oversubscribed else []),
            "--export=ALL",
            "--kill-on-bad-exit=0",
        ]

    def environment(self, resources: Resources) -> dict[str, str]:
        # A crashed rank ends its launch after these seconds. Killing the others at once would also hit ranks that are
        # about to exit with "wrong" or "unavailable", and srun would then report its own signal instead.
        return MVAPICH_UNBOUND | {"SLURM_WAIT": "10"}


LAUNCHER = Srun
