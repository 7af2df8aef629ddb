"""A machine file says how to launch. With none, it is this computer and the `mpirun` on the path."""

import re
import shlex
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from gyrobench import host
from gyrobench.errors import InputError, unknown
from gyrobench.tomlfile import Name, Numeric, Settings, listed, read_settings
from gyromap.allocation import Allocation, Speeds
from gyromap.base import MappingError
from gyromap.networks import parse_network

_SHIPPED = Path(__file__).parent / "machines"


def _as_words(value: Any) -> Any:
    if isinstance(value, list):
        return [str(word) for word in value]
    return shlex.split(value) if isinstance(value, str) else value


def _as_text(value: Any) -> Any:
    return str(value) if type(value) in (int, float) else value


def _variable(name: str) -> str:
    if not (name.isascii() and name.isidentifier()):
        raise ValueError(f"'{name}' is not a variable's name")
    return name


def _as_host_list(value: Any) -> Any:
    return ",".join(map(str, value)) if isinstance(value, list) else _as_text(value)


_HostList = Annotated[str, BeforeValidator(_as_host_list)]
_Bandwidth = Annotated[float, Numeric, Field(gt=0, le=1e6)]


class Machine(Settings):
    name: str = ""
    launcher: Name = "auto"
    command: Annotated[list[str], BeforeValidator(_as_words)] = []
    nodes: Annotated[int, Numeric, Field(ge=1)] = 1
    cores_per_node: Annotated[int, Numeric, Field(ge=1)] = Field(default_factory=host.usable_cores)
    bind: bool = Field(default_factory=lambda: not host.confined())
    environment: dict[Annotated[str, AfterValidator(_variable)], Annotated[str, BeforeValidator(_as_text)]] = {}
    # For placements and simulation. Of several networks, a job gets the first that holds it.
    network: Annotated[list[str], BeforeValidator(listed)] = []
    hosts: _HostList = ""
    allocation: _HostList = ""
    link_gb_per_second: _Bandwidth = 5
    hop_microseconds: Annotated[float, Numeric, Field(gt=0, le=1e6)] = 0.1
    node_gb_per_second: _Bandwidth = 10

    @property
    def simulated(self) -> bool:
        return self.launcher == "simgrid"

    def allocations(self, ranks_per_node: int) -> list[Allocation]:
        """With no network given, the nodes share one switch."""
        speeds = Speeds(self.link_gb_per_second * 1e9, self.hop_microseconds * 1e-6, self.node_gb_per_second * 1e9)
        return [
            Allocation.parse(parse_network(network), self.allocation, self.hosts, ranks_per_node, speeds)
            for network in self.network or [f"fat-tree:{self.nodes}"]
        ]

    def allocation_for(self, ranks: int, ranks_per_node: int) -> Allocation:
        *smaller, largest = self.allocations(ranks_per_node)
        return next((each for each in smaller if each.slots >= ranks), largest)

    @property
    def cores(self) -> int:
        return self.nodes * self.cores_per_node

    def ranks_per_node(self, ranks: int, threads: int) -> int:
        """Nodes are filled one after another. Ranks that do not fit are spread over all of them."""
        return min(ranks, max(self.cores_per_node // threads, -(-ranks // self.nodes)))


def shipped_machines() -> dict[str, Path]:
    return {path.stem: path for path in sorted(_SHIPPED.glob("*.toml"))}


def load_machine(path: Path | None) -> Machine:
    """Reads a file, or else the shipped machine of that name."""
    if not path:
        return Machine()
    if not (path.is_file() or path.suffix or len(path.parts) > 1):
        if path.name not in shipped_machines():
            raise InputError(unknown("machine", path.name, shipped_machines()))
        path = shipped_machines()[path.name]
    machine = read_settings(path, Machine)
    if machine.simulated and not machine.network:
        raise InputError(f'{path}: a simulated machine needs a network, such as: network = "torus:8x8x8"')
    # A topology file lies beside the machine file.
    folder = path.absolute().parent
    networks = [re.sub(r"(?i)^\s*slurm:\s*(?=[^/\s])", lambda _: f"slurm:{folder}/", each) for each in machine.network]
    machine = machine.model_copy(update={"network": networks})
    try:
        defaults: dict[str, Any] = {"cores_per_node": 1, "bind": False} if machine.simulated else {}
        if machine.network or machine.hosts or machine.allocation:
            defaults["nodes"] = len(machine.allocations(1)[-1].nodes)
    except MappingError as error:
        raise InputError(f"{path}: {error}") from None
    return machine.model_copy(update={key: defaults[key] for key in defaults.keys() - machine.model_fields_set})
