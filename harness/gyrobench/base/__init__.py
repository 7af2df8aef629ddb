"""What every part needs: errors, text, TOML, units, locks, files, and running a command."""

__version__ = "0.2.0"
