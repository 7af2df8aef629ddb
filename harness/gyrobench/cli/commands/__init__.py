"""Each file here declares the commands of one topic.

Whatever loads matplotlib, pandas or SciPy is imported inside its command, or it would slow every command's start.
"""
