"""The test bed as a fixture. A test module asks for it with `pytest_plugins = ["testbed.fixture"]`."""

import subprocess
from contextlib import ExitStack

import pytest

from testbed.cluster import Cluster, Unavailable


@pytest.fixture
def make_cluster():
    """Takes Cluster's arguments. The cluster lasts until the test ends; without the privilege, the test is skipped."""
    with ExitStack() as stack:

        def make(*arguments, **options):
            try:
                return stack.enter_context(Cluster(*arguments, **options))
            except Unavailable as reason:
                pytest.skip(str(reason))

        yield make


@pytest.fixture
def launch_across(launch):
    """Like `launch`, with a cluster as the first argument. The ranks fill its slots, unless `ranks` says otherwise."""
    version = subprocess.run(["mpirun", "--version"], capture_output=True, text=True, timeout=30, check=True).stdout
    if "(Open MPI) 4." not in version:
        pytest.skip("the test bed knows only Open MPI 4's launcher")

    def run(cluster, name, *options, env=None, **settings):
        settings.setdefault("ranks", sum(host.slots for host in cluster.hosts))
        variables = cluster.open_mpi_environment() | (env or {})
        return launch(name, *options, around=cluster.hosts[0].enter, env=variables, **settings)

    return run
