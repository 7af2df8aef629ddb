"""The version is written in four places, since four tools read it."""

import re
import tomllib

from conftest import ROOT
from gyrobench import __version__


def test_every_place_has_the_same_version():
    assert tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"] == __version__
    assert re.findall(r"^version: (.*)", (ROOT / "CITATION.cff").read_text(), re.MULTILINE) == [__version__]
    assert re.findall(r':: version = "(.*)"', (ROOT / "driver/provenance.f90").read_text()) == [__version__]
