"""The programs under an MPI that a site has set up in its own way, and within the thread level that they ask for."""

import pytest

from conftest import is_open_mpi

SMALL = {
    "transpose": ["--grid", "32,24"],
    "gts": ["--particles-per-rank", "500"],
    "gyro": ["--grid", "8,4,4,2,2"],
    "nemorb": ["--grid", "4,32,16"],
    "gkv": ["--grid", "8,10,5,4,4,1"],
}
BRIEF = ["--steps", "1", "--warmup", "0"]


@pytest.mark.parametrize("program", SMALL)
def test_without_shared_windows_no_variant_aborts_and_auto_runs(launch, program):
    if not is_open_mpi():
        pytest.skip("OMPI_MCA_osc is Open MPI's")
    outcome = launch(program, *SMALL[program], *BRIEF, "--variant", "all", ranks=2, env={"OMPI_MCA_osc": "ucx"})
    records = {record["variant"]: record for record in outcome.records}
    assert records["auto"]["verified"]
    assert all(record.get("verified") or record["unavailable"] for record in records.values())
    if "direct" in records:
        assert "add sm to the components in OMPI_MCA_osc" in records["direct"]["unavailable"]


@pytest.mark.parametrize(("variant", "alone"), [("assistant-dynamic", False), ("polled", True)])
def test_mpis_clock_is_not_read_beside_the_progress_thread(launch, variant, alone):
    """MPI_THREAD_SERIALIZED forbids two MPI calls at once. `polled` has no such thread, and shows that we would see."""
    options = [*SMALL["gkv"], *BRIEF, "--procs", "2,1,1,1,1", "--variant", variant]
    outcome = launch("gkv", *options, ranks=2, spy=True, env={"INTERPOSER_LOG_CLOCK": "1"})
    calls = [message.call for message in outcome.messages if (message.rank, message.step) == (0, 1)]
    starts = [position for position, call in enumerate(calls) if call.startswith("I")]
    assert ("Wtime" in calls[starts[0] : starts[-1]]) == alone
