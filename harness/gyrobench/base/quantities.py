"""Durations and amounts of memory, as people type them."""

import re
from datetime import time
from typing import Any

_SECONDS = {"s": 1, "sec": 1, "second": 1, "m": 60, "min": 60, "minute": 60, "h": 3600, "hour": 3600}
_SECONDS |= {"d": 86400, "day": 86400}
_POWERS = {"m": 2, "g": 3, "t": 4}
_NUMBER = r"(\d{1,9}(?:\.\d+)?) *"


def seconds_in(value: Any) -> int:
    """A bare number, or one colon, means different things to different schedulers, and is refused."""
    text = value.isoformat("seconds") if isinstance(value, time) else str(value).strip().lower()
    if parts := re.fullmatch(r"(?:(\d{1,4})-)?(\d{1,5}):([0-5]\d):([0-5]\d)", text):
        days, hours, minutes, seconds = (int(part or 0) for part in parts.groups())
        return ((days * 24 + hours) * 60 + minutes) * 60 + seconds
    if parts := re.fullmatch(f"{_NUMBER}({'|'.join(_SECONDS)})(?:(?<=[a-z]{{3}})s)?", text):
        return round(float(parts[1]) * _SECONDS[parts[2]])
    raise ValueError(f"{str(value)!r} is not a duration such as 90s, 30m, 12h or 12:00:00")


def clock(seconds: int) -> str:
    return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"


def bytes_in(value: Any) -> int:
    """G is GiB, as it is to a scheduler."""
    parts = re.fullmatch(_NUMBER + "([mgt])(ib|b|)", str(value).strip().lower())
    if not parts:
        raise ValueError(f"{str(value)!r} is not an amount of memory such as 256 GiB or 192000M")
    base = 1000 if parts[3] == "b" else 1024
    return int(float(parts[1]) * base ** _POWERS[parts[2]])
