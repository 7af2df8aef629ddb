"""What a vendor may change in the sources and the build. All else is guarded."""

import hashlib
import re
from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase

from gyrobench.base.units import some
from gyrobench.data.records import Record, dig

Sources = Mapping[str, bytes]

# The timed work and its messages.
_OPEN = (
    *("collectives/*", "shifter/*", "kernels/fft/planner.f90", "common/prefetch.*"),
    *("skeletons/gkv/kernels.f90", "kernels/step/*", "kernels/filter/*"),
    *(f"skeletons/gyro/{name}" for name in ("bracket*", "schemes/*", "collisions.f90", "linear.f90")),
)
# Among those: the plans, by which the traffic is judged, and what the checks rely on.
_GUARDED = (
    *("*plan.f90", "shifter/array.f90", "shifter/store.f90", "shifter/torus.f90", "kernels/filter/response.f90"),
    *("collectives/halo.f90", "collectives/layout.f90", "collectives/layouts/*", "collectives/patch.f90"),
    *(f"kernels/step/{name}.f90" for name in ("defaults", "domain", "problem")),
)
# Where a stored bundle's sources may have these folders.
_FORMERLY = {
    "common/fft/": "kernels/fft/",
    "skeletons/gkv/schedule/": "kernels/step/",
    "skeletons/nemorb/filter/": "kernels/filter/",
}
_CODE = (".f90", ".inc", ".c", ".h")

_DOUBLE_DIGITS = 53
_MODULE = re.compile(rb"(?im)^[ \t]*module[ \t]+(\w+)[ \t]*(?:[!;\r]|$)")
_COMMENT = re.compile(rb"(?m)^[ \t]*(?:!|//|/?\*[ *]).*")
_NARROW = re.compile(
    rb"(?i)\b(?:real(?:16|32)|c_float\w*|float|_Float16|fftwf_\w+|MPI_(?:REAL4?|COMPLEX8?|FLOAT)|selected_real_kind)\b"
    rb"|\b(?:real|complex)[ \t]*(?:\([ \t]*(?:kind[ \t]*=[ \t]*)?[24][ \t]*\)|\*[ \t]*4|::|,)"
)
_NARROWING_FLAG = re.compile(
    r"-freal-8-real-4|-m?pc(32|=?32)|-fimf-(precision[=:]low|accuracy-bits|max-error).*|-mlow-precision-.*"
    r"|-Mfp(relaxed|approx).*|-double-size=?32"
)
_PREPROCESSING_FLAG = re.compile(r"-cpp|-fpp|-Cpp|-Mpreprocess|-e[TZ]|(-x)?f(77|95)-cpp-input|@.+")


def digest(sources: Sources) -> str:
    """As driver/build.mk puts it into the programs."""
    listing = "".join(f"{hashlib.sha256(sources[name]).hexdigest()}  {name}\n" for name in sorted(sources))
    return hashlib.sha256(listing.encode()).hexdigest()


def may_change(name: str) -> bool:
    for former, folder in _FORMERLY.items():
        if name.startswith(former):
            return may_change(folder + name.removeprefix(former))
    return name.endswith(_CODE) and _matches(name, _OPEN) and not _matches(name, _GUARDED)


def _matches(name: str, patterns: tuple[str, ...]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)


def changed_files(ours: Sources, theirs: Sources) -> list[str]:
    return sorted(name for name in {*ours, *theirs} if ours.get(name) != theirs.get(name))


def change_faults(ours: Sources, reference: Sources) -> Iterator[str]:
    """Of the tuned tier."""
    changed = changed_files(ours, reference)
    if guarded := [name for name in changed if not may_change(name)]:
        names = some(guarded, 5, ", ")
        yield f"no tier may change the measuring code, the checks or the build, but these differ: {names}"
        return
    modules = {module for name, text in reference.items() if not may_change(name) for module in _modules(text)}
    for name in changed:
        if replaced := _modules(ours.get(name, b"")) & modules:
            yield f"{name} replaces the module {min(replaced).decode()}, which no tier may change"
        if _narrow_types(ours.get(name, b"")) > _narrow_types(reference.get(name, b"")):
            yield f"no tier may change the precision, but {name} gains a type that is not double precision"


def _modules(text: bytes) -> set[bytes]:
    return set(_MODULE.findall(text.lower()))


def _narrow_types(text: bytes) -> int:
    return len(_NARROW.findall(_COMMENT.sub(b"", text)))


def flag_faults(flags: str) -> Iterator[str]:
    for flag in (word.strip("'\"") for word in flags.split()):
        if _NARROWING_FLAG.fullmatch(flag):
            yield f"no tier may change the precision, but it is built with {flag}"
        if _PREPROCESSING_FLAG.fullmatch(flag):
            yield f"it is built with {flag}, which can change the sources unseen"


def build_faults(record: Record, sources_digest: str) -> Iterator[str]:
    if dig(record, "provenance.sources") != sources_digest:
        yield "it was built from other sources than the bundle's; give 'gyrobench bundle' the tree that built it"
    if (digits := dig(record, "provenance.real_digits")) != _DOUBLE_DIGITS:
        yield f"no tier may change the precision, but its reals have {digits} binary digits, not {_DOUBLE_DIGITS}"
    yield from flag_faults(str(dig(record, "provenance.flags")))
