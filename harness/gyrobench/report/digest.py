"""The heart of a report, on the terminal."""

from gyrobench.report.summary import problems_table, times_table, unfinished_sentence
from gyrobench.report.verdict import verdict
from gyrobench.report.views import views_of
from gyrobench.results import Results
from gyrobench.terminal import say, show_table


def show_digest(results: Results) -> None:
    for view in views_of(results):
        table = times_table(view)
        say(f"\n{view.heading(results.title)}")
        if results.size:
            say(results.size)
        show_table(table.header, table.rows)
        if table.caption:
            say(table.caption)
        say(verdict(view, view.xs[-1]))
    if results.pending:
        say(f"\n{unfinished_sentence(results)}")
    for status, points, reason in problems_table(results).rows:
        say(f"\n{status.capitalize()}: {points}\n  {reason}")
