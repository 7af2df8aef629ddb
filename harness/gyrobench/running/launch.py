"""Prepares and executes a launch, and judges what came of it by the one rule that every command shares."""

import re
import secrets
import time
from collections import Counter
from collections.abc import Container, Iterable
from dataclasses import dataclass, field
from pathlib import Path

from gyrobench.base.errors import InputError
from gyrobench.base.options import Options, arguments
from gyrobench.base.process import run_alone
from gyrobench.data.launches import RECORDS, TIMED_OUT, Launch
from gyrobench.data.records import Record
from gyrobench.data.store import Problem, Store
from gyrobench.running.cases import Case
from gyrobench.running.layout import layout_fault, planned_layout
from gyrobench.site.launchers import Command, Launcher

# The best first. A launcher's first line may be a harmless warning.
_TELLING_LINES = (r"gyrobench-[\w-]+: .*", r"(?m)^.*MPI_Init.*", r"\w.*")
_EXPLAINED_BY = {1: "wrong", 2: "unavailable"}  # a program's own exit statuses


@dataclass
class Outcome:
    records: list[Record] = field(default_factory=list)  # marked with their points
    failures: list[Problem] = field(default_factory=list)


def launch_command(
    launcher: Launcher, case: Case, variants: list[str], options: Options, folder: Path = Path()
) -> Command:
    """`options` are those that the harness adds to the case's own, or fills in."""
    setup = case.setup
    every_option = {**setup.options, **options, "variant": variants or False, "expect_ranks": setup.ranks}
    program = [str(case.executable), *arguments(every_option)]
    launcher = launcher.with_variables(case.variables)
    return launcher.command(setup.ranks, setup.threads, program, case.environment, case.placed, folder)


def draft_launch(
    store: Store, launcher: Launcher, case: Case, variants: list[str], options: Options, timeout: float, job: str = ""
) -> Launch:
    name = time.strftime("%Y%m%dT%H%M%S-", time.gmtime()) + secrets.token_hex(4)
    folder = store.launches.absolute() / name
    own_files = {"output": str(folder / RECORDS), "launch_id": name}
    command = launch_command(launcher, case, variants, {**options, **own_files}, folder)
    ranks, threads = case.setup.ranks, case.setup.threads
    points = {variant: case.points[variant] for variant in variants}
    conditions = ["oversubscribed"] if launcher.resources(ranks, threads).oversubscribed else []
    placement = case.placed.summary() if case.placed else None
    layout = planned_layout(launcher, case)
    return Launch(folder, command, ranks, threads, points, conditions, placement, timeout, case.choices, job, layout)


def execute(launch: Launch) -> Launch:
    """Files that the program writes land in the launch's folder."""
    launch.write()
    began = time.monotonic()
    with launch.log.open("wb") as log:
        status = run_alone(launch.command.words, launch.command.environment, launch.timeout, launch.folder, log)
    launch.note_end(TIMED_OUT if status is None else status, time.monotonic() - began)
    return launch


def keep(store: Store, launches: Iterable[Launch]) -> None:
    """Whatever the store has already is left alone, so a killed run's launches are recovered in the same way."""
    take(store, list(map(outcome_of, launches)))
    store.save()


def take(store: Store, outcomes: list[Outcome], waiting: Container[str] = ()) -> None:
    records = (record for each in outcomes for record in each.records)
    store.take(records, (failure for each in outcomes for failure in each.failures), waiting)


def outcome_of(launch: Launch) -> Outcome:
    outcome = Outcome()
    try:
        for attempt, (records, status) in enumerate(launch.attempts(), start=1):
            _judge_attempt(launch, attempt, [_marked(launch, record) for record in records], status, outcome)
    except InputError as distrust:
        blamed = launch.points.values() if launch.status is not None else ()
        return Outcome([], [Problem(point, "failed", str(distrust), launch.folder.name) for point in blamed])
    return outcome


def _judge_attempt(launch: Launch, attempt: int, records: list[Record], status: int | None, outcome: Outcome) -> None:
    if records and (fault := layout_fault(launch.layout, records[0])):
        outcome.records += [record for record in records if "wrong" in record]  # wrong wherever it ran
        outcome.failures += [
            Problem(each, "failed", fault, launch.folder.name, attempt) for each in launch.points.values()
        ]
        return
    written = Counter(record["variant"] for record in records)
    needed = max(written.values(), default=1) if status in (0, 1, 2) else launch.choices
    # Variants run in order, so the first of those with the fewest records is the one that broke.
    unfinished = sorted((name for name in launch.points if written[name] < needed), key=written.__getitem__)
    finished = (record for record in records if record["variant"] not in unfinished or "wrong" in record)
    outcome.records += (record | {"attempt": attempt} if attempt > 1 else record for record in finished)
    explained = status in _EXPLAINED_BY and any(_EXPLAINED_BY[status] in record for record in records)
    # The first release kept no time limit with a launch, and the times that it took from such a one stand.
    if status is None or (not unfinished and (status == 0 or explained or not launch.timeout)):
        return
    # With none unfinished, the launch broke at its end, and no variant may pass with that.
    blamed = unfinished[:1] or list(launch.points)
    limit = launch.timeout if status == TIMED_OUT else None
    for name in blamed:
        reason = _explain(launch, status)
        problem = Problem(launch.points[name], "failed", reason, launch.folder.name, attempt, limit, not unfinished)
        outcome.failures.append(problem)


def _marked(launch: Launch, record: Record) -> Record:
    """Raises why the launch's records cannot be trusted."""
    if record.get("launch_id") != launch.folder.name or record["variant"] not in launch.points:
        raise InputError("the records are not those of this launch")
    if record["ranks"] != launch.ranks:
        raise InputError(
            f"the launcher made a world of {record['ranks']}, not {launch.ranks} ranks; "
            "it probably belongs to another MPI than the program was built with"
        )
    if record["threads"] != launch.threads:
        raise InputError(f"it ran with {record['threads']} threads a rank, not {launch.threads}; is OpenMP limited?")
    point = launch.points[record["variant"]]
    conditions = list(dict.fromkeys([*(record.get("conditions") or ()), *launch.conditions]))
    known = {key: value for key, value in (("placement", launch.placement), ("job", launch.job)) if value}
    return record | {"conditions": conditions, "point_id": point.id, "point": vars(point), **known}


def _explain(launch: Launch, status: int) -> str:
    """The log only words the reason: the records and the status decide what succeeded."""
    if status == TIMED_OUT:
        return f"timed out after {launch.timeout:g} s" if launch.timeout else "timed out"
    if status == 0:
        return "the launcher exited with status 0, but the program wrote no record"
    # Fujitsu's mpiexec gives each rank that writes a file of its own.
    logs = [*sorted(launch.folder.glob("output.*/*/*/stderr.*"))[:8], launch.log]
    output = "\n".join(log.read_text(errors="replace") for log in logs if log.is_file())
    complaint = next(filter(None, (re.search(pattern, output) for pattern in _TELLING_LINES)), None)
    ending = f"ended by signal {-status}" if status < 0 else f"exit status {status}"
    return f"{ending}: {complaint[0][:300]}" if complaint else ending
