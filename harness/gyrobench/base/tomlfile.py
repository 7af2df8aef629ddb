"""Reads the TOML files that users type, and says in one line what is wrong with one."""

import json
import re
import tomllib
from collections.abc import Iterator, Mapping
from math import inf
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from gyrobench.base.errors import InputError, unknown
from gyrobench.base.text import decoded

_LARGEST_FILE = 2**20
_DEEPEST = 16


def folded(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


def listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def _snake(key: str) -> str:
    """A key that starts with $ names a variable, whose case matters."""
    return key if key.startswith("$") else key.strip().lower().lstrip("-").replace("-", "_")


def snake_keys(table: Any) -> Any:
    if not isinstance(table, dict):
        return table
    renamed = {_snake(str(key)): value for key, value in table.items()}
    if len(renamed) < len(table):
        raise ValueError(f"one key is given in two spellings among {', '.join(table)}")
    return renamed


def _not_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("a number is needed, not true or false")
    return value


def as_text(value: Any) -> Any:
    return str(value) if type(value) in (int, float) else value


def variable_name(name: str) -> str:
    if not (name.isascii() and name.isidentifier()):
        raise ValueError(f"'{name}' is not a variable's name")
    return name


Variables = dict[Annotated[str, AfterValidator(variable_name)], Annotated[str, BeforeValidator(as_text)]]
Name = Annotated[str, BeforeValidator(folded)]
Numeric = BeforeValidator(_not_boolean)
Count = Annotated[int, Numeric, Field(ge=1, lt=2**31)]
Positive = Annotated[float, Numeric, Field(gt=0, le=1e6)]


class Settings(BaseModel):
    """A file's keys. Case and hyphens are forgiven; a misspelt key is not."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, table: Any) -> Any:
        table = snake_keys(table)
        for key in table:
            if key not in cls.model_fields:
                raise ValueError(unknown("key", key, cls.model_fields))
        return table


SomeSettings = TypeVar("SomeSettings", bound=Settings)


def shipped_in(folder: Path) -> dict[str, Path]:
    return {path.stem: path for path in sorted(folder.glob("*.toml"))}


def file_or_shipped(kind: str, name: str | Path, shipped: Mapping[str, Path]) -> Path:
    """A bare word that names no file names a shipped one."""
    path = Path(name)
    if path.is_file() or path.suffix or len(path.parts) > 1:
        return path
    if path.name.lower() not in shipped:
        raise InputError(unknown(kind, str(name), shipped))
    return shipped[path.name.lower()]


def read_settings(path: Path, model: type[SomeSettings], *, elsewhere: bool = False) -> SomeSettings:
    """The validators' context has the file's `home`, and the `folder` for a launch's paths: none if `elsewhere`."""
    try:
        with path.open("rb") as file:
            data = file.read(_LARGEST_FILE + 1)
        if len(data) > _LARGEST_FILE:
            raise InputError(f"{path}: larger than 1 MiB, so not a {model.__name__.lower()} file")
        text = decoded(data)
        table = tomllib.loads(text)
        _check_sane(table)
        home = path.absolute().parent
        return model.model_validate(table, context={"home": home, "folder": None if elsewhere else home})
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError as error:
        line = data[: error.start].count(b"\n") + 1
        raise InputError(f"{path}: line {line} is not UTF-8 text; save the file as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        # Escaped, so that a no-break space or a curly quote from a web page shows.
        place = re.search(r"at line (\d+)", str(error))
        culprit = ": " + ascii(text.split("\n")[int(place[1]) - 1][:80]) if place else ""
        raise InputError(f"{path}: not valid TOML: {error}{culprit}") from None
    except ValidationError as error:
        raise InputError(f"{path}: {first_problem(error)}") from None
    except RecursionError:
        raise InputError(f"{path}: its lists or tables are nested too deeply") from None
    except ValueError as error:  # ours, or Python's about a number of thousands of digits
        raise InputError(f"{path}: {str(error).partition(';')[0]}") from None


def _check_sane(value: Any, keys: tuple[str, ...] = (), depth: int = 0) -> None:
    """TOML allows these, but no command line, program or record could hold them."""
    if depth > _DEEPEST:
        raise RecursionError
    if isinstance(value, dict):
        for key, inner in value.items():
            if not key.isprintable():
                raise ValueError(f"the key {key!a:.60} holds a character that cannot be printed")
            _check_sane(inner, (*keys, key), depth + 1)
    elif isinstance(value, list):
        for inner in value:
            _check_sane(inner, keys, depth + 1)
    elif isinstance(value, str) and "\0" in value:
        raise ValueError(f"{'.'.join(keys)}: text cannot hold a NUL character")
    elif isinstance(value, int | float) and not abs(value) < (2**63 if isinstance(value, int) else inf):
        raise ValueError(f"{'.'.join(keys)}: the number is too large, or not finite")


def first_problem(error: ValidationError) -> str:
    problem = error.errors()[0]
    key = ".".join(part for part in problem["loc"] if isinstance(part, str) and part != "[key]")
    if problem["type"] == "missing":
        return f"the key '{key}' is missing"
    if problem["type"] == "value_error":
        message = problem["msg"].removeprefix("Value error, ")
    else:
        message = f"{problem['msg'][0].lower()}{problem['msg'][1:]}, but it is {problem['input']!r:.60}"
    return f"{key}: {message}" if key else message


def assignments(table: Mapping[str, Any]) -> Iterator[str]:
    """The lines of TOML that give a table."""
    for name, value in table.items():
        key = name if re.fullmatch(r"[\w-]+", name, re.ASCII) else json.dumps(name, ensure_ascii=False)
        if isinstance(value, dict):
            yield f"{key} = {{ {', '.join(assignments(value))} }}"
        else:
            yield f"{key} = {json.dumps(value, ensure_ascii=False)}"
