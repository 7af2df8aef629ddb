"""Runs each program's smoke cases, and judges every variant by its records."""

import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal
from xml.etree import ElementTree

from gyrobench.base.options import described
from gyrobench.data.records import Record, status_of
from gyrobench.running.cases import Case, expand
from gyrobench.running.executables import Executables, is_built
from gyrobench.running.launch import Launch
from gyrobench.site.launchers import Launcher
from gyrobench.study.programs import Program, SmokeCase
from gyrobench.study.study import Study

Verdict = Literal["passed", "failed", "skipped"]


@dataclass(frozen=True)
class Check:
    program: str
    case: str
    variant: str
    verdict: Verdict
    reason: str = ""
    seconds: float = 0.0


def smoke(
    program: Program, cases: Iterable[SmokeCase], launcher: Launcher, folder: Path, timeout: float
) -> Iterator[list[Check]]:
    """Gives the checks of one case at a time."""
    if not is_built(program, launcher.machine.simulated):
        yield [Check(program.name, "any case", "all", "skipped", "it is not built")]
        return
    executables = Executables(program, launcher.machine.environment, launcher.machine.simulated)
    for each in cases:
        shape = {"ranks": each.ranks, "threads": each.threads}
        study = Study.model_validate(
            {"program": program.name, **shape, "variants": list(each.variants), "options": dict(each.options)}
        )
        title = described({**shape, **each.options})
        expansion = expand(study, executables, launcher)
        checks = [Check(program.name, title, point.variant, "skipped", why) for point, why in expansion.unavailable]
        for case in expansion.cases:
            checks += [Check(program.name, title, *outcome) for outcome in _run(case, launcher, folder, timeout)]
        yield checks


def _run(case: Case, launcher: Launcher, folder: Path, timeout: float) -> Iterator[tuple[str, Verdict, str, float]]:
    pending = list(case.points)
    while pending:
        launch = Launch.prepare(folder, launcher, case, pending, {})
        started = time.monotonic()
        status = launch.execute(timeout)
        records, distrust = launch.collect()
        outcomes = {
            variant: _judge(own) for variant in pending if (own := [r for r in records if r["variant"] == variant])
        }
        accounted_for = status in (1, 2) and any(verdict != "passed" for verdict, _ in outcomes.values())
        absent = [variant for variant in pending if variant not in outcomes]
        if not accounted_for and (absent or status != 0):
            # Variants run in order. With none absent, the launch broke at its end, which no variant may pass with.
            for variant in absent[:1] if absent and not distrust else pending:
                outcomes[variant] = ("failed", distrust or launch.explain(status, timeout))
        share = (time.monotonic() - started) / len(outcomes)
        yield from ((case.points[variant].variant, *outcome, share) for variant, outcome in outcomes.items())
        pending = [variant for variant in pending if variant not in outcomes]


def _judge(records: list[Record]) -> tuple[Verdict, str]:
    """A case that lists several choices of an option has a record for each."""
    by_status = {status_of(record): record for record in records}
    if "wrong" in by_status:
        return "failed", f"wrong result: {by_status['wrong']['wrong']}"
    if "unverified" in by_status:
        return "failed", "the result was not verified"
    if "unavailable" in by_status:
        return "skipped", str(by_status["unavailable"]["unavailable"])
    return "passed", ""


def write_junit(path: Path, checks: list[Check]) -> None:
    root = ElementTree.Element("testsuites", name="gyrobench smoke")
    for program in dict.fromkeys(check.program for check in checks):
        own = [check for check in checks if check.program == program]
        verdicts = [check.verdict for check in own]
        counts = {"tests": len(own), "failures": verdicts.count("failed"), "skipped": verdicts.count("skipped")}
        suite = ElementTree.SubElement(root, "testsuite", {k: str(v) for k, v in counts.items()}, name=program)
        for check in own:
            name = f"{check.variant} [{check.case}]"
            test = ElementTree.SubElement(suite, "testcase", classname=program, name=name, time=f"{check.seconds:.3f}")
            if check.verdict != "passed":
                # XML cannot hold control characters, and a launcher's messages may.
                message = "".join(filter(str.isprintable, check.reason))
                ElementTree.SubElement(test, "failure" if check.verdict == "failed" else "skipped", message=message)
    ElementTree.indent(root)
    ElementTree.ElementTree(root).write(path, encoding="utf-8", xml_declaration=True)
