"""A bundle is a gzipped tar of plain files, each listed in SHA256SUMS. It comes from a stranger: trust none of it."""

import gzip
import hashlib
import io
import re
import tarfile
import tempfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from gyrobench.base.errors import InputError
from gyrobench.base.files import checksum, output
from gyrobench.data.records import read_json
from gyrobench.site.host import usable_memory

MANIFEST = "bundle.json"
CHECKSUMS = "SHA256SUMS"
SWEEPS = "sweeps"
SOURCE = "source"

MOST_BYTES = 2**31
MOST_FILES = 400_000
_CHUNK = 2**20
_DEEPEST = 16
# Roughly the memory that reading a byte takes, and what each of these adds by starting an object.
_BYTE_COST = 4
_MARK_COSTS = {b",": 32, b":": 64, b"\n": 64, b"[": 96, b"{": 192}


def is_bundle(path: Path) -> bool:
    """By its name too, so that a damaged one is refused as a bundle."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(2) == b"\x1f\x8b" or path.name.endswith((".tar.gz", ".tgz"))


def pack(path: Path, files: Mapping[str, Path | bytes]) -> None:
    """The same files give the same bytes: no owner or time is kept. A failure leaves no file."""
    sizes = [len(content) if isinstance(content, bytes) else content.stat().st_size for content in files.values()]
    _check_limits(len(sizes) + 1, sum(sizes) + sum(len(name.encode(errors="replace")) + 67 for name in files))
    sums = []
    with (
        output(path) as draft,
        draft.open("wb") as raw,
        gzip.GzipFile("", "wb", 6, raw, mtime=0) as stream,
        tarfile.open(fileobj=stream, mode="w") as archive,
    ):
        for name, content in sorted(files.items()):
            _check_name(name)
            data = content if isinstance(content, bytes) else content.read_bytes()
            sums.append(f"{hashlib.sha256(data).hexdigest()}  {name}\n")
            _add(archive, name, data)
        _add(archive, CHECKSUMS, "".join(sums).encode())


def _add(archive: tarfile.TarFile, name: str, data: bytes) -> None:
    member = tarfile.TarInfo(name)
    member.size = len(data)
    archive.addfile(member, io.BytesIO(data))


@contextmanager
def unpacked(path: Path, parent: Path | None = None) -> Iterator[Path]:
    """Gives a temporary folder with the checked files. An error about one of them names the bundle instead."""
    with tempfile.TemporaryDirectory(prefix="gyrobench-bundle-", dir=parent) as temporary:
        folder = Path(temporary) / "bundle"
        folder.mkdir()
        try:
            _check_sums(folder, _extract(path, folder))
            read_json(folder / MANIFEST)
            yield folder
        except InputError as error:
            if str(folder) not in str(error) and not isinstance(error, _Refusal):
                raise
            raise InputError(f"{path}: {str(error).replace(f'{folder}/', '')}") from None


class _Refusal(InputError):
    """A fault of the archive itself."""


class _Bounded(gzip.GzipFile):
    """tarfile reads an extended header whole, however long it claims to be."""

    def read(self, size: int | None = -1) -> bytes:
        if size is None or not 0 <= size <= _CHUNK:
            raise _Refusal("it has an oversized header")
        return super().read(size)


class _Budget:
    """What a reader may have to hold. A few kilobytes can unpack to lists or lines that would fill any memory."""

    def __init__(self, path: Path) -> None:
        self._whole = self._left = min(2**29 + 1000 * path.stat().st_size, usable_memory())

    def spend_on(self, chunk: bytes) -> None:
        self.spend(_BYTE_COST * len(chunk) + sum(cost * chunk.count(mark) for mark, cost in _MARK_COSTS.items()))

    def spend(self, cost: int) -> None:
        self._left -= cost
        if self._left < 0:
            raise _Refusal(
                f"reading it would take over {self._whole / 2**30:.1f} GiB of memory, "
                "which is more than this computer has, or than records of its packed size can need"
            )


def _extract(path: Path, folder: Path) -> dict[str, str]:
    """Makes only plain files, by checked names, in a folder that began empty. So no link can lead out of it."""
    sums: dict[str, str] = {}
    total, budget = 0, _Budget(path)
    try:
        with _Bounded(path) as stream, tarfile.open(fileobj=stream, mode="r:") as archive:
            for number, member in enumerate(archive, start=1):
                total += abs(member.size)
                _check_limits(number, total)
                budget.spend(_BYTE_COST * (member.offset_data - member.offset) + 128 * len(member.pax_headers))
                if member.isdir():
                    continue
                name = member.name.removeprefix("./")
                _check_name(name)
                content = archive.extractfile(member) if member.isreg() and not member.issparse() else None
                if not content or member.size < 0:
                    raise _Refusal(f"{name} is not a plain file")
                try:
                    (folder / name).parent.mkdir(parents=True, exist_ok=True)
                    with (folder / name).open("xb") as file:
                        while chunk := content.read(_CHUNK):
                            budget.spend_on(chunk)
                            file.write(chunk)
                except (FileExistsError, NotADirectoryError):
                    raise _Refusal(f"it holds {name} twice, or as both file and folder") from None
                sums[name] = checksum(folder / name)
            # Reading to the end also checks gzip's own sum.
            if stream.read(_CHUNK).strip(b"\0") or stream.read(1):
                raise _Refusal("it has data after the end of the archive")
    except (tarfile.TarError, gzip.BadGzipFile, zlib.error, EOFError, ValueError, RecursionError) as error:
        raise _Refusal(f"it is damaged, or not a bundle: {error}") from None
    return sums


def _check_limits(files: int, size: int) -> None:
    if files > MOST_FILES or size > MOST_BYTES:
        raise _Refusal(f"a bundle holds at most {MOST_FILES:,} files and {MOST_BYTES / 2**30:g} GiB")


def _check_name(name: str) -> None:
    parts = name.split("/")
    plain = name.isprintable() and "\\" not in name and len(parts) <= _DEEPEST and len(name.encode()) < 1024
    if not plain or any(part in ("", ".", "..") or len(part.encode()) > 255 for part in parts):
        raise _Refusal(f"{name[:200]!r} is not a plain name inside the bundle")


def _check_sums(folder: Path, found: dict[str, str]) -> None:
    for name in (CHECKSUMS, MANIFEST):
        if name not in found:
            raise _Refusal(f"it has no {name}, so 'gyrobench bundle' did not make it")
    del found[CHECKSUMS]
    with (folder / CHECKSUMS).open(encoding="utf-8", errors="replace") as lines:
        for number, line in enumerate(lines, start=1):
            listed = re.fullmatch(r"([0-9a-f]{64})  (.+)\n?", line)
            if not listed:
                raise _Refusal(f"line {number} of {CHECKSUMS} is malformed")
            if listed[2] not in found:
                raise _Refusal(f"{listed[2]!r} was removed after packing")
            if found.pop(listed[2]) != listed[1]:
                raise _Refusal(f"{listed[2]} was altered after packing")
    if found:
        raise _Refusal(f"{min(found)} was added after packing")
