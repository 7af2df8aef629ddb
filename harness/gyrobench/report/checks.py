"""A verdict, with the figures behind it, and the forms in which verdicts are shown."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from math import isfinite
from pathlib import Path
from typing import Literal
from xml.etree import ElementTree

from gyrobench.base.files import write_output
from gyrobench.base.text import printable
from gyrobench.data.records import Status

# Skipped: it cannot run on this machine. Inconclusive: the times are too few or too noisy to tell.
Verdict = Literal["passed", "failed", "inconclusive", "skipped", "not run"]


@dataclass(frozen=True)
class Check:
    title: str
    found: str
    wanted: str
    verdict: Verdict
    seconds: float = 0


def holds(title: str, condition: bool, found: str, wanted: str) -> Check:
    return Check(title, found, wanted, "passed" if condition else "failed")


def within(title: str, found: float | None, expected: float, share: float) -> Check:
    """`share` is the relative tolerance, and `expected` is not zero. A figure that is not finite never passes."""
    wanted = f"{expected:.5g} within {100 * share:g}%"
    if found is None or not isfinite(found):
        return Check(title, "not a number", wanted, "failed")
    error = found / expected - 1
    return holds(title, abs(error) <= share, f"{found:.5g} ({error:+.2%})", wanted)


def at_most(title: str, found: float | None, threshold: float) -> Check:
    if found is None or not isfinite(found):
        return Check(title, "not a number", f"at most {threshold:.3g}", "failed")
    return holds(title, found <= threshold, f"{found:.3g}", f"at most {threshold:.3g}")


def verified(title: str, status: Status, reason: str) -> Check:
    """Of a variant's run. One that was not verified fails."""
    verdict: Verdict = "passed" if status == "verified" else "skipped" if status == "unavailable" else "failed"
    told = {"wrong": f"wrong result: {reason}", "unverified": "the result was not verified"}.get(status, reason)
    return Check(title, told, "a verified result", verdict)


def tally(checks: Iterable[Check]) -> str:
    counts = Counter(check.verdict for check in checks)
    return ", ".join(f"{count} {verdict}" for verdict, count in counts.items()) or "no checks"


def write_junit(path: Path, name: str, suites: Mapping[str, Sequence[Check]]) -> None:
    root = ElementTree.Element("testsuites", name=name)
    for title, checks in suites.items():
        verdicts = [check.verdict for check in checks]
        counts = {"tests": len(checks), "failures": verdicts.count("failed"), "skipped": verdicts.count("skipped")}
        suite = ElementTree.SubElement(root, "testsuite", {k: str(v) for k, v in counts.items()}, name=title)
        for check in checks:
            test = ElementTree.SubElement(suite, "testcase", classname=title, name=check.title)
            test.set("time", f"{check.seconds:.3f}")
            if check.verdict != "passed":
                message = printable(check.found, "")
                ElementTree.SubElement(test, "failure" if check.verdict == "failed" else "skipped", message=message)
    ElementTree.indent(root)
    write_output(path, ElementTree.tostring(root, encoding="utf-8", xml_declaration=True))
