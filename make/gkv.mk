# Reruns the masking measurement of docs/gkv.md. MASKING holds further options, such as --procs 1,2,1,1,1.
.PHONY: gkv-masking
gkv-masking: $(BUILD)/bin/gyrobench-gkv
	PYTHONPATH=tests python3 tests/skeletons/gkv/masking.py $(abspath $<) $(MASKING)
