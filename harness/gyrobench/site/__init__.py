"""The machine and its toolchain: how to build, launch and submit there."""
