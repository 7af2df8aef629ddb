"""A machine file says how to launch. With none, it is this computer and the `mpirun` on the path."""

import os
import re
import shlex
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, PlainValidator, PrivateAttr

from gyrobench.base.errors import InputError, unknown
from gyrobench.base.paths import Anchored, AnchoredCommand
from gyrobench.base.quantities import bytes_in, seconds_in
from gyrobench.base.tomlfile import (
    Count,
    Name,
    Numeric,
    Positive,
    Settings,
    Variables,
    as_text,
    file_or_shipped,
    listed,
    read_settings,
    shipped_in,
)
from gyrobench.base.units import counted
from gyrobench.site import host
from gyrobench.site.modules import environment_after, expanded, loading_script
from gyrobench.site.schedulers import NONE, Scheduler, load_scheduler, shipped_schedulers
from gyromap.allocation import Allocation, Speeds
from gyromap.base import MappingError
from gyromap.networks import parse_network


def _as_words(value: Any) -> Any:
    if isinstance(value, list):
        return [str(word) for word in value]
    return shlex.split(value) if isinstance(value, str) else value


def _as_host_list(value: Any) -> Any:
    return ",".join(map(str, value)) if isinstance(value, list) else as_text(value)


def _scheduler(name: str) -> str:
    return name if name.endswith(".toml") else name.strip().lower()


def _duration(value: Any) -> str:
    return "" if value == "" else f"{seconds_in(value)}s"


def _memory(value: Any) -> str:
    return "" if value == "" else f"{bytes_in(value) // 2**20} MiB"


def _one_word(text: str) -> str:
    """Each scheduler reads quotes in its own way, so what goes into a directive must need none."""
    if not re.fullmatch(r"[\w.,:@/+-]*", text.strip()):
        raise ValueError(f"{text!r} must be one word, of letters, digits and . , : @ / + - _")
    return text.strip()


def _one_line(text: str) -> str:
    if not text.isprintable():
        raise ValueError(f"{text!r} must be one line; give several as a list")
    return text


def _partition(value: Any) -> str | dict[str, str]:
    if isinstance(name := as_text(value), str):
        return _one_word(name)
    if not isinstance(value, dict):
        raise ValueError('give one word, or a table such as { small = "1-384", large = "385-" }')
    for counts in value.values():
        if not _counts_in(str(counts)):
            raise ValueError(f'{counts!r} is not a range of node counts, such as "1-384" or "385-"')
    return {_one_word(name): str(counts) for name, counts in value.items()}


def _counts_in(text: str) -> range:
    found = re.fullmatch(r"(\d+)(-(\d+)?)?", text.replace(" ", ""))
    return range(int(found[1]), int(found[3] or (2**31 if found[2] else found[1])) + 1) if found else range(0)


_Word = Annotated[str, BeforeValidator(as_text), AfterValidator(_one_word)]
_Lines = Annotated[list[Annotated[str, AfterValidator(_one_line)]], BeforeValidator(listed)]
_HostList = Annotated[str, BeforeValidator(_as_host_list)]


