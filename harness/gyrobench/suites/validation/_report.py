"""The validation report, on the terminal and as a page."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from gyrobench.base.options import described
from gyrobench.report.blocks import Block, Paragraph, Section, Table
from gyrobench.report.checks import Check, tally
from gyrobench.report.page import Chapter, write_page
from gyrobench.report.tables import BUILD, values_of, write_csv
from gyrobench.suites.validation._topics import Judged, Tier

HEADER = ["Check", "Found", "Wanted", "Verdict"]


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
        shape = [run.name, run.program, f"{run.ranks} x {run.threads}", described(run.options)]
        facts = (", ".join(values_of(records, path)) for path in ("conditions", "provenance.commit"))
        listed.append([*shape, str(topic.kept.lost(run)), *facts])
    header = ["Run", "Program", "Ranks x threads", "Options", "Lost launches", "Conditions", "Commit"]
    return Table(header, listed, "Runs", folded=True)


def _provenance(topics: Sequence[Judged]) -> Table:
    records = [record for topic in topics for run in topic.runs for record in topic.kept.all_records(run)]
    facts = [[title, "; ".join(values_of(records, f"provenance.{key}"))] for title, key in BUILD.items()]
    return Table(["Fact", "Value"], facts)


def write_report(topics: Sequence[Judged], tier: Tier, folder: Path) -> Path:
    lines = ([topic.title, *row] for topic in topics for row in rows(topic.checks))
    write_csv(folder / "summary.csv", ["Topic", *HEADER], lines)
    return write_page(folder / "report.html", [Chapter(f"Validation, {tier} tier", sections(topics))], "summary.csv")
