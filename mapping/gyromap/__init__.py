"""Places a program's ranks on a network. Internal: its public face is `gyrobench map`."""
