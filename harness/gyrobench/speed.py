"""`make bench`: each speed target beside its peer or limit, at 2 ranks. Internal."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Annotated, Any

import typer

Record = dict[str, Any]
Seconds = Callable[[list[Record]], float]

_TIMEOUT = 600


def step(*variants: str, **parameters: str) -> Seconds:
    """The median step of the fastest of these variants, over all of its turns in a launch."""

    def seconds(records: list[Record]) -> float:
        matching = [record for record in records if parameters.items() <= record["parameters"].items()]
        return min(
            median(
                float(time) for record in matching if record["variant"] == variant for time in record["step_seconds"]
            )
            for variant in variants
        )

    return seconds


def result(variant: str, key: str) -> Seconds:
    return lambda records: median(record["results"][key] for record in records if record["variant"] == variant)


def limit(name: str) -> Seconds:
    return lambda records: median(record["results"]["limits"][f"{name}_seconds"] for record in records)


@dataclass(frozen=True)
class Target:
    """The time of `name` over that of `against` is at most `most`; or the inverse is at least `least`."""

    name: str
    ours: Seconds
    against: str
    theirs: Seconds
    most: float = 0
    least: float = 0

    def cells(self, launches: list[list[Record]]) -> list[str]:
        times = [(self.ours(records), self.theirs(records)) for records in launches]
        ratios = [ours / theirs if self.most else theirs / ours for ours, theirs in times]
        met = median(ratios) <= self.most if self.most else median(ratios) >= self.least
        ours_ms, theirs_ms = (f"{1e3 * median(side):.3g}" for side in zip(*times, strict=True))
        ratio = f"{median(ratios):.2f} ({min(ratios):.2f}-{max(ratios):.2f})"
        wanted = f"time <= {self.most:g}" if self.most else f"speed >= {self.least:g}"
        return [self.name, ours_ms, self.against, theirs_ms, ratio, wanted, "met" if met else "**missed**"]


@dataclass(frozen=True)
class Case:
    program: str
    options: str
    targets: list[Target]
    more_options: str = ""


def _turns(*variants: str, turns: int = 2) -> str:
    """Variants take turns, so that a slow spell of the machine does not fall on one alone."""
    return "--variant " + ",".join(variants * turns)


def cases() -> Iterator[Case]:
    fast = ("xor", "alltoall", "shared", "pipelined", "direct")
    auto = Target("`auto`", step("auto"), "the best", step(*fast), most=1.1)
    for extent, steps in ((256, 200), (1024, 40)):
        yield Case("transpose", f"--grid {extent},{extent}", [auto], f"--steps {steps} {_turns(*fast, 'auto')}")
    targets = [
        Target("`direct`", step("direct"), "`fftw`", step("fftw"), least=3),
        Target("`direct`", step("direct"), "`copy`", step("copy"), most=1.25),
        Target("`pipelined`", step("pipelined"), "`fftw`", step("fftw"), least=1.3),
        auto,
    ]
    yield Case("transpose", "--grid 4096,4096", targets, f"--steps 5 {_turns(*fast, 'auto', 'fftw', 'copy')}")

    best = step("direct", spectrum="pruned")
    targets = [
        Target("`pruned`, `direct`", best, "`c2c`, `xor`", step("xor", spectrum="c2c"), least=4),
        Target("`pruned`, `direct`", best, "poloidal FFTs", limit("poloidal_ffts"), most=1.5),
    ]
    yield Case("nemorb", "--grid 64,1024,256", targets, "--steps 7 --variant direct,xor --spectrum pruned,c2c,pruned")

    targets = [
        Target("`direct`", step("direct"), "`mpi-ms` or `-ss`", step("mpi-ms", "mpi-ss"), least=1.15),
        Target("`direct`", step("direct"), "floor", limit("floor"), most=1.15),
    ]
    yield Case("gts", "--particles-per-rank 1500000", targets, "--steps 7 --variant mpi-ms,mpi-ss,direct")

    pipelined = ("master-spectral", "master-dynamic", "assistant-dynamic", "assistant-static", "polled")
    targets = [Target(f"`{name}`", step(name), "`blocking`", step("blocking"), most=1.05) for name in pipelined]
    yield Case("gkv", "--grid 64,64,8,8,8,1 --procs 2,1,1,1,1", targets, f"--steps 3 {_turns('blocking', *pipelined)}")

    for procs, kind, most in (("2,1", "column", 1.25), ("1,2", "row", 2)):
        ours = result("fused", f"{kind}_seconds")
        targets = [
            Target(f"`fused` {kind}s", ours, "`paper`", result("paper", f"{kind}_seconds"), least=2),
            Target(f"`fused` {kind}s", ours, "memcpy", limit(f"{kind}_memcpy"), most=most),
        ]
        yield Case(
            "gyro", f"--grid 128,20,16,8,8 --procs {procs}", targets, "--steps 5 --warmup 1 --variant paper,fused"
        )

    targets = [Target("step", step("blocking", "polled"), "bare FFTs", limit("bare_ffts"), most=1.6)]
    more = "--case nonlinear --collisions 0 --steps 5 --variant blocking,polled"
    yield Case("fluxtube", "--grid 64,64,16,24,8,1 --modes 41,20", targets, more)


def launch(case: Case, wisdom: Path) -> list[Record]:
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "records.jsonl")
        command = [sys.executable, "-m", "gyrobench", "run", case.program, "--ranks", "2", "--timeout", str(_TIMEOUT)]
        command += [*case.options.split(), *case.more_options.split(), "--output", str(output)]
        command += [] if case.program == "gts" else ["--wisdom", str(wisdom)]
        ran = subprocess.run(command, capture_output=True, text=True, check=False)
        if ran.returncode:
            sys.exit(f"{case.program} {case.options} failed:\n{ran.stderr}")
        records = [json.loads(line) for line in output.read_text().splitlines()]
    # Two cores leave none for an assistant thread, whose cost is then part of what is measured.
    unassisted = [record for record in records if not record["variant"].startswith("assistant")]
    if conditions := {condition for record in unassisted for condition in record["conditions"]}:
        sys.exit(f"{case.program} ran {', '.join(sorted(conditions))}; the targets need two whole cores")
    return records


def main(
    programs: Annotated[list[str] | None, typer.Argument(help="By default, all.")] = None,
    launches: Annotated[int, typer.Option(min=1)] = 3,
    wisdom: Path = Path("build/bench.wisdom"),
) -> None:
    """Print the table of docs/speed.md."""
    chosen = [case for case in cases() if not programs or case.program in programs]
    if unknown := set(programs or []) - {case.program for case in chosen}:
        sys.exit(f"there is no speed target for {', '.join(sorted(unknown))}")
    print("| Case | Ours | ms | Against | ms | Ratio (range) | Target | |\n" + "|---" * 8 + "|")
    for case in chosen:
        runs = [launch(case, wisdom.resolve()) for _ in range(launches)]
        for number, target in enumerate(case.targets):
            title = "" if number else f"`{case.program} {case.options}`"
            print("| " + " | ".join([title, *target.cells(runs)]) + " |", flush=True)


if __name__ == "__main__":
    typer.run(main)
