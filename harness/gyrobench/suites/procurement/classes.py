"""A size class: the buyer's problems, weights and numbers of launches and steps."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, ValidationError, ValidationInfo, model_validator

from gyrobench.base.errors import InputError, unknown
from gyrobench.base.options import Options
from gyrobench.base.tomlfile import (
    Name,
    Numeric,
    Settings,
    file_or_shipped,
    first_problem,
    read_settings,
    shipped_in,
    snake_keys,
)
from gyrobench.data.records import SCHEMA, read_json, write_json
from gyrobench.stats.estimates import FEWEST_LAUNCHES
from gyrobench.study.decks import Deck
from gyrobench.study.decks.options import split_deck
from gyrobench.study.skeletons import SKELETONS, fixed_axis, program_of, rules_of, vendors_options
from gyrobench.study.study import Study

CLASS_FILE = "class.json"  # in a bid's folder and its bundle

_SHIPPED = Path(__file__).parent / "classes"
_UNSCORED = {"only", "ranks_per_node", "particles_per_rank"}
_LEAST_OFF_NODE = 0.01  # in a class for several nodes that gives no share
_BY_SKELETON = ("problems", "needs", "least_off_node")


def _with_deck(options: dict[str, Any], info: ValidationInfo) -> dict[str, Any]:
    """The class holds a deck whole, with its keys as the buyer set them, so that packs and bundles do."""
    if "deck" not in options:
        return options
    deck, rest = split_deck(options, info.context["home"] if info.context else Path())
    if deck.computation:
        raise ValueError("a deck is scored on its communication alone; leave out its timing")
    deck.legal_ranks()  # refuses what the real code would
    return {"deck": deck.model_dump(exclude_none=True), **rest}


_Share = Annotated[float, Numeric, Field(ge=0, le=1)]
_Problem = Annotated[dict[str, Any], BeforeValidator(snake_keys), AfterValidator(_with_deck)]


class SizeClass(Settings):
    name: str = ""
    description: str = ""
    extends: Name = ""
    launches: Annotated[int, Numeric, Field(ge=FEWEST_LAUNCHES, le=1000)] = 9
    steps: Annotated[int, Numeric, Field(ge=1)] = 10
    warmup: Annotated[int, Numeric, Field(ge=0)] = 2
    least_nodes: Annotated[int, Numeric, Field(ge=1)] = 1
    needs: Annotated[dict[str, list[str]], BeforeValidator(snake_keys)] = {}
    least_off_node: Annotated[dict[str, _Share], BeforeValidator(snake_keys)] = {}
    decides: Literal["whole", "per-node"] = "whole"
    deciding_tier: Literal["baseline", "tuned"] = "tuned"
    weights: Annotated[dict[str, Annotated[float, Numeric, Field(ge=0, le=1e9)]], BeforeValidator(snake_keys)] = {}
    problems: Annotated[dict[str, _Problem], BeforeValidator(snake_keys)] = {}

    @model_validator(mode="before")
    @classmethod
    def _extended(cls, table: Any) -> Any:
        """A problem that the file gives replaces the shipped one whole: its options depend on each other."""
        table = snake_keys(table)
        name = str(table.get("extends", "")).strip().lower()
        if not name:
            return table
        if name not in shipped_classes():
            raise ValueError(unknown("size class", name, shipped_classes()))
        parent = load_class(name).model_dump(exclude={"name"})
        own = {key: snake_keys(table.get(key, {})) for key in _BY_SKELETON}
        merged = {key: parent[key] | each if isinstance(each, dict) else each for key, each in own.items()}
        return parent | table | merged | {"extends": ""}

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        decks = [name for name, options in self.problems.items() if "deck" in options]
        for deck in decks:
            if deck in SKELETONS or not re.fullmatch(r"[a-z0-9_]{1,40}", deck):
                raise ValueError(
                    f"[problems.{deck}] is a deck, so it needs a plain name that no skeleton has: "
                    "up to 40 small letters, digits and underscores"
                )
        known = [*SKELETONS, *decks]
        for program in (*self.weights, *self.problems, *self.needs, *self.least_off_node):
            if program not in known:
                raise ValueError(unknown("skeleton", program, known))
            if program not in self.problems and self.weights.get(program):
                raise ValueError(f"{program} has a weight, but there is no [problems.{program}]")
            if name := min({*self.needs.get(program, ())} - {*rules_of(program).operations}, default=None):
                raise ValueError(unknown(f"{program} operation", name, rules_of(program).operations))
        for program, options in self.problems.items():
            _check_problem(program, options)
        if not self.scored:
            raise ValueError('no skeleton is scored; give [problems.NAME] tables, or extends = "paper"')
        return self

    @property
    def scored(self) -> dict[str, float]:
        """Each scored skeleton's share of the weight."""
        weights = {program: weight for program in self.problems if (weight := self.weights.get(program, 1.0))}
        return {program: weight / sum(weights.values()) for program, weight in weights.items()}

    def operations(self, program: str) -> list[str]:
        """Those that must send messages."""
        return self.needs.get(program, list(rules_of(program).operations) if self.least_nodes > 1 else [])

    def least_share(self, program: str) -> float:
        return self.least_off_node.get(program, _LEAST_OFF_NODE if self.least_nodes > 1 else 0)

    def options(self, program: str) -> Options:
        return {"steps": self.steps, "warmup": self.warmup, **self.problems[program]}

    def choices(self, program: str) -> list[str]:
        """The options that a vendor may write. Of a deck's keys, only its own code's."""
        options = vendors_options(program)
        if deck := self.problems[program].get("deck"):
            options = options - {*rules_of(program).tunable} | {*Deck.model_validate(deck).code.tunable}
        return sorted(options)

    def parameters(self, program: str) -> Options:
        """What a record must show. It names a deck by its case."""
        options = dict(self.options(program))
        if deck := options.pop("deck", None):
            options["case"] = Deck.model_validate(deck).case
        return options


