"""What went wrong, or could not run. It comes first, so that nobody reads a gap as a result."""

from collections.abc import Iterator

from gyrobench.data.results import Results
from gyrobench.report.blocks import Paragraph, Section
from gyrobench.report.summary import lost_table, problems_table, stalls_table, unfinished_sentence

ORDER = 0


def sections(results: Results) -> Iterator[Section]:
    if results.pending:
        yield Section("Unfinished", [Paragraph(unfinished_sentence(results), prominent=True)])
    tables = {"Points without a time": problems_table, "Lost launches": lost_table, "Stalls": stalls_table}
    yield from (Section(title, [table]) for title, make in tables.items() if (table := make(results)).rows)
