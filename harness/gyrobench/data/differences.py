"""What else changed between two sets of records: the first place to look for a cause."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from gyrobench.base.options import spelled
from gyrobench.base.units import some
from gyrobench.data.records import Record

_MOST_VALUES = 6
_ALWAYS_DIFFER = {"provenance.job_id", "provenance.host_of_rank", "provenance.free_memory_bytes", "parameters.wisdom"}


def differences(base: Iterable[Record], new: Iterable[Record]) -> list[list[str]]:
    """A row for each fact that differs: its name, and its values on either side."""
    before, after = _facts(base), _facts(new)
    return [
        [
            name.removeprefix("provenance."),
            _listed(before[name] - after[name] or before[name]),
            _listed(after[name] - before[name] or after[name]),
        ]
        for name in sorted({*before, *after} - _ALWAYS_DIFFER)
        if before[name] != after[name]
    ]


def period(records: Iterable[Record]) -> str:
    started = [str(record["started"]) for record in records if record.get("started")]
    return f"{min(started)} to {max(started)}" if started else "at an unknown time"


def _facts(records: Iterable[Record]) -> defaultdict[str, set[str]]:
    found: defaultdict[str, set[str]] = defaultdict(set)
    for record in records:
        for name, value in _leaves("provenance", record.get("provenance")):
            found[name].update(
                map(str, value) if name == "provenance.hosts" and isinstance(value, list) else [spelled(value)]
            )
        for name, value in _leaves("parameters", record.get("parameters")):
            found[name].add(spelled(value))
        if chosen := (record.get("results") or {}).get("chosen"):
            found[f"choice of {record['program']} {record['variant']}"].add(str(chosen))
    return found


def _leaves(name: str, value: object) -> Iterator[tuple[str, object]]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _leaves(f"{name}.{key}", inner)
    elif value is not None:
        yield name, value


def _listed(values: set[str]) -> str:
    return some(sorted(values), _MOST_VALUES) or "not set"
