"""The checks of `gyrobench validate`. A file here is one set of them, and defines `topics(tier)`.

A topic names the runs that it needs, and judges them once they are kept. Judging launches nothing, so a report can
be made again from kept runs alone. Files whose names start with an underscore are the machinery.
"""

from collections.abc import Callable, Iterable

from gyrobench.base.discovery import modules_in
from gyrobench.report.checks import Check, at_most, holds, within
from gyrobench.suites.validation._kept import Kept, Missing, Run
from gyrobench.suites.validation._topics import Finding, Tier, Topic

__all__ = ["Check", "Finding", "Kept", "Missing", "Run", "Tier", "Topic", "all_sets", "at_most", "holds", "within"]


def all_sets() -> dict[str, Callable[[Tier], Iterable[Topic]]]:
    return {module.__name__.rpartition(".")[2].replace("_", "-"): module.topics for module in modules_in(__name__)}
