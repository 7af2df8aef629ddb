"""The command, on mock programs and on synthetic records."""

import csv
import shlex

import pytest

from claims.synthetic import keep, slower
from gyrobench.suites.claims import all_papers, chosen_papers
from gyrobench.suites.claims._page import deciding_command

CLAIM = "nemorb-real-transforms"
LARGE = "nodes = 8192\ncores_per_node = 32\nmemory_per_node = '64 GiB'\nnetwork = 'torus:32x16x16'\n"


def summary(folder):
    with (folder / "summary.csv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_it_runs_what_fits_once_and_names_the_machine_that_could_decide(site):
    first = site.gyrobench("reproduce", CLAIM, "--out", site.out)
    assert first.status == 0
    assert "Leaving out nemorb-spectra-cluster: it needs room for 1,024 ranks" in first.err
    assert "Leaving out nemorb-spectra-simulated: nemorb is not built for SimGrid" in first.err
    (row,) = summary(site.out)
    assert (row["verdict"], row["place"], row["launches"]) == ("not comparable at this scale", "real cores", "6")
    assert f"gyrobench reproduce {CLAIM} --machine site.toml" in (site.out / "report.html").read_text()
    assert site.gyrobench("reproduce", CLAIM, "--out", site.out).status == 0
    assert len(site.launches()) == 3 * 6


def test_a_wrong_result_gives_status_1_and_no_figure(site):
    site.faults(xor="wrong")
    outcome = site.gyrobench("reproduce", CLAIM, "--out", site.out)
    assert (outcome.status, summary(site.out)[0]["median"]) == (1, "")
    assert "element 7 differs" in (site.out / "report.html").read_text()


def test_a_scheduler_gets_the_papers_scale_as_jobs(site, cluster):
    site.machine.write_text(site.machine.read_text().replace("nodes = 4\n", "nodes = 256\n"))
    assert site.gyrobench("reproduce", CLAIM, "--out", site.out).status == 3
    assert any("--expect-ranks 1024" in script for script in cluster.scripts())
    assert summary(site.out)[0]["reason"] == "nothing was measured for it"


def test_kept_records_are_judged_without_a_launch_and_a_failed_claim_stays(site):
    kept = keep(site.folder / "kept", "nemorb-libraries-cluster", slower(1.1, variant="fftw"))
    before = {path: path.read_bytes() for path in kept.iterdir()}
    assert site.gyrobench("reproduce", "NEMORB", "--from", kept.parent, "--out", site.out).status == 0
    verdicts = {row["claim"]: row["verdict"] for row in summary(site.out)}
    assert verdicts["nemorb-fftw"] == "does not hold here"
    assert verdicts.keys() == {claim.name for claim in chosen_papers(["nemorb"])[0].claims}
    assert "Does not hold here: our whole interval is below 2.50×" in (site.out / "report.html").read_text()
    assert not site.launches()
    assert before == {path: path.read_bytes() for path in kept.iterdir()}


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["nemorp"], "did you mean 'nemorb'"),
        (["--from", "nowhere"], "nowhere keeps no records"),
        (["--from", ".", "--dry-run"], "--from launches nothing"),
        (["--machine", "k-torus"], "give a real one"),
        (["--link", "machine.toml"], "two hosts"),
        (["--assistant-cpus", "32-33"], "not a list of CPUs"),
    ],
)
def test_bad_input_gets_one_line(site, words, message):
    outcome = site.gyrobench("reproduce", *words)
    assert (outcome.status, outcome.err.count("\n")) == (2, 1)
    assert message in outcome.err
    assert not (site.folder / "results").exists()


def test_the_real_programs_accept_each_deciding_command(site):
    site.use_real_programs()
    (site.folder / "site.toml").write_text(LARGE)
    (site.folder / "hosts.toml").write_text("nodes = 2\n")
    claims = {claim.experiments[0].name: claim for paper in all_papers() for claim in paper.claims}
    for experiment, claim in claims.items():
        outcome = site.gyrobench(*shlex.split(deciding_command(claim))[1:], "--dry-run")
        assert outcome.status == 0, outcome.err
        assert f"\n{experiment}:" in outcome.out, outcome.err
        assert "Unavailable" not in outcome.out
