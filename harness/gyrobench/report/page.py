"""Writes the report's files."""

import base64
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from math import ceil
from pathlib import Path

import matplotlib.style
from jinja2 import Environment, PackageLoader, StrictUndefined

from gyrobench.base import __version__
from gyrobench.base.files import output, write_output
from gyrobench.data.results import Results
from gyrobench.data.scale import Ladder
from gyrobench.report.blocks import Attachment, Block, Paragraph, Plot, Section
from gyrobench.report.proposal import write_proposal
from gyrobench.report.rungs import write_rungs
from gyrobench.report.sections import all_sections
from gyrobench.report.style import STYLE
from gyrobench.report.summary import write_summary
from gyrobench.report.verdict import write_verdicts

# A figure takes a second or two, and a page must stay within a minute or so, whatever its input.
_MOST_FIGURES = 48  # on a page
_ROWS_A_FIGURE = 25  # one with more counts as several
_MANY_RECORDS, _FEW_FIGURES = 10_000, 6  # for each sweep of a large report
_NOT_DRAWN = "This figure is not drawn, since the page is large."
_HOW_TO_DRAW = " 'gyrobench report --all-figures' draws it."
_NOT_ALL_SUCCEEDED = (
    "Some points were wrong, failed or timed out, or none could run. The sections after the verdict say which."
)


@dataclass(frozen=True)
class Chapter:
    title: str
    sections: Sequence[Section]
    prefix: str = ""  # of its figures' names
    description: str = ""
    warning: str = ""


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
            with output(self.folder / f"{stem}.png") as draft:
                figure.savefig(draft, format="png")
            figure.set_layout_engine("none")  # it is laid out now, and that is half the cost of a save
            with output(self.folder / f"{stem}.pdf") as draft:
                figure.savefig(draft, format="pdf", metadata={"CreationDate": None})
        return stem, base64.b64encode((self.folder / f"{stem}.png").read_bytes()).decode()

    def attach(self, prefix: str, attachment: Attachment) -> str:
        stem, _, extension = attachment.name.rpartition(".")
        name = f"{self._stem(prefix, stem)}.{extension}"
        write_output(self.folder / name, attachment.content)
        return name

    def _stem(self, prefix: str, name: str) -> str:
        stem = wanted = re.sub(r"[^a-z0-9]+", "-", f"{prefix} {name}".lower())[:120].strip("-")
        copy = 1
        while stem in self.taken:
            copy += 1
            stem = f"{wanted}-{copy}"
        self.taken.add(stem)
        return stem


def write_report(everything: Sequence[Results], folder: Path, *, all_figures: bool = False) -> Path:
    write_summary(folder / "summary.csv", everything)
    write_verdicts(folder / "verdict.json", everything)
    write_rungs(folder / "scaling.csv", everything)
    if ladders := [each for each in everything if isinstance(each, Ladder)]:
        write_proposal(folder / "scaling.pdf", ladders)
    chapters = [
        Chapter(
            results.title,
            all_sections(results),
            prefix=results.folder.resolve().name if len(everything) > 1 else "",
            description=results.study.get("description", ""),
            warning="" if results.succeeded else _NOT_ALL_SUCCEEDED,
        )
        for results in everything
    ]
    records = sum(len(each.records) for results in everything for each in results.points)
    figures = sum(_cost(block) for each in chapters for section in each.sections for block in section.blocks)
    if not all_figures and (records > _MANY_RECORDS or figures > _MOST_FIGURES):
        few = [thinned for each in chapters for thinned in _within(_FEW_FIGURES, [each], _HOW_TO_DRAW)]
        chapters = list(_within(_MOST_FIGURES, few, _HOW_TO_DRAW))
    return _render(folder / "report.html", chapters, "summary.csv")


def write_page(path: Path, chapters: Sequence[Chapter], data_file: str) -> Path:
    return _render(path, list(_within(_MOST_FIGURES, chapters)), data_file)


def _cost(block: Block) -> int:
    return ceil(block.rows / _ROWS_A_FIGURE) if isinstance(block, Plot) else 0


def _within(budget: int, chapters: Sequence[Chapter], advice: str = "") -> Iterator[Chapter]:
    """With a sentence in place of each figure that the budget no longer covers."""

    def kept(block: Block) -> Block:
        nonlocal budget
        if _cost(block) > budget:
            return Paragraph(_NOT_DRAWN + advice)
        budget -= _cost(block)
        return block

    for chapter in chapters:
        yield replace(chapter, sections=[Section(own.title, list(map(kept, own.blocks))) for own in chapter.sections])


def _render(path: Path, chapters: Sequence[Chapter], data_file: str) -> Path:
    templates = Environment(
        loader=PackageLoader("gyrobench", "report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    page = templates.get_template("report.html").render(
        chapters=chapters, figures=_Figures(path.parent / "figures"), data_file=data_file, version=__version__
    )
    write_output(path, page)
    return path
