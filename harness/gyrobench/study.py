"""A study says what to measure. It knows nothing of the machine."""

from math import prod
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from gyrobench.errors import InputError, unknown
from gyrobench.options import spelled
from gyrobench.tomlfile import Name, Numeric, Settings, folded, listed, read_settings, snake_keys

MOST_MEASUREMENTS = 100_000
_SHIPPED = Path(__file__).parent / "studies"
_NOT_OPTIONS = {"variant", "output", "launch_id", "expect_ranks", "plan", "list_variants", "help", "version"}


def _distinct(values: list[Any]) -> list[Any]:
    if not values:
        raise ValueError("the list is empty")
    if len({spelled(value) for value in values}) < len(values):
        raise ValueError("a value is listed twice")
    return values


def _option_value(value: Any) -> Any:
    for item in listed(value) or [None]:
        if not isinstance(item, int | float | str) or "\0" in str(item):
            raise ValueError("an option is a number, text, true, false, or a list of numbers")
    return value


def _program_options(table: dict[str, Any]) -> dict[str, Any]:
    for key in table:
        if key in Study.model_fields:
            raise ValueError(f"'{key}' is a key of the study; move it above the first [table]")
        if key in _NOT_OPTIONS:
            raise ValueError(f"'{key}' is set by the harness" + "; use 'variants' at the top" * (key == "variant"))
    return table


_List = BeforeValidator(listed)
_Distinct = AfterValidator(_distinct)
_Count = Annotated[int, Numeric, Field(ge=1, lt=2**31)]
_Counts = Annotated[list[_Count], _List, _Distinct, AfterValidator(sorted)]
_Value = Annotated[Any, AfterValidator(_option_value)]
_Options = Annotated[dict[str, _Value], BeforeValidator(snake_keys), AfterValidator(_program_options)]
_Axes = Annotated[
    dict[str, Annotated[list[_Value], _List, _Distinct]], BeforeValidator(snake_keys), AfterValidator(_program_options)
]


class Study(Settings):
    title: str = ""
    description: str = ""
    program: Name
    scaling: Annotated[Literal["strong", "weak"], BeforeValidator(folded)] = "strong"
    ranks: _Counts
    threads: _Counts = [1]
    variants: Annotated[list[Name], _List, _Distinct] = ["all"]
    launches: _Count = 6
    timeout: Annotated[float, Numeric, Field(gt=0, le=1e6)] = 120
    isolate: bool = False  # a launch for each variant, so that every one has its own start-up cost and MPI memory
    options: _Options = {}
    vary: _Axes = {}
    at: dict[int, _Options] = {}  # further options for single rank counts

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        for key in self.vary:
            if any(key in table for table in (self.options, *self.at.values())):
                raise ValueError(f"'{key}' is both fixed and in [vary]; keep one")
        for ranks in self.at:
            if ranks not in self.ranks:
                raise ValueError(f"[at.{ranks}] is for a count that 'ranks' does not list")
        self.check_size(len(self.variants))
        return self

    def check_size(self, variants: int) -> None:
        size = self.launches * variants * prod(map(len, (self.ranks, self.threads, *self.vary.values())))
        if size > MOST_MEASUREMENTS:
            raise ValueError(f"the study asks for {size:,} measurements, and the limit is {MOST_MEASUREMENTS:,}")


def shipped_studies() -> dict[str, Path]:
    return {path.stem: path for path in sorted(_SHIPPED.glob("*.toml"))}


def load_study(name: str) -> Study:
    """Reads a file, or else the shipped study of that name."""
    path = Path(name)
    if path.is_file() or path.suffix.lower() == ".toml" or len(path.parts) > 1:
        return read_settings(path, Study)
    if name not in shipped_studies():
        raise InputError(unknown("study", name, shipped_studies()))
    return read_settings(shipped_studies()[name], Study)
