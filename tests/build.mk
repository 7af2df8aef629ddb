MPICC ?= mpicc

TEST_PROGRAMS += $(BUILD)/tests/interposer.so
$(BUILD)/tests/interposer.so: tests/interposer.c $(COMPILERS_USED)
	@mkdir -p $(@D)
	$(call say,compile)$(MPICC) -O1 -Wall -Wextra -shared -fPIC $< -o $@ -ldl

$(eval $(call library,checks,tests/checks.f90))
