"""Runs `gyrobench validate` with these arguments on two hosts of the test bed, a rank each, over a slow link."""

import signal
import sys

from testbed.cluster import Cluster, Unavailable

MEGABITS = 400
# The hosts share their cores, and each would bind its rank to the first.
MACHINE = f'name = "a {MEGABITS} Mbit/s link"\nnodes = 2\ncores_per_node = 1\nbind = false\n'


def validate_on(cluster, arguments):
    machine = cluster.folder / "machine.toml"
    machine.write_text(MACHINE)
    command = [sys.executable, "-m", "gyrobench", "validate", "--machine", machine, *arguments]
    return cluster.start(0, command, cluster.open_mpi_environment()).wait()


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # so that the hosts are removed
    try:
        with Cluster(hosts=2, slots=1, megabits=MEGABITS) as bed:
            sys.exit(validate_on(bed, sys.argv[1:]))
    except Unavailable as reason:
        sys.exit(str(reason))
