"""The heart of a report, on the terminal."""

from gyrobench.base.terminal import say, show_table
from gyrobench.data.results import Results
from gyrobench.data.scale import Ladder
from gyrobench.report.reach import main_view
from gyrobench.report.rungs import rungs_table
from gyrobench.report.summary import lost_table, problems_table, stalls_table, times_table, unfinished_sentence
from gyrobench.report.verdict import verdict_of
from gyrobench.report.views import views_of
from gyrobench.report.winner import winner_sentence

_MOST_VIEWS = 16
_MOST_ROWS = 200


def show_digest(results: Results) -> None:
    views = [] if isinstance(results, Ladder) else views_of(results)
    for view in views[:_MOST_VIEWS]:
        table = times_table(view)
        say(f"\n{view.heading(results.title)}")
        if results.size:
            say(results.size)
        show_table(table.header, table.rows[-_MOST_ROWS:])
        if len(table.rows) > _MOST_ROWS:
            say(f"These are the last {_MOST_ROWS} of {len(table.rows):,} rows. The report has all.")
        if table.caption:
            say(table.caption)
        if view is not main_view(results):
            say(winner_sentence(view, view.xs[-1]))
    if len(views) > _MOST_VIEWS:
        say(f"\nThese are the first {_MOST_VIEWS} of {len(views):,} tables. The report has all.")
    if isinstance(results, Ladder) and (main := main_view(results)):
        table = rungs_table(main)
        say(f"\n{results.title}\n{results.size}")
        show_table(table.header, table.rows)
        say(table.caption)
    if results.pending:
        say(f"\n{unfinished_sentence(results)}")
    for status, points, reason in problems_table(results).rows:
        say(f"\n{status.capitalize()}: {points}\n  {reason}")
    for title, table in ("Lost launches", lost_table(results)), ("Stalls", stalls_table(results)):
        if table.rows:
            say(f"\n{title}: {len(table.rows)}. {table.caption}")
            show_table(table.header, table.rows[:_MOST_VIEWS])


def show_verdict(results: Results) -> None:
    say(f"\nVerdict: {results.title}")
    for sentence in verdict_of(results).sentences:
        say(f"- {sentence}")
