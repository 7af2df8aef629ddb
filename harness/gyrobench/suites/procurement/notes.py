"""A vendor's notes, which must reach the buyer as they were written."""

import codecs
from pathlib import Path

from gyrobench.base.errors import InputError

NOTES = "notes.txt"

_MOST_BYTES = 2**16
_MARKS = {
    "utf-32": (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE),
    "utf-16": (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE),
}


def _encoding(data: bytes) -> str:
    return next((name for name, marks in _MARKS.items() if data.startswith(marks)), "utf-8-sig")


def notes_to_pack(path: Path) -> bytes:
    """In UTF-8. An encoding that does not name itself cannot be guessed."""
    data = path.read_bytes()
    try:
        packed = data.decode(_encoding(data)).encode()
    except UnicodeError:
        packed = None
    if packed is None or b"\0" in packed:
        raise InputError(f"{path} is not UTF-8 text; save the notes as plain text, in UTF-8")
    if len(packed) > _MOST_BYTES:
        raise InputError(f"{path} is longer than the 64 KiB that the buyer's report shows; send the rest separately")
    return packed


def packed_notes(folder: Path) -> str:
    if not (folder / NOTES).is_file():
        return ""
    with (folder / NOTES).open("rb") as file:
        data, more = file.read(_MOST_BYTES), file.read(1)
    text = data.decode(_encoding(data), errors="backslashreplace")
    return f"{text}\n(The notes go on: 'gyrobench unpack' shows the rest.)" if more else text
