"""Opens whatever holds records: a sweep's folder, a folder of those, a program's output file, or a bundle."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from gyrobench.data.bundles import SWEEPS, is_bundle, unpacked
from gyrobench.data.results import Results, load_results, sweep_folders


@contextmanager
def opened(path: Path) -> Iterator[list[Results]]:
    """A bundle's files, such as its logs, are gone once the context ends."""
    if is_bundle(path):
        with unpacked(path) as folder:
            yield _load(folder / SWEEPS)
    else:
        yield _load(path / SWEEPS if (path / SWEEPS).is_dir() else path)


def _load(path: Path) -> list[Results]:
    return [results for folder in sweep_folders(path) or [path] for results in load_results(folder)]
