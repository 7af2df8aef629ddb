"""Writes the report's files."""

import base64
import re
from collections.abc import Sequence
from pathlib import Path

import matplotlib.style
from jinja2 import Environment, PackageLoader, StrictUndefined

from gyrobench import __version__
from gyrobench.report.blocks import Attachment, Plot
from gyrobench.report.sections import all_sections
from gyrobench.report.style import STYLE
from gyrobench.report.summary import write_csv
from gyrobench.results import Results


class _Figures:
    """The folder of figures. Names are made safe and distinct, whatever a study calls things."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.taken: set[str] = set()
        folder.mkdir(parents=True, exist_ok=True)

    def save(self, prefix: str, plot: Plot) -> tuple[str, str]:
        """Gives the stem of its files, and the PNG in base64."""
        stem = self._stem(prefix, plot.name)
        with matplotlib.style.context(["default", STYLE]):
            figure = plot.draw()
            figure.savefig(self.folder / f"{stem}.png")
            figure.set_layout_engine("none")  # it is laid out now, and that is half the cost of a save
            figure.savefig(self.folder / f"{stem}.pdf", metadata={"CreationDate": None})
        return stem, base64.b64encode((self.folder / f"{stem}.png").read_bytes()).decode()

    def attach(self, prefix: str, attachment: Attachment) -> str:
        stem, _, extension = attachment.name.rpartition(".")
        name = f"{self._stem(prefix, stem)}.{extension}"
        (self.folder / name).write_bytes(attachment.content)
        return name

    def _stem(self, prefix: str, name: str) -> str:
        stem = wanted = re.sub(r"[^a-z0-9]+", "-", f"{prefix} {name}".lower())[:120].strip("-")
        copy = 1
        while stem in self.taken:
            copy += 1
            stem = f"{wanted}-{copy}"
        self.taken.add(stem)
        return stem


def write_report(everything: Sequence[Results], folder: Path) -> Path:
    figures = _Figures(folder / "figures")
    write_csv(folder / "summary.csv", everything)
    templates = Environment(
        loader=PackageLoader("gyrobench", "report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    chapters = [
        {
            "results": results,
            "prefix": results.folder.resolve().name if len(everything) > 1 else "",
            "sections": all_sections(results),
        }
        for results in everything
    ]
    page = templates.get_template("report.html").render(chapters=chapters, figures=figures, version=__version__)
    path = folder / "report.html"
    path.write_text(page, encoding="utf-8")
    return path
