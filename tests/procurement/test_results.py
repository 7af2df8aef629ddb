"""How records are gathered into points."""

from gyrobench.data.results import load_results
from gyrobench.report.views import views_of
from procurement.fabricated import record, write_lines, write_sweep


def by_hand(tmp_path, *launches):
    records = [record("nemorb", "xor", [1], ranks=r, nodes=n, parameters=given) for r, n, given in launches]
    write_lines(tmp_path / "own.jsonl", records)
    return load_results(tmp_path / "own.jsonl")[0]


def test_defaults_that_follow_the_ranks_leave_a_curve_whole(tmp_path):
    results = by_hand(tmp_path, *((n, n, {"procs": [n, 1], "batch": 16 // n}) for n in (1, 2, 4)))
    assert [view.xs for view in views_of(results)] == [[1, 2, 4]]


def test_other_work_on_the_same_ranks_is_another_point(tmp_path):
    launches = [(4, 1, {"procs": [4, 1]}), (4, 1, {"procs": [1, 4]}), (4, 2, {"procs": [4, 1]})]
    assert [len(each.records) for each in by_hand(tmp_path, *launches, launches[0]).points] == [2, 1, 1]


def test_growing_problems_are_not_called_strong_scaling(tmp_path):
    results = by_hand(tmp_path, *((n, 1, {"grid": [4, 4, n]}) for n in (1, 2)))
    assert [view.scales for view in views_of(results)] == [False, False]


def test_one_unavailable_launch_leaves_the_others_their_time(tmp_path):
    declined = record("nemorb", "xor", [1], verified=False, unavailable="no memory", step_seconds=[])
    timed = [record("nemorb", "xor", [seconds]) for seconds in (1, 3)]
    for records in ([declined, *timed], [*timed, declined]):
        (results,) = load_results(write_sweep(tmp_path, records))
        assert (results.points[0].status, results.points[0].time.median, results.pending) == ("verified", 2, 0)
