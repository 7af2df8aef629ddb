"""Checks of figures. A figure that is missing or not finite never passes."""

from math import isfinite

from gyrobench.report.checks import Check


def holds(title: str, condition: bool, found: str, wanted: str) -> Check:
    return Check(title, found, wanted, "passed" if condition else "failed")


def within(title: str, found: float | None, expected: float, share: float) -> Check:
    """`share` is the relative tolerance, and `expected` is not zero."""
    wanted = f"{expected:.5g} within {100 * share:g}%"
    if found is None or not isfinite(found):
        return Check(title, "not a number", wanted, "failed")
    error = found / expected - 1
    return holds(title, abs(error) <= share, f"{found:.5g} ({error:+.2%})", wanted)


def at_most(title: str, found: float | None, limit: float) -> Check:
    if found is None or not isfinite(found):
        return Check(title, "not a number", f"at most {limit:.3g}", "failed")
    return holds(title, found <= limit, f"{found:.3g}", f"at most {limit:.3g}")
