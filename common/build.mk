$(eval $(call library,common,$(wildcard common/*.f90 common/*.c common/program/*.f90) common/program/build_info.c))

# A copy of the sources without git can be given its commit: make COMMIT=...
COMMIT ?= $(or $(shell [ -e .git ] && git describe --always --dirty --abbrev=12 --exclude '*' 2>/dev/null),unknown)
COMMIT := $(COMMIT)
c_string = $(call shell_quote,"$(subst ",\",$(subst \,\\,$(strip $(1))))")

$(call objects,common/program/build_info.c): $(call remember,commit,$(COMMIT))
$(call objects,common/program/build_info.c): private EXTRA_CFLAGS = \
    -DCOMMIT=$(call c_string,$(COMMIT)) -DFLAGS=$(call c_string,$(FFLAGS) $(OPENMP))

# Apart from the rest, so that programs without FFTs need no FFTW.
ifdef HAVE_FFTW
$(eval $(call library,fft,$(wildcard common/fft/*.f90)))
$(call objects,common/fft/fftw.f90): private EXTRA_FFLAGS = $(FFTW_INCLUDE)
endif
