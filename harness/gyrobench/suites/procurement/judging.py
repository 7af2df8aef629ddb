"""Reads a tender's bids, and publishes their scores."""

from pathlib import Path

from gyrobench.base.errors import InputError
from gyrobench.report.findings import publish_findings
from gyrobench.suites.procurement.classes import load_class
from gyrobench.suites.procurement.entries import Bid, read_bid, read_reference
from gyrobench.suites.procurement.packs import read_pack
from gyrobench.suites.procurement.report import Tender, as_json, sections
from gyrobench.suites.procurement.score import scores


def score_bids(bundles: list[Path], reference: Path | None, size: str | None, out: Path, pack: Path | None) -> None:
    if len({Bid(path).label for path in bundles}) < len(bundles):
        raise InputError("two bids have the same file name; rename one")
    size_class = load_class(size) if size else None
    base = read_reference(reference, size_class) if reference else None
    packed = read_pack(pack) if pack else None
    standard = base or packed
    size_class = standard.size_class if standard else size_class
    bids = []
    for path in bundles:
        bids.append(read_bid(path, size_class, standard))
        size_class = size_class or bids[-1].size_class
    if not size_class:
        raise InputError(f"{bids[0].path}: {bids[0].faults[0]}")
    tender = Tender(size_class, base, bids, scores(bids, base, size_class.scored) if base else [], packed)
    publish_findings("score", f"Bids in class {size_class.name}", list(sections(tender)), as_json(tender), out)
    if refused := [f"{bid.path}: {bid.faults[0]}" for bid in bids if bid.faults]:
        raise InputError(f"refused {'; '.join(refused)}")