def _check_problem(program: str, options: Options) -> None:
    skeleton = rules_of(program)
    try:
        Study(program=program_of(program), ranks=[1], options=dict(options))
    except ValidationError as error:
        raise ValueError(f"problems.{program}: {first_problem(error)}") from None
    if skeleton.size not in options:
        raise ValueError(f"[problems.{program}] needs '{skeleton.size}'")
    if skeleton.fixed_axis and not fixed_axis(program, options):
        axis, meaning = skeleton.fixed_axis
        example = "[N, 0]" if axis == 0 else "[0, N]"
        raise ValueError(f"[problems.{program}] needs procs = {example}, for N {meaning}")
    if key := min(options.keys() & _UNSCORED, default=None):
        raise ValueError(f"problems.{program}: a run with '{key}' is never scored")
    if key := min(options.keys() & vendors_options(program) - {"procs" if skeleton.fixed_axis else ""}, default=None):
        raise ValueError(f"problems.{program}: '{key}' is the vendor's to choose")


def shipped_classes() -> dict[str, Path]:
    return shipped_in(_SHIPPED)


def load_class(name: str) -> SizeClass:
    path = file_or_shipped("size class", name, shipped_classes())
    found = read_settings(path, SizeClass)
    return found.model_copy(update={"name": found.name or path.stem})


def keep_class(size_class: SizeClass, folder: Path, nodes_offered: int | None = None) -> None:
    kept = {"schema": SCHEMA, "class": size_class.model_dump(mode="json"), "nodes_offered": nodes_offered}
    write_json(folder / CLASS_FILE, kept)


def kept_offer(folder: Path) -> int | None:
    """The nodes that a bid offers."""
    nodes = read_json(folder / CLASS_FILE).get("nodes_offered") if (folder / CLASS_FILE).is_file() else None
    return nodes if type(nodes) is int and nodes > 0 else None


def kept_class(folder: Path) -> SizeClass | None:
    if not (folder / CLASS_FILE).is_file():
        return None
    kept = read_json(folder / CLASS_FILE).get("class")
    try:
        return SizeClass.model_validate(kept if isinstance(kept, dict) else {})
    except ValidationError:
        raise InputError(f"{folder / CLASS_FILE} is not a valid size class") from None
