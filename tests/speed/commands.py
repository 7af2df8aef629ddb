"""Rows of the table that are no ratio: commands that must end in time, and the masking rate."""

import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median

from forecast.machines import as_csv, timings
from gyrobench.site.building import find_executable
from skeletons.replay import decks
from speed import masking
from speed.large_sweep import SHAPES, fabricate
from speed.ratios import TIMEOUT, gyrobench, verdict
from testbed.cluster import Unavailable

TABLE_1 = "--grid 1024,1024,96,96,32,2 --modes 641,320 --procs 64,12,12,4,2"


@dataclass(frozen=True)
class Command:
    """Run once, in an empty folder that `prepare` may fill."""

    title: str
    run: Callable
    most_seconds: float
    prepare: Callable = lambda folder: None
    program = "commands"

    def rows(self, settings):
        with tempfile.TemporaryDirectory() as folder:
            self.prepare(Path(folder))
            started = time.monotonic()
            self.run(folder)
            seconds = time.monotonic() - started
        met = verdict(seconds < self.most_seconds)
        yield [self.title, "", "", "", "", f"{seconds:.2g} s", f"< {self.most_seconds:g} s", met]


class Masking:
    """Of the time that the link needs for the payload, which is less than any variant's T."""

    program = "masking"

    def rows(self, settings):
        title = "`make gkv-masking`, emulated link"
        try:
            found = masking.measure(find_executable("gyrobench-gkv"), masking.CASE, ["polled"], settings.launches)
        except Unavailable as reason:
            yield [title, "`polled`", "", "", "", f"not run: {reason}", "≥ 90%", ""]
            return
        times = found.variants["polled"]
        on, off = found.rates("polled"), found.rates("polled", progress=False)
        points = [100 * (driven - control) for driven, control in zip(on, off, strict=True)]
        ours = ["`polled`", f"{1e3 * median(times.whole):.0f}"]
        unmasked = f"{1e3 * (median(times.compute) + found.on_link):.0f}"
        masked = f"masks {median(on):.0%} ({min(on):.0%} to {max(on):.0%})"
        yield [title, *ours, "C + the link's time", unmasked, masked, "≥ 90%", verdict(median(on) >= 0.9)]
        control = f"{1e3 * median(times.progress_off):.0f}"
        gained = f"masks {median(points):.0f} ({min(points):.0f} to {max(points):.0f}) percentage points more"
        yield ["", *ours, "progress off", control, gained, "≥ 40", verdict(median(points) >= 40)]


def harness(words):
    return lambda folder: gyrobench(*words.split(), cwd=folder)


def plan_table_1(folder):
    command = [find_executable("gyrobench-gkv"), "--plan", *TABLE_1.split(), "--variant", "blocking"]
    subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL, timeout=TIMEOUT)


def plan_deck(write, settings, ranks):
    def run(folder):
        schedule = write(Path(folder), **settings).schedule(ranks).text()
        command = [find_executable("gyrobench-replay"), "--plan", "--ranks-per-node", "64", "--schedule", schedule]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL, timeout=TIMEOUT)

    return run


def many_timings(folder):
    """Two operations, 5 node counts, 20 numbers of ranks a node and 50 sizes."""
    sizes = [8 * step**3 for step in range(1, 51)]
    rows = [each for ranks in range(2, 22) for each in timings((1, 2, 4, 8, 16), ranks, 0.3, sizes=sizes)]
    (folder / "timings.csv").write_text(as_csv(rows))


def with_deadlines():
    yield Command("`gkv --plan`, the paper's Table 1", plan_table_1, 1)
    cgyro = {"n_radial": 480, "n_theta": 32, "n_species": 4, "n_toroidal": 128, "nonlinear_flag": 1}
    yield Command("A plan for a CGYRO deck, 65,536 ranks", plan_deck(decks.cgyro, cgyro, 65536), 1)
    yield Command("A plan for a GKV deck, Table 1", plan_deck(decks.gkv, decks.TABLE_1, 73728), 1)
    mapping = f"map gkv {TABLE_1} --variant simultaneous --network torus:48x54x32 --placement segmented"
    yield Command("`map`, 73,728 ranks", harness(mapping), 60)
    yield Command("`forecast`, 10,000 rows", harness("forecast timings.csv --nodes 32,128,512"), 10, many_timings)
    yield Command("`smoke`", harness("smoke"), 60)
    for shape, counts in SHAPES.items():
        fill = partial(fabricate, rank_counts=counts[0], grids=counts[1])
        yield Command(f"`report`, 100,000 records of many {shape}", harness("report ."), 60, fill)
