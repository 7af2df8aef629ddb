"""Reads a bundle as a bid: its entries, their figures of merit, and every rule that it breaks."""

from collections.abc import Container, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from gyrobench.base.errors import InputError
from gyrobench.base.files import checksum
from gyrobench.base.units import counted, some
from gyrobench.data.bundles import MANIFEST, SOURCE, SWEEPS, is_bundle, unpacked
from gyrobench.data.launches import LAUNCHES, RECORDS, Launch
from gyrobench.data.records import Record, dig, read_json, read_lines
from gyrobench.data.results import load_results, mean_step_time
from gyrobench.stats.estimates import Estimate, estimate
from gyrobench.study.skeletons import BASELINE, TIERS, TUNED, entry_name, rules_of
from gyrobench.suites.procurement import changes, rules, timing, traffic
from gyrobench.suites.procurement.classes import SizeClass, kept_class, kept_offer
from gyrobench.suites.procurement.notes import packed_notes
from gyrobench.suites.procurement.rounds import Campaign

_MOST_SOURCE_BYTES = 2**25


@dataclass(frozen=True)
class Entry:
    """One skeleton in one tier."""

    program: str
    tier: str
    records: list[Record]
    lost: int  # attempts that started and did not end well
    work: int
    seconds: Estimate
    campaign: str = ""  # in whose rounds it ran

    @property
    def merit(self) -> Estimate:
        """Work a second."""
        return self.seconds.dividing(self.work)

    @property
    def nodes(self) -> int:
        return int(self.records[0]["nodes"])

    @property
    def off_node_share(self) -> float:
        return min(map(traffic.off_node_share, self.records))


@dataclass
class Bid:
    path: Path
    checksum: str = ""
    name: str = ""
    notes: str = ""
    size_class: SizeClass | None = None
    nodes_offered: int | None = None
    early: bool = False  # made by release 0.1.0, and so held only to its rules
    entries: dict[tuple[str, str], Entry] = field(default_factory=dict)  # by program and tier
    unscored: list[str] = field(default_factory=list)  # the entries that it holds and the class leaves out
    sources: dict[str, bytes] = field(default_factory=dict)
    faults: list[str] = field(default_factory=list)

    @property
    def label(self) -> str:
        """The buyer names the file. The name inside is the vendor's word."""
        return self.path.name.removesuffix(".tar.gz").removesuffix(".tgz")

    @property
    def records(self) -> list[Record]:
        return [record for entry in self.entries.values() for record in entry.records]

    def tier(self, tier: str) -> dict[str, Entry]:
        """By program; empty if the bid has no entry in it. A skeleton that was not tuned keeps its baseline entry."""
        own = {program: entry for (program, its_tier), entry in self.entries.items() if its_tier == tier}
        return self.tier(BASELINE) | own if tier == TUNED and own else own

    def changed_sources(self, reference: "Bid") -> list[str]:
        return changes.changed_files(self.sources, reference.sources)


def read_bid(path: Path, size_class: SizeClass | None, reference: Bid | None = None) -> Bid:
    """With no class given, it is held to the one that it was run for."""
    bid = Bid(path)
    if not is_bundle(path):
        advice = "; 'gyrobench bundle' packs a folder" if path.is_dir() else ""
        raise InputError(f"{path} is not a bundle{advice}" if path.exists() else f"{path} does not exist")
    bid.checksum = checksum(path)
    try:
        with unpacked(path) as folder:
            _read(bid, folder, size_class)
    except InputError as error:
        bid.faults.append(str(error).removeprefix(f"{path}: "))
    if reference and not bid.faults:
        bid.faults += _against(bid, reference)
    return bid


def read_reference(path: Path, size_class: SizeClass | None) -> Bid:
    found = read_bid(path, size_class)
    if found.faults or not found.tier(BASELINE):
        raise InputError(f"the reference {path} is refused: {'; '.join(found.faults) or 'it has no baseline tier'}")
    return found


def _read(bid: Bid, folder: Path, size_class: SizeClass | None) -> None:
    bid.name = str(read_json(folder / MANIFEST).get("name", ""))
    bid.size_class = size_class = size_class or kept_class(folder)
    if not size_class:
        raise InputError("it names no size class, so 'gyrobench bid' did not run it; give one with --class")
    bid.notes = packed_notes(folder)
    bid.sources = _sources(folder / SOURCE)
    bid.nodes_offered = kept_offer(folder)

    sweeps = {
        (program, tier): folder / SWEEPS / entry_name(program, tier) for tier in TIERS for program in size_class.scored
    }
    present = {key: sweep for key, sweep in sweeps.items() if sweep.is_dir()}
    held = (sweep for tier in TIERS for sweep in sorted((folder / SWEEPS).glob(entry_name("*", tier))))
    bid.unscored = [sweep.name for sweep in held if sweep not in sweeps.values()]
    records = (record for sweep in present.values() for record in read_lines(sweep / RECORDS))
    bid.early = not any(dig(record, "provenance.sources") for record in records)
    if not (bid.early or bid.nodes_offered):
        bid.faults.append("it does not declare the nodes that it offers; run 'gyrobench bid' again with --nodes")
    needed = BASELINE if not present or any(tier == BASELINE for _, tier in present) else TUNED
    bid.faults += [
        f"{entry_name(p, needed)}: incomplete: it is missing" for p in size_class.scored if (p, needed) not in present
    ]
    for (program, tier), sweep in present.items():
        try:
            outcome = _entry(sweep, bid, size_class, program, tier)
        except InputError as error:
            outcome = [f"malformed: {str(error).replace(f'{sweep}/', '')}"]
        except (LookupError, TypeError, ValueError, AttributeError, ArithmeticError, IsADirectoryError) as error:
            outcome = [f"malformed: its files are not as gyrobench writes them ({type(error).__name__})"]
        if isinstance(outcome, Entry):
            bid.entries[program, tier] = outcome
        else:
            bid.faults += [f"{sweep.name}: {fault}" for fault in dict.fromkeys(outcome)]
    cpus = {str(dig(record, "provenance.cpu")) for record in bid.records}
    if len(cpus) > 1:
        bid.faults.append(f"a bid is one machine, but it ran on {' and '.join(sorted(cpus))}")
    if not bid.faults and (campaign := Campaign.kept(folder)):
        bid.faults += campaign.faults(folder / SWEEPS, {entry_name(*key): e.records for key, e in bid.entries.items()})
        bid.entries = {key: replace(entry, campaign=campaign.id) for key, entry in bid.entries.items()}


