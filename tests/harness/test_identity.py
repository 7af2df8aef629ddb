"""A folder never mixes two set-ups, whichever file holds the difference."""

import json
import shutil

import pytest

from gyrobench.base.errors import InputError
from gyrobench.running.campaign import carry_out
from gyrobench.running.sweep import Sweep
from gyrobench.site.machine import load_machine
from gyrobench.study.study import load_study

# The study's tables, and the machine's further keys. An @ stands for the input's path.
NAMED_BY = {
    "option": ("[options]\nrank_map = @", ""),
    "relative option": ("[options]\nrestart = 'input'", ""),
    "vary": ("[vary]\nrank_map = [@]", ""),
    "at": ("[at.2]\nrestart = @", ""),
    "wisdom": ("[options]\nwisdom = @", ""),
    "varied variable": ("[vary.environment]\nUCX_RULES = [@]", ""),
    "machine's variable": ("", "[environment]\nSLURM_HOSTFILE = @"),
    "set-up": ("", "setup = 'test -f input'"),
    "topology": ("", "network = 'slurm:input'"),
}


def extend(path, text):
    path.write_text(path.read_text() + text)


@pytest.fixture
def file(site):
    (site.folder / "input").write_text("SwitchName=s Nodes=n[1-2]\n")
    return site.folder / "input"


def naming(file, text):
    return text.replace("@", json.dumps(str(file)))


@pytest.mark.parametrize("kind", NAMED_BY)
def test_a_changed_input_file_needs_a_new_folder(site, file, kind):
    tables, keys = (naming(file, text) for text in NAMED_BY[kind])
    extend(site.machine, keys)
    site.sweep(site.study(tables, launches=1))
    file.touch()
    assert site.sweep(site.study(tables, launches=2)).succeeded
    file.write_text("SwitchName=other Nodes=n[1-2]\n")
    with pytest.raises(InputError, match=r"different input files \(.*input\)"):
        site.sweep(site.study(tables, launches=3))


def test_a_changed_wrapper_needs_a_new_folder(site):
    site.sweep(site.study(launches=1))
    extend(site.launcher, "# tuned\n")
    with pytest.raises(InputError, match=r"different input files \(.*mpirun\)"):
        site.sweep(site.study())


def test_a_file_is_remembered_while_the_study_leaves_it_out(site, file):
    other = shutil.copy(file, site.folder / "other")
    for each in (file, other):
        assert site.sweep(site.study(naming(each, "[vary]\nrank_map = [@]"), launches=1)).succeeded
    extend(file, "more\n")
    with pytest.raises(InputError, match="different input files"):
        site.sweep(site.study(naming(file, "[vary]\nrank_map = [@]")))


@pytest.mark.parametrize("tables", ["[options]\nwisdom = @", "[environment]\nUCX_LOG_FILE = @"])
def test_a_file_that_launches_add_to_stops_nothing(site, file, tables):
    for launches in (2, 3):
        study = load_study(site.study(naming(file, tables), launches=launches))
        sweep = Sweep(study, load_machine(site.machine), site.out)
        carry_out([sweep], lambda each: extend(file, f"plan {each.remaining()}\n"))
    assert len(site.launches()) == 3


def test_an_input_that_changes_stops_a_running_sweep(site, file):
    study = load_study(site.study(naming(file, "[options]\nrank_map = @")))
    with pytest.raises(InputError, match="input changed during the sweep"):
        sweep = Sweep(study, load_machine(site.machine), site.out)
        carry_out([sweep], lambda each: each.remaining() == 2 and extend(file, "more\n"))
    assert len(site.launches()) == 1


@pytest.mark.parametrize(("more", "launches"), [("", 2), ("more\n", 0)])
def test_an_input_that_changes_stops_a_queued_job(site, cluster, file, more, launches):
    cluster.configure("launcher = 'mpich'", "pbs")
    site.gyrobench("sweep", site.study(naming(file, "[options]\nrank_map = @")), "--out", site.out)
    extend(file, more)
    cluster.run_all()
    assert len(site.launches()) == launches


@pytest.mark.parametrize("left", ["launches", "jobs"])
def test_what_a_removed_sweep_left_behind_is_not_taken_in(site, left):
    (site.out / left / "old").mkdir(parents=True)
    with pytest.raises(InputError, match=f"{left} is not empty, and no sweep.json"):
        site.sweep(site.study())


@pytest.mark.parametrize("command", ["validate", "accept"])
def test_no_other_command_launches_into_a_sweeps_folder(site, command):
    site.sweep(site.study(launches=1))
    site.use_real_programs()
    outcome = site.gyrobench(command, "--out", site.out)
    assert (outcome.status, "is a sweep's folder" in outcome.err) == (2, True), outcome.err
