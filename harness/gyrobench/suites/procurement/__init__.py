"""Buying a machine on these benchmarks: size classes, bids, bundles, run rules and the score."""
