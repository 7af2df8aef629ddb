"""The one file that a buyer sends to the vendors. It holds only what is listed here, and none of the buyer's times."""

import json
import sys
import tempfile
from collections.abc import Iterator
from importlib import metadata
from math import nan
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

import gyromap
from gyrobench.base import __version__
from gyrobench.base.asking import ask
from gyrobench.base.errors import InputError
from gyrobench.base.files import check_plain, checksum
from gyrobench.base.terminal import say
from gyrobench.base.tomlfile import assignments
from gyrobench.base.units import counted, format_bytes, some
from gyrobench.data.bundles import MANIFEST, SOURCE, pack, unpacked
from gyrobench.data.records import SCHEMA, Record, dig, read_json
from gyrobench.site.sources import CARRIED, COMMIT, clone, commit_of, git, source_tree
from gyrobench.stats.estimates import Estimate
from gyrobench.study.skeletons import BASELINE, rules_of, vendors_options
from gyrobench.suites.procurement.changes import may_change
from gyrobench.suites.procurement.classes import SizeClass, load_class
from gyrobench.suites.procurement.contents import bundled_sources
from gyrobench.suites.procurement.entries import Bid, Entry, read_reference

_FILES = Path(__file__).parent / "pack_files"
_CLASS = "class.toml"
_PACKAGES = {"harness/gyrobench": Path(__file__).parents[2], "mapping/gyromap": Path(gyromap.__file__).parent}
_HARNESS_SUFFIXES = {".py", ".toml", ".json", ".html", ".sh", ".txt"}
_DOWNLOAD_SECONDS = 1800


def write_pack(size_class: SizeClass, reference: Path | None, wheels: Path | None, out: Path) -> None:
    tree, class_text = source_tree(), _class_text(size_class)
    commit, sources = commit_of(tree), bundled_sources(tree)
    if new := git(tree, "ls-files", "--others", "--", *sources).decode(errors="replace").splitlines():
        raise InputError(f"these sources are in no commit: {some(new, 5, ', ')}; commit them, or move them away")
    answers = _answers(read_reference(reference, size_class), sources, commit) if reference else {}
    needed = [each for each in metadata.requires("gyrobench") or () if "extra ==" not in each]
    pages = Environment(loader=FileSystemLoader(_FILES), autoescape=True, undefined=StrictUndefined)
    rules = pages.get_template("rules.html").render(
        size_class=size_class,
        class_text=class_text,
        commit=commit,
        skeletons={name: rules_of(name) for name in size_class.scored},
        open_sources=[name for name in sources if may_change(name)],
    )
    manifest = {"schema": SCHEMA, "harness": __version__, "commit": commit, "answers": answers}
    files: dict[str, Path | bytes] = {
        MANIFEST: json.dumps(manifest, indent=1).encode(),
        _CLASS: class_text.encode(),
        "rules.html": rules.encode(),
        "install.sh": _FILES / "install.sh",
        "requirements.txt": "".join(f"{each}\n" for each in needed).encode(),
        # Laid out as a clone, so that a vendor can edit the sources and build them where they lie.
        f"{SOURCE}/{COMMIT}": f"{commit}\n".encode(),
        **{f"{SOURCE}/{name}": content for name, content in (*sources.items(), *_harness())},
    }
    with tempfile.TemporaryDirectory() as scratch:
        if not wheels:
            words = [sys.executable, "-m", "pip", "download", "--only-binary", ":all:", "--dest", scratch, *needed]
            ask(words, "without --wheels, gathering them with pip", seconds=_DOWNLOAD_SECONDS)
        files |= {f"wheels/{path.name}": path for path in _wheels(wheels or Path(scratch), needed)}
        out.parent.mkdir(parents=True, exist_ok=True)
        pack(out, files)
    if not answers:
        say("It has no answers, so the vendors cannot check theirs before they bid. --reference adds them.")
    say(f"{out}: commit {commit}, {counted(len(files), 'file')}, {format_bytes(out.stat().st_size)}")
    say(f"A vendor unpacks it with tar in an empty folder, and follows rules.html.\nSHA-256 {checksum(out)}")


def read_pack(path: Path) -> Bid:
    """As a reference that has sources and answers, but no times."""
    with unpacked(path) as folder:
        answers = read_json(folder / MANIFEST).get("answers")
        if not (isinstance(answers, dict) and (folder / _CLASS).is_file()):
            raise InputError(f"{path} is not a pack: 'gyrobench pack' did not make it")
        size_class, tree = load_class(str(folder / _CLASS)), folder / SOURCE
        found = (each.relative_to(tree) for each in tree.rglob("*") if each.is_file())
        beside = (COMMIT, *_PACKAGES)
        sources = {each.as_posix(): (tree / each).read_bytes() for each in found if not str(each).startswith(beside)}
    untimed = Estimate(nan, nan, nan, 0, 0)
    entries = {(name, BASELINE): Entry(name, BASELINE, [each], 0, 0, untimed, "pack") for name, each in answers.items()}
    return Bid(path, size_class=size_class, entries=entries, sources=sources)


def _harness() -> Iterator[tuple[str, bytes]]:
    """Of a checkout, only what git tracks: a machine file may lie among the rest."""
    tree = clone()
    tracked = set(git(tree, "ls-files", "-z").decode(errors="replace").split("\0")) - {""} if tree else set()
    for place, package in _PACKAGES.items():
        decks = set(package.glob("study/decks/shipped/*/*"))
        wanted = (each for each in package.rglob("*") if each.suffix in _HARNESS_SUFFIXES or each in decks)
        for path in (each.relative_to(package) for each in wanted):
            name = f"{place}/{path.as_posix()}"
            if path.parts[0] != CARRIED and (name in tracked or not tracked):
                check_plain(package, [path])
                yield name, (package / path).read_bytes()


def _answers(reference: Bid, sources: dict[str, bytes], commit: str) -> dict[str, Record]:
    if changed := reference.changed_sources(Bid(Path(), sources=sources)):
        raise InputError(
            f"{reference.path} was run on other sources than these, so it would refuse every baseline made from the "
            f"pack; these differ: {some(changed, 5, ', ')}"
        )
    answers = {}
    for program, entry in reference.tier(BASELINE).items():
        record, tuning = entry.records[0], vendors_options(program)
        if (built := dig(record, "provenance.commit")) != commit:
            raise InputError(f"{reference.path} was built from commit {built}, and these sources are {commit}")
        problem = {key: value for key, value in record["parameters"].items() if key not in tuning}
        answers[program] = {"parameters": problem, "checksum": record.get("checksum"), "provenance": {"commit": commit}}
    return answers


def _wheels(folder: Path, needed: list[str]) -> list[Path]:
    found = sorted(folder.glob("*.whl"))
    names = {path.name.partition("-")[0].lower() for path in found}
    if lacking := [each for each in needed if each.partition(">")[0] not in names]:
        raise InputError(f"{folder} has no wheel for {', '.join(lacking)}")
    return found


def _class_text(size_class: SizeClass) -> str:
    """Whole, and without the comments of the buyer's own file."""
    settings = size_class.model_dump(mode="json", exclude={"extends", "problems"}, exclude_none=True)
    lines = [*assignments(settings), "\n[problems]", *assignments(size_class.problems)]
    return "\n".join(lines) + "\n"
