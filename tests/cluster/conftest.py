import pytest

from cluster.slurm import ROOT, Slurm
from testbed.cluster import Cluster, Unavailable


@pytest.fixture(scope="module")
def slurm():
    try:
        with Cluster(hosts=5) as cluster:
            bed = Slurm(cluster)
            bed.environment["PYTHONPATH"] = f"{ROOT / 'harness'}:{ROOT / 'mapping'}"
            yield bed
            bed.close()
    except Unavailable as reason:
        pytest.skip(str(reason))
