# `make soak` repeats the shifters' consecutive-shift test with SOAK seeds, to bring out races and hangs.
SOAK ?= 50

.PHONY: soak
soak: system-packages
	@$(SET_UP) python test
	@$(MAKE) $(PARALLEL) test-programs
	@$(IN_VENV) GYROBENCH_SOAK=$(SOAK) pytest -x tests/shifter -k every_particle_arrives
