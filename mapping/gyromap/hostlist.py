"""Lists of hosts: Slurm's, such as `n[01-04,09],login`, and the host files of schedulers and launchers."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from itertools import product
from math import prod

from gyromap.base import MappingError

MOST_NODES = 2**20
_LONGEST_NAME = 255
_WORD = re.compile(r"(?:[^\s\[\]]|\[[^\[\]]*\])+")
_ITEM = re.compile(r"(?:[^\s,\[\]]|\[[^\[\]]*\])+")
_RANGE = re.compile(r"([0-9]{1,18})(?:-([0-9]{1,18}))?")
# What host files hold besides names.
_NO_NAME = re.compile(
    r"""\#.* | \ufeff
    | (?<=[ \t]) (?:slots|max[_-]slots|count|cpu|ifhn|binding|user) [ \t]*=[ \t]* \S+  # Open MPI's and Hydra's settings
    | (?<=[\w\]]) (?: :\d+ | \*\d+ | /\d+(?:\*\d+)? ) (?=[\s,+\#]|$)  # n1:4, Slurm's n1*4 and PBS's n1/0*4
    """,
    re.VERBOSE,
)
_LSF_PAIRS = re.compile(r"(?m)^(?:[ \t]*[A-Za-z][\w.-]*[ \t]+\d+\b)+[ \t\r]*$")  # n1 4 n2 4


def expand_hosts(text: str) -> list[str]:
    """Hosts in the order given, without their counts of slots. A node file repeats a host for each of its slots."""
    text = _LSF_PAIRS.sub(lambda pairs: " ".join(pairs[0].split()[::2]), _NO_NAME.sub("", text)).replace("+", " ")
    _check_brackets(text)
    hosts = expand_list(" ".join(dict.fromkeys(_WORD.findall(text))))
    if odd := next((host for host in hosts if not re.fullmatch(r"[^\W_][\w.-]*", host)), None):
        raise MappingError(f"{odd[:60]!r} is not a host's name")
    return hosts


def expand_list(text: str, most: int = MOST_NODES) -> list[str]:
    """Slurm's notation alone, with zero padding kept. A bare range such as `0-7` counts as `[0-7]`."""
    _check_brackets(text)
    items = []
    for item in _ITEM.findall(text):
        pieces = re.split(r"\[(.*?)\]", f"[{item}]" if _RANGE.fullmatch(item) else item, flags=re.DOTALL)
        if len("0".join(pieces[::2])) > _LONGEST_NAME:
            raise MappingError(f"'{item[:60]}...' is too long for a name")
        items.append(("{}".join(map(_literal, pieces[::2])), [_ranges(piece) for piece in pieces[1::2]]))
    if sum(prod(sum(len(span) for span, _ in each) for each in brackets) for _, brackets in items) > most:
        raise MappingError(f"the list has more than {MOST_NODES:,} nodes")
    return [form.format(*numbers) for form, brackets in items for numbers in product(*map(_padded, brackets))]


def same_hosts(hosts: Iterable[str], known: Collection[str]) -> dict[str, str]:
    """Those of `hosts` that are `known`, with their names there. Case and domain matter only to tell two apart."""
    sharing = Counter(map(_short, known))
    by_short, exact = {_short(name): name for name in known if sharing[_short(name)] == 1}, set(known)
    return {host: name for host in hosts if (name := host if host in exact else by_short.get(_short(host)))}


def _short(host: str) -> str:
    return host if re.fullmatch(r"[0-9.]+", host) else host.partition(".")[0].lower()


def _check_brackets(text: str) -> None:
    if _WORD.sub("", text).strip():
        raise MappingError(f"the brackets in {text[:60]!r} do not match; write a list such as n[01-04,09]")


def _literal(text: str) -> str:
    return text.replace("{", "{{").replace("}", "}}")


def _ranges(text: str) -> list[tuple[range, int]]:
    """Each with its width."""
    ranges = []
    for part in text.split(","):
        match = _RANGE.fullmatch(part.strip())
        if not match or int(match[1]) > int(match[2] or match[1]):
            raise MappingError(f"'{part[:60]}' is not a number or a rising range, such as 01-04")
        ranges.append((range(int(match[1]), int(match[2] or match[1]) + 1), len(match[1])))
    return ranges


def _padded(ranges: list[tuple[range, int]]) -> list[str]:
    return [str(number).zfill(width) for span, width in ranges for number in span]
