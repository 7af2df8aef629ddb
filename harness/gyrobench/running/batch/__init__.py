"""Sweeps that run as job scripts, while the harness is away.

A job and the harness meet only in the sweep's folder: the script leaves each launch's records and exit status there,
and a later harness collects them. The scheduler is asked only which jobs may still run.
"""
