"""Buying a machine: bids, their scores, and acceptance."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from gyrobench.base.errors import InputError
from gyrobench.cli.commands._shared import KitFolder, MachineFile, app, dated_folder
from gyrobench.running.kit import Kit
from gyrobench.site.machine import load_machine
from gyrobench.site.sources import source_tree
from gyrobench.study.skeletons import TIERS
from gyrobench.suites.acceptance.checks import load_thresholds
from gyrobench.suites.procurement.bids import run_bid
from gyrobench.suites.procurement.bundling import unpack_bundle, write_bundle
from gyrobench.suites.procurement.classes import load_class, shipped_classes
from gyrobench.suites.procurement.contents import bundle_files


class Tier(StrEnum):
    baseline = "baseline"
    tuned = "tuned"
    both = "both"


ClassName = Annotated[str, typer.Argument(metavar="CLASS", help=f"A file, or one of: {', '.join(shipped_classes())}.")]


@app.command("pack")
def pack(
    size: ClassName,
    reference: Annotated[
        Path | None, typer.Option(metavar="BUNDLE", help="Its answers go in the pack. Its times do not.")
    ] = None,
    wheels: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The harness's dependencies. [default: pip gathers them]")
    ] = None,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="[default: CLASS-pack.tar.gz]")] = None,
) -> None:
    """Write one file for the vendors: sources, class, run rules, harness and the reference's answers."""
    from gyrobench.suites.procurement.packs import write_pack

    write_pack(load_class(size), reference, wheels, out or Path(f"{Path(size).stem}-pack.tar.gz"))


@app.command("bid")
def bid(
    size: ClassName,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The bid's folder.")],
    ranks: Annotated[int | None, typer.Option(min=1, help="MPI ranks, for the studies that it writes.")] = None,
    threads: Annotated[int | None, typer.Option(min=1, help="Threads a rank, for those too. [default: 1]")] = None,
    nodes: Annotated[
        int | None, typer.Option(min=1, help="The nodes on offer. [default: as declared before, or the machine's]")
    ] = None,
    tier: Annotated[Tier, typer.Option(help="A reference needs only the baseline.")] = Tier.both,
    machine: MachineFile = None,
    prepare: Annotated[bool, typer.Option("--prepare", help="Write the studies, to edit, and run nothing.")] = False,
    kit: KitFolder = None,
) -> None:
    """Run a size class under the run rules, as a bid or as the buyer's reference.

    Run again, it does only what is missing. Exits with status 1 if an entry was wrong, failed or could not run,
    and 3 while a scheduler still has its jobs.
    """
    tiers = TIERS if tier == Tier.both else [tier.value]
    size_class, where = load_class(size), Kit(kit, machine) if kit else load_machine(machine)
    raise typer.Exit(run_bid(size_class, tiers, where, out, ranks, threads, prepare, nodes))


@app.command("bundle")
def bundle(
    folders: Annotated[list[Path], typer.Argument(metavar="DIR...", help="A bid's folder, or sweeps' folders.")],
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="[default: the first DIR, with .tar.gz]")] = None,
    name: Annotated[str, typer.Option(help="The machine on offer.")] = "",
    notes: Annotated[
        Path | None, typer.Option(metavar="FILE", help="What records cannot tell: hardware, settings, changes.")
    ] = None,
    source: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The tree that the programs were built from. [default: this one]")
    ] = None,
) -> None:
    """Pack records, logs, build details, sources and checksums into one file to hand in."""
    files = bundle_files(folders, source or source_tree(), name, notes)
    write_bundle(out or Path(f"{folders[0].resolve()}.tar.gz"), files)


@app.command("unpack")
def unpack(
    bundle: Annotated[Path, typer.Argument(help="A file that 'gyrobench bundle' made.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new or empty folder.")],
) -> None:
    """Check a bundle and unpack it, to read its logs and sources. A refused bundle leaves nothing behind."""
    unpack_bundle(bundle, out)


@app.command("score")
def score(
    bundles: Annotated[list[Path], typer.Argument(metavar="BUNDLE...", help="The bids.")],
    reference: Annotated[
        Path | None, typer.Option(metavar="BUNDLE", help="The buyer's machine. Without it, bids are only checked.")
    ] = None,
    size: Annotated[
        str | None,
        typer.Option("--class", metavar="CLASS", help="A size class or its file. [default: the reference's]"),
    ] = None,
    pack: Annotated[
        Path | None, typer.Option(metavar="FILE", help="For a vendor: check against this pack's sources and answers.")
    ] = None,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to write.")] = Path("results/score"),
) -> None:
    """Score bids against the buyer's reference, whole and per node.

    A bid that breaks a run rule is refused by name, the others are scored, and the exit status is 2.
    """
    from gyrobench.suites.procurement.judging import score_bids

    if pack and (reference or size):
        raise InputError("a pack has its own class and answers; leave out --reference and --class")
    score_bids(bundles, reference, size, out, pack)


@app.command("accept")
def accept(
    hosts: Annotated[
        str | None, typer.Option(metavar="LIST", help="Such as n[01-64]. [default: the machine file's, or the job's]")
    ] = None,
    topology: Annotated[Path | None, typer.Option(metavar="FILE", help="Slurm's topology.conf: test switches.")] = None,
    thresholds: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Thresholds, and changes to the checks.")
    ] = None,
    parallel: Annotated[int, typer.Option(min=1, help="The most launches at once, on different hosts.")] = 32,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="[default: results/accept-DATE-TIME]")] = None,
    machine: MachineFile = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show the checks, and run nothing.")] = False,
    promised: Annotated[
        Path | None, typer.Option(metavar="BUNDLE", help="Instead, run this bid again, and hold the machine to it.")
    ] = None,
    size: Annotated[
        str | None, typer.Option("--class", metavar="CLASS", help="For --promised. [default: the bundle's]")
    ] = None,
    tolerance: Annotated[
        float | None,
        typer.Option(
            min=0, max=49, metavar="PERCENT", help="The shortfall allowed a score; twice for an entry. [default: 5]"
        ),
    ] = None,
) -> None:
    """Run short skeletons on each node, on pairs and switches, and across the machine, and name the outliers.

    Run again into the same folder, it does only what is missing.
    Exits with status 1 if a host, link or switch is named, or a threshold is missed,
    and otherwise with 3 if something could not be judged.

    With --promised, it exits with status 1 if the machine is slower, needs more nodes or breaks a run rule,
    and 3 if the times cannot tell, or while a scheduler still has its jobs.
    """
    from gyrobench.suites.acceptance.judging import accept_hosts
    from gyrobench.suites.procurement.delivery import accept_delivery

    if promised:
        if hosts or topology or thresholds:
            raise InputError("--promised runs a bid's own entries; leave out --hosts, --topology and --thresholds")
        folder = out or Path("results") / f"delivery-{promised.name.removesuffix('.tar.gz')}"
        size_class, share = load_class(size) if size else None, 0.05 if tolerance is None else tolerance / 100
        raise typer.Exit(accept_delivery(promised, size_class, load_machine(machine), folder, share, dry_run))
    if size or tolerance is not None:
        raise InputError("--class and --tolerance are for --promised")
    wanted, site = load_thresholds(thresholds), load_machine(machine)
    raise typer.Exit(accept_hosts(wanted, site, hosts, topology, parallel, out or dated_folder("accept"), dry_run))
