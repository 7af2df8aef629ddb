"""Study and machine files, as people type and save them."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gyrobench.base.errors import InputError
from gyrobench.base.options import arguments, parse_arguments
from gyrobench.site.machine import load_machine
from gyrobench.study.study import load_study

PLAIN = 'program = "nemorb"\nscaling = "strong"\nranks = [4]\n[options]\nranks_per_node = 2\n'


@pytest.fixture
def read(tmp_path):
    def read(content, load=lambda path: load_study(str(path))):
        path = tmp_path / "mine.toml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return load(path)

    return read


@pytest.mark.parametrize(
    "content",
    [
        PLAIN.encode("utf-8-sig"),
        PLAIN.encode("utf-16"),
        PLAIN.replace("\n", "\r\n"),
        PLAIN.replace("strong", "Strong").replace("nemorb", "NEMORB "),
        PLAIN.replace("[4]", "4"),
        PLAIN.replace("ranks_per_node", "ranks-per-node").replace("options", "Options"),
    ],
)
def test_other_spellings_mean_the_same(read, content):
    study = read(content)
    assert (study.program, study.scaling, study.ranks, study.options) == (
        "nemorb",
        "strong",
        [4],
        {"ranks_per_node": 2},
    )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("lanches = 3\n" + PLAIN, "unknown key 'lanches'; did you mean 'launches'?"),
        (PLAIN.replace("ranks = [4]\n", ""), "the key 'ranks' is missing"),
        (PLAIN.replace("[4]", "[0]"), "ranks: input should be greater than or equal to 1"),
        (PLAIN.replace("[4]", "[2.5]"), "ranks: input should be a valid integer"),
        (PLAIN.replace("[4]", "true"), "ranks: a number is needed"),
        (PLAIN.replace("[4]", "[]"), "ranks: the list is empty"),
        (PLAIN.replace("[4]", "[4, 4]"), "ranks: a value is listed twice"),
        (PLAIN.replace("strong", "stronk"), "'strong' or 'weak'"),
        ("timeout = nan\n" + PLAIN, "timeout"),
        (PLAIN + "launches = 3", "move it above"),
        (PLAIN + "variant = 'xor'", "use 'variants'"),
        (PLAIN + "ranks-per-node = 3", "two spellings"),
        (PLAIN + "grid = [[1, 2]]", "options.grid: an option is"),
        (PLAIN + "[vary]\nranks_per_node = [1]", "both fixed and in [vary]"),
        ("nodes = 2\n" + PLAIN, "'ranks' or 'nodes', not both"),
        (PLAIN + "[vary.environment]\nOMP_NUM_THREADS = [1, 2]", "use 'threads'"),
        (PLAIN + "[vary.environment]\n'A;B' = [1, 2]", "not a variable's name"),
        (PLAIN + "[vary.environment]\nA = [true]", "or false to leave it alone"),
        (PLAIN + "[at.8]\nsteps = 1", "[at.8]"),
        ("launches = 1000000\n" + PLAIN, "the limit is 100,000"),
        (PLAIN + "grid = 1,5", "line 6"),
        (PLAIN + "steps =\xa05", r"'steps =\xa05'"),
        (PLAIN.encode() + b"title = '\xe9'", "line 6 is not UTF-8"),
    ],
)
def test_a_mistake_is_named_with_its_file(read, content, message):
    with pytest.raises(InputError, match=r"mine\.toml: ") as refusal:
        read(content)
    assert message in str(refusal.value)


def test_a_misspelt_shipped_study_gets_the_nearest():
    with pytest.raises(InputError, match="did you mean 'nemorb-strong'"):
        load_study("nemorb-stong")


def test_a_machine_file(read):
    machine = read("Command = \"mpirun --hostfile 'my hosts'\"\n[environment]\nUCX_x = 1\n", load_machine)
    assert (machine.command, machine.environment) == (["mpirun", "--hostfile", "my hosts"], {"UCX_x": "1"})
    with pytest.raises(InputError, match="did you mean 'cores_per_node'"):
        read("core_per_node = 4", load_machine)
    with pytest.raises(InputError, match="not a variable's name"):
        read("[environment]\n'A;B' = 1", load_machine)


@settings(derandomize=True, max_examples=50, deadline=None)
@given(
    st.dictionaries(
        st.text("abc_", min_size=1).filter(lambda key: key[0] != "_"),
        st.just(True) | st.text("1,=- x'").filter(lambda value: not value.startswith("--")),
    )
)
def test_options_survive_the_command_line(options):
    assert parse_arguments(arguments(options)) == options
