"""A row of the table that sets two figures from the same launch against each other."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from operator import truediv
from pathlib import Path
from statistics import median

from gyrobench.stats.estimates import estimate
from gyrobench.stats.samples import Sample, least_of, paired

TIMEOUT = 600
SHORT_OF_CORES = {"oversubscribed", "threads-share-core"}


def matching(records, variant, parameters):
    return [each for each in records if each["variant"] == variant and parameters.items() <= each["parameters"].items()]


def step(*variants, **parameters):
    """The median step of the fastest of these variants in a launch, without the steps that it was chosen by."""

    def seconds(records):
        turns = (matching(records, variant, parameters) for variant in variants)
        _, steps = least_of([[Sample(time) for record in own for time in record["step_seconds"]] for own in turns])
        return estimate(steps).median

    return seconds


def result(variant, key):
    return lambda records: median(record["results"][key] for record in matching(records, variant, {}))


def limit(name):
    return lambda records: median(record["results"]["limits"][f"{name}_seconds"] for record in records)


def verdict(met):
    return "met" if met else "**missed**"


@dataclass(frozen=True)
class Ratio:
    """For a peer, its time over ours: a speed. For a limit, ours over its: a time."""

    name: str
    ours: Callable
    against: str
    theirs: Callable
    kind: str
    target: float | None = None

    def cells(self, launches):
        ours, theirs = ([Sample(side(records)) for records in launches] for side in (self.ours, self.theirs))
        ratio = estimate(paired(truediv, ours, theirs) if self.kind == "time" else paired(truediv, theirs, ours))
        ours, theirs = (f"{1e3 * estimate(side).median:.3g}" for side in (ours, theirs))
        found = f"{self.kind} {ratio.median:.2f} ({ratio.low:.2f}–{ratio.high:.2f})"
        return [self.name, ours, self.against, theirs, found, *self.judged(ratio.median)]

    def judged(self, ratio):
        if self.target is None:
            return ["", ""]
        if self.kind == "time":
            return [f"≤ {self.target:g}", verdict(ratio <= self.target)]
        return [f"≥ {self.target:g}", verdict(ratio >= self.target)]


@dataclass(frozen=True)
class Case:
    """`options` name the case. Each of `runs` adds to them, and a launch's records are those of all its runs."""

    program: str
    options: str
    ratios: list[Ratio]
    runs: list[str]
    ranks: int = 2
    threads: int = 1

    def rows(self, settings):
        launches = [
            [record for more in self.runs for record in self.run(more, settings.wisdom)]
            for _ in range(settings.launches)
        ]
        title = f"`{self.program} {self.options}`"
        if self.ranks == 1:
            title += f", 1 rank of {self.threads} threads" if self.threads > 1 else ", 1 rank"
        for number, ratio in enumerate(self.ratios):
            yield ["" if number else title, *ratio.cells(launches)]

    def run(self, more, wisdom):
        with tempfile.TemporaryDirectory() as folder:
            output = Path(folder, "records.jsonl")
            words = ["run", self.program, "--ranks", self.ranks, "--threads", self.threads, "--timeout", TIMEOUT]
            words += [*self.options.split(), *more.split(), "--output", output]
            gyrobench(*words, *([] if self.program == "gts" else ["--wisdom", wisdom]))
            records = [json.loads(line) for line in output.read_text().splitlines()]
        if conditions := {condition for record in records for condition in record["conditions"]} & SHORT_OF_CORES:
            sys.exit(f"{self.program} ran {', '.join(sorted(conditions))}; the targets need two whole cores")
        return records


def gyrobench(*words, cwd=None):
    command = [sys.executable, "-m", "gyrobench", *map(str, words)]
    ran = subprocess.run(command, capture_output=True, text=True, cwd=cwd, timeout=2 * TIMEOUT)
    if ran.returncode:
        sys.exit(f"gyrobench {' '.join(command[3:])} failed:\n{ran.stderr}")
