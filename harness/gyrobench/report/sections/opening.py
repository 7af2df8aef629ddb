"""The verdict and its plot, which fill the page's first screen."""

from collections.abc import Iterator

from gyrobench.data.results import Results
from gyrobench.data.scale import Ladder
from gyrobench.report.blocks import Block, Section, Summary
from gyrobench.report.proposal import ladder_plot
from gyrobench.report.reach import main_view
from gyrobench.report.rungs import rungs_table
from gyrobench.report.sections.scaling import scaling_plot
from gyrobench.report.verdict import verdict_of

ORDER = -10


def sections(results: Results) -> Iterator[Section]:
    blocks: list[Block] = [Summary(verdict_of(results).sentences)]
    if view := main_view(results):
        blocks += (
            [ladder_plot(view, results), rungs_table(view)] if isinstance(results, Ladder) else [scaling_plot(view)]
        )
    yield Section("", blocks)
