"""Reads a tender's bids, and publishes their scores."""

from pathlib import Path

from gyrobench.base.errors import InputError
from gyrobench.report.findings import publish_findings
from gyrobench.study.skeletons import BASELINE
from gyrobench.suites.procurement.classes import load_class
from gyrobench.suites.procurement.entries import Bid, read_bid
from gyrobench.suites.procurement.report import Tender, as_json, sections
from gyrobench.suites.procurement.score import scores


def score_bids(bundles: list[Path], reference: Path | None, size: str | None, out: Path) -> None:
    if len({Bid(path).label for path in bundles}) < len(bundles):
        raise InputError("two bids have the same file name; rename one")
    size_class = load_class(size) if size else None
    base = read_bid(reference, size_class) if reference else None
    if base and (base.faults or not base.tier(BASELINE)):
        raise InputError(f"the reference {reference} is refused: {'; '.join(base.faults) or 'it has no baseline tier'}")
    size_class = base.size_class if base else size_class
    bids = []
    for path in bundles:
        bids.append(read_bid(path, size_class, base))
        size_class = size_class or bids[-1].size_class
    if not size_class:
        raise InputError(f"{bids[0].path}: {bids[0].faults[0]}")
    tender = Tender(size_class, base, bids, scores(bids, base, size_class.scored) if base else [])
    publish_findings("score", f"Bids in class {size_class.name}", list(sections(tender)), as_json(tender), out)
    if refused := [f"{bid.path}: {bid.faults[0]}" for bid in bids if bid.faults]:
        raise InputError(f"refused {'; '.join(refused)}")
