"""What was run, where, and built how."""

from collections.abc import Iterable, Iterator

from gyrobench.base.options import described, spelled
from gyrobench.base.units import some
from gyrobench.data.differences import period
from gyrobench.data.records import Record, dig
from gyrobench.data.results import Results
from gyrobench.report.blocks import Section, Table
from gyrobench.report.tables import BUILD, values_of

ORDER = 90

_MOST_VALUES = 12
_FACTS = {
    "Version": "version",
    **BUILD,
    "Thread level": "mpi_thread_level",
    "Hosts": "hosts",
    "Jobs": "job_id",
}


def sections(results: Results) -> Iterator[Section]:
    records = [record for each in results.points for record in each.records]
    rows = [
        ["Records", str(results.folder)],
        ["Machine", results.machine.get("name", "")],
        ["Measured", period(records)],
        *([title, _listed(records, f"provenance.{key}")] for title, key in _FACTS.items()),
    ]
    settings = [dig(record, "provenance.environment") or {} for record in records]
    variables = {f"{name}={value}" for table in settings for name, value in table.items()}
    rows.append(["Environment", some(sorted(variables), _MOST_VALUES)])
    facts = Table(["Fact", "Value"], [row for row in rows if row[1]])
    yield Section("Provenance", [facts, _launched(results)])


def _listed(records: Iterable[Record], path: str) -> str:
    return some(values_of(records, path), _MOST_VALUES)


def _launched(results: Results) -> Table:
    variants: dict[tuple[str, ...], list[str]] = {}
    for each in results.points:
        if each.time:
            record = each.records[0]
            shape = [spelled(record.get(key, "")) for key in ("ranks", "threads", "nodes")]
            key = (*shape, described(record.get("parameters") or {}), _listed([record], "provenance.binding"))
            chosen = _listed(each.records, "results.chosen")
            variants.setdefault(key, []).append(each.point.variant + (f" (chose {chosen})" if chosen else ""))
    rows = [[", ".join(names), *key] for key, names in variants.items()]
    return Table(["Variants", "Ranks", "Threads", "Nodes", "Parameters", "Binding"], rows, "As launched", folded=True)
