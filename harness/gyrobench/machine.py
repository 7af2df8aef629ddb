"""A machine file says how to launch. With none, it is this computer and the `mpirun` on the path."""

import shlex
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from gyrobench import host
from gyrobench.tomlfile import Name, Numeric, Settings, read_settings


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


class Machine(Settings):
    name: str = ""
    launcher: Name = "auto"
    command: Annotated[list[str], BeforeValidator(_as_words)] = []
    nodes: Annotated[int, Numeric, Field(ge=1)] = 1
    cores_per_node: Annotated[int, Numeric, Field(ge=1)] = Field(default_factory=host.usable_cores)
    bind: bool = Field(default_factory=lambda: not host.confined())
    environment: dict[Annotated[str, AfterValidator(_variable)], Annotated[str, BeforeValidator(_as_text)]] = {}

    @property
    def cores(self) -> int:
        return self.nodes * self.cores_per_node

    def ranks_per_node(self, ranks: int, threads: int) -> int:
        """Nodes are filled one after another. Ranks that do not fit are spread over all of them."""
        return min(ranks, max(self.cores_per_node // threads, -(-ranks // self.nodes)))


def load_machine(path: Path | None) -> Machine:
    return read_settings(path, Machine) if path else Machine()
