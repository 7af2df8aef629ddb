"""The layouts are those that the benchmarks print; the figures are made up."""

import pytest

from forecast.machines import HEADER
from gyrobench.base.errors import InputError
from gyrobench.data.timings import read_timings
from gyrobench.data.timings.printed import Stated

OSU = """
# OSU MPI All-to-All Personalized Exchange Latency Test v5.9
# Size       Avg Latency(us)
1                      10.25
1024                  300.50
1048576           2000000.75
"""
OSU_FULL = """# OSU MPI-CUDA Allreduce Latency Test v7.3
# Datatype: MPI_INT.
# Size       Avg Latency(us)   Min Latency(us)   Max Latency(us)  Iterations        Validation
4                       3.00              2.00              5.00        1000              Pass
"""
OSU_LATENCY = "# OSU MPI Latency Test v5.9\n# Size          Latency (us)\n0      1.10\n8      1.25\n"
PINGPONG = """#---------------------------------------------------
# Benchmarking PingPong
# #processes = 2
#---------------------------------------------------
       #bytes #repetitions      t[usec]   Mbytes/sec
            0         1000         2.00         0.00
         4096         1000         5.00       819.20
"""
PENCILS = "machine,build,side,grid,nodes,ranks_per_node,x_to_y,y_to_z,z_to_y,y_to_x\n"
BANNER = "Job 4711 started, nodes 4\n12 3.50\nLoading modules, done\n"
EPILOGUE = "srun: step 0 ended\n3 17.25\n\nJob 4711 used\n99999999 1.00\n"


def imb(processes=96, waiting=0, name="Alltoall"):
    idle = f"# ( {waiting} additional processes waiting in MPI_Barrier)\n" if waiting else ""
    return f"""# List of Benchmarks to run:

# {name}

#----------------------------------------------------------------
# Benchmarking {name}
# #processes = {processes}
{idle}#----------------------------------------------------------------
       #bytes #repetitions  t_min[usec]  t_max[usec]  t_avg[usec]
            0         1000         0.04         0.25         0.07
            8         1000        10.00        30.00        20.00
        65536           21      1000.00      3000.00      2000.00
       131072 time-out.; Time limit (secs_per_sample * msg_sizes_list_len) is over; use "-time X"
      1048576 out-of-mem.; needed X=   1.501 GB; use flag "-mem X" or MAX_MEM_USAGE>=X (IMB_mem_info.h)

"""


@pytest.fixture
def read(tmp_path):
    def run(text, nodes=None, per_node=None, encoding="utf-8"):
        (tmp_path / "file").write_bytes(text.encode(encoding))
        found, _ = read_timings(tmp_path / "file", Stated(nodes, per_node))
        return [
            (t.operation, t.nodes, t.ranks_per_node, t.bytes, round(t.seconds * 1e6, 3), t.statistic) for t in found
        ]

    return run


OSU_ROWS = [("alltoall", 4, 24, *row, "mean") for row in [(1, 10.25), (1024, 300.5), (1048576, 2000000.75)]]
IMB_ROWS = [("alltoall", 4, 24, 8, 30, "slowest"), ("alltoall", 4, 24, 65536, 3000, "slowest")]
CSV = HEADER + "m,alltoall,4,24,8,3e-05\nm,alltoall,4,24,65536,3.0e-03\n"
FORMATS = {"osu": (OSU, OSU_ROWS), "imb": (imb(), IMB_ROWS), "csv": (CSV, IMB_ROWS)}


@pytest.mark.parametrize("name", FORMATS)
def test_a_banner_crlf_and_a_byte_order_mark_change_nothing(read, name):
    text, rows = FORMATS[name]
    for saved in (text, BANNER + text + EPILOGUE, "\ufeff" + text.replace("\n", "\r\n"), text.rstrip()):
        assert read(saved, 4, 24) == rows
    assert read(text, 4, 24, "utf-16") == rows


@pytest.mark.parametrize("name", FORMATS)
def test_a_file_cut_off_anywhere_in_its_last_table_gives_only_true_rows(read, name):
    text, rows = FORMATS[name]
    for end in range(len(text)):
        found = read(text + text[:end], 4, 24)
        assert found == (rows + rows)[: max(len(rows), len(found))], text[:end]


