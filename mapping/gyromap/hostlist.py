"""Slurm's host lists, such as `n[01-04,09],login`."""

import re
from itertools import product
from math import prod

from gyromap.base import MappingError

MOST_NODES = 2**20
_ITEM = re.compile(r"(?:[^\s,\[\]]|\[[^\[\]]*\])+")
_RANGE = re.compile(r"([0-9]{1,18})(?:-([0-9]{1,18}))?")


def expand_hosts(text: str) -> list[str]:
    """Names in the order given, with their zero padding. A bare range such as `0-7` counts as `[0-7]`."""
    if _ITEM.sub("", text).strip(", \t\r\n"):
        raise MappingError(f"the brackets in '{text[:60]}' do not match; write a list such as n[01-04,09]")
    names: list[str] = []
    for item in _ITEM.findall(text):
        pieces = re.split(r"\[(.*?)\]", f"[{item}]" if _RANGE.fullmatch(item) else item, flags=re.DOTALL)
        choices = [_numbers(piece) if place % 2 else [piece] for place, piece in enumerate(pieces)]
        _check_length(len(names) + prod(map(len, choices)))
        names += map("".join, product(*choices))
    return names


def _numbers(ranges: str) -> list[str]:
    numbers: list[str] = []
    for part in ranges.split(","):
        match = _RANGE.fullmatch(part.strip())
        if not match or int(match[1]) > int(match[2] or match[1]):
            raise MappingError(f"'{part[:60]}' is not a number or a rising range, such as 01-04")
        first, last = int(match[1]), int(match[2] or match[1])
        _check_length(len(numbers) + last - first + 1)
        numbers += (str(number).zfill(len(match[1])) for number in range(first, last + 1))
    return numbers


def _check_length(length: int) -> None:
    if length > MOST_NODES:
        raise MappingError(f"the list has more than {MOST_NODES:,} nodes")
