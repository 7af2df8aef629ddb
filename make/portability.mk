# Other compilers, MPIs and processors. See CONTRIBUTING.md.
.PHONY: portability gfortran-11 aarch64 kernel-tests

MPIS ?= aarch64 system gfortran11 flang intel openmpi5 mpich
portability: set-up $(filter aarch64,$(MPIS))
	@$(IN_VENV) JOBS=$(JOBS) tools/smoke-toolchains $(BUILD)/portability $(filter-out aarch64,$(MPIS))

# RHEL 9's compiler, quickly. It has miscompiled code that it accepted, so each program must also plan a run.
gfortran-11:
	@$(SET_UP) system gfortran11
	@OMPI_FC=gfortran-11 $(MAKE) $(PARALLEL) all BUILD=$(BUILD)/gfortran-11 FFLAGS=-O0 WARNINGS= SIMGRID=no
	@for program in gkv gts gyro nemorb transpose fluxtube pic; do \
	    $(BUILD)/gfortran-11/bin/gyrobench-$$program --plan >/dev/null || exit; \
	done

# The copy and particle kernels, cross-compiled and run under QEMU.
aarch64:
	@$(SET_UP) system aarch64
	@$(MAKE) $(PARALLEL) kernel-tests BUILD=$(BUILD)/aarch64 FC=aarch64-linux-gnu-gfortran CC=aarch64-linux-gnu-gcc \
	    FFLAGS=-O3 CFLAGS='-O3 -Wall -Wextra -Werror' LDFLAGS= SIMGRID=no EMULATOR='qemu-aarch64 -L /usr/aarch64-linux-gnu'

# These need no MPI, so they name their sources where other tests link our libraries.
ifneq ($(filter kernel-tests,$(MAKECMDGOALS)),)
KERNEL_SOURCES := tests/checks.f90 $(addprefix common/,blocks.f90 hash.f90 kinds.f90 machine.f90 posix.c system.f90 text.f90) \
    $(addprefix collectives/,copy.f90 layout.f90 pairing.f90 patch.f90 copy_patch.c) \
    $(filter-out %/nodes.f90,$(wildcard collectives/layouts/*.f90)) \
    shifter/array.f90 shifter/kernels.c
KERNEL_TESTS := tests/collectives/patches.f90 tests/shifter/kernels.f90
FORTRAN_SOURCES += $(filter %.f90,$(KERNEL_SOURCES) $(KERNEL_TESTS))

$(BUILD)/kernels/%: $(call objects,tests/%.f90 $(KERNEL_SOURCES))
	@mkdir -p $(@D)
	$(call say,link)$(link)

.SECONDARY: $(call objects,$(KERNEL_SOURCES) $(KERNEL_TESTS))
kernel-tests: $(KERNEL_TESTS:tests/%.f90=$(BUILD)/kernels/%)
	@for test in $^; do $(EMULATOR) $$test && echo "$$test: passed" || exit; done
endif
