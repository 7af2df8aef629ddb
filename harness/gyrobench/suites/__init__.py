"""The judges. Each builds on sweeps and reports, and none imports another."""
