"""Reads the timings that a forecast starts from, whoever measured them."""

from pathlib import Path

from gyrobench.base.errors import InputError
from gyrobench.base.text import decoded
from gyrobench.data.inputs import opened
from gyrobench.data.launches import RECORDS
from gyrobench.data.timings.printed import Stated, read_printed
from gyrobench.data.timings.probed import read_probe
from gyrobench.data.timings.tables import is_table, read_table
from gyrobench.stats.forecast.timings import Timing


def read_timings(path: Path, stated: Stated) -> tuple[list[Timing], list[str]]:
    """With a sentence on each thing that was left out."""
    timings, left_out = _of_records(path) if path.is_dir() or path.name == RECORDS else _of_text(path, stated)
    if not timings:
        reason = f" ({'; '.join(left_out)})" if left_out else ""
        raise InputError(
            f"{path} has no timing of alltoall, allreduce or pingpong{reason}; give the output of the OSU or Intel MPI "
            "benchmarks, the probe's folder, or CSV with the columns operation,nodes,ranks_per_node,bytes,seconds"
        )
    return timings, [f"{path}: {each}" for each in left_out]


def _of_records(path: Path) -> tuple[list[Timing], list[str]]:
    with opened(path) as everything:
        timings, lost = read_probe(everything)
    return timings, [f"there is no timing from {each}" for each in lost]


def _of_text(path: Path, stated: Stated) -> tuple[list[Timing], list[str]]:
    text = decoded(path.read_bytes(), "replace")
    try:
        return read_table(text) if is_table(text) else read_printed(text, stated)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
