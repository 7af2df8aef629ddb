"""What a real srun does with our flags, on nodes of 4 cores."""

import pytest

from cluster.slurm import Slurm
from gyrobench.site.launchers import find_launcher
from gyrobench.site.machine import Machine
from gyrobench.site.schedulers import load_scheduler
from testbed.cluster import Cluster, Unavailable


@pytest.fixture(scope="module")
def slurm():
    try:
        with Cluster(hosts=5) as cluster:
            bed = Slurm(cluster, cores=4)
            yield bed
            bed.close()
    except Unavailable as reason:
        pytest.skip(str(reason))


def launch(slurm, ranks, script, cores=4, expect=0):
    machine = Machine(launcher="srun", nodes=4, cores_per_node=cores, bind=True)
    launcher = find_launcher(machine, elsewhere=True)
    needs, command = launcher.resources(ranks, 1), launcher.command(ranks, 1, ["sh", "-c", script], {})
    job = ("salloc", "--exclusive", f"--nodes={needs.nodes}", f"--ntasks-per-node={needs.ranks_per_node}")
    return slurm.run(*job, "sh", "-c", command.shell_line(), expect=expect)


@pytest.mark.parametrize(
    ("ranks", "cores", "nodes"), [(6, 4, "000011"), (9, 4, "000011112"), (7, 3, "0001112"), (6, 3, "000111")]
)
def test_nodes_are_filled_one_after_another_to_the_machine_files_cores(slurm, ranks, cores, nodes):
    output = launch(slurm, ranks, "echo rank $SLURM_PROCID $SLURM_NODEID", cores)
    places = sorted(line.split()[1:] for line in output.splitlines() if line.startswith("rank "))
    assert "".join(node for _, node in places) == nodes


def test_a_crashed_rank_ends_its_launch(slurm):
    output = launch(slurm, 6, "[ $SLURM_PROCID != 5 ] || kill -SEGV $$; sleep 60 && echo survived", expect=None)
    assert "Segmentation fault" in output
    assert "survived" not in output


def test_ranks_that_refuse_one_after_another_keep_their_exit_status(slurm):
    launch(slurm, 6, "[ $SLURM_PROCID = 5 ] || sleep 1; exit 2", expect=2)


def test_a_jobs_header_beats_the_shell_that_submits_it(slurm, tmp_path):
    scheduler = load_scheduler("slurm")
    (tmp_path / "job.sh").write_text("#!/bin/sh\n#SBATCH --partition=work\n#SBATCH --time=7\n#SBATCH --hold\n")
    shell = ("env", "SBATCH_PARTITION=none", "SBATCH_TIMELIMIT=1")
    number = scheduler.job_id.search(slurm.run(*shell, "bash", "-c", scheduler.submit, cwd=tmp_path))[1]
    assert slurm.run("squeue", "--noheader", "--format=%P %l", "--jobs", number).split() == ["work", "7:00"]
