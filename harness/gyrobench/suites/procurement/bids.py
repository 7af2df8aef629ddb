"""A vendor's run. It has a study for each skeleton and tier, written once and then the vendor's to edit."""

import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path

from gyrobench.base.errors import InputError
from gyrobench.base.files import write_output
from gyrobench.base.terminal import say, show_table
from gyrobench.base.tomlfile import assignments
from gyrobench.base.units import counted, format_bytes, format_seconds
from gyrobench.data.bundles import SWEEPS
from gyrobench.data.launches import LAUNCHES, RECORDS, Launch
from gyrobench.data.records import read_records
from gyrobench.data.results import load_results, mean_step_time
from gyrobench.running.batch.dealing import JobSpec, cost_of, deal_jobs, longest_timeout
from gyrobench.running.campaign import STILL_QUEUED, carry_out
from gyrobench.running.kit import Kit
from gyrobench.running.sweep import Sweep
from gyrobench.site.building import named_build
from gyrobench.site.machine import Machine
from gyrobench.site.sources import source_tree
from gyrobench.stats.estimates import FEWEST_LAUNCHES
from gyrobench.study.skeletons import BASELINE, entry_name, program_of, rules_of
from gyrobench.study.study import Study, load_study
from gyrobench.suites.procurement.changes import Sources, digest, flag_faults
from gyrobench.suites.procurement.classes import SizeClass, keep_class, kept_offer
from gyrobench.suites.procurement.contents import bundled_sources
from gyrobench.suites.procurement.rounds import Campaign
from gyrobench.suites.procurement.rules import study_faults
from gyrobench.suites.procurement.timing import entry_time, lost_attempts, spared
from gyrobench.suites.procurement.traffic import planned_faults

_TIMEOUT = 3600  # generous, since a launch that is cut off counts as the slowest


def study_text(
    size_class: SizeClass, program: str, tier: str, ranks: int, threads: int, timeout: int = _TIMEOUT
) -> str:
    skeleton = rules_of(program)
    baseline = tier == BASELINE
    options = dict(size_class.options(program))
    options |= {key: each[0] for key, each in skeleton.paper_choices.items()} if baseline else skeleton.tuned_choices
    keys = {
        "title": f"{program}, {tier} tier, class {size_class.name}",
        "program": program_of(program),
        "ranks": ranks,
        "threads": threads,
        "variants": skeleton.baseline[0] if baseline else skeleton.tuned,
        "launches": size_class.launches,
        "timeout": timeout,
    }
    choice = f"one of {', '.join(skeleton.baseline)}" if baseline else "any one variant"
    lines = [
        f"# Yours to choose: ranks, threads, timeout, and {choice}.",
        f"# In [options]: {', '.join(size_class.choices(program))}.",
        *assignments(keys),
        "\n[options]",
        *assignments(options),
    ]
    return "\n".join(lines) + "\n"


def timeout_on(site: Machine) -> int:
    return min(_TIMEOUT, longest_timeout(site) or _TIMEOUT)


def entry_study(
    size_class: SizeClass,
    program: str,
    tier: str,
    folder: Path,
    where: Machine | Kit,
    ranks: int | None,
    threads: int | None,
) -> Study:
    """Writes the study if it is not there. Refuses one whose runs `score` would refuse, before they cost anything."""
    name = entry_name(program, tier)
    path = folder / f"{name}.toml"
    if not path.exists():
        if not ranks:
            raise InputError(f"there is no {path} yet; give --ranks, and it will be written")
        timeout = timeout_on(where.machine if isinstance(where, Kit) else where)
        write_output(path, study_text(size_class, program, tier, ranks, threads or 1, timeout))
    study = load_study(str(path), elsewhere=isinstance(where, Kit))
    if fault := next(iter(study_faults(study.model_dump(mode="json"), size_class, program, tier)), None):
        raise InputError(f"{path}: {fault}")
    if ranks not in (None, *study.ranks) or threads not in (None, *study.threads):
        shape = f"{study.ranks[0]} ranks x {study.threads[0]} threads"
        raise InputError(f"{path} has {shape}; edit it, or leave out --ranks and --threads")
    entry = {"variant": study.variants[0], "ranks": study.ranks[0], "threads": study.threads[0], "vary": {}}
    if any(record.get("point") != entry for record in read_records(folder / name / RECORDS)):
        raise InputError(
            f"{folder / name} holds runs of another variant or shape; run the whole bid again, with another --out"
        )
    return study


