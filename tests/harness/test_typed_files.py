"""The TOML files that users type: their relative paths, and their absurd values."""

import json

import pytest

from gyrobench.base.errors import InputError
from gyrobench.site.machine import read_machine
from gyrobench.site.schedulers import load_scheduler, shipped_schedulers
from gyrobench.study.study import load_study
from gyrobench.suites.acceptance.checks import load_thresholds
from gyrobench.suites.procurement.classes import load_class

STUDY = "program = 'transpose'\nranks = [2]\nvariants = ['xor']\nlaunches = 1\n"
# How to read it, and a valid file but for the value at the @.
KINDS = {
    "study": (lambda path: load_study(str(path)), STUDY + "[vary]\nbatch = [@]"),
    "machine": (read_machine, "command = ['mpirun', @]"),
    "scheduler": (lambda path: load_scheduler(str(path)), "submit = @"),
    "class": (lambda path: load_class(str(path)), "[problems.transpose]\ngrid = [8, @]"),
    "thresholds": (load_thresholds, "[checks.pair.options]\nsteps = @"),
}
ABSURD = {
    "deep": ("[" * 600 + "]" * 600, "nested too deeply"),
    "dotted": ("{" + "a." * 99 + "a = 1}", "nested too deeply"),
    "long": ("9" * 5000, "digits"),
    "hexadecimal": ("0x" + "f" * 5000, "too large"),
    "large": (str(2**63), "too large"),
    "nan": ("nan", "not finite"),
    "NUL": (r'"a\u0000"', "NUL"),
    "NUL in a key": (r'{"a\u0000" = 1}', "cannot be printed"),
}


@pytest.mark.parametrize("value", ABSURD)
@pytest.mark.parametrize("kind", KINDS)
def test_an_absurd_value_gets_one_line(tmp_path, kind, value):
    (read, text), (typed, cause), path = KINDS[kind], ABSURD[value], tmp_path / "typed.toml"
    path.write_text(text.replace("@", typed))
    with pytest.raises(InputError, match=rf"\A.*typed\.toml: .*{cause}.*\Z"):
        read(path)


def test_a_header_that_cannot_be_computed_gets_one_line():
    scheduler = load_scheduler(next(iter(shipped_schedulers()))).model_copy(update={"header": "{{ 1 // nodes }}"})
    with pytest.raises(InputError, match=r"the scheduler's header: .*zero"):
        scheduler.directives([], nodes=0)


@pytest.fixture
def beside(site):
    """Writes a file into a folder that is not the current one, and that holds an input."""
    (site.folder / "inputs").mkdir()
    (site.folder / "inputs/in").write_text("0\n1\n")

    def write(text):
        (site.folder / "inputs/typed.toml").write_text(text)
        return site.folder / "inputs/typed.toml"

    return write


@pytest.mark.parametrize("key", ["rank_map", "restart", "wisdom"])
@pytest.mark.parametrize("table", ["options", "vary", "at.2"])
def test_a_relative_path_starts_from_the_studys_folder(site, beside, table, key):
    assert site.sweep(str(beside(f"{STUDY}[{table}]\n{key} = '../inputs/in'"))).succeeded
    assert f"--{key.replace('_', '-')} {site.folder}/inputs/in " in site.launches()[0]


@pytest.mark.parametrize("option", ["rank_map = 'absent'", "restart = 'absent'", "wisdom = 'absent/plans'"])
def test_a_relative_path_that_leads_nowhere_is_refused_before_any_launch(site, beside, option):
    outcome = site.gyrobench("sweep", beside(f"{STUDY}[options]\n{option}"), "--out", site.out)
    assert (outcome.status, "inputs/absent" in outcome.err, site.out.exists()) == (2, True, False)


def test_a_kit_refuses_a_path_of_this_computer(site, beside):
    study = beside(f"{STUDY}[options]\nrank_map = 'in'")
    outcome = site.gyrobench("kit", study, "--machine", site.machine, "--out", site.out)
    assert (outcome.status, "absolute path on the cluster" in outcome.err) == (2, True)


def test_files_that_a_launch_writes_stay_in_its_folder(beside):
    study = load_study(str(beside(f"{STUDY}[options]\ncheckpoint = 'in'\n[environment]\nUCX_LOG_FILE = 'in'")))
    assert (study.options, study.environment) == ({"checkpoint": "in"}, {"UCX_LOG_FILE": "in"})


def test_thresholds_and_machines_name_files_beside_them(site, beside):
    path = str(site.folder / "inputs/in")
    assert load_thresholds(beside("[checks.pair.options]\nrank_map = 'in'")).checks["pair"].options["rank_map"] == path
    words = ["mpirun", "--hostfile", "in", "--rankfile=in", "--bind-to", "in"]
    machine = read_machine(beside(f"command = {json.dumps(words)}\n[environment]\nSLURM_HOSTFILE = 'in'"))
    assert machine.command == ["mpirun", "--hostfile", path, f"--rankfile={path}", "--bind-to", "in"]
    assert machine.environment == {"SLURM_HOSTFILE": path}
