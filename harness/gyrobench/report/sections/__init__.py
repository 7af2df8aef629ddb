"""A report's sections. A file here defines `ORDER` and `sections(results)`, and `PROGRAMS` if it is not for all."""

from gyrobench.base.discovery import modules_in
from gyrobench.data.results import Results
from gyrobench.report.blocks import Section


def all_sections(results: Results, *, only_its_own: bool = False) -> list[Section]:
    """`only_its_own` leaves out those that every program has."""
    name = results.program.name
    modules = [
        each for each in modules_in(__name__) if name in getattr(each, "PROGRAMS", [] if only_its_own else [name])
    ]
    return [section for module in sorted(modules, key=lambda each: each.ORDER) for section in module.sections(results)]
