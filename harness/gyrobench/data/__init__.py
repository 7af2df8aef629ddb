"""Every stored format, with its version and its one reader."""
