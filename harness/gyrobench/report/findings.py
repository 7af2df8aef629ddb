"""Publishes what a command has found: on the terminal, as a page with figures, and as JSON."""

from collections.abc import Sequence
from pathlib import Path

from gyrobench.base.terminal import say, show_table
from gyrobench.base.text import printable
from gyrobench.data.records import Record, check_not_records, write_json
from gyrobench.report.blocks import Paragraph, Section, Table
from gyrobench.report.page import Chapter, write_page

_MOST_ROWS_SHOWN = 100


def publish_findings(name: str, title: str, sections: Sequence[Section], facts: Record, folder: Path) -> None:
    """The last section is the conclusion. It ends the terminal's output, and opens the page."""
    folder.mkdir(parents=True, exist_ok=True)
    check_not_records(folder / f"{name}.json")
    write_json(folder / f"{name}.json", facts)
    page = write_page(folder / f"{name}.html", [Chapter(title, [*sections[-1:], *sections[:-1]])], f"{name}.json")
    for section in sections:
        say(f"\n{printable(section.title)}")
        for block in section.blocks:
            if isinstance(block, Paragraph):
                say(printable(block.text))
            elif isinstance(block, Table) and not block.folded:
                _show(block)
    say(f"\nReport: {page}")


def _show(table: Table) -> None:
    filled = [place for place in range(len(table.header)) if any(row[place] for row in table.rows)]
    rows = ([printable(row[place]) for place in filled] for row in table.rows[:_MOST_ROWS_SHOWN])
    show_table([table.header[place] for place in filled], rows)
    if len(table.rows) > _MOST_ROWS_SHOWN:
        say(f"The report has {len(table.rows) - _MOST_ROWS_SHOWN} more rows.")
    if table.caption:
        say(printable(table.caption))
