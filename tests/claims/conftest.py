import pytest

from gyrobench.report import page
from harness.conftest import cluster, own_environment, site  # noqa: F401


@pytest.fixture(autouse=True)
def no_drawing(monkeypatch):
    """A figure takes half a second."""
    monkeypatch.setattr(page._Figures, "save", lambda *_: ("", ""))
