"""HPE Cray's PALS mpiexec, as under PBS. It forwards the whole environment."""

from collections.abc import Sequence

from gyrobench.site.launchers import Launcher, Resources


class Pals(Launcher):
    name = "pals"
    default_commands = ("mpiexec",)
    on_login_nodes = False

    def flags(self, resources: Resources, exported: Sequence[str]) -> list[str]:
        # The depth counts CPUs in Linux's order, which on a Cray lists every core before any second hardware thread.
        return [
            *("-n", str(resources.ranks), "--ppn", str(resources.ranks_per_node)),
            *("--depth", str(resources.cores_per_rank), "--cpu-bind", "depth" if resources.bound else "none"),
        ]


LAUNCHER = Pals
