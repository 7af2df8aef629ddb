"""A file here defines `command`, and optionally `CONTEXT`, its Click context settings.

Import `gyrobench.report` inside the command: loading matplotlib would slow every other command's start.
"""
