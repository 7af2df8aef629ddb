"""What was run, where, and built how."""

from collections.abc import Iterable, Iterator
from typing import Any

from gyrobench.base.options import described, spelled
from gyrobench.base.units import some
from gyrobench.data.records import dig
from gyrobench.data.results import Results
from gyrobench.report.blocks import Section, Table

ORDER = 90

_MOST_VALUES = 12
_FACTS = {
    "Version": "version",
    "Commit": "commit",
    "Compiler": "compiler",
    "Flags": "flags",
    "MPI library": "mpi_library",
    "Thread level": "mpi_thread_level",
    "CPU": "cpu",
    "Hosts": "hosts",
    "Jobs": "job_id",
}


def sections(results: Results) -> Iterator[Section]:
    records = [record for each in results.points for record in each.records]
    started = sorted(str(record["started"]) for record in records if record.get("started"))
    rows = [
        ["Records", str(results.folder)],
        ["Machine", results.machine.get("name", "")],
        ["Measured", f"{started[0]} to {started[-1]}" if started else ""],
        *([title, _distinct(dig(r, f"provenance.{key}") for r in records)] for title, key in _FACTS.items()),
    ]
    settings = [dig(record, "provenance.environment") or {} for record in records]
    rows.append(["Environment", _distinct(f"{name}={value}" for table in settings for name, value in table.items())])
    facts = Table(["Fact", "Value"], [row for row in rows if row[1]])
    yield Section("Provenance", [facts, _launched(results)])


def _distinct(values: Iterable[Any]) -> str:
    items = (item for value in values for item in (value if isinstance(value, list) else [value]))
    seen = list(dict.fromkeys(str(item) for item in items if item not in (None, "")))
    return some(seen, _MOST_VALUES)


def _launched(results: Results) -> Table:
    variants: dict[tuple[str, ...], list[str]] = {}
    for each in results.points:
        if each.time:
            record = each.records[0]
            shape = [spelled(record.get(key, "")) for key in ("ranks", "threads", "nodes")]
            key = (*shape, described(record.get("parameters") or {}), _distinct([dig(record, "provenance.binding")]))
            chosen = _distinct(dig(record, "results.chosen") for record in each.records)
            variants.setdefault(key, []).append(each.point.variant + (f" (chose {chosen})" if chosen else ""))
    rows = [[", ".join(names), *key] for key, names in variants.items()]
    return Table(["Variants", "Ranks", "Threads", "Nodes", "Parameters", "Binding"], rows, "As launched", folded=True)
