"""The validation report, on the terminal and as a page."""

import csv
from collections.abc import Iterable, Sequence
from pathlib import Path

from gyrobench.base.files import output
from gyrobench.base.options import described
from gyrobench.data.records import dig
from gyrobench.report.blocks import Block, Paragraph, Section, Table
from gyrobench.report.checks import Check, tally
from gyrobench.report.page import Chapter, write_page
from gyrobench.report.summary import as_text
from gyrobench.suites.validation._topics import Judged, Tier

HEADER = ["Check", "Found", "Wanted", "Verdict"]
_FACTS = {"Commit": "commit", "Compiler": "compiler", "Flags": "flags", "MPI library": "mpi_library", "CPU": "cpu"}


def rows(checks: Iterable[Check]) -> list[list[str]]:
    """Failures are in capitals, to stand out in a long table."""
    return [[c.title, c.found, c.wanted, c.verdict.upper() if c.verdict == "failed" else c.verdict] for c in checks]


def sections(topics: Sequence[Judged]) -> list[Section]:
    overview: list[Block] = [
        Paragraph(f"In all: {tally(check for topic in topics for check in topic.checks)}.", prominent=True),
        Table(["Topic", "Checks"], [[topic.title, tally(topic.checks)] for topic in topics]),
    ]
    own = [Section(topic.title, [*topic.blocks, Table(HEADER, rows(topic.checks)), _runs(topic)]) for topic in topics]
    return [Section("Verdicts", overview), *own, Section("Provenance", [_provenance(topics)])]


def _runs(topic: Judged) -> Table:
    listed = []
    for run in topic.runs:
        records = topic.kept.all_records(run)
        conditions = {name for record in records for name in record.get("conditions", [])}
        commits = {str(commit) for record in records if (commit := dig(record, "provenance.commit"))}
        shape = [run.name, run.program, f"{run.ranks} x {run.threads}", described(run.options)]
        shape.append(str(topic.kept.lost(run)))
        listed.append([*shape, ", ".join(sorted(conditions)), ", ".join(sorted(commits))])
    header = ["Run", "Program", "Ranks x threads", "Options", "Lost launches", "Conditions", "Commit"]
    return Table(header, listed, "Runs", folded=True)


def _provenance(topics: Sequence[Judged]) -> Table:
    records = [record for topic in topics for run in topic.runs for record in topic.kept.all_records(run)]
    facts = {title: {dig(record, f"provenance.{key}") for record in records} - {None} for title, key in _FACTS.items()}
    return Table(["Fact", "Value"], [[title, "; ".join(sorted(map(str, values)))] for title, values in facts.items()])


def write_report(topics: Sequence[Judged], tier: Tier, folder: Path) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    with output(folder / "summary.csv") as draft, draft.open("w", newline="", encoding="utf-8") as file:
        lines = [["Topic", *HEADER], *([topic.title, *row] for topic in topics for row in rows(topic.checks))]
        csv.writer(file).writerows(map(as_text, line) for line in lines)
    return write_page(folder / "report.html", [Chapter(f"Validation, {tier} tier", sections(topics))], "summary.csv")
