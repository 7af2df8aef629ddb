# The table of docs/speed.md. It needs two idle cores. BENCH holds programs, or --launches N.
.PHONY: bench
bench: set-up
	@$(MAKE) $(PARALLEL) all
	@$(IN_VENV) python -m gyrobench.speed --wisdom $(BUILD)/bench.wisdom $(BENCH)