class Machine(Settings):
    name: str = ""
    preset: Name = ""
    launcher: Name = "auto"
    command: Annotated[list[str], BeforeValidator(_as_words), AnchoredCommand] = []
    nodes: Count = 1
    cores_per_node: Count = Field(default_factory=host.usable_cores)
    memory_per_node: Annotated[str, BeforeValidator(_memory)] = ""
    gpus_per_node: Annotated[int, Numeric, Field(ge=0, le=1024)] = 0
    memory_per_gpu: Annotated[str, BeforeValidator(_memory)] = ""
    bind: bool = Field(default_factory=lambda: not host.confined())
    environment: Annotated[Variables, Anchored] = {}
    modules: Annotated[list[str], BeforeValidator(_as_words)] = []
    setup: Annotated[list[str], BeforeValidator(listed)] = []  # shell commands, run before the modules are loaded
    build: Variables = {}
    # For jobs.
    scheduler: Annotated[str, AfterValidator(_scheduler)] = NONE
    account: _Word = ""
    partition: Annotated[str | dict[str, str], PlainValidator(_partition)] = ""  # or several, with their node counts
    time_limit: Annotated[str, BeforeValidator(_duration)] = ""
    spread: Count = 12  # the most jobs that share a point's launches. An interval needs six.
    directives: _Lines = []
    # For placements and simulation. Of several networks, a job gets the first that holds it.
    network: _Lines = []
    hosts: _HostList = ""
    allocation: _HostList = ""
    link_gb_per_second: Positive = 5
    hop_microseconds: Positive = 0.1
    node_gb_per_second: Positive = 10
    _spares_cores: bool = PrivateAttr(default=False)
    _spreads_out: bool = PrivateAttr(default=False)
    _rank_a_gpu: bool = PrivateAttr(default=False)

    @property
    def simulated(self) -> bool:
        return self.launcher == "simgrid"

    @property
    def batch(self) -> bool:
        return self.scheduler != NONE

    def batch_system(self) -> Scheduler | None:
        return load_scheduler(self.scheduler) if self.batch else None

    @property
    def queued(self) -> bool:
        """Whether a launch needs a job to be submitted, because we are not inside one."""
        scheduler = self.batch_system()
        return scheduler is not None and not scheduler.inside_job

    def check_direct(self) -> None:
        if self.queued:
            raise InputError("this launches at once, so run it inside a job, such as salloc's; 'sweep' submits its own")

    def check_rank_fits(self, threads: int) -> None:
        if threads > self.cores_per_node:
            raise InputError(f"a rank of {threads} threads does not fit a node of {self.cores_per_node} cores")

    def partition_for(self, nodes: int) -> str:
        if isinstance(self.partition, str):
            return self.partition
        name = next((name for name, counts in self.partition.items() if nodes in _counts_in(counts)), None)
        if name is None:
            raise InputError(f"no 'partition' of the machine file is for a job of {counted(nodes, 'node')}")
        return name

    def allocated_hosts(self) -> list[str]:
        """The nodes of the job that we are inside, if any."""
        if scheduler := self.batch_system():
            return scheduler.allocated_hosts() if scheduler.inside_job else []
        for scheduler in map(load_scheduler, shipped_schedulers()):
            if scheduler.inside_job:
                with suppress(InputError):  # a container inside a job may have no scheduler
                    return scheduler.allocated_hosts()
        return []

    @property
    def time_limit_seconds(self) -> int | None:
        return seconds_in(self.time_limit) if self.time_limit else None

    @property
    def memory_bytes(self) -> int | None:
        return bytes_in(self.memory_per_node) if self.memory_per_node else None

    @property
    def gpu_bytes(self) -> int | None:
        return bytes_in(self.memory_per_gpu) if self.memory_per_gpu else None

    def scratch_parent(self) -> Path | None:
        """Other nodes cannot see this one's temporary folder."""
        return Path.cwd() if self.batch or (self.nodes > 1 and not self.simulated) else None

    def prelude(self) -> str:
        """The shell commands that give the site's toolchain."""
        return "\n".join([*self.setup, *loading_script(self.modules)])

    def allocations(self, ranks_per_node: int) -> list[Allocation]:
        """With no network given, the nodes share one switch."""
        speeds = Speeds(self.link_gb_per_second * 1e9, self.hop_microseconds * 1e-6, self.node_gb_per_second * 1e9)
        return [
            Allocation.parse(parse_network(network), self.allocation, self.hosts, ranks_per_node, speeds)
            for network in self.network or [f"fat-tree:{self.nodes}"]
        ]

    def named_hosts(self) -> list[str]:
        """The nodes to use, in order, if the machine file names them. A placement then holds for those alone."""
        if not (self.hosts or self.network):
            return []
        allocation = self.allocations(1)[-1]
        return [allocation.names[node] for node in allocation.nodes] if allocation.names else []

    def allocation_for(self, ranks: int, ranks_per_node: int) -> Allocation:
        *smaller, largest = self.allocations(ranks_per_node)
        return next((each for each in smaller if each.slots >= ranks), largest)

    @property
    def cores(self) -> int:
        return self.nodes * self.cores_per_node

    def with_spare_cores(self, *, spread_out: bool) -> Self:
        """Ranks get a core for a progress thread where a node has one left. `spread_out` takes more nodes for it."""
        machine = self.model_copy()
        machine._spares_cores, machine._spreads_out = True, spread_out
        return machine

    def with_rank_a_gpu(self) -> Self:
        """For launches that use the GPUs. Where none are stated, ranks go by the cores, and share what they find."""
        if self.queued and not self.gpus_per_node:
            raise InputError("jobs that use GPUs must ask for them; give 'gpus_per_node' in the machine file")
        machine = self.model_copy()
        machine._rank_a_gpu = self.gpus_per_node > 0
        return machine

    @property
    def rank_a_gpu(self) -> bool:
        return self._rank_a_gpu

    def holds_spare_cores(self, ranks: int, threads: int) -> bool:
        return ranks <= self.nodes * (self.cores_per_node // (threads + 1))

    def ranks_to_fill_node(self, threads: int) -> int:
        wide = self.cores_per_node // (threads + 1)
        ranks = wide if self._spreads_out and wide else self.cores_per_node // threads
        return min(ranks, self.gpus_per_node) if self._rank_a_gpu else ranks

    def cores_per_rank(self, ranks: int, threads: int) -> int:
        per_node = self.ranks_per_node(ranks, threads)
        cores = threads + 1 if self._spares_cores and per_node * (threads + 1) <= self.cores_per_node else threads
        if self._rank_a_gpu:  # packed onto the first cores, ranks would be far from the GPUs of another socket
            return max(cores, self.cores_per_node // max(self.gpus_per_node, per_node))
        return cores

    def ranks_per_node(self, ranks: int, threads: int) -> int:
        """Nodes are filled one after another. Ranks that do not fit are spread over all of them."""
        return min(ranks, max(self.ranks_to_fill_node(threads), -(-ranks // self.nodes)))

    def ranks_per_gpu(self, ranks: int, threads: int) -> int:
        return -(-self.ranks_per_node(ranks, threads) // max(1, self.gpus_per_node))


def shipped_machines() -> dict[str, Path]:
    return shipped_in(Path(__file__).parent / "machines")


def load_machine(path: Path | None) -> Machine:
    """The machine that we are on. Its modules and build variables enter this process's environment."""
    machine = read_machine(path) if path else Machine()
    if prelude := machine.prelude():
        loaded = environment_after(prelude)
        os.environ.clear()
        os.environ.update(loaded)
    os.environ.update(machine.build)
    machine = machine.model_copy(update={"environment": expanded(machine.environment, os.environ)})
    stated = "nodes" in machine.model_fields_set
    if (machine.batch or not stated) and not machine.simulated and (hosts := machine.allocated_hosts()):
        return machine.model_copy(update={"nodes": min(machine.nodes, len(hosts)) if stated else len(hosts)})
    return machine


def read_machine(path: Path, *, elsewhere: bool = False) -> Machine:
    path = file_or_shipped("machine", path, shipped_machines())
    machine, folder = read_settings(path, Machine, elsewhere=elsewhere), path.absolute().parent
    try:
        if not machine.model_fields_set:  # a failed copy must not send a cluster's sweep to its login node
            raise InputError("it sets nothing; to use this computer, give no machine file")
        if machine.memory_per_gpu and not machine.gpus_per_node:
            raise InputError("with 'memory_per_gpu', 'gpus_per_node' is needed")
        if elsewhere:  # this computer's variables and CPUs say nothing of that one's
            bind = machine.bind or "bind" not in machine.model_fields_set
            machine = machine.model_copy(update={"environment": expanded(machine.environment, None), "bind": bind})
        return _with_network(_with_scheduler(_with_preset(machine), folder), folder)
    except (InputError, MappingError) as error:
        raise InputError(f"{path}: {error}") from None


def _with_network(machine: Machine, folder: Path) -> Machine:
    """A topology file lies beside the machine file."""
    if machine.simulated and not machine.network:
        raise InputError('a simulated machine needs a network, such as: network = "torus:8x8x8"')
    networks = [re.sub(r"(?i)^\s*slurm:\s*(?=[^/\s])", lambda _: f"slurm:{folder}/", each) for each in machine.network]
    machine = machine.model_copy(update={"network": networks})
    defaults: dict[str, Any] = {"cores_per_node": 1, "bind": False} if machine.simulated else {}
    if machine.network or machine.hosts or machine.allocation:
        defaults["nodes"] = len(machine.allocations(1)[-1].nodes)
    return machine.model_copy(update={key: defaults[key] for key in defaults.keys() - machine.model_fields_set})


def _with_preset(machine: Machine) -> Machine:
    """The file's own keys win. Its modules come first, since a preset's depend on them."""
    if not machine.preset:
        return machine
    presets = shipped_in(Path(__file__).parent / "presets")
    if machine.preset not in presets:
        raise InputError(unknown("preset", machine.preset, presets))
    preset = read_settings(presets[machine.preset], Machine)
    update = {key: getattr(preset, key) for key in preset.model_fields_set - machine.model_fields_set}
    named = {module.partition("/")[0] for module in machine.modules}
    update["modules"] = machine.modules + [module for module in preset.modules if module not in named]
    return machine.model_copy(update=update | {"build": preset.build | machine.build})


def _with_scheduler(machine: Machine, folder: Path) -> Machine:
    """A login node says nothing of the compute nodes. A scheduler's file lies beside the machine file."""
    if not machine.batch:
        for key in ("account", "partition", "time_limit", "directives"):
            if getattr(machine, key):
                raise InputError(f"'{key}' is for jobs, so a scheduler is needed, such as: scheduler = \"slurm\"")
        return machine
    name = str(folder / machine.scheduler) if machine.scheduler.endswith(".toml") else machine.scheduler
    load_scheduler(name)
    for key in ("nodes", "cores_per_node"):
        if key not in machine.model_fields_set:
            raise InputError(f"with a scheduler, '{key}' is needed; 'gyrobench doctor --draft FILE' finds it")
    bind = machine.bind if "bind" in machine.model_fields_set else True
    return machine.model_copy(update={"scheduler": name, "bind": bind})
