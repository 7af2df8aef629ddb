"""Points that were wrong, failed or could not run. They come first, so that nobody reads a gap as a result."""

from collections.abc import Iterator

from gyrobench.data.results import Results
from gyrobench.report.blocks import Paragraph, Section
from gyrobench.report.summary import problems_table, unfinished_sentence

ORDER = 0


def sections(results: Results) -> Iterator[Section]:
    if results.pending:
        yield Section("Unfinished", [Paragraph(unfinished_sentence(results), prominent=True)])
    table = problems_table(results)
    if table.rows:
        yield Section("Points without a time", [table])
