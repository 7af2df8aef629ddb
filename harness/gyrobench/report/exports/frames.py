"""Records as a pandas table."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from gyrobench.base.files import output
from gyrobench.base.options import spelled
from gyrobench.data.inputs import opened
from gyrobench.data.records import Record, status_of
from gyrobench.data.results import step_time
from gyrobench.report.tables import as_text

_FIRST = ["source", "sweep", "program", "variant", "ranks", "threads", "nodes", "status", "seconds", "conditions"]


def load(*sources: str | os.PathLike[str]) -> pd.DataFrame:
    """A row for each record in sweeps' folders, files of records or bundles. docs/exports.md lists the columns."""
    rows = []
    for source in sources:
        with opened(Path(source)) as everything:
            for results in everything:
                origin = {"source": os.fspath(source), "sweep": results.folder.resolve().name}
                for each in results.points:
                    for record in each.records:
                        seconds = step_time(record) if each.sound else None
                        own: Record = {"status": status_of(record), "seconds": seconds, "point": vars(each.point)}
                        own["conditions"] = " ".join(record.get("conditions") or ())
                        rows.append(dict(_flattened({**record, **origin, **own})))
    frame = pd.DataFrame(rows)
    frame = frame.reindex(columns=[*_FIRST, *(name for name in frame.columns if name not in _FIRST)])
    return frame.astype({"seconds": float})


def _flattened(table: Record, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Lists become tuples, which pandas can group by."""
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield prefix + key, tuple(value) if isinstance(value, list) else value


def write_csv(frame: pd.DataFrame, path: Path) -> None:
    cells = frame.convert_dtypes().astype(object)  # whole numbers stay whole in a column with gaps
    cells = cells.map(lambda value: as_text(spelled(value) if isinstance(value, tuple) else value))
    with output(path) as draft:
        cells.rename(columns=as_text).to_csv(draft, index=False)
