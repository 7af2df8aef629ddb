"""Sections that every program's report has. A file here defines `ORDER` and `sections(results)`."""

from gyrobench.discovery import modules_in
from gyrobench.report.blocks import Section
from gyrobench.results import Results

_PROGRAM_ORDER = 50


def all_sections(results: Results) -> list[Section]:
    makers = [(module.ORDER, module.sections) for module in modules_in(__name__)]
    makers.append((_PROGRAM_ORDER, results.program.sections))
    return [section for _, make in sorted(makers, key=lambda maker: maker[0]) for section in make(results)]
