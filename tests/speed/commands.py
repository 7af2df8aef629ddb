"""Rows of the table for commands that must end in time."""

import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from procurement.report_speed import SHAPES, fabricate
from speed.ratios import gyrobench, verdict

TABLE_1 = "--grid 1024,1024,96,96,32,2 --modes 641,320 --procs 64,12,12,4,2"


@dataclass(frozen=True)
class Command:
    """Run once, in an empty folder that `prepare` may fill."""

    title: str
    words: str
    most_seconds: float
    prepare: Callable = lambda folder: None
    program = "commands"

    def rows(self, settings):
        with tempfile.TemporaryDirectory() as folder:
            self.prepare(Path(folder))
            started = time.monotonic()
            gyrobench(*self.words.split(), cwd=folder)
            seconds = time.monotonic() - started
        met = verdict(seconds < self.most_seconds)
        yield [self.title, "", "", "", "", f"{seconds:.2g} s", f"< {self.most_seconds:g} s", met]


def with_deadlines():
    mapping = f"map gkv {TABLE_1} --variant simultaneous --network torus:48x54x32 --placement segmented"
    yield Command("`map`, 73,728 ranks", mapping, 60)
    yield Command("`smoke`", "smoke", 60)
    yield Command("`report`, 100,000 records", "report .", 60, lambda folder: fabricate(folder, *SHAPES["launches"]))
