"""What schedulers are asked for, and how their answers are read, as their manuals and real sites have it."""

import os
import re
import subprocess

import pytest

from gyrobench.base.errors import InputError
from gyrobench.site.machine import read_machine
from gyrobench.site.schedulers import load_scheduler, shipped_schedulers
from harness.mock_cluster import DIALECTS

TOPOLOGY = "SwitchName=s Nodes=n[1-4]\n"


def header(cluster, **keys):
    outcome = cluster.sweep(cluster.site.study(**{"ranks": 8, "launches": 1, **keys}))
    assert outcome.status == 0, outcome.err
    return [line for line in cluster.scripts()[-1].splitlines() if re.match("#[A-Z]", line)]


@pytest.mark.parametrize("name", DIALECTS)
def test_a_jobs_id_is_found_among_a_sites_banners(site, cluster, name):
    submit, _, _, answer, *_ = DIALECTS[name]
    said = ["Welcome to Heron3", "2026", "4 checks passed", answer % 740215, "900 node-hours are left"]
    site.script(f"mocks/{submit}", "#!/bin/sh\n" + "".join(f"echo '{line}'\n" for line in said))
    site.script("job.sh", "")
    assert load_scheduler(name).submit_from(site.folder) == "740215"


def test_a_scheduler_file_with_no_pattern_takes_the_first_number(site):
    text = re.sub(r"(?m)^job_id.*", "", shipped_schedulers()["pjm"].read_text())
    site.script("ours.toml", text.replace("pjsub -z jid job.sh", "echo Your job 17 of 2 nodes"))
    assert load_scheduler("ours.toml").submit_from(site.folder) == "17"


@pytest.mark.parametrize("kit", [False, True])
def test_the_shell_fills_in_only_what_a_slurm_header_leaves_open(site, cluster, monkeypatch, kit):
    sbatch = site.folder / "mocks/sbatch"
    sbatch.write_text(sbatch.read_text() + 'env > "$QUEUE.seen"\n')
    beaten = "SBATCH_PARTITION SBATCH_TIMELIMIT SBATCH_QOS SBATCH_JOB_NAME SBATCH_MEM_PER_CPU SBATCH_EXPORT"
    beaten += " SBATCH_CONSTRAINT SBATCH_RESERVATION"
    inherited = "SLURM_MEM_PER_NODE SLURM_MEM_PER_CPU SLURM_CPU_BIND_LIST"
    for name in f"{beaten} {inherited} SBATCH_ACCOUNT SLURM_CLUSTERS".split():
        monkeypatch.setenv(name, "of the shell")
    cluster.configure("partition = 'big'\ndirectives = ['-qhigh', '-C cpu --reservation=r']\nlauncher = 'mpich'")
    if kit:
        site.gyrobench("kit", site.study(launches=1), "--out", "kit")
        cluster.build_and_submit("kit")
    else:
        header(cluster)
    seen = re.findall(r"(\w+)=of the shell", (site.folder / "queue.seen").read_text())
    assert sorted(seen) == ["SBATCH_ACCOUNT", "SLURM_CLUSTERS"]


@pytest.mark.parametrize(
    ("scheduler", "directive", "ours"),
    [
        ("slurm", "--mem-per-cpu=3900M", "#SBATCH --mem=0"),
        ("slurm", "--hint=nomultithread", "#SBATCH --threads-per-core=1"),
        ("pbs", "-l place=scatter:group=rack", "#PBS -l place=scatter:exclhost"),
    ],
)
def test_a_directive_replaces_the_one_that_it_contradicts(site, cluster, scheduler, directive, ours):
    cluster.configure("", scheduler)
    assert ours in header(cluster)
    cluster.configure(f"directives = '{directive}'", scheduler)
    site.out = site.folder / "other"
    lines = header(cluster)
    assert ours not in lines
    assert lines[-1].endswith(directive)


def test_each_pbs_chunk_asks_for_its_nodes_memory(cluster):
    cluster.configure("memory_per_node = '2 GiB'", "pbs")
    assert "#PBS -l select=2:ncpus=4:mpiprocs=4:ompthreads=1:mem=2048mb" in header(cluster)


def test_an_empty_lsf_queue_is_no_failure(site, cluster, monkeypatch):
    site.script("mocks/bjobs", '#!/bin/sh\n[ "$LSB_BJOBS_CONSISTENT_EXIT_CODE" = N ] || exit 255\n')
    monkeypatch.setenv("LSB_BJOBS_CONSISTENT_EXIT_CODE", "Y")
    assert load_scheduler("lsf").unfinished() == {}


@pytest.mark.parametrize(
    ("scheduler", "line"),
    [
        ("slurm", "#SBATCH --nodelist=n3,n4"),
        ("pbs", "#PBS -l select=1:{0}:host=n3+1:{0}:host=n4".format("ncpus=4:mpiprocs=4:ompthreads=1")),
        ("lsf", '#BSUB -m "n3 n4"'),
    ],
)
def test_a_job_asks_for_the_nodes_that_the_machine_file_names(site, cluster, scheduler, line):
    site.script("topology.conf", TOPOLOGY)
    cluster.configure("network = 'slurm:topology.conf'\nallocation = 'n[3-4],n[1-2]'", scheduler)
    assert line in header(cluster)


@pytest.mark.parametrize("scheduler", ["pbs", "lsf"])
def test_a_job_that_the_named_nodes_cannot_hold_is_refused_at_once(site, cluster, scheduler):
    site.script("topology.conf", TOPOLOGY)
    cluster.configure("network = 'slurm:topology.conf'\nallocation = 'n3'", scheduler)
    assert "a job needs 2 nodes, but 'allocation' names 1" in cluster.sweep(site.study(ranks=8, launches=1)).err
    assert not site.out.exists()


