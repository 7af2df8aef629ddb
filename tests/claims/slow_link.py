"""Runs `gyrobench reproduce` with these arguments, and gives it two hosts of the test bed as its --link.

Only the launches over the link enter the test bed. Without the privilege to make one, the command runs with no link.
"""

import os
import shlex
import signal
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

from testbed.cluster import Cluster, Unavailable

MEGABITS = int(os.environ.get("LINK_MEGABITS", 800))
BURST_KIB = 48
# It names no path, so the next test bed can resume the sweep.
MACHINE = (
    f'name = "a link of {MEGABITS} Mbit/s"\nnodes = 2\nbind = false\ncommand = ["mpirun-at-{MEGABITS}-megabits"]\n'
)


def write_script(path, line):
    path.write_text(f"#!/bin/sh\n{line}\n")
    path.chmod(0o755)


def offer_link(cluster):
    """Gives the machine file, and puts its launcher on the path."""
    for host in range(2):
        cluster.throttle(host, MEGABITS, inbound=False, burst_kib=BURST_KIB)
    # The hosts share their cores, and each would bind its rank to the first.
    cpus = sorted(os.sched_getaffinity(0))
    pin = cluster.folder / "pin"
    write_script(pin, f'exec taskset -c "$((OMPI_COMM_WORLD_RANK ? {cpus[-1]} : {cpus[0]}))" "$@"')
    settings = cluster.open_mpi_environment() | {"OMPI_MCA_orte_fork_agent": str(pin)}
    settings["OMPI_MCA_plm_rsh_agent"] = Path(settings["OMPI_MCA_plm_rsh_agent"]).name  # records keep this one
    words = [*cluster.hosts[0].enter, "env", *(f"{name}={value}" for name, value in settings.items()), "mpirun"]
    write_script(cluster.folder / f"mpirun-at-{MEGABITS}-megabits", f'exec {shlex.join(words)} "$@"')
    os.environ["PATH"] += f"{os.pathsep}{cluster.folder}"
    (cluster.folder / "link.toml").write_text(MACHINE)
    return cluster.folder / "link.toml"


def main():
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # so that the hosts are removed
    command = [sys.executable, "-m", "gyrobench", "reproduce", *sys.argv[1:]]
    with ExitStack() as stack:
        try:
            command += ["--link", offer_link(stack.enter_context(Cluster(hosts=2, slots=1)))]
        except Unavailable as reason:
            print(f"No slow link: {reason}.", file=sys.stderr)
        harness = stack.enter_context(subprocess.Popen(command))
        stack.callback(harness.terminate)  # it then ends its launch, which a kill would orphan
        return harness.wait()


if __name__ == "__main__":
    sys.exit(main())
