"""The heart of a report, on the terminal."""

from gyrobench.base.terminal import say, show_table
from gyrobench.data.results import Results
from gyrobench.report.summary import lost_table, problems_table, stalls_table, times_table, unfinished_sentence
from gyrobench.report.verdict import verdict
from gyrobench.report.views import views_of

_MOST_VIEWS = 16
_MOST_ROWS = 200


def show_digest(results: Results) -> None:
    views = views_of(results)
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
        say(verdict(view, view.xs[-1]))
    if len(views) > _MOST_VIEWS:
        say(f"\nThese are the first {_MOST_VIEWS} of {len(views):,} tables. The report has all.")
    if results.pending:
        say(f"\n{unfinished_sentence(results)}")
    for status, points, reason in problems_table(results).rows:
        say(f"\n{status.capitalize()}: {points}\n  {reason}")
    for title, table in ("Lost launches", lost_table(results)), ("Stalls", stalls_table(results)):
        if table.rows:
            say(f"\n{title}: {len(table.rows)}. {table.caption}")
            show_table(table.header, table.rows[:_MOST_VIEWS])
