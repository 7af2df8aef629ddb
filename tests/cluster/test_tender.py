"""A whole tender through a real Slurm. The test bed's hosts reach no network but their own.

Each entry keeps to one host: the programs notice hosts that share a kernel, and such a run is never scored.
"""

import json
import re
import shlex
import sys
import tarfile

import pytest

from cluster.slurm import GYROBENCH, machine_file
from gyrobench.site.host import usable_cores
from procurement.wheels import write_wheels

CLASS = "launches = 6\nsteps = 3\n[problems.transpose]\ngrid = [64, 64]\n"


@pytest.mark.skipif(usable_cores() < 2, reason="oversubscribed runs are never scored")
def test_a_tender_runs_from_the_pack_to_the_delivery(slurm, tmp_path):
    buyer, vendor = tmp_path / "buyer", tmp_path / "the 'vendor'"
    buyer.mkdir()
    vendor.mkdir()
    (buyer / "tender.toml").write_text(CLASS)
    site = ("--machine", machine_file(slurm, tmp_path, launcher="srun", command=["srun", "--mpi=pmix"]))
    pack = (*GYROBENCH, "pack", "tender.toml", "--wheels", write_wheels(tmp_path / "wheels"))
    slurm.run(*pack, "--out", "early.tar.gz", cwd=buyer)

    def as_vendor(*words, expect=0):
        script = f"unset PYTHONPATH GYROBENCH_BUILD; . .venv/bin/activate; {shlex.join(map(str, words))}"
        return slurm.run("bash", "-c", script, cwd=vendor, expect=expect)

    def through_the_queue(run, *words, expect=0):
        assert "Submitted" in run(*words, *site, expect=3)
        slurm.wait_for(lambda: not {"PENDING", "RUNNING", "COMPLETING"} & set(slurm.states().values()))
        return run(*words, *site, expect=expect)

    def as_buyer(*words, expect=0):
        """With the one build of the pack's sources, which saves making another."""
        return slurm.run("env", f"GYROBENCH_BUILD={vendor}/source/build", *GYROBENCH, *words, cwd=buyer, expect=expect)

    slurm.run("tar", "xzf", buyer / "early.tar.gz", cwd=vendor)
    slurm.run("env", "-u", "PYTHONPATH", f"PYTHON={sys.executable}", "bash", "install.sh", cwd=vendor)
    assert str(vendor) in as_vendor("python", "-c", "import gyrobench; print(gyrobench.__file__)")
    as_vendor("gyrobench", "build", "build/bin/gyrobench-transpose", "SIMGRID=no", "FFLAGS=-O0")

    through_the_queue(as_buyer, "bid", "tender.toml", "--out", "reference", "--ranks", 2, "--tier", "baseline")
    as_buyer("bundle", "reference")
    slurm.run(*pack, "--reference", "reference.tar.gz", cwd=buyer)
    with tarfile.open(buyer / "tender-pack.tar.gz") as final:
        changed = [each.name for each in final if final.extractfile(each).read() != (vendor / each.name).read_bytes()]
    assert changed == ["bundle.json", "SHA256SUMS"]  # so the vendor has what this pack would give

    through_the_queue(as_vendor, "gyrobench", "bid", "class.toml", "--out", "offer", "--ranks", 2)
    jobs = {int(json.loads(path.read_text())["id"]): path.parts[-4] for path in vendor.glob("offer/*/jobs/*/job.json")}
    assert [jobs[number] for number in sorted(jobs)] == ["transpose-baseline", "transpose-tuned"] * 6
    as_vendor("gyrobench", "bundle", "offer")
    as_vendor("gyrobench", "score", "offer.tar.gz", "--pack", buyer / "tender-pack.tar.gz")
    offer = vendor / "offer.tar.gz"
    assert re.search(r"decides: offer \d", as_buyer("score", offer, "--reference", "reference.tar.gz"))

    # Four hosts share this computer's cores, so their speed is not judged here.
    through_the_queue(as_buyer, "accept", "--promised", offer, "--tolerance", 49, expect=None)
    found = json.loads((buyer / "results/delivery-offer/delivery.json").read_text())
    assert (found["faults"], len(found["findings"])) == ([], 4)
