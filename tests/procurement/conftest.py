import signal
import sys
from collections import namedtuple

import pytest

from conftest import BUILD
from gyrobench import cli
from gyrobench.report import page
from procurement.tendering import Bench

Outcome = namedtuple("Outcome", "status out err")


@pytest.fixture
def gyrobench(tmp_path, monkeypatch, capfd):
    """Runs the real command line in the test's folder. Figures take a second each, so they are drawn on request."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("GYROBENCH_MACHINE", raising=False)
    monkeypatch.setattr(signal, "signal", lambda *_: None)

    def run(*words, draw=False):
        with monkeypatch.context() as patch:
            patch.setattr(sys, "argv", ["gyrobench", *map(str, words)])
            if not draw:
                patch.setattr(page._Figures, "save", lambda *_: ("", ""))
            capfd.readouterr()
            with pytest.raises(SystemExit) as ending:
                cli.main()
        return Outcome(ending.value.code or 0, *capfd.readouterr())

    return run


@pytest.fixture
def bench(gyrobench, monkeypatch):
    made = Bench(gyrobench)
    monkeypatch.setenv("GYROBENCH_BUILD", str(BUILD))
    monkeypatch.setattr("gyrobench.running.sweep.execute", made.execute)
    return made
