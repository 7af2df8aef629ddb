"""A thresholds file: what to run at each stage, and what counts as too slow."""

import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import BeforeValidator, Field, ValidationError, model_validator

from gyrobench.base.errors import InputError, unknown
from gyrobench.base.paths import Anchored
from gyrobench.base.tomlfile import Name, Numeric, Settings, first_problem, folded, read_settings, snake_keys
from gyrobench.study.study import Study

Stage = Literal["node", "pair", "switch", "uplink", "machine"]
STAGES: tuple[Stage, ...] = get_args(Stage)

_SHIPPED = Path(__file__).with_suffix(".toml")
_Positive = Annotated[float, Numeric, Field(gt=0, le=1e12)]
_Count = Annotated[int, Numeric, Field(ge=1, le=100_000)]


class Check(Settings):
    stage: Annotated[Stage, BeforeValidator(folded)]
    program: Name
    variant: Name
    options: Annotated[dict[str, Any], BeforeValidator(snake_keys), Anchored] = {}
    enabled: bool = True
    threads: _Count = 1
    ranks_per_node: _Count | None = None  # by default, as many as fill it
    tolerance: _Positive = 10  # percent slower than its peers
    most_seconds: _Positive | None = None
    least_gb_per_second: _Positive | None = None

    @model_validator(mode="after")
    def _runnable(self) -> Self:
        if self.variant == "all" or "only" in self.options:
            raise ValueError("a check is one variant, and the whole of its step")
        try:
            self.study(1)
        except ValidationError as error:
            raise ValueError(first_problem(error)) from None
        return self

    @property
    def has_threshold(self) -> bool:
        return bool(self.most_seconds or self.least_gb_per_second)

    def study(self, ranks: int) -> Study:
        return Study(
            program=self.program,
            scaling="weak",
            ranks=sorted({1, ranks}),
            threads=[self.threads],
            variants=[self.variant],
            options=self.options,
        )


class Thresholds(Settings):
    launches: Annotated[int, Numeric, Field(ge=1, le=1000)] = 6
    retests: Annotated[int, Numeric, Field(ge=0, le=1000)] = 60
    partners: Annotated[int, Numeric, Field(ge=3)] = 3  # with fewer, a host's fault could pass for a link's
    timeout: Annotated[float, Numeric, Field(gt=0, le=1e6)] = 120
    checks: dict[str, Check] = {}

    @model_validator(mode="before")
    @classmethod
    def _over_shipped(cls, table: Any) -> Any:
        table = snake_keys(table)
        given = table.get("checks", {})
        if not isinstance(given, dict):
            raise ValueError("write each check as a table, such as [checks.pair]")
        checks = tomllib.loads(_SHIPPED.read_text())["checks"]
        for key, own in snake_keys(given).items():
            name = key.replace("_", "-")
            if not isinstance(own, dict):
                raise ValueError(f"checks.{name} must be a table, such as [checks.pair]")
            if name not in checks and "stage" not in snake_keys(own):
                raise ValueError(f"{unknown('check', name, checks)} A new one needs stage, program and variant")
            checks[name] = checks.get(name, {}) | snake_keys(own)
        return table | {"checks": checks}


def load_thresholds(path: Path | None) -> Thresholds:
    if not path:
        return Thresholds()
    found = read_settings(path, Thresholds)
    if found == Thresholds() and found.model_fields_set == {"checks"}:  # a failed copy must not pass a slow machine
        raise InputError(f"{path}: it sets nothing; for the shipped checks, leave out --thresholds")
    return found
