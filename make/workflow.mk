# The README's two commands. Each builds in a second make, which sees the packages that set-up has just installed.

VENV ?= .venv
JOBS ?= $(shell nproc 2>/dev/null || getconf _NPROCESSORS_ONLN)
# Inside `make -j`, the job server decides.
PARALLEL = $(if $(findstring jobserver,$(MAKEFLAGS)),,-j$(JOBS))
SET_UP   = VENV=$(call shell_quote,$(VENV)) tools/set-up
IN_VENV  = PATH=$(call shell_quote,$(abspath $(VENV))/bin):"$$PATH" GYROBENCH_BUILD=$(call shell_quote,$(abspath $(BUILD)))

.PHONY: demo test lint lint-folders set-up system-packages

system-packages:
	@$(SET_UP) system

set-up: system-packages
	@$(SET_UP) python

# DEMO names the programs to run; by default, all.
demo: set-up
	@$(MAKE) $(PARALLEL) all SIMGRID=no
	@$(IN_VENV) gyrobench demo $(DEMO)

# A Fortran folder uses only folders above it. See docs/architecture.md.
lint-folders:
	awk -f make/folders.awk $$(find common devices collectives shifter kernels driver skeletons solver -name '*.f90')

lint: lint-folders
	@$(SET_UP) python test
	$(VENV)/bin/ruff check
	$(VENV)/bin/ruff format --check
	$(VENV)/bin/mypy
	$(VENV)/bin/lint-imports
	$(VENV)/bin/fortitude check

# TESTS holds arguments for pytest, such as a folder or -k NAME.
test:
	@$(SET_UP) system test
	@$(SET_UP) slurm
	@$(MAKE) $(PARALLEL) lint test-programs
	@$(IN_VENV) pytest --numprocesses 2 $(TESTS)
