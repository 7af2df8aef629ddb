"""A deck is a real code's input. It gives legal rank counts, tunable keys, and a schedule for `gyrobench-replay`."""

import hashlib
from bisect import bisect
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BaseModel, ConfigDict

from gyrobench.base.errors import InputError, unknown
from gyrobench.base.options import spelled
from gyrobench.base.text import decoded
from gyrobench.base.tomlfile import Count, listed
from gyrobench.base.units import counted
from gyrobench.study.decks.codes import Code, Entry, Refusal, Values, all_codes
from gyrobench.study.decks.schedule import Schedule

_LARGEST_DECK, _LARGEST_LOG = 2**20, 2**28


def _known_code(name: str) -> str:
    if name not in all_codes():
        raise ValueError(unknown("code", name, all_codes()))
    return name


class Computation(BaseModel):
    """What a rank computed in a step of one run of the real code."""

    model_config = ConfigDict(frozen=True)

    seconds: dict[str, float]  # by timer
    ranks: Count
    threads: Count | None = None  # if given, the work is shared between cores, not ranks

    def factor(self, ranks: int, threads: int) -> float:
        return self.ranks / ranks * (self.threads / threads if self.threads else 1)

    @property
    def rule(self) -> str:
        count, noun = (self.ranks * self.threads, "core") if self.threads else (self.ranks, "rank")
        return f"The work of a run on {counted(count, noun)} is shared evenly between the {noun}s."


class Deck(BaseModel):
    """It holds its files' text, so that a study stores it whole. Keys are in lower case, whatever the code's way."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    name: str
    code_name: Annotated[str, AfterValidator(_known_code)]
    files: dict[str, str]
    overrides: dict[str, str] = {}
    computation: Computation | None = None

    def __str__(self) -> str:
        return self.name

    @property
    def code(self) -> Code:
        return all_codes()[self.code_name]

    @cached_property
    def _entries(self) -> dict[str, Entry]:
        return self.code.read(self.files)

    @cached_property
    def values(self) -> Values:
        """Of every key that bears on the messages. Raises InputError for what the real code would refuse."""
        code = self.code
        entries = self._entries | {key: Entry(text, f"{self.name} as set") for key, text in self.overrides.items()}
        values = {}
        for key, rule in code.keys.items():
            if rule.required and key not in entries:
                raise InputError(f"{code.spelled(key)} is missing from {' and '.join(self.files)}")
            try:
                values[key] = rule.parse(entries[key].text) if key in entries else rule.default
            except ValueError as wanted:
                text, place = entries[key]
                raise InputError(f"{place}: {code.spelled(key)} must be {wanted}, but it is {text!a:.60}") from None
        try:
            code.check(values)
        except Refusal as refusal:
            place = next((entries[key].place for key in refusal.keys if key in entries), self.name)
            raise InputError(f"{place}: {refusal}") from None
        return values

    def _with(self, **fields: Any) -> Self:
        """Unlike `model_copy`, this leaves what was cached behind."""
        return type(self)(**{name: getattr(self, name) for name in type(self).model_fields} | fields)

    def with_settings(self, settings: Mapping[str, Any]) -> Self:
        """Overrides keys, or gives what a deck does not tell."""
        if not settings:
            return self
        texts = {key.strip().lower(): spelled(value).strip(" \t\"'") for key, value in settings.items()}
        if key := min(texts.keys() - self.code.keys.keys() - self._entries.keys(), default=None):
            raise InputError(unknown(f"{self.code_name} key", key, self.code.keys))
        return self._with(overrides=self.overrides | texts)

    def with_timing(self, path: Path, ranks: int | None = None, threads: int | None = None) -> Self:
        """Adds the computation of one run, from the code's own timing output."""
        timing = self.code.timing(path, _text_of(path, _LARGEST_LOG), self.values)
        if not (ranks := ranks or timing.ranks):
            raise InputError(f"{path} does not say how many ranks ran; give --timing-ranks, or timing_ranks in a study")
        return self.with_computation(Computation(seconds=timing.seconds, ranks=ranks, threads=threads))

    def with_computation(self, computation: Computation | None) -> Self:
        return self._with(computation=computation)

    @property
    def settings(self) -> Values:
        """Of the tunable keys."""
        return {key: self.values[key] for key in self.code.tunable}

    @property
    def assumed(self) -> Values:
        """What the deck does not tell, and the schedule depends on."""
        return {key: self.values[key] for key in self.code.assumed(self.values)}

    @property
    def case(self) -> str:
        """Alike for two decks only if their times may be compared: all but the tunable keys are the same."""
        ignored = {*self.code.tunable, *self.code.assumptions} - self.assumed.keys()
        own = {key: value for key, value in self.values.items() if value != self.code.keys[key].default}
        facts = [sorted(each for each in own.items() if each[0] not in ignored), self.computation]
        return f"{self.code_name}-{hashlib.sha256(repr(facts).encode()).hexdigest()[:12]}"

    def legal_ranks(self) -> list[int]:
        """With the deck's own settings, rising."""
        return self.code.rank_counts(self.values)

    def tunings(self) -> dict[int, list[Values]]:
        """For each rank count that the tunable keys can reach, rising, the settings that are legal there."""
        found: dict[int, list[Values]] = {}
        for settings in [self.settings, *(each for each in self.code.tunings(self.values) if each != self.settings)]:
            for ranks in self.code.rank_counts({**self.values, **settings}):
                found.setdefault(ranks, []).append(settings)
        return dict(sorted(found.items()))

    def check_ranks(self, ranks: int) -> None:
        legal = self.legal_ranks()
        if ranks in legal:
            return
        above = bisect(legal, ranks)
        nearest = legal[max(0, above - 1) : above + 1]
        counts = f"counts are {nearest[0]} and {nearest[1]}" if len(nearest) > 1 else f"count is {nearest[0]}"
        message = f"{self.name} cannot run on {ranks} ranks; the nearest legal {counts}"
        changes = [dict(each.items() - self.settings.items()) for each in self.tunings().get(ranks, [])]
        if changes:
            fewest = sorted(min(changes, key=len).items())
            message += f", or set {','.join(f'{self.code.spelled(key)}={value}' for key, value in fewest)}"
        raise InputError(message)

    def schedule(self, ranks: int, threads: int = 1) -> Schedule:
        self.check_ranks(ranks)
        schedule = self.code.schedule(self.values, ranks)
        told = {key: value for key, value in self.values.items() if key not in self.code.assumptions}
        notes = {"code": self.code_name, "case": self.case, **told, **self.assumed}
        if work := self.computation:
            factor = work.factor(ranks, threads)
            schedule = schedule.with_work({timer: seconds * factor for timer, seconds in work.seconds.items()})
            notes |= {"timing_ranks": work.ranks} | ({"timing_threads": work.threads} if work.threads else {})
        return replace(schedule, notes=notes, remark=self.remark)

    @property
    def remark(self) -> str:
        """What the reader of a time must know."""
        assumed = (f"It assumes {key}={value}." for key, value in self.assumed.items())
        return " ".join([self.computation.rule if self.computation else "This is communication alone.", *assumed])

    def memory_per_rank(self, ranks: int) -> int:
        """Roughly the real code's bytes. The replay's own are in its plan."""
        self.check_ranks(ranks)
        return self.code.memory(self.values, ranks)

    def fragment(self, settings: Values) -> str:
        """Lines to paste into the deck, in place of those that give these tunable keys."""
        return self.code.fragment(settings)