def _sources(folder: Path) -> dict[str, bytes]:
    files = [path for path in folder.rglob("*") if path.is_file()]
    if not files or sum(path.stat().st_size for path in files) > _MOST_SOURCE_BYTES:
        raise InputError("its sources are missing, or larger than 32 MiB")
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def _entry(sweep: Path, bid: Bid, size_class: SizeClass, program: str, tier: str) -> Entry | list[str]:
    """The entry, or its faults."""
    (results,) = load_results(sweep)
    records = [record for each in results.points for record in each.records]
    faults = [f"{each.status}: {each.reason}" for each in results.points if each.problem]
    faults += rules.record_faults(records, size_class, program, tier)
    faults += rules.study_faults(results.study, size_class, program, tier)
    launches = Launch.find_all(sweep / LAUNCHES)
    void = {(lost.launch_id, lost.attempt) for each in results.points for lost in each.lost if lost.voids_record}
    written = {launch.folder.name: _standing(launch, void) for launch in launches}
    faults += _bookkeeping(records, written)
    faults += [f"{condition}: such a run is never scored" for launch in launches for condition in launch.conditions]
    if faults:
        return faults

    (point,) = results.points
    lost, samples = timing.lost_attempts(launches, point.lost), point.samples(mean_step_time)
    faults += traffic.node_faults(records[0]["nodes"], size_class, bid.nodes_offered)
    if bid.early:  # its launches have no exit status
        lost = sum(launch.log.exists() and not written[launch.folder.name] for launch in launches)
        seconds = estimate([*samples, *[max(samples)] * lost])
    else:
        sources = changes.digest(bid.sources)
        for record in records:
            faults += changes.build_faults(record, sources)
        faults += traffic.traffic_faults(min(records, key=traffic.off_node_share), size_class, program)
        faults += timing.contradictions(records, launches)
        seconds = timing.entry_time(samples, lost)
    if lost > (most := timing.spared(size_class.launches)):
        faults.append(f"incomplete: {counted(lost, 'launch')} left no record, and at most {most} may; run it afresh")
    if faults:
        return faults
    return Entry(program, tier, records, lost, int(rules_of(program).work(records[0]["parameters"])), seconds)


def _standing(launch: Launch, void: Container[tuple[str | None, int]]) -> list[Record]:
    """The records of its first attempt that left any, and did not break at its end."""
    attempts = enumerate(launch.attempts(), start=1)
    return next((own for number, (own, _) in attempts if own and (launch.folder.name, number) not in void), [])


def _bookkeeping(records: list[Record], written: Mapping[str, list[Record]]) -> Iterator[str]:
    """The sweep's records must be those that its launches wrote: all of them, once each, unchanged."""
    kept = {str(record.get("launch_id")): record for record in records}
    if len(kept) < len(records):
        yield "a launch is counted twice"
    for name in kept:
        if not written.get(name):
            yield f"the files of launch {name} are missing"
    for name, own in written.items():
        if own and name not in kept:
            yield f"launch {name} was dropped from {RECORDS}"
        elif own and not (len(own) == 1 and _as_written(own[0], kept[name])):
            yield f"{RECORDS} differs from what launch {name} wrote"


def _as_written(written: Record, kept: Record) -> bool:
    """The harness adds keys and conditions, and changes nothing."""
    conditions_stand = set(written.get("conditions") or ()) <= set(kept.get("conditions") or ())
    return conditions_stand and all(kept.get(key) == value for key, value in written.items() if key != "conditions")


def _against(bid: Bid, reference: Bid) -> Iterator[str]:
    if bid.early != reference.early:
        older, newer = ("it", "the reference") if bid.early else ("the reference", "it")
        again = "have the vendor bid again from your pack" if bid.early else "run 'gyrobench bid' for a new reference"
        yield f"{older} predates rules that {newer} keeps, so their times are not alike; {again}"
        return
    for (program, tier), entry in bid.entries.items() if reference.entries else ():  # a pack may have no answers
        theirs = reference.entries[program, BASELINE].records[0]
        faults = list(rules.reference_faults(entry.records, theirs, program))
        commit, expected = dig(entry.records[0], "provenance.commit"), dig(theirs, "provenance.commit")
        if reference.entries[program, BASELINE].campaign and not entry.campaign:
            faults.append("it is part of no campaign; give 'gyrobench bundle' the bid's whole folder")
        if tier == BASELINE and commit != expected:
            faults.append(f"it was built from commit {commit}, and the reference from {expected}")
        yield from (f"{entry_name(program, tier)}: {fault}" for fault in faults)
    changed = bid.changed_sources(reference)
    if changed and bid.tier(BASELINE):
        yield f"the baseline tier needs the reference's sources, but these differ: {some(changed, 5, ', ')}"
    else:
        yield from changes.change_faults(bid.sources, reference.sources)
