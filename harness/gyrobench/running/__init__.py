"""The only code that launches a program: launches, sweeps, jobs, kits and campaigns."""
