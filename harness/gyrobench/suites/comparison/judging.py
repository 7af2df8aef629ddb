"""Reads the two sides of a comparison, and publishes it."""

import re
from contextlib import ExitStack
from math import isfinite
from pathlib import Path

from gyrobench.base.errors import InputError
from gyrobench.data.bundles import is_bundle
from gyrobench.data.inputs import opened
from gyrobench.report.findings import publish_findings
from gyrobench.stats.ratios import Criteria
from gyrobench.suites.comparison.pairing import Match, compare
from gyrobench.suites.comparison.report import as_json, sections


def compare_paths(
    base: Path, new: Path, threshold: float, detect: float | None, by: Match | None, out: Path | None
) -> int:
    """`threshold` and `detect` are percentages. Gives the exit status."""
    detect = threshold + 15 if detect is None else detect
    if not (isfinite(detect) and detect > threshold):
        raise InputError(f"--detect must be a percentage above the threshold, {threshold:g}")
    match = by or (Match.problem if is_bundle(base) and is_bundle(new) else Match.ranks)
    with ExitStack() as stack:
        before, after = (stack.enter_context(opened(path)) for path in (base, new))
        comparison = compare(before, after, match, Criteria(threshold / 100, detect / 100))
    names = (re.sub(r"\.(tar\.gz|tgz|jsonl?)$", "", path.resolve().name) for path in (base, new))
    folder = out or Path("results") / "-vs-".join(names)
    found = list(sections(comparison, (str(base), str(new))))
    publish_findings("comparison", f"{new} against {base}", found, as_json(comparison), folder)
    return comparison.status
