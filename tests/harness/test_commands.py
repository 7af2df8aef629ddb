"""run, smoke, doctor and report, on the mock site."""

import subprocess
from xml.etree import ElementTree

import pytest


def test_run_passes_the_options_and_the_exit_status(site):
    site.faults(direct="wrong")
    outcome = site.gyrobench("run", "transpose", "--ranks", 2, "--threads=2", "--grid=8,4", "--variant", "xor,direct")
    assert (outcome.status, outcome.out) == (1, "xor ran on 2 ranks\ndirect ran on 2 ranks\n")
    (line,) = site.launches()
    assert line.startswith("-n 2 -ppn 2 -bind-to core:2 ")
    assert line.endswith("gyrobench-transpose --grid 8,4 --variant xor,direct --expect-ranks 2")


def test_run_launches_hybrid_in_its_shape(site):
    assert site.gyrobench("run", "transpose", "--ranks", 4, "--variant", "hybrid").out == "xor ran on 1 ranks\n"
    assert "-bind-to core:4" in site.launches()[0]


def test_run_needs_no_launcher_for_a_plan(site):
    site.launcher.unlink()
    assert '"memory_bytes_per_rank": 4096,' in site.gyrobench("run", "transpose", "--ranks", 4096, "--plan").out


def test_run_times_out(site):
    site.faults(xor="stall")
    assert site.gyrobench("run", "transpose", "--timeout", 0.2).status == 124


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["run", "transpose", "--grid", 8, 8], "'8' follows no option"),
        (["run", "transpose", "--variant", "xor,hybrid"], "--variant hybrid alone"),
        (["run", "transpose", "--machine", "absent.toml"], "absent.toml: No such file"),
        (["report", "absent"], "absent does not exist"),
        (["report", "."], "no records in ."),
        (["smoke", "--junit", "machine.toml/x.xml"], "machine.toml: File exists"),
    ],
)
def test_bad_input_gets_one_line(site, words, message):
    outcome = site.gyrobench(*words)
    assert (outcome.status, outcome.err.count("\n"), site.launches()) == (2, 1, [])
    assert message in outcome.err


def junit_verdicts(path):
    cases = ElementTree.parse(path).iter("testcase")
    return {(case.get("name").split()[0], case[0].tag if len(case) else "passed") for case in cases}


def test_smoke_judges_each_variant(site, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(site.folder))
    site.faults(alltoall="crash", direct="wrong", fftw="unavailable")
    assert site.gyrobench("smoke", "nemorb", "--junit", "smoke.xml").status == 1
    assert junit_verdicts("smoke.xml") == {
        ("xor", "passed"),
        ("alltoall", "failure"),
        ("direct", "failure"),
        ("fftw", "skipped"),
        ("copy", "passed"),
    }


def test_a_program_that_crashes_while_planning_fails_smoke_and_the_others_still_run(site, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(site.folder))
    monkeypatch.setenv("MOCK_PLAN_CRASHES", "gyrobench-nemorb")
    outcome = site.gyrobench("smoke", "nemorb", "transpose", "--junit", "smoke.xml")
    assert (outcome.status, "gyrobench-nemorb --plan ended with status -9" in outcome.out) == (1, True)
    assert {("all", "failure"), ("xor", "passed")} <= junit_verdicts("smoke.xml")


@pytest.mark.parametrize(("allow", "verdict", "status"), [([], "failure", 1), (["--allow", "rma,fftw"], "skipped", 0)])
def test_smoke_can_require_every_variant(site, monkeypatch, allow, verdict, status):
    monkeypatch.setattr("tempfile.tempdir", str(site.folder))
    site.faults(fftw="unavailable")
    assert site.gyrobench("smoke", "nemorb", "--junit", "smoke.xml", "--require", *allow).status == status
    assert {each for each in junit_verdicts("smoke.xml") if each[1] != "passed"} == {("fftw", verdict)}


@pytest.mark.parametrize(("launcher", "status"), [("", 0), ("idle", 1), ("fails-at-the-end", 1)])
def test_smoke_and_doctor_pass_only_if_launches_work(site, monkeypatch, launcher, status):
    monkeypatch.setattr("tempfile.tempdir", str(site.folder))
    monkeypatch.setenv("MOCK_LAUNCHER", launcher)
    assert site.gyrobench("smoke", "transpose").status == status
    assert site.gyrobench("doctor").status == status


def test_smoke_and_doctor_fail_with_nothing_built(site, monkeypatch):
    monkeypatch.setenv("GYROBENCH_BUILD", "absent")
    assert site.gyrobench("smoke").status == 1
    doctor = site.gyrobench("doctor")
    assert doctor.status == 1
    assert "gyrobench build" in doctor.out


def test_a_sweep_ends_well_where_the_locale_is_plain_ascii(site, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    assert site.start("sweep", site.study(title="Jülich"), "--out", site.out).wait() == 0
    assert "Jülich" in (site.out / "report.html").read_text(encoding="utf-8")


def test_report_keeps_two_folders_apart(site):
    site.sweep(site.study(launches=1))
    site.out.rename("before")
    site.sweep(site.study(launches=1))
    assert site.gyrobench("report", "before", site.out, "--out", "both").status == 0
    assert (site.folder / "both/summary.csv").read_text().count(",verified,,,1,") == 4
    assert {path.name for path in site.folder.glob("both/figures/*scaling.pdf")} == {
        "before-scaling.pdf",
        "out-scaling.pdf",
    }


@pytest.mark.parametrize(
    ("cores", "options", "ranks"),
    [
        (2, [], 2),
        (128, [], 4),
        (4, ["--threads", 2], 2),
        (1, [], 1),
        (4, ["--procs", "3,2"], 6),
        (4, ["--procs", "0,3"], 3),
        (4, ["--procs", "0,1"], 4),
    ],
)
def test_run_takes_enough_ranks_to_send_something(site, cores, options, ranks):
    site.machine.write_text(site.machine.read_text().replace("cores_per_node = 4", f"cores_per_node = {cores}"))
    assert f" -n {ranks} " in site.gyrobench("run", "nemorb", "--dry-run", *options).out


def test_help_loads_no_slow_library(site):
    python, *words = site.command("--help")
    ran = subprocess.run([python, "-X", "importtime", *words], capture_output=True, text=True, timeout=120, check=True)
    loaded = {line.rpartition("|")[2].strip() for line in ran.stderr.splitlines()}
    assert loaded & {"typer", "matplotlib", "pandas", "scipy"} == {"typer"}
