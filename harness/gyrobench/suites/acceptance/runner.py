"""Gives trials their launches: from the folder if it has them, or else on their hosts, several at a time."""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain
from math import inf
from multiprocessing.pool import ThreadPool
from pathlib import Path

from gyrobench.base.errors import InputError
from gyrobench.base.files import checksum
from gyrobench.base.terminal import say
from gyrobench.base.units import counted
from gyrobench.data.launches import Launch
from gyrobench.data.records import Record, dig
from gyrobench.data.results import step_time
from gyrobench.data.store import INPUTS, Store
from gyrobench.running.cases import Case, expand
from gyrobench.running.executables import Executables
from gyrobench.running.identity import input_contents, site_identity
from gyrobench.running.launch import draft_launch, execute, keep
from gyrobench.site.launchers import Launcher, find_launcher
from gyrobench.site.machine import Machine
from gyrobench.site.tuning import tuning_variables
from gyrobench.study.points import Point
from gyrobench.study.programs import find_program
from gyrobench.suites.acceptance.checks import Check
from gyrobench.suites.acceptance.hosts import THIS_COMPUTER, on_hosts
from gyrobench.suites.acceptance.trials import Trial, apart

_MANIFEST = "trials.json"
_SHAPING = {"program", "variant", "options", "threads", "ranks_per_node"}


class Launches:
    def __init__(
        self, checks: Mapping[str, Check], machine: Machine, folder: Path, timeout: float, at_once: int
    ) -> None:
        self.checks, self.timeout, self.at_once = checks, timeout, at_once
        self.launcher, self.store = find_launcher(machine), Store(folder, _MANIFEST)
        self.recalled = 0  # launches that an earlier run made
        self._cases: dict[tuple[str, int], Case] = {}
        self._asked_as: dict[str, str] = {}  # by the name that a host gives itself

    def case(self, name: str, hosts: Sequence[str]) -> Case:
        """Raises the program's own refusal of the check's options."""
        if (name, len(hosts)) not in self._cases:
            check, launcher = self.checks[name], self._launcher_on(name, hosts)
            ranks = launcher.machine.cores // check.threads
            try:
                executables = Executables(find_program(check.program), launcher.machine.environment)
                expansion = expand(check.study(ranks), executables, launcher)
                if expansion.unavailable:
                    raise InputError(expansion.unavailable[0][1])
                case = expansion.cases[-1]
                if len(executables.plans(case.setup, list(case.points))) > 1:
                    raise InputError("an option lists several choices; make each a check of its own")
            except InputError as error:
                raise InputError(f"check {name}, on {counted(ranks, 'rank')}: {error}") from None
            self._cases[name, len(hosts)] = case
        return self._cases[name, len(hosts)]

    def open(self) -> None:
        """The caller holds the folder's lock. Thresholds may change between runs, but not what is measured."""
        self.store, machine, shell = Store(self.store.folder, _MANIFEST), self.launcher.machine, tuning_variables()
        identity = site_identity(self.launcher, shell, {}) | {
            "checks": {name: check.model_dump(mode="json", include=_SHAPING) for name, check in self.checks.items()},
            "executables": {case.executable.name: checksum(case.executable) for case in self._cases.values()},
            INPUTS: input_contents(machine, list(self._cases.values()), shell, self.store.launches),
        }
        self.store.describe({"identity": identity})
        keep(self.store, Launch.find_all(self.store.launches))

    def run(self, name: str, trials: Sequence[Trial]) -> None:
        for batch in apart(trials):
            points = {trial: self._next_point(name, trial) for trial in batch}
            due = [self._draft(name, trial, point) for trial, point in points.items() if not self._result(point)]
            self.recalled += len(batch) - len(due)
            if due:
                say(f"{name}: {counted(len(due), 'launch')}", stderr=True)
                # Its threads are daemons, so an interrupt ends them, and with them their launches.
                with ThreadPool(min(self.at_once, len(due))) as pool:
                    for launch in pool.imap_unordered(execute, due):
                        keep(self.store, [launch])
            for trial, point in points.items():
                self._note(trial, self._result(point))

    def _next_point(self, name: str, trial: Trial) -> Point:
        """Each launch is a point of its own, so that a resumed survey meets the same times in the same order."""
        setup = self.case(name, trial.hosts).setup
        place = {"check": name, "hosts": list(trial.hosts), "turn": len(trial.times)}
        return Point(setup.variant, setup.ranks, setup.threads, place)

    def _draft(self, name: str, trial: Trial, point: Point) -> Launch:
        case = replace(self.case(name, trial.hosts), points={point.variant: point})
        return draft_launch(self.store, self._launcher_on(name, trial.hosts), case, [point.variant], {}, self.timeout)

    def _result(self, point: Point) -> Record:
        """Its record, or else why it failed. Empty if it has not been launched."""
        failures = ({"failed": each.reason, "launch_id": each.launch_id} for each in self.store.problems_of(point.id))
        return next(chain(self.store.records_of(point.id), failures), {})

    def _launcher_on(self, name: str, hosts: Sequence[str]) -> Launcher:
        check, machine = self.checks[name], self.launcher.machine
        ranks = check.ranks_per_node or machine.cores_per_node // check.threads
        if not 0 < ranks * check.threads <= machine.cores_per_node:
            raise InputError(f"check {name} needs more than a node's {counted(machine.cores_per_node, 'core')}")
        launcher = copy.copy(self.launcher)
        launcher.machine = machine.model_copy(update={"nodes": len(hosts), "cores_per_node": ranks * check.threads})
        if list(hosts) != [THIS_COMPUTER]:
            launcher.words = on_hosts(launcher, hosts, machine.cores_per_node)
        return launcher

    def _note(self, trial: Trial, record: Record) -> None:
        seconds = step_time(record) if record.get("verified") else None
        trial.times.append(seconds or inf)
        if seconds:
            self._check_placement(trial, record)
            trial.bytes_sent = record.get("bytes_off_node" if len(trial.hosts) > 1 else "bytes_sent") or 0
            trial.conditions.update(record.get("conditions") or ())
        else:
            told = (f"{key}: {record[key]}" for key in ("wrong", "unavailable") if key in record)
            trial.faults.append(f"{next(told, record.get('failed', 'it has no time'))} (launch {record['launch_id']})")

    def _check_placement(self, trial: Trial, record: Record) -> None:
        """A launcher that ignored our hosts would pass a machine that was never tested."""
        found = dig(record, "provenance.hosts") or []
        if len(trial.hosts) == len(found) == 1:
            sound = self._asked_as.setdefault(found[0], trial.hosts[0]) == trial.hosts[0]
        else:
            meant = {self._asked_as[host] for host in found if host in self._asked_as}
            sound = len(set(found)) == len(trial.hosts) and meant <= set(trial.hosts)
        if not sound:
            raise InputError(
                f"a launch for {', '.join(trial.hosts[:4])} ran on {', '.join(found[:4])}; "
                "name each host once, and see that the launcher can be given its hosts"
            )