def test_a_topology_alone_ties_no_job_to_its_first_nodes(site, cluster):
    site.script("topology.conf", TOPOLOGY)
    cluster.configure("network = 'slurm:topology.conf'")
    assert "nodelist" not in str(header(cluster))


@pytest.mark.parametrize(
    ("scheduler", "keys", "said"),
    [
        ("slurm", "network = 'slurm:topology.conf'", "#SBATCH --nodelist=n1,n2,n3,n4"),
        ("pjm", "network = ['torus:2', 'torus:2x2', 'torus:2x2x2']", '#PJM -L "node=2x2:torus"'),
        ("pjm", "network = 'mesh:2x2'", '#PJM -L "node=2x2:mesh"'),
        ("pjm", "network = 'torus:2x2x2'", "PJM cannot give 4 nodes of torus:2x2x2"),
        ("pjm", "network = 'torus:2x2'\nhosts = 'n[1-4]'", "a placement cannot name them"),
    ],
)
def test_a_placed_launch_gets_its_nodes_or_is_refused_at_once(site, cluster, scheduler, keys, said):
    site.monkeypatch.setenv("GYROBENCH_BUILD", str(site.real_build))
    site.script("topology.conf", TOPOLOGY)
    cluster.configure(keys, scheduler)
    outcome = cluster.sweep(site.study("[options]\nplacement = 'linear'", ranks=16, variants="xor", launches=1))
    assert said in (cluster.scripts()[0] if said.startswith("#") else outcome.err)
    assert site.out.exists() == said.startswith("#")


def test_a_partition_is_chosen_by_a_jobs_nodes(site, cluster):
    cluster.configure("partition = { one = 1, large = '4-', small = '2 - 2' }")
    refused = cluster.sweep(site.study(ranks=[4, 12], launches=1))
    assert "no 'partition' of the machine file is for a job of 3 nodes" in refused.err
    assert not cluster.jobs()
    cluster.sweep(site.study(ranks=[4, 8, 16], launches=1))
    asked = [re.search(r"(?s)--nodes=(\d+).*--partition=(\w+)", script).groups() for script in cluster.scripts()]
    assert asked == [("1", "one"), ("2", "small"), ("4", "large")]
    cluster.run_all()
    assert cluster.status().status == 0


@pytest.mark.parametrize("typed", ["{ a = '8-2' }", "{ a = 'many' }", "{ 'a b' = '1-' }", "['a', 'b']", "true"])
def test_a_mistaken_partition_is_refused(site, cluster, typed):
    cluster.configure(f"partition = {typed}")
    with pytest.raises(InputError, match=r"partition: .*(range of node counts|one word)"):
        read_machine(site.machine)


@pytest.mark.parametrize("keys", ["modules = 'ucx/1.3'", "setup = ['module load ucx/1.3', 'true']"])
def test_a_module_that_fails_quietly_is_refused(site, cluster, monkeypatch, keys):
    monkeypatch.setenv("BASH_FUNC_module%%", '() { [ -z "$GONE" ] || echo "ERROR:105: no $2" >&2; }')
    cluster.configure(keys)
    header(cluster)
    monkeypatch.setenv("GONE", "1")
    assert "ERROR:105: no ucx/1.3" in cluster.sweep(site.study()).err
    if "modules" in keys:  # and on a compute node that lacks it
        assert (cluster.start("101").wait(60), site.launches()) == (2, [])


@pytest.mark.parametrize(
    ("more", "flags"), [("", "-x UCX_THERE "), ("OMPI_MCA_mca_base_env_list = 'A'", ";OMP_NUM_THREADS;")]
)
def test_a_kit_takes_its_variables_from_the_cluster_and_none_from_the_laptop(site, cluster, monkeypatch, more, flags):
    monkeypatch.setenv("OMP_PROC_BIND", "laptop")
    monkeypatch.setenv("UCX_laptop", "1")
    monkeypatch.setattr("gyrobench.site.host.confined", lambda: True)
    keys = f"launcher = 'openmpi'\ncommand = 'echo'\ncores_per_node = 4\n[environment]\n{more}"
    site.machine.write_text(keys)
    assert site.gyrobench("kit", site.study(launches=1), "--out", "kit").status == 0
    (script,) = site.folder.glob("kit/sweep/jobs/*/job.sh")
    assert "laptop" not in script.read_text()
    shell = {"PATH": os.environ["PATH"], "UCX_THERE": "1"}
    subprocess.run(["bash", script], cwd=script.parent, env=shell, check=True, timeout=60)
    launched = next(site.folder.glob("kit/sweep/launches/*/output.log")).read_text()
    assert all(part in launched for part in (flags, "UCX_THERE ", "--bind-to core")), launched


def test_a_failure_under_fujitsus_mpiexec_is_given_its_reason(site, cluster):
    complain = "mkdir -p output.9/0/1; echo 'gyrobench-transpose: no memory' > output.9/0/1/stderr.1.0; exit 2"
    site.script("mocks/mpiexec", f"#!/bin/sh\n{complain}\n")
    site.machine.write_text("scheduler = 'pjm'\nlauncher = 'fujitsu'\nnodes = 2\ncores_per_node = 4")
    header(cluster)
    cluster.run_all()
    assert "gyrobench-transpose: no memory" in cluster.status().out
