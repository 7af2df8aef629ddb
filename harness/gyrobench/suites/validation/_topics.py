"""Turns kept runs into verdicts."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

from gyrobench.data.records import status_of
from gyrobench.report.blocks import Block
from gyrobench.report.checks import Check, verified
from gyrobench.suites.validation._kept import Kept, Missing, Run

Tier = Literal["quick", "full"]
Finding = Check | Block

MOST_LAUNCHES = 400  # that a topic may want


@dataclass(frozen=True)
class Topic:
    """A section of the report. One with timed runs is judged once for each machine."""

    title: str
    runs: Sequence[Run]
    judge: Callable[[Kept], Iterable[Finding]]
    # Asked once its runs have their launches. While it says so, each gets another.
    wants_more: Callable[[Kept], bool] = lambda _: False


@dataclass(frozen=True)
class Judged:
    title: str
    checks: list[Check]
    blocks: list[Block]
    kept: Kept
    runs: Sequence[Run]


def judge(topic: Topic, kept: Kept) -> Iterator[Judged]:
    machines = kept.machines(run for run in topic.runs if run.timed)
    for view in machines or [kept]:
        findings: list[Finding] = [problem for run in topic.runs for problem in _problems(run, view)]
        with suppress(Missing), view.judging(topic.title):
            for finding in topic.judge(view):
                findings.append(finding)
        checks = [finding for finding in findings if isinstance(finding, Check)]
        blocks = [finding for finding in findings if not isinstance(finding, Check)]
        yield Judged(f"{topic.title}, on {view.machine}" if machines else topic.title, checks, blocks, view, topic.runs)


def _problems(run: Run, kept: Kept) -> Iterable[Check]:
    launches, title = kept.launches(run), f"Run {run.name}"
    problems = [Check(title, each["failure"], "a record", "failed") for each in launches if "failure" in each]
    if len(launches) < run.launches and not problems:
        problems.append(Check(title, f"{len(launches)} of {run.launches} launches", "all", "not run"))
    for record in kept.all_records(run):
        if (status := status_of(record)) != "verified":
            problems.append(verified(f"{title}, {record.get('variant')}", status, str(record.get(status))))
    return dict.fromkeys(problems)