def run_bid(
    size_class: SizeClass,
    tiers: Sequence[str],
    where: Machine | Kit,
    out: Path,
    ranks: int | None,
    threads: int | None,
    prepare: bool,
    nodes: int | None,
) -> int:
    """Gives the exit status. `nodes` are those on offer: as declared before, or else all of the machine's."""
    site = where.machine if isinstance(where, Kit) else where
    tree = source_tree()
    check_machine(site)
    out.mkdir(parents=True, exist_ok=True)
    entries = [(program, tier) for tier in tiers for program in size_class.scored]
    if BASELINE in tiers and not ranks:
        # A skeleton whose tuned study was deleted keeps its baseline entry.
        entries = [
            (program, tier)
            for program, tier in entries
            if tier == BASELINE or (out / f"{entry_name(program, tier)}.toml").exists()
        ]
    studies = {entry_name(*key): entry_study(size_class, *key, out, where, ranks, threads) for key in entries}
    sweeps = entry_sweeps(size_class, studies, where, out, show=prepare)
    campaign = Campaign.of(sweeps, where.folder if isinstance(where, Kit) else out)
    offered = nodes or kept_offer(out) or site.nodes
    if fault := next(crowding(sweeps), None):
        raise InputError(f"{fault}; use fewer, or give 'nodes' and 'cores_per_node' in a machine file")
    for sweep in sweeps:
        with _about(out / sweep.folder.name):
            faults = chain(flag_faults(site.build.get("FFLAGS", "")), planned_faults(sweep, size_class, offered))
            if fault := next(faults, None):
                raise InputError(fault)
    if fault := next(unavailable(sweeps), None):
        raise InputError(f"{fault}; choose another variant or shape in its study")
    # A kit builds its own programs, and a named build may be of the tree that `bundle --source` will be given.
    if not (isinstance(where, Kit) or named_build()) and (stale := built_otherwise(sweeps, bundled_sources(tree))):
        raise InputError(
            f"{stale} was not built from the sources that a bundle would take from {tree}, so the bid would be "
            "refused; run 'gyrobench build', with no file there that git ignores, or name the build in GYROBENCH_BUILD"
        )
    keep_class(size_class, out, offered)
    if prepare:
        say(f"The bid offers {counted(offered, 'node')}; --nodes changes that.")
        say(f"Edit the studies in {out}, then run this again without --prepare, --ranks and --threads.")
        return 0
    if isinstance(where, Kit):
        where.write(f"a bid in class {size_class.name}", sweeps)
        keep_class(size_class, where.folder / SWEEPS, offered)
        campaign.keep(where.folder / SWEEPS)
        return 0
    return STILL_QUEUED if run_campaign(campaign, sweeps, out) else _conclude(sweeps, out)


def check_machine(site: Machine) -> None:
    if site.simulated:
        raise InputError("a simulated run is never scored; give a real machine")
    if site.spread < FEWEST_LAUNCHES:
        raise InputError(f"a bid's jobs go in rounds, so the machine's 'spread' must be at least {FEWEST_LAUNCHES}")


def entry_sweeps(
    size_class: SizeClass, studies: Mapping[str, Study], where: Machine | Kit, out: Path, *, show: bool
) -> list[Sweep]:
    """Checks every entry, before the first is run or queued."""
    kit, site = (where, where.machine) if isinstance(where, Kit) else (None, where)
    sweeps = []
    for name, study in studies.items():
        with _about(out / name):
            sweeps.append(kit.sweep(study, name) if kit else Sweep(study, site, out / name))
    if show:
        show_table(["Study", "Variant", "Ranks×threads", "Memory a rank", "Most useful ranks"], map(_plan_row, sweeps))
    jobs: list[JobSpec] = []
    for sweep in sweeps:
        with _about(out / sweep.folder.name):
            sweep.check_fits()
            jobs += deal_jobs(sweep) if kit or site.queued else []
    if show and jobs:
        say(f"It would submit {cost_of(jobs)}. That bound falls with each study's timeout.")
    return sweeps


