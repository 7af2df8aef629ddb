"""What the harness relies on in each stored format. Other keys are left alone: a later release may add some."""

from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field

_Count = Annotated[int, Field(ge=1, lt=2**31)]
_Table = dict[str, Any]


class _Shape(BaseModel):
    model_config = ConfigDict(strict=True, defer_build=True)


class _Point(_Shape):
    variant: str
    ranks: _Count
    threads: _Count
    vary: _Table


class _Provenance(_Shape):
    hosts: list[str] = []
    host_of_rank: list[int] = []


class _Placement(_Shape):
    name: str
    network: str
    note: str
    predicted_seconds: float
    messages: dict[str, float]


class RecordShape(_Shape):
    program: str
    variant: str
    ranks: _Count
    threads: _Count
    verified: bool
    step_seconds: list[Any]
    nodes: int | None = None
    conditions: list[str] | None = None
    parameters: _Table | None = None
    phases: dict[str, _Table] | None = None
    results: _Table | None = None
    provenance: _Provenance | None = None
    setup_seconds: dict[str, float | None] | None = None
    bytes_sent: float | None = None
    bytes_off_node: float | None = None
    bytes_direct: float | None = None
    untimed_seconds: float | None = None
    launch_id: str | None = None
    point_id: str | None = None
    point: _Point | None = None
    placement: _Placement | None = None


class _Study(_Shape):
    program: str
    launches: _Count
    title: str = ""
    ranks: list[_Count] = []
    nodes: list[_Count] = []
    threads: list[_Count] = []
    variants: list[str] = []
    timeout: float = 0
    options: _Table = {}
    vary: dict[str, list[Any]] = {}
    at: dict[str, _Table] = {}
    environment: dict[str, str] = {}


class _Machine(_Shape):
    name: str = ""
    scheduler: str = ""
    account: str = ""
    command: list[str] = []
    setup: list[str] = []
    directives: list[str] = []
    environment: dict[str, str] = {}
    build: dict[str, str] = {}


class _Identity(_Shape):
    inputs: dict[str, list[str]] = Field({}, alias="input files")


class StoreShape(_Shape):
    """Of trials.json, and of every other file that describes a folder of measurements."""

    identity: _Identity = _Identity.model_construct()
    superseded_launches: list[str] = []


class SweepShape(StoreShape):
    study: _Study
    machine: _Machine
    point_ids: list[str] = []


class _Run(_Shape):
    options: _Table
    before: "_Run | None" = None


class _TrimmedRecord(_Shape):
    parameters: _Table = {}
    conditions: list[str] = []


class KeptShape(_Shape):
    """A line of a validation run's file."""

    run: _Run
    machine: str
    records: list[_TrimmedRecord]
