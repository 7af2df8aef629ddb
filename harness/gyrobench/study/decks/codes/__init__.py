"""What the harness knows of each real code. A file here defines `CODE`, an instance of a `Code`."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from math import isqrt
from pathlib import Path
from typing import Any, NamedTuple

from gyrobench.base.discovery import modules_in
from gyrobench.study.decks.schedule import Schedule

# By key, in lower case, and of the type of the key's default.
Values = Mapping[str, Any]


class Entry(NamedTuple):
    text: str
    place: str  # such as "input.cgyro, line 3"


class Refusal(Exception):
    """The real code would not run. The message gets the place of the first of `keys` that was given."""

    def __init__(self, reason: str, *keys: str) -> None:
        super().__init__(reason)
        self.keys = keys


@dataclass(frozen=True)
class Key:
    """One that bears on the messages or the memory."""

    default: int | float | str
    required: bool = False  # then the default only gives the type
    choices: tuple[int | str, ...] = ()
    least: int | None = None

    def parse(self, text: str) -> int | float | str:
        """As Fortran reads it. Raises ValueError with what the value must be."""
        value: int | float | str = text
        number = text.removesuffix(",").strip().lower()
        if isinstance(self.default, int):
            if not re.fullmatch(r"[+-]?[0-9]{1,10}", number) or abs(int(number)) >= 2**31:
                raise ValueError("a whole number")
            if self.least is not None and int(number) < self.least:
                raise ValueError(f"at least {self.least}")
            value = int(number)
        elif isinstance(self.default, float):
            if not re.fullmatch(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([de][+-]?[0-9]+)?", number):
                raise ValueError("a number")
            value = float(number.replace("d", "e"))
        if self.choices and value not in self.choices:
            raise ValueError(f"one of {', '.join(map(str, self.choices))}")
        return value


class LoggedRun(NamedTuple):
    """What a run of the real code says of itself."""

    seconds: dict[str, float]  # of computation in a step, by the timers that the schedule's Work names
    ranks: int  # 0 if it does not say


class Code(ABC):
    name: str
    files: str  # that make a deck, in words
    keys: Mapping[str, Key]
    # Those of `keys` that change the messages, but not the physics.
    tunable: tuple[str, ...]
    # Those of `keys` that no deck gives, with what each means.
    assumptions: Mapping[str, str]

    @abstractmethod
    def locate(self, path: Path) -> list[Path]:
        """The deck's files, if `path` is one of them or their folder."""

    @abstractmethod
    def read(self, files: Mapping[str, str]) -> dict[str, Entry]:
        """From the text of each file, by name. Raises InputError."""

    def spelled(self, key: str) -> str:
        """As a deck has it."""
        return key

    @abstractmethod
    def check(self, values: Values) -> None:
        """Raises Refusal if the values, each good by itself, do not go together."""

    @abstractmethod
    def rank_counts(self, values: Values) -> list[int]:
        """Rising."""

    @abstractmethod
    def tunings(self, values: Values) -> Iterable[Values]:
        """Each setting of the tunable keys that is worth a trial. All pass `check`."""

    @abstractmethod
    def assumed(self, values: Values) -> Iterable[str]:
        """The assumptions that matter with these values."""

    @abstractmethod
    def schedule(self, values: Values, ranks: int) -> Schedule:
        """For one of the `rank_counts`."""

    @abstractmethod
    def memory(self, values: Values, ranks: int) -> int:
        """Roughly the bytes that a rank of the real code holds."""

    @abstractmethod
    def fragment(self, settings: Values) -> str:
        """The lines that give tunable keys these values."""

    @abstractmethod
    def timing(self, path: Path, text: str, values: Values) -> LoggedRun:
        """From the code's timing output. Raises InputError."""


@cache
def all_codes() -> dict[str, Code]:
    return {module.CODE.name: module.CODE for module in modules_in(__name__)}


def tunable_keys() -> tuple[str, ...]:
    return tuple(key for code in all_codes().values() for key in code.tunable)


def divisors(number: int) -> list[int]:
    small = [each for each in range(1, isqrt(number) + 1) if number % each == 0]
    return sorted({*small, *(number // each for each in small)})


def ceiling(numerator: int, denominator: int) -> int:
    return -(-numerator // denominator)
