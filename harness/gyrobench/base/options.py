"""A program's options, as a study holds them and as a command line spells them."""

from collections.abc import Mapping, Sequence
from math import prod
from typing import Any

from gyrobench.base.errors import InputError

# Keys are in snake_case. Values are numbers, text, lists of those, or booleans for options that take no value.
Options = Mapping[str, Any]


def spelled(value: Any) -> str:
    if isinstance(value, bool):
        return "on" if value else "default"
    return ",".join(map(str, value)) if isinstance(value, list | tuple) else str(value)


def arguments(options: Options) -> list[str]:
    """True gives the bare option, and False leaves it out."""
    words = []
    for key, value in options.items():
        flag = "--" + key.replace("_", "-")
        if value is True:
            words.append(flag)
        elif value is not False:
            words += [flag, spelled(value)]
    return words


def parse_arguments(words: Sequence[str]) -> Options:
    """The inverse of `arguments`. Values stay text, for the program to judge."""
    options: dict[str, Any] = {}
    key = None
    for word in words:
        if word.startswith("--"):
            name, equals, value = word[2:].partition("=")
            key = name.replace("-", "_")
            if key in options:
                raise InputError(f"--{name} is given twice")
            options[key] = value if equals else True
        elif key and options[key] is True:
            options[key] = word
        else:
            raise InputError(f"'{word}' follows no option; write a list with commas and no spaces, as in --grid 64,64")
    return options


def described(options: Options) -> str:
    return ", ".join(
        f"{key[1:]}={spelled(value)}" if key.startswith("$") else f"{key.replace('_', ' ')} {spelled(value)}"
        for key, value in options.items()
    )


def integers(options: Options, key: str, names: str) -> list[int]:
    """An option that a rule needs, as one whole number for each of the comma-separated `names`."""
    words = spelled(options.get(key, "")).split(",")
    if len(words) != len(names.split(",")) or not all(word.strip().isdecimal() for word in words):
        raise InputError(f"this study needs whole numbers in [options]: {key} = [{names.replace(',', ', ')}]")
    return [int(word) for word in words]


def process_grid(options: Options, axes: str, ranks: int) -> list[int]:
    """`procs` as a program reads it, for the comma-separated `axes`: an entry of 0 takes the remaining ranks."""
    given = integers(options, "procs", axes)
    procs = [each or ranks // prod(filter(None, given)) for each in given]
    if prod(procs) != ranks:
        anywhere = [0] + [1] * (len(procs) - 1)
        raise InputError(f"procs = {options['procs']} does not make {ranks} ranks; {anywhere} fits any number")
    return procs
