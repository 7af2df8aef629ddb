"""Fujitsu's mpiexec. The job's header sets the ranks a node, and the system binds them."""

from collections.abc import Sequence

from gyrobench.site.launchers import Launcher, Resources


class Fujitsu(Launcher):
    name = "fujitsu"
    default_commands = ("mpiexec",)
    on_login_nodes = False

    def flags(self, resources: Resources, exported: Sequence[str]) -> list[str]:
        return ["-n", str(resources.ranks)]


LAUNCHER = Fujitsu
