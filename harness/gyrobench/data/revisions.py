"""What changed between revisions of the records, so that times from before and after are never taken for alike."""

from collections.abc import Iterator
from typing import Any

from gyrobench.data.records import Record

_ASSISTED = {"assistant-dynamic", "assistant-static", "auto", "all"}
_MULTI_STAGE = ("mpi-ms", "caf-ms")


def revision_of(record: Record) -> Any:
    return record.get("revision", 1)


def changed_facts(record: Record, study: Record) -> dict[str, Any]:
    """What two points of different revisions must share, beside their problem. CHANGELOG.md gives the reasons."""
    return dict(_second_revision(record, study))


def _second_revision(record: Record, study: Record) -> Iterator[tuple[str, Any]]:
    program, variant, parameters = record["program"], record["variant"], record.get("parameters") or {}
    if program in ("gkv", "fluxtube", "gyro"):
        yield "process grid", parameters.get("procs")
    if program == "nemorb":
        yield "spectrum", parameters.get("spectrum")
    if program in ("gts", "pic") and variant not in _MULTI_STAGE:
        yield "single-stage shift", revision_of(record)
    if program in ("gkv", "fluxtube") and {variant, *(study.get("variants") or ())} & _ASSISTED:
        # One such variant widens every rank of its study.
        yield "core for the progress thread", revision_of(record)
    if "simulated" in (record.get("conditions") or ()):
        yield "simulated collectives", revision_of(record)
    if _times_its_fft_plans(program, variant, parameters):
        # The first revision did not record it, and its sweeps shared plans unless the study said no.
        by_default = revision_of(record) == 1 and bool(study)
        asked = (study.get("options") or {}).get("wisdom", by_default)
        yield "sharing of FFT plans", bool(parameters.get("wisdom") or asked)


def _times_its_fft_plans(program: str, variant: str, parameters: Record) -> bool:
    if parameters.get("fftw_effort", "estimate") == "estimate":
        return False
    return {"transpose": variant == "fftw", "gyro": parameters.get("bracket") == "fft"}.get(program, True)
