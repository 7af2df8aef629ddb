"""Checking a machine, the programs, and the papers' findings."""

from pathlib import Path
from typing import Annotated

import typer

from gyrobench.base.errors import InputError
from gyrobench.cli.commands._shared import DryRun, KitFolder, MachineFile, Programs, Wait, app, wait_seconds
from gyrobench.running.kit import Kit
from gyrobench.site.machine import load_machine
from gyrobench.stats.estimates import FEWEST_LAUNCHES
from gyrobench.study.programs import all_programs
from gyrobench.suites.smoke import SmokeTest, programs_to_try
from gyrobench.suites.smoke.doctor import examine, write_draft
from gyrobench.suites.smoke.trial_job import try_job


@app.command("doctor")
def doctor(
    machine: MachineFile = None,
    draft: Annotated[Path | None, typer.Option(metavar="FILE", help="Only write a new machine file.")] = None,
    scheduler: Annotated[str | None, typer.Option(help="For --draft. [default: the one that is set up here]")] = None,
    submit: Annotated[bool, typer.Option("--submit", help="Try one small job on two nodes instead.")] = False,
    wait: Wait = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="For --submit. [default: results/doctor]")] = None,
) -> None:
    """Say what this machine has and lacks, and try a small launch of each program.

    Exits with status 1 if something stands in the way of a sweep. With --submit it waits 15 minutes, or as
    --wait says, and exits with status 3 if the job has not ended. Run it again to collect.
    """
    if (wait or out) and not submit:
        raise InputError("--wait and --out are for --submit")
    if draft and submit:
        raise InputError("read the draft through first; then give it to --submit with --machine")
    if draft:
        write_draft(draft, scheduler)
    elif scheduler:
        raise InputError("--scheduler is for --draft; otherwise the machine file names it")
    elif submit:
        raise typer.Exit(
            try_job(load_machine(machine), out or Path("results/doctor"), wait_seconds(wait or "15m") or 0)
        )
    else:
        raise typer.Exit(examine(load_machine(machine)))


@app.command("smoke")
def smoke(
    names: Programs = None,
    junit: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write JUnit XML.")] = None,
    machine: MachineFile = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Keep the launches here, to resume them or submit them as jobs.")
    ] = None,
    timeout: Annotated[float, typer.Option(min=0.001, max=1e6, metavar="SECONDS", help="For each launch.")] = 120,
    require: Annotated[bool, typer.Option("--require", help="Fail where a variant would be skipped.")] = False,
    allow: Annotated[
        list[str] | None, typer.Option(metavar="A,B", help="Variants or programs that --require lets be skipped.")
    ] = None,
    kit: KitFolder = None,
    source: Annotated[
        Path | None, typer.Option("--from", metavar="DIR", help="Launch nothing, and judge the launches kept in DIR.")
    ] = None,
) -> None:
    """Verify every program and variant at small rank counts. A deck may stand for a program.

    A variant that cannot run here is skipped. Exits with status 1 if a check failed, or none passed,
    and 3 while a scheduler still has its jobs.
    """
    programs = programs_to_try(names or list(all_programs()))
    if allow and not require:
        raise InputError("--allow is an exception to --require; give both")
    may_skip = {name.strip().lower() for names in allow or [] for name in names.split(",")} if require else None
    if kit and (source or out or junit or require):
        raise InputError("--kit judges nothing; leave out --out, and give --junit and --require with --from later")
    if source and out:
        raise InputError("--from launches nothing; leave out --out")
    test = SmokeTest(programs, timeout, may_skip, junit)
    if kit:
        test.write_kit(Kit(kit, machine))
    else:
        raise typer.Exit(test.judge_kept(source) if source else test.run(load_machine(machine), out))


@app.command("validate")
def validate(
    names: Annotated[
        list[str] | None, typer.Argument(metavar="[SET]...", help="Sets of checks. [default: all]")
    ] = None,
    full: Annotated[bool, typer.Option("--full", help="The full tier, instead of the quick one.")] = False,
    out: Annotated[Path, typer.Option(metavar="DIR", help="For the runs and the report.")] = Path("results/validation"),
    patterns: Annotated[
        list[str] | None, typer.Option("--runs", metavar="PATTERN", help="Launch only runs of such names. Repeatable.")
    ] = None,
    source: Annotated[
        Path | None, typer.Option("--from", metavar="DIR", help="Launch nothing, and judge the runs kept in DIR.")
    ] = None,
    listing: Annotated[bool, typer.Option("--list", help="Name the sets and their runs, and stop.")] = False,
    machine: MachineFile = None,
    kit: KitFolder = None,
) -> None:
    """Check the solvers against theory and other codes, and the skeletons against the solvers.

    Finished runs are kept, and made again only if the program has changed. Exits with status 1 if a check failed,
    none passed, or a run is missing that --runs did not leave out; and 3 while a scheduler still has its jobs.
    """
    from gyrobench.suites.validation._selection import Selection

    selection = Selection(names or [], "full" if full else "quick", patterns or [])
    if listing:
        selection.show()
    elif kit and source:
        raise InputError("--kit writes runs to be made, and --from judges those that were; give one of them")
    elif kit:
        selection.write_kit(Kit(kit, machine))
    else:
        raise typer.Exit(selection.judge_kept(source, out) if source else selection.run(load_machine(machine), out))


@app.command("reproduce")
def reproduce(
    names: Annotated[
        list[str] | None, typer.Argument(metavar="[NAME]...", help="Papers or claims. [default: all]")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="[default: results/claims, or results/claims-MACHINE]")
    ] = None,
    source: Annotated[
        Path | None, typer.Option("--from", metavar="DIR", help="Launch nothing, and judge the records kept in DIR.")
    ] = None,
    machine: MachineFile = None,
    link: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A machine file of two hosts, for the masking rate.")
    ] = None,
    assistant_cpus: Annotated[
        str, typer.Option(metavar="A,B", help="CPUs of a node that no rank computes on, one for each of its ranks.")
    ] = "",
    simulate: Annotated[bool, typer.Option(help="Run the simulations, on this computer.")] = True,
    launches: Annotated[
        int | None, typer.Option(min=FEWEST_LAUNCHES, max=1000, help="Launches of each point. [default: the study's]")
    ] = None,
    dry_run: DryRun = False,
    listing: Annotated[bool, typer.Option("--list", help="Name the claims and what decides each, and stop.")] = False,
) -> None:
    """Test the papers' findings on this machine, and write one page of verdicts.

    Studies at a paper's own scale run only if the machine holds them. Run again, it does only what is missing.
    Whatever the verdicts, it exits with status 0; with 1 if a point was wrong or failed, and 3 while a scheduler
    still has its jobs.
    """
    from gyrobench.suites.claims import chosen_papers
    from gyrobench.suites.claims._judging import judge_kept, list_claims, run_claims
    from gyrobench.suites.claims._running import Means

    papers = chosen_papers(names or [])
    folder = out or Path("results") / (f"claims-{machine.stem}" if machine and not source else "claims")
    if listing:
        list_claims(papers)
    elif not source:
        means = Means(load_machine(machine), load_machine(link) if link else None, simulate, assistant_cpus, launches)
        raise typer.Exit(run_claims(papers, means, folder, dry_run))
    elif link or assistant_cpus or launches or dry_run:
        raise InputError("--from launches nothing; leave out --link, --assistant-cpus, --launches and --dry-run")
    else:
        raise typer.Exit(judge_kept(papers, source, folder))
