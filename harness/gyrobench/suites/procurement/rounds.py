"""A bid is one campaign: its entries run in rounds, and none can be taken out and run again."""

import secrets
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from itertools import permutations
from pathlib import Path
from typing import Annotated, Self

from pydantic import Field

from gyrobench.base.errors import InputError
from gyrobench.base.units import some
from gyrobench.data.launches import LAUNCHES
from gyrobench.data.records import SCHEMA, Record, checked, read_json, write_json
from gyrobench.data.store import read_description
from gyrobench.running.sweep import Sweep

CAMPAIGN_FILE = "campaign.json"  # in a bid's folder and its bundle

_EntryName = Annotated[str, Field(pattern=r"^[a-z0-9_]{1,40}-[a-z]+$")]  # a skeleton or a deck, and a tier


@dataclass
class Campaign:
    id: str
    launches: dict[_EntryName, list[str]]  # by entry, all that were ever started or queued

    @classmethod
    def kept(cls, folder: Path) -> Self | None:
        path = folder / CAMPAIGN_FILE
        return checked(cls, read_json(path), path) if path.is_file() else None

    @classmethod
    def of(cls, sweeps: Sequence[Sweep], folder: Path) -> Self:
        """The one that the folder has begun, or else a new one. Refuses entries that are not its own, or not whole."""
        names = [sweep.folder.name for sweep in sweeps]
        campaign = cls.kept(folder)
        if not (campaign and any(campaign.launches.values())):
            campaign = cls(campaign.id if campaign else secrets.token_hex(8), {name: [] for name in names})
        elif campaign.launches.keys() != set(names):
            raise InputError(
                f"{folder} was begun with {', '.join(campaign.launches)}, and a bid's entries all run together; "
                "give the same class and --tier, or another --out"
            )
        elif fault := next(campaign._losses(folder), None):
            raise InputError(f"{folder}: {fault}; run the whole bid again, with another --out")
        for sweep in sweeps:
            sweep.identity["campaign"] = campaign.id
            sweep.store.check(sweep.identity)
        return campaign

    def keep(self, folder: Path) -> None:
        """Adds the launches that the folder's entries have gained, and forgets none."""
        self.launches = {name: sorted({*own, *_launches_in(folder / name)}) for name, own in self.launches.items()}
        write_json(folder / CAMPAIGN_FILE, {"schema": SCHEMA, **asdict(self)})

    def faults(self, folder: Path, records: Mapping[str, Sequence[Record]]) -> Iterator[str]:
        """Of the entries in a folder, whose `records` are given by name."""
        yield from self._losses(folder)
        for name in records:
            if foreign := _launches_in(folder / name) - set(self.launches.get(name, ())):
                yield f"{name}: these launches are from another run: {some(sorted(foreign), 3, ', ')}"
        # A queue starts jobs in an order of its own. The score's interval allows for that.
        if not any(record.get("job") for own in records.values() for record in own):
            starts = {name: sorted(map(started, own)) for name, own in records.items()}
            for ahead, behind in permutations(starts, 2):
                if any(early < late for early, late in zip(starts[ahead][2:], starts[behind], strict=False)):
                    yield f"its entries did not run in rounds: {ahead} was two launches ahead of {behind}"
                    return
        for name in records:
            if read_description(folder / name).get("campaign") != self.id:
                yield f"{name}: it was run in another campaign"

    def _losses(self, folder: Path) -> Iterator[str]:
        for name, own in self.launches.items():
            if gone := set(own) - _launches_in(folder / name):
                yield f"{name}: these launches were taken out of the campaign: {some(sorted(gone), 3, ', ')}"


def started(record: Record) -> str:
    """In UTC, spelt so that the earlier sorts first."""
    return str(record.get("started"))


def _launches_in(entry: Path) -> set[str]:
    return {path.parent.name for path in entry.glob(f"{LAUNCHES}/*/launch.json")}
