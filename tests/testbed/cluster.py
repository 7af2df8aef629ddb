"""A cluster on one Linux machine: hosts in network namespaces, joined by a bridge in a namespace of its own.

    with Cluster(hosts=2, slots=1, megabits=400) as cluster:
        cluster.run(0, ["mpirun", "-n", "2", "hostname"], env=cluster.open_mpi_environment())

No packet can leave it. Its namespaces have no names: each lives as long as a child of this process that waits on
a pipe, so several clusters can exist at once and none outlives its maker. The hosts share the file system.
It needs root, iproute2 and util-linux, and nothing from Python but the standard library.
"""

import contextlib
import os
import shlex
import shutil
import signal
import subprocess
import tempfile
import uuid
from dataclasses import dataclass
from pathlib import Path

INTERFACE = "eth0"
_NETWORK = "10.77.0.0/24"
_MOST_HOSTS = 250


class Unavailable(Exception):
    """This machine or user cannot make the cluster. The message says why."""


@dataclass(frozen=True)
class Host:
    name: str
    address: str
    slots: int
    pid: int  # of the process that holds its namespaces

    @property
    def enter(self):
        """The words that put a command on this host."""
        return ["nsenter", "--target", str(self.pid), "--net", "--uts", "--"]


class Cluster:
    """`slots` and `megabits` (a link's rate in each direction, None for no limit) are one value, or one per host."""

    def __init__(self, hosts=2, slots=1, megabits=None):
        self._slots, self._megabits = _per_host(slots, hosts), _per_host(megabits, hosts)
        self._holders = []
        self.name = f"gb{uuid.uuid4().hex[:8]}"
        self.hosts = []
        self.folder = None  # for the host file and the like; removed with the cluster

    def __enter__(self):
        try:
            self._build()
        except BaseException:
            self.close()
            raise
        return self

    def __exit__(self, *_):
        self.close()

    def run(self, host, command, env=None, timeout=120, check=True):
        """Runs a command to its end on a host, given by number. `env` adds to this process's variables."""
        words = [*self.hosts[host].enter, *map(str, command)]
        done = subprocess.run(
            words, env=os.environ | (env or {}), stdin=subprocess.DEVNULL, capture_output=True, text=True,
            timeout=timeout, check=False,
        )  # fmt: skip
        if check and done.returncode != 0:
            raise RuntimeError(f"{shlex.join(words)} gave status {done.returncode}\n{done.stdout}\n{done.stderr}")
        return done

    def start(self, host, command, env=None, **options):
        """Starts a daemon, and gives its Popen. It ends with the cluster at the latest."""
        words = [*self.hosts[host].enter, *map(str, command)]
        return subprocess.Popen(words, env=os.environ | (env or {}), **{"stdin": subprocess.DEVNULL, **options})

    def throttle(self, host, megabits, inbound=True, burst_kib=128):
        """Limits what a host sends, and what it receives. After a pause, `burst_kib` pass at once."""
        # The kernel would cut a TCP segment that does not fit the bucket into packets, which is slow.
        segment = min(65536, burst_kib * 1024 * 2 // 3)
        _administer(self.hosts[host], ["ip", "link", "set", INTERFACE, "gso_max_size", str(segment)])
        bucket = ["root", "tbf", "rate", f"{megabits:.0f}mbit", "burst", f"{burst_kib}kb", "latency", "100ms"]
        _administer(self.hosts[host], ["tc", "qdisc", "replace", "dev", INTERFACE, *bucket])
        if inbound:
            _administer(self._switch, ["tc", "qdisc", "replace", "dev", f"port{host}", *bucket])

    def bytes_sent(self, host):
        """By the kernel's count, headers included."""
        lines = Path(f"/proc/{self.hosts[host].pid}/net/dev").read_text().splitlines()
        return next(int(line.split(":")[1].split()[8]) for line in lines if line.strip().startswith(INTERFACE))

    def open_mpi_environment(self):
        """With these, Open MPI 4's mpirun on any host fills the hosts' slots in order."""
        settings = {
            "orte_default_hostfile": self.folder / "hostfile",
            "plm_rsh_agent": self.folder / "agent",
            "plm_rsh_no_tree_spawn": 1,
            "if_base_do_not_resolve": 1,
            "oob_tcp_if_include": INTERFACE,
            "btl_tcp_if_include": INTERFACE,
            "pml": "ob1",
            "btl": "self,vader,tcp",
            "osc": "sm,pt2pt",
            # Daemons that share /tmp and a kernel race for the address of hwloc's shared topology.
            "rtc_hwloc_vmhole": "none",
        }
        root = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}
        return {f"OMPI_MCA_{key}": str(value) for key, value in settings.items()} | root

    def close(self):
        """Ends whatever still runs on the hosts. Only this object can have put it there."""
        own = _network_of(os.getpid())
        networks = {_network_of(holder.pid) for holder in self._holders if holder.poll() is None} - {None, own}
        for entry in Path("/proc").iterdir():
            if entry.name.isdigit() and _network_of(entry.name) in networks:
                with contextlib.suppress(ProcessLookupError):
                    os.kill(int(entry.name), signal.SIGKILL)
        for holder in self._holders:
            holder.communicate()
        self._holders.clear()
        if self.folder:
            shutil.rmtree(self.folder, ignore_errors=True)

    def _build(self):
        for tool in ("ip", "tc", "unshare", "nsenter", "hostname"):
            if not shutil.which(tool):
                raise Unavailable(f"the test bed needs the program {tool}")
        self._switch = self._new_host(f"{self.name}switch", "", 0)
        wiring = ["link add bridge0 type bridge", "link set bridge0 up"]
        for number, slots in enumerate(self._slots):
            host = self._new_host(f"{self.name}n{number}", f"10.77.0.{number + 1}", slots)
            self.hosts.append(host)
            wiring.append(f"link add port{number} type veth peer name {INTERFACE} netns {host.pid}")
            wiring.append(f"link set port{number} master bridge0 up")
        _administer(self._switch, ["ip", "-batch", "-"], wiring)
        for number, host in enumerate(self.hosts):
            steps = ["link set lo up", f"address add {host.address}/24 dev {INTERFACE}", f"link set {INTERFACE} up"]
            _administer(host, ["ip", "-batch", "-"], steps)
            # The machine's default may be BBR, which paces by timers and leaves a link half idle between bursts.
            route = ["route", "replace", _NETWORK, "dev", INTERFACE, "congctl", "reno"]
            _administer(host, ["ip", *route])
            if self._megabits[number]:
                # Between two equal hosts, the sender's limit is the receiver's too.
                self.throttle(number, self._megabits[number], inbound=self._megabits != [self._megabits[0]] * 2)
        self._write_files()

    def _new_host(self, name, address, slots):
        hold = ["unshare", "--net", "--uts", "sh", "-c", f"hostname {name} && echo ready && exec cat"]
        holder = subprocess.Popen(
            hold, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        )
        self._holders.append(holder)
        answer = holder.stdout.readline().strip()
        if answer != "ready":
            raise Unavailable(f"the test bed needs the privilege to make network namespaces ({answer})")
        return Host(name, address, slots, holder.pid)

    def _write_files(self):
        self.folder = Path(tempfile.mkdtemp(prefix=self.name))
        (self.folder / "hostfile").write_text("".join(f"{host.name} slots={host.slots}\n" for host in self.hosts))
        cases = "".join(f'{host.name}) exec {shlex.join(host.enter)} sh -c "$*";;\n' for host in self.hosts)
        agent = self.folder / "agent"
        agent.write_text(f'#!/bin/sh\nhost=$1; shift\ncase $host in\n{cases}esac\necho "no host $host" >&2; exit 1\n')
        agent.chmod(0o755)


def _per_host(value, hosts):
    values = list(value) if isinstance(value, list | tuple) else [value] * hosts
    if len(values) != hosts or not 1 <= hosts <= _MOST_HOSTS:
        raise ValueError(f"{value} does not fit {hosts} hosts, of which there may be 1 to {_MOST_HOSTS}")
    return values


def _administer(host, command, lines=()):
    done = subprocess.run(
        [*host.enter, *command], input="\n".join(lines), capture_output=True, text=True, timeout=120, check=False
    )
    if done.returncode != 0:
        raise Unavailable(f"the test bed could not run {shlex.join(command)}: {done.stderr.strip()}")


def _network_of(pid):
    try:
        return Path(f"/proc/{pid}/ns/net").readlink()
    except OSError:
        return None
