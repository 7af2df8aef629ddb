"""Runs gyrobench's programs, keeps their records and reports on them.

The command line, the files that it writes and `load` are the public interface. Every module here is internal.
"""

from typing import TYPE_CHECKING

from gyrobench.base import __version__ as __version__

if TYPE_CHECKING:
    import os

    import pandas


def load(*sources: "str | os.PathLike[str]") -> "pandas.DataFrame":
    """A row for each record in sweeps' folders, files of records or bundles. See docs/exports.md."""
    from gyrobench.report.exports.frames import load  # pandas is slow to import

    return load(*sources)
