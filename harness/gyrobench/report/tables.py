"""What the tables of all pages share: facts gathered over records, and the form that a spreadsheet reads."""

import csv
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from gyrobench.base.files import output
from gyrobench.data.records import Record, dig

# The keys of a record's provenance that tell builds apart, by title.
BUILD = {"Commit": "commit", "Compiler": "compiler", "Flags": "flags", "MPI library": "mpi_library", "CPU": "cpu"}


def values_of(records: Iterable[Record], path: str) -> list[str]:
    """The distinct values at a dotted path, sorted. A list gives each of its items."""
    found = (dig(record, path) for record in records)
    return sorted({str(item) for value in found for item in (value if isinstance(value, list) else [value]) if item})


def as_text(value: Any) -> Any:
    """A spreadsheet would run text that starts like a formula."""
    return "'" + value if isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r")) else value


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Iterable[Any]]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with output(path) as draft, draft.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, lineterminator="\n").writerows(map(as_text, row) for row in (header, *rows))
