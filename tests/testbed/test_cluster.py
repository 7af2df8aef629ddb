"""The test bed itself."""

import os
from pathlib import Path

import pytest

from testbed.cluster import Cluster, Unavailable

pytest_plugins = ["testbed.fixture"]


def test_two_clusters_have_their_own_hosts_and_no_way_out(make_cluster):
    hosts = [
        (cluster, number) for cluster in (make_cluster(2), make_cluster(1)) for number in range(len(cluster.hosts))
    ]
    names = [cluster.run(number, ["hostname"]).stdout.strip() for cluster, number in hosts]
    assert names == [cluster.hosts[number].name for cluster, number in hosts]
    assert len(set(names)) == 3
    cluster, number = hosts[0]
    assert [route.split()[0] for route in cluster.run(number, ["ip", "route"]).stdout.splitlines()] == ["10.77.0.0/24"]


def test_one_host_can_be_throttled(make_cluster):
    cluster = make_cluster(3, megabits=[None, 40, None])
    limited = ["rate 40Mbit" in cluster.run(number, ["tc", "qdisc", "show"]).stdout for number in range(3)]
    assert limited == [False, True, False]


def test_closing_ends_what_ran_on_the_hosts(make_cluster):
    cluster = make_cluster(2)
    daemon = cluster.start(1, ["sh", "-c", "echo up; exec sleep 600"], stdout=-1)
    assert daemon.stdout.readline() == b"up\n"
    cluster.close()
    daemon.communicate(timeout=60)
    assert daemon.returncode < 0
    assert not cluster.folder.exists()
    assert not any(Path(f"/proc/{host.pid}").exists() for host in cluster.hosts)


def test_a_refusal_gives_its_reason(make_cluster, tmp_path, monkeypatch):
    make_cluster(1)
    (tmp_path / "unshare").write_text("#!/bin/sh\necho 'Operation not permitted' >&2; exit 1\n")
    (tmp_path / "unshare").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    with pytest.raises(Unavailable, match=r"privilege.*Operation not permitted"), Cluster(2):
        pass
