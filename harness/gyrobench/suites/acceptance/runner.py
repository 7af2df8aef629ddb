"""Launches trials on their hosts, several at a time."""

import copy
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from math import inf
from multiprocessing.pool import ThreadPool
from pathlib import Path

from gyrobench.base.errors import InputError
from gyrobench.base.units import counted
from gyrobench.data.records import Record, dig, status_of
from gyrobench.data.results import step_time
from gyrobench.running.cases import Case, expand
from gyrobench.running.executables import Executables
from gyrobench.running.launch import Launch
from gyrobench.site.launchers import Launcher, find_launcher
from gyrobench.site.machine import Machine
from gyrobench.study.programs import find_program
from gyrobench.suites.acceptance.checks import Check
from gyrobench.suites.acceptance.hosts import THIS_COMPUTER, on_hosts
from gyrobench.suites.acceptance.trials import Trial, apart


class Launches:
    def __init__(
        self, checks: Mapping[str, Check], machine: Machine, folder: Path, timeout: float, at_once: int
    ) -> None:
        self.checks, self.folder, self.timeout, self.at_once = checks, folder, timeout, at_once
        self.launcher = find_launcher(machine)
        self.observe: Callable[[str], None] = lambda _: None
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

    def run(self, name: str, trials: Sequence[Trial]) -> None:
        for batch in apart(trials):
            self.observe(f"{name}: {counted(len(batch), 'launch')}")
            cases = [(trial, self.case(name, trial.hosts)) for trial in batch]
            # Its threads are daemons, so an interrupt ends them, and with them their launches.
            with ThreadPool(min(self.at_once, len(batch))) as pool:
                pool.starmap(partial(self._launch, name), cases, chunksize=1)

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

    def _launch(self, name: str, trial: Trial, case: Case) -> None:
        launch = Launch.prepare(self.folder, self._launcher_on(name, trial.hosts), case, list(case.points), {})
        status = launch.execute(self.timeout)
        records, distrust = launch.collect()
        record = records[0] if records else {}
        seconds = step_time(record) if record and status_of(record) == "verified" else None
        if seconds and status == 0:
            self._check_placement(trial, record)
            trial.times.append(seconds)
            trial.bytes_sent = record.get("bytes_off_node" if len(trial.hosts) > 1 else "bytes_sent", 0)
            trial.conditions.update(record["conditions"])
            return
        told = next((f"{key}: {record[key]}" for key in ("wrong", "unavailable") if key in record), None)
        trial.times.append(inf)
        trial.faults.append(f"{told or distrust or launch.explain(status, self.timeout)} (launch {launch.folder.name})")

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
