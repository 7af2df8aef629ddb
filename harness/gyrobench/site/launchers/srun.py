"""Slurm's srun. A site that needs `--mpi=pmix` gives it in `command`."""

from collections.abc import Sequence

from gyrobench.site.launchers import Launcher, Resources


class Srun(Launcher):
    name = "srun"
    signatures = ("slurm",)
    default_commands = ("srun",)

    def flags(self, resources: Resources, exported: Sequence[str]) -> list[str]:
        return [
            f"--nodes={resources.nodes}",
            f"--ntasks={resources.ranks}",
            f"--ntasks-per-node={resources.ranks_per_node}",
            # Since Slurm 22.05, srun does not take this from the job's header.
            f"--cpus-per-task={resources.cores_per_rank}",
            "--distribution=block:block",
            *(["--threads-per-core=1", "--cpu-bind=cores"] if resources.bound else ["--cpu-bind=none"]),
            *(["--overcommit"] if resources.oversubscribed else []),
            "--export=ALL",
        ]


LAUNCHER = Srun