def crowding(sweeps: Sequence[Sweep]) -> Iterator[str]:
    for sweep in sweeps:
        ranks, threads, cores = sweep.study.ranks[0], sweep.study.threads[0], sweep.launcher.machine.cores
        if sweep.launcher.resources(ranks, threads).oversubscribed:
            shape = f"{ranks} ranks x {threads} threads"
            yield f"{sweep.folder.name}: {shape} oversubscribe {cores} cores, which is never scored"


def unavailable(sweeps: Sequence[Sweep]) -> Iterator[str]:
    for sweep in sweeps:
        reasons = [reason for _, reason in sweep.expansion.unavailable]
        (variant,), coarray_program = sweep.study.variants, sweep.program.executables()[-1]
        # The plain program would stand in for it, only to say so after it was launched.
        if variant in sweep.program.coarray_variants and coarray_program not in sweep.executables.paths:
            reasons.append(f"{coarray_program} is not built")
        yield from (f"{sweep.folder.name} cannot run: {reason}" for reason in reasons)


def built_otherwise(sweeps: Sequence[Sweep], sources: Sources) -> Path | None:
    """An entry's program that does not carry the digest of these sources, which it would put in its records."""
    expected = digest(sources).encode()
    programs = {sweep.executables.holding(case.setup.variant) for sweep in sweeps for case in sweep.expansion.cases}
    return min((path for path in programs if expected not in path.read_bytes()), default=None)


def run_campaign(campaign: Campaign, sweeps: Sequence[Sweep], out: Path) -> bool:
    """Says whether jobs remain in a queue."""
    campaign.keep(out)
    try:
        return carry_out(sweeps, lambda _: campaign.keep(out), in_step=True)
    finally:
        campaign.keep(out)


def resumable(sweeps: Sequence[Sweep]) -> bool:
    """Whether a failed launch stopped the rounds, and running them again can still give every entry a score."""
    points = [load_results(sweep.folder)[0].points[0] for sweep in sweeps]
    statuses = {each.status for each in points}
    return "failed" in statuses and statuses <= {"verified", "failed"} and not any(_spoilt(sweeps))


def _spoilt(sweeps: Iterable[Sweep]) -> Iterator[str]:
    for sweep in sweeps:
        lost = lost_attempts(Launch.find_all(sweep.folder / LAUNCHES), load_results(sweep.folder)[0].points[0].lost)
        if lost > (most := spared(sweep.study.launches)):
            yield f"{sweep.folder.name} lost {counted(lost, 'launch')}, and may lose {most}"


def _conclude(sweeps: list[Sweep], out: Path) -> int:
    points = {sweep.folder.name: load_results(sweep.folder)[0].points[0] for sweep in sweeps}
    rows = []
    for name, each in points.items():
        samples = each.samples(mean_step_time)
        time = entry_time(samples, len(each.lost)) if len(samples) >= FEWEST_LAUNCHES else None
        rows.append(
            [name, each.status, format_seconds(time.median) if time else each.reason, ", ".join(each.conditions)]
        )
    show_table(["Entry", "Status", "Mean step", "Conditions"], rows)
    if fault := next(_spoilt(sweeps), None):
        say(f"{fault}, so the bid would be refused. Run it afresh, with another --out.")
        return 1
    if resumable(sweeps):
        say("A launch failed, and is charged. Run this again to go on.")
    if any(each.status != "verified" for each in points.values()):
        return 1
    say(f"Next: gyrobench bundle {shlex.quote(str(out))}")
    return 0


@contextmanager
def _about(entry: Path) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{entry}.toml: {error}") from None


def _plan_row(sweep: Sweep) -> list[str]:
    name, study = f"{sweep.folder.name}.toml", sweep.study
    row = [name, study.variants[0], f"{study.ranks[0]}×{study.threads[0]}"]
    if not sweep.expansion.cases:
        return [*row, sweep.expansion.unavailable[0][1], ""]
    (case,) = sweep.expansion.cases
    (plan,) = sweep.executables.plans(case.setup, list(case.points))
    # A deck's schedule is made for one rank count, so its plan knows of no other.
    most = "" if study.deck else f"{plan['most_busy_ranks']:,}"
    return [*row, format_bytes(plan["memory_bytes_per_rank"]), most]
