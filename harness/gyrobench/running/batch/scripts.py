"""Writes shell scripts in which users' text stays text."""

import secrets
import shlex
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from gyrobench.base.text import printable
from gyrobench.base.units import counted
from gyrobench.data.job import JOBS, Job
from gyrobench.data.launches import Launch
from gyrobench.running.batch.dealing import GRACE_SECONDS, JobSpec, header_of
from gyrobench.running.launch import draft_launch
from gyrobench.running.sweep import Sweep, case_title
from gyrobench.site.launchers import Launcher
from gyrobench.site.schedulers import Scheduler

EXECUTABLES = "bin"  # the sweep's own copies, so that a rebuild cannot reach a job in the queue


def render(template: str, **values: Any) -> str:
    templates = Environment(
        loader=PackageLoader("gyrobench.running.batch"),
        trim_blocks=True,
        keep_trailing_newline=True,
        undefined=StrictUndefined,
    )
    templates.filters["quote"] = lambda value: shlex.quote(str(value))
    templates.filters["comment"] = lambda text: printable(text, " ")
    return templates.get_template(template).render(values)


@dataclass(frozen=True)
class Draft:
    """A job that is not yet on disk."""

    job: Job
    launches: list[Launch]
    script: str

    def write(self) -> Job:
        for launch in self.launches:
            launch.write()
        self.job.folder.mkdir(parents=True)
        self.job.script.write_text(self.script, encoding="utf-8", errors="surrogateescape")
        self.job.save()
        return self.job


def draft_job(
    sweep: Sweep, scheduler: Scheduler | None, spec: JobSpec, place: tuple[int, int], *, movable: bool = False
) -> Draft:
    """`place` is the submission and the job's number in it. A `movable` script finds its sweep from where it starts."""
    root, machine = sweep.folder.absolute(), sweep.launcher.machine
    folder = root / JOBS / f"gb{secrets.token_hex(4)}"  # some queues list only ten characters of a name
    launches, entries = [], []
    for case, variants in spec.launches:
        shared = sweep.program.sweep_options(case.setup.options, folder)  # jobs may run at once, so they share no file
        copied = replace(case, executable=root / EXECUTABLES / case.executable.name)
        launches.append(
            draft_launch(sweep.store, sweep.launcher, copied, variants, shared, sweep.study.timeout, folder.name)
        )
        lines = _lines(launches[-1], copied.executable, root, sweep.launcher.with_variables(case.variables))
        entries.append({"title": case_title(case), "lines": lines})

    directives, start = "", "" if movable else shlex.quote(str(folder))
    if scheduler:
        directives = header_of(spec, machine, scheduler, folder.name)
        if movable and scheduler.submit_folder:
            start = f'"${{{scheduler.submit_folder}:-.}}"'
    script = render(
        "job.sh",
        directives=directives,
        title=f"{sweep.study.title or sweep.program.name}: {counted(len(launches), 'launch')}.",
        start=start,
        prelude=machine.prelude(),
        inputs={} if movable else sweep.input_files(),
        grace=GRACE_SECONDS,
        timeout=f"{sweep.study.timeout:.10g}",
        launches=entries,
    )
    names = [launch.folder.name for launch in launches]
    return Draft(Job(folder, *place, spec.nodes, sweep.study.timeout, names), launches, script)


def _lines(launch: Launch, executable: Path, root: Path, launcher: Launcher) -> list[str]:
    """The variables, the launcher and the program, each on a line."""

    def spelt(word: str) -> str:
        before, found, after = word.partition(f"{root}/")
        return (before and shlex.quote(before)) + '"$sweep"/' + shlex.quote(after) if found else shlex.quote(word)

    words, program = launch.command.words, launch.command.words.index(str(executable))
    settings = [f"{name}={spelt(value)}" for name, value in launch.command.environment.items()]
    return [
        " ".join([*settings, "launch", launch.folder.name]),
        " ".join(map(spelt, words[:program])) + launcher.late_flags(),
        " ".join(map(spelt, words[program:])),
    ]
