"""Open MPI 4 and 5."""

import os
import re
import shlex
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from gyrobench.base.asking import ask
from gyrobench.base.errors import InputError
from gyrobench.site.launchers import Launcher, Resources
from gyrobench.site.tuning import FOR_EVERY_RANK, INCIDENTAL

_LIST = "mca_base_env_list"  # another way to export variables. Where a site uses it, version 4 refuses -x.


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
        if (listed := self._setting(_LIST)) is None:
            exports = [word for name in exported for word in ("-x", name)]
        else:
            exports = ["--mca", _LIST, self._delimiter().join(filter(None, [listed, *_not_its_own(exported)]))]
        return ["-n", str(resources.ranks), *placement, *exports]

    def late_flags(self) -> str:
        if not self.elsewhere:
            return ""
        names = f"compgen -e | grep -E '{FOR_EVERY_RANK}' | grep -Ev '{INCIDENTAL}|^OMPI_'"
        if self._setting(_LIST) is None:
            return f" $({names} | sed 's/^/-x /')"
        return f'"$({names} | while read -r name; do printf %s {shlex.quote(self._delimiter())}"$name"; done)"'

    def environment(self, resources: Resources) -> dict[str, str]:
        variables: dict[str, str] = {}
        if self.elsewhere or os.geteuid() == 0:
            variables |= {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}
        if resources.oversubscribed:
            variables["OMPI_MCA_mpi_yield_when_idle"] = "1"
        return variables

    def coarray_environment(self, ranks: int) -> dict[str, str]:
        """Debian's Open MPI 4 cannot start coarrays on a lone rank. Only there is the remedy sure to slow nothing."""
        return {"OMPI_MCA_osc": "sm,pt2pt"} if ranks == 1 and ") 4." in self.version else {}

    def _delimiter(self) -> str:
        return self._setting(f"{_LIST}_delimiter") or ";"

    def _setting(self, name: str) -> str | None:
        variable, own = f"OMPI_MCA_{name}", self.machine.environment
        if self.elsewhere:
            return own.get(variable)
        return (os.environ | own).get(variable, _settings_in_files(self.words[0]).get(name))


def _not_its_own(names: Sequence[str]) -> list[str]:
    """Open MPI exports these anyway, and the list must not hold itself."""
    return [name for name in names if not name.startswith("OMPI_")]


@cache
def _settings_in_files(mpirun: str) -> dict[str, str]:
    with suppress(InputError, OSError):  # a wrapper has no ompi_info beside it
        question = [str(Path(mpirun).with_name("ompi_info")), "--parsable", "--param", "mca", "base", "--level", "9"]
        return dict(re.findall(r'(?m)^mca:mca:base:param:(\w+):value:"?([^"\n]+)', ask(question, seconds=30).stdout))
    return {}


LAUNCHER = OpenMpi
