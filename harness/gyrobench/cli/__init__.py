"""The command line."""

from gyrobench.base.signals import exiting_on_signals


def main() -> None:
    with exiting_on_signals():
        from gyrobench.cli.application import run  # slow enough for Ctrl-C to arrive in it

        run()
