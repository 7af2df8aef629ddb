"""A tender whose problem is the buyer's own deck."""

import json
import shutil
from pathlib import Path

import pytest

from conftest import BUILD
from gyrobench.base.errors import InputError
from gyrobench.data.results import load_results
from gyrobench.suites.procurement import rules
from gyrobench.suites.procurement.bids import study_text
from gyrobench.suites.procurement.classes import load_class
from gyrobench.suites.procurement.entries import read_bid
from gyrobench.suites.procurement.packs import _class_text
from skeletons.replay import decks

CLASS = 'launches = 6\nsteps = 2\n[problems.iter_2]\ndeck = "case"\nset = "N_THETA=8"\n'


@pytest.fixture
def size_class(gyrobench):
    decks.cgyro(Path("case"), n_toroidal=2, nonlinear_flag=1)
    Path("buyers.toml").write_text(CLASS)
    return load_class("buyers.toml")


def test_a_vendor_bids_from_the_packs_class_alone_and_cannot_shrink_the_deck(gyrobench, size_class, monkeypatch):
    monkeypatch.setenv("GYROBENCH_BUILD", str(BUILD))
    Path("class.toml").write_text(_class_text(size_class))
    shutil.rmtree("case")
    outcome = gyrobench("bid", "class.toml", "--ranks", 2, "--tier", "baseline", "--out", "bid")
    assert outcome.status == 0, outcome
    assert gyrobench("bundle", "bid").status == 0
    assert read_bid(Path("bid.tar.gz"), size_class).faults == []
    assert read_bid(Path("bid.tar.gz"), load_class("smoke")).unscored == ["iter_2-baseline"]
    assert load_results(Path("bid/iter_2-baseline"))[0].tier == "baseline"
    study = json.loads(Path("bid/iter_2-baseline/sweep.json").read_text())["study"]
    records = list(map(json.loads, Path("bid/iter_2-baseline/records.jsonl").read_text().splitlines()))

    def faults():
        found = (*rules.study_faults(study, size_class, "iter_2", "baseline"),)
        return " ".join((*found, *rules.record_faults(records, size_class, "iter_2", "baseline")))

    study["options"]["mpi_rank_order"] = 1
    assert (faults(), records[0]["parameters"]["n_theta"]) == ("", 8)
    study["options"]["n_theta"] = 4
    study["deck"]["overrides"] = {}
    records[0]["parameters"]["case"] = "cgyro-another"
    study["ranks"], records[0]["ranks"] = [1], 1
    assert faults().count("one rank has none") == 2
    for fault in ("it sets 'n_theta'", "its deck is not the class's", "case is cgyro-another"):
        assert fault in faults()


def test_prepare_does_not_call_a_decks_rank_count_its_most(gyrobench, size_class):
    row = gyrobench("bid", "buyers.toml", "--ranks", 2, "--out", "bid", "--prepare").out.splitlines()[2].split()
    assert (row[0], row[-1]) == ("iter_2-baseline.toml", "MiB")


def test_a_vendor_is_offered_only_the_keys_of_the_decks_own_code(size_class):
    offered = study_text(size_class, "iter_2", "baseline", 2, 1).splitlines()[1]
    assert "toroidals_per_proc" in offered
    assert "proc" not in offered.replace("toroidals_per_proc", "")


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [("iter_2", "gkv", "a plain name that no skeleton has"), ("N_THETA=8", "N_XI=3", "N_XI must be even")],
)
def test_a_class_with_a_bad_deck_is_refused(size_class, old, new, reason):
    Path("buyers.toml").write_text(CLASS.replace(old, new))
    with pytest.raises(InputError, match=reason):
        load_class("buyers.toml")
