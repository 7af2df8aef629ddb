import re
from contextlib import ExitStack
from math import isfinite
from pathlib import Path
from typing import Annotated

import typer

from gyrobench.base.errors import InputError
from gyrobench.data.bundles import is_bundle
from gyrobench.data.inputs import opened
from gyrobench.stats.ratios import Criteria
from gyrobench.suites.comparison.pairing import Match, compare


def command(
    base: Annotated[Path, typer.Argument(help="A sweep's folder, a folder of those, a file of records or a bundle.")],
    new: Annotated[Path, typer.Argument(help="The same, for the other machine or date.")],
    threshold: Annotated[float, typer.Option(min=0, metavar="PERCENT", help="A smaller change is no slowdown.")] = 5,
    detect: Annotated[
        float | None,
        typer.Option(metavar="PERCENT", help="A slowdown that each point must rule out. [default: threshold + 15]"),
    ] = None,
    by: Annotated[
        Match | None, typer.Option(help="What paired points share. [default: ranks; for two bundles, problem]")
    ] = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="[default: results/BASE-vs-NEW]")] = None,
) -> None:
    """Set two machines or two dates side by side.

    Exit status 0: no slowdown. 1: a significant one past the threshold, or a point that is wrong or fails.
    3: points are missing, launches were lost, or they are too few.
    """
    from gyrobench.report.findings import publish_findings
    from gyrobench.suites.comparison.report import as_json, sections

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
    raise typer.Exit(comparison.status)