def test_a_spreadsheet_may_put_semicolons_or_tabs_between_columns(read):
    assert read(CSV.replace(",", ";")) == read(CSV.replace(",", "\t")) == IMB_ROWS


def test_rank_labels_and_warnings_within_a_table_are_passed_over(read):
    noisy = OSU.replace("1024 ", "UCX WARN retry 3\n1024 ")
    assert read("".join(f" 0: {line}\n" for line in noisy.splitlines()), 4, 24) == OSU_ROWS


def test_the_slowest_rank_is_taken_where_it_is_printed(read):
    assert read(OSU_FULL, 2, 8) == [("allreduce", 2, 8, 4, 5, "slowest")]
    assert read("operation,nodes,ranks_per_node,bytes,seconds,statistic\nallreduce,2,8,4,3e-6,mean\n")[0][-1] == "mean"


def test_the_layout_comes_from_the_file_or_the_options(read):
    assert read("== Nodes = 4\n== Processes = 96\n" + OSU, per_node=7) == OSU_ROWS
    assert read(imb(), nodes=4) == read(imb(), per_node=24) == IMB_ROWS
    assert read(PINGPONG, nodes=2, per_node=24) == [("pingpong", 2, 1, 4096, 5, "slowest")]
    assert read(OSU_LATENCY, nodes=1) == [("pingpong", 1, 2, 8, 1.25, "slowest")]


def test_imbs_smaller_groups_fill_the_first_nodes(read):
    text = "".join(imb(count, 96 - count) for count in (2, 32, 48, 96)) + imb(name="Alltoallv")
    assert [row[1:3] for row in read(text, nodes=4)[::2]] == [(1, 2), (2, 24), (4, 24)]


def test_transposes_that_send_nothing_are_left_out(read):
    found = read(PENCILS + "m,gnu,8,1xP,2,4,1e-6,2e-6,3e-6,4e-6\n")
    assert [(row[0], *row[3:5]) for row in found] == [
        ("transpose y_to_z 1xP", 8192, 2),
        ("transpose z_to_y 1xP", 8192, 3),
    ]


@pytest.mark.parametrize(
    ("text", "stated", "message"),
    [
        (OSU, (), "give --measured-on FILE=NODES and --ranks-per-node"),
        (OSU, (4,), "give --ranks-per-node"),
        ("== Nodes = 4\n== Processes = 96\n" + OSU + OSU, (), "give --measured-on"),
        ("== Nodes = 4\n== Processes = 96\n" + OSU, (8,), "ran on 4 nodes, but --measured-on says 8"),
        (imb(), (), "on how many nodes"),
        (imb(), (5,), "96 processes cannot be shared evenly among 5"),
        (imb(), (None, 36), "do not fill nodes of 36"),
        (PINGPONG, (None, 24), "whether its ping-pong left the node"),
        (OSU_FULL.replace("Pass", "Fail"), (2, 8), "wrong data"),
        (imb(name="Bcast"), (4,), "no use for Bcast"),
        ("", (), "no timing"),
        (HEADER.replace("seconds", "seconds,low,high"), (), "it holds forecasts"),
        ("operation,nodes,bytes,seconds\n", (), "'ranks_per_node' is missing"),
        (HEADER + "m,altoall,2,4,8,1\n", (), "line 2: unknown operation 'altoall'; did you mean 'alltoall'"),
        (HEADER + "m,alltoall,2.5,4,8,1\n", (), "line 2: 'nodes' must be a whole number"),
        (HEADER + "m,alltoall,2,4,8\n", (), "line 2: it has 5 values for 6 columns"),
        *((HEADER + f"m,alltoall,2,4,8,{time}\n", (), "'seconds' must be") for time in ("nan", "-1", "0", "", "1e300")),
    ],
)
def test_what_a_file_does_not_state_is_never_guessed(read, text, stated, message):
    with pytest.raises(InputError, match=message):
        read(text, *stated)