def assignments_in(typed: str | Iterable[str]) -> dict[str, str]:
    """From KEY=VALUE, of which each text may hold several, with commas between."""
    settings = {}
    for word in (each for text in listed(typed) for each in str(text).split(",")):
        key, equals, value = word.partition("=")
        if not (key.strip() and equals):
            raise InputError(f"a setting is KEY=VALUE, but {word!r} is not")
        settings[key] = value
    return settings


def as_option(settings: Values) -> str:
    """For the option `set`, under which keys that only change together can be one value of a study's [vary]."""
    return ",".join(f"{key}={value}" for key, value in settings.items())


def shipped_decks() -> dict[str, Path]:
    return {path.name: path for path in sorted((Path(__file__).parent / "shipped").iterdir())}


def names_deck(name: str) -> bool:
    """Whether a word that is no program's name was meant for a deck."""
    return name in shipped_decks() or "/" in name or "." in name or Path(name).exists()


def read_deck(name: str | Path, folder: Path = Path()) -> Deck:
    """A deck's file or folder, from `folder`, or a shipped deck's name. Its values are checked when first used."""
    path = folder / Path(name).expanduser()
    if not path.exists():
        if str(name) not in shipped_decks():
            raise InputError(f"there is no deck {str(path)!r}; the shipped ones are {', '.join(shipped_decks())}")
        path = shipped_decks()[str(name)]
    for code in all_codes().values():
        if paths := code.locate(path):
            title = (path if path.is_dir() else path.parent).resolve().name
            return Deck(name=title, code_name=code.name, files={x.name: _text_of(x, _LARGEST_DECK) for x in paths})
    raise InputError(f"{path} is no deck, which is {', or '.join(code.files for code in all_codes().values())}")


def _text_of(path: Path, largest: int) -> str:
    """Only comments may be other than ASCII, so their encoding does not matter."""
    try:
        with path.open("rb") as file:
            data = file.read(largest + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    if len(data) > largest:
        raise InputError(f"{path}: larger than {largest >> 20} MiB, so not the code's own file")
    return decoded(data, "replace")
