"""The one kind of error that a user can mend."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(Exception):
    """Bad input. The command line prints the message alone, and exits with status 2."""


def unknown(kind: str, name: str, valid: Iterable[str]) -> str:
    """Says that `name` is no known `kind`, and offers the nearest valid one, or else all of them."""
    choices = list(valid)
    nearest = get_close_matches(name.lower(), choices, n=1)
    advice = f"did you mean '{nearest[0]}'?" if nearest else f"choose from {', '.join(choices)}"
    return f"unknown {kind} {name!r}; {advice}"
