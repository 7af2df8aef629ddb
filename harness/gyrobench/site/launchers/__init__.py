"""How each MPI library starts ranks. A file here defines `LAUNCHER`, a subclass of `Launcher`."""

import os
import shlex
import shutil
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar, Self

from gyrobench.base.asking import ask
from gyrobench.base.discovery import modules_in
from gyrobench.base.errors import InputError, unknown
from gyrobench.site.machine import Machine
from gyrobench.site.modules import expanded
from gyrobench.site.placed import Placed
from gyrobench.site.tuning import for_every_rank

_MOST_THREADS_A_NODE = 128  # or four a core, if that is more
# MVAPICH would bind ranks over again, each to one core, and then grant no thread level.
MVAPICH_UNBOUND = {"MV2_ENABLE_AFFINITY": "0", "MVP_ENABLE_AFFINITY": "0"}


@dataclass(frozen=True)
class Command:
    """An argument list, never a shell line, and the variables to add to the environment."""

    words: list[str]
    environment: dict[str, str]
    files: dict[str, str] = field(default_factory=dict)  # that it reads: their text, by path

    def write_files(self) -> None:
        for path, text in self.files.items():
            Path(path).write_text(text, encoding="utf-8")

    def shell_line(self) -> str:
        settings = [f"{name}={shlex.quote(value)}" for name, value in self.environment.items()]
        return " ".join([*settings, shlex.join(self.words)])


@dataclass(frozen=True)
class Resources:
    ranks: int
    threads: int
    cores_per_rank: int  # its threads', and perhaps one for a progress thread
    ranks_per_node: int
    oversubscribed: bool
    bound: bool

    @property
    def nodes(self) -> int:
        return -(-self.ranks // self.ranks_per_node)


class Launcher(ABC):
    name: ClassVar[str]
    signatures: ClassVar[tuple[str, ...]] = ()  # any of these in `mpirun --version` identifies it
    default_commands: ClassVar[tuple[str, ...]] = ("mpirun", "mpiexec")
    on_login_nodes: ClassVar[bool] = True  # if not, it exists only inside a job

    def __init__(self, machine: Machine, words: list[str], version: str, *, elsewhere: bool = False) -> None:
        self.machine = machine
        self.words = words
        self.version = version
        self.elsewhere = elsewhere  # on a kit's cluster, of which this computer's shell says nothing

    @classmethod
    def locate(cls, machine: Machine) -> str:
        candidates = machine.command[:1] or cls.default_commands
        search_path = machine.environment.get("PATH")
        found = next(filter(None, (shutil.which(name, path=search_path) for name in candidates)), None)
        if not found:
            raise InputError(f"cannot find {' or '.join(candidates)}; load an MPI, or set 'command' in a machine file")
        return found

    @abstractmethod
    def flags(self, resources: Resources, exported: Sequence[str]) -> list[str]:
        """What stands between the launcher and the program. `exported` names variables that every rank needs."""

    def late_flags(self) -> str:
        """Shell text that continues the flags in a job's script, for what only the job can know."""
        return ""

    def environment(self, resources: Resources) -> dict[str, str]:
        return {}

    def coarray_environment(self, ranks: int) -> dict[str, str]:
        return {}

    def with_variables(self, variables: Mapping[str, str]) -> Self:
        """As if the machine file set them, so that neither it nor the user's shell can override them."""
        own = self.machine.environment
        environment = own | expanded(variables, None if self.elsewhere else os.environ | own)
        machine = self.machine.model_copy(update={"environment": environment})
        return type(self)(machine, self.words, self.version, elsewhere=self.elsewhere)

    def resources(self, ranks: int, threads: int) -> Resources:
        per_node = self.machine.ranks_per_node(ranks, threads)
        oversubscribed = per_node * threads > self.machine.cores_per_node
        cores = self.machine.cores_per_rank(ranks, threads)
        return Resources(ranks, threads, cores, per_node, oversubscribed, self.machine.bind and not oversubscribed)

    def check_fits(self, ranks: int, threads: int) -> None:
        """A study meant for a cluster must not bring a laptop down, nor one too large for it wait in a queue."""
        machine = self.machine
        if machine.batch:
            machine.check_rank_fits(threads)
        if machine.batch and (needed := -(-ranks // (machine.cores_per_node // threads))) > machine.nodes:
            holder = "machine" if machine.queued else "allocation"
            raise InputError(f"{ranks} ranks x {threads} threads need {needed} nodes; the {holder} has {machine.nodes}")
        if machine.ranks_per_node(ranks, threads) * threads > max(_MOST_THREADS_A_NODE, 4 * machine.cores_per_node):
            raise InputError(
                f"{ranks} ranks x {threads} threads are far more than {machine.cores} cores can run; "
                "use fewer, or give 'nodes' and 'cores_per_node' in a machine file"
            )

    def command(
        self,
        ranks: int,
        threads: int,
        program: Sequence[str],
        environment: Mapping[str, str],
        placed: Placed | None = None,
        folder: Path = Path(),
    ) -> Command:
        """The command's files are to be written in `folder`. A program follows its placement by --rank-map."""
        files = {str(folder / f"{placed.name}.map"): placed.file("rank-map")} if placed else {}
        program = [*program, *(word for path in files for word in ("--rank-map", path))]
        resources = self.resources(ranks, threads)
        defaults = {**self.environment(resources), **environment}
        if resources.oversubscribed:
            defaults["OMP_WAIT_POLICY"] = "passive"
        if resources.bound:
            defaults |= {"OMP_PLACES": "cores", "OMP_PROC_BIND": "close"}
        # The user's shell overrides our defaults, and the machine file both. The thread count is the study's alone.
        shell = {} if self.elsewhere else dict(os.environ)
        variables = {name: shell.get(name, value) for name, value in defaults.items()}
        variables |= {**self.machine.environment, "OMP_NUM_THREADS": str(threads)}
        exported = [*variables, *sorted(filter(for_every_rank, shell.keys() - variables))]
        return Command([*self.words, *self.flags(resources, exported), *program], variables, files)


def find_launcher(machine: Machine, *, elsewhere: bool = False) -> Launcher:
    """The launcher that the machine file names, or else the one that its command turns out to be.

    One that is `elsewhere` is taken on trust.
    """
    kinds: dict[str, type[Launcher]] = {module.LAUNCHER.name: module.LAUNCHER for module in modules_in(__name__)}
    if machine.launcher != "auto" and machine.launcher not in kinds:
        raise InputError(unknown("launcher", machine.launcher, ["auto", *kinds]))
    named = kinds.get(machine.launcher)
    if named and (elsewhere or (machine.batch and not named.on_login_nodes)):
        return named(machine, machine.command or [named.default_commands[0]], named.name, elsewhere=elsewhere)
    found = (named or Launcher).locate(machine)
    words = [str(Path(found).absolute()), *machine.command[1:]]
    version = ""
    with suppress(InputError):  # a launcher that the machine file names need not answer
        version = ask([words[0], "--version"], environment=machine.environment, seconds=30, check=False).stdout
    kind = named or next((kind for kind in kinds.values() if any(s in version for s in kind.signatures)), None)
    if not kind:
        raise InputError(f"cannot tell which MPI {found} is; set 'launcher' in a machine file: {', '.join(kinds)}")
    return kind(machine, words, " ".join(" ".join(version.splitlines()[:2]).split()))
