"""Runs gyrobench's programs, keeps their records and reports on them.

The command line and the files that it writes are the public interface. Every module here is internal.
"""

__version__ = "0.1.0"
