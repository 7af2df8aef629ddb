"""Which hosts are tested, which switch each is on, and how a launcher is held to some of them."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from gyrobench.base.errors import InputError
from gyrobench.base.units import counted
from gyrobench.site.launchers import Launcher
from gyrobench.site.machine import Machine
from gyrobench.suites.acceptance.trials import Switches
from gyromap.base import MappingError
from gyromap.hostlist import expand_hosts, same_hosts
from gyromap.topology import leaf_switches

THIS_COMPUTER = "this computer"  # no host list can spell it

_HOST_FLAGS = {"openmpi": "--host", "mpich": "-hosts", "intel": "-hosts", "pals": "--hosts", "srun": "--nodelist"}
_NAME_HOSTS = {"H", "host", "hosts", "f", "hostfile", "machinefile", "w", "nodelist"}  # without their dashes


def hosts_to_test(machine: Machine, listed: str | None) -> list[str]:
    if machine.simulated:
        raise InputError("a simulated machine has no faults to find; give a real one")
    try:
        hosts = expand_hosts(machine.hosts if listed is None else listed)
    except MappingError as error:
        raise InputError(f"--hosts: {error}") from None
    if not hosts and listed is None:
        hosts = machine.allocated_hosts()
    if not hosts and (machine.nodes > 1 or listed is not None):
        raise InputError("name the hosts with --hosts, or run this inside a job")
    if twice := [host for host, times in Counter(hosts).items() if times > 1]:
        raise InputError(f"the host {twice[0]} is listed twice")
    return hosts or [THIS_COMPUTER]


def check_allocated(machine: Machine, hosts: Sequence[str]) -> None:
    """Launches on a host outside the job would fail, and that host would be named for it."""
    held = machine.allocated_hosts()
    inside = same_hosts(hosts, held)
    if held and (strays := [host for host in hosts if host not in inside]):
        raise InputError(
            f"{strays[0]} is not among this job's {counted(len(held), 'host')}; leave out --hosts for those"
        )


def switches_of(hosts: Sequence[str], topology: Path) -> Switches:
    """A host that is cabled to several switches counts for the first."""
    try:
        leaves = leaf_switches(topology)
    except MappingError as error:
        raise InputError(str(error)) from None
    homes = {host: name for name, members in reversed(leaves.items()) for host in members}
    cabled = same_hosts(hosts, homes)
    if strays := [host for host in hosts if host not in cabled]:
        raise InputError(f"{topology} puts {strays[0]} on no switch")
    typed = {name: host for host, name in cabled.items()}
    if twice := [host for host, name in cabled.items() if typed[name] != host]:
        raise InputError(f"the host {twice[0]} is listed twice")
    return {name: [typed.get(host, host) for host in own if homes[host] == name] for name, own in leaves.items()}


def on_hosts(launcher: Launcher, hosts: Sequence[str], slots: int) -> list[str]:
    """The launcher's words, with these hosts in place of any that the machine file's command names."""
    if launcher.name not in _HOST_FLAGS:
        raise InputError(f"the launcher {launcher.name} cannot be held to named hosts; use {', '.join(_HOST_FLAGS)}")
    words = iter(launcher.words)
    kept = []
    for word in words:
        if not (word.startswith("-") and word.lstrip("-").partition("=")[0] in _NAME_HOSTS):
            kept.append(word)
        elif "=" not in word:
            next(words, None)
    names = [f"{host}:{slots}" for host in hosts] if launcher.name == "openmpi" else hosts
    return [*kept, _HOST_FLAGS[launcher.name], ",".join(names)]
