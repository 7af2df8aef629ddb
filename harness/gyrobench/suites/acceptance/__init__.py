"""Accepting a machine: short runs on nodes, pairs, switches and the whole, to name what is slow or broken."""
