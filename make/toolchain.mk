# Finds the compilers, their flags, and which optional libraries link.

ifeq ($(origin FC),default)
FC := $(firstword $(foreach name,mpifort mpif90,$(shell command -v $(name) >/dev/null && echo $(name))) mpifort)
endif

empty :=
space := $(empty) $(empty)
comma := ,
shell_quote = '$(subst ','\'',$(1))'

# $(call probe,NAME,FLAGS...) gives the first FLAGS with which make/probes/NAME.f90 links, then the word "found";
# or nothing. Each FLAGS is one shell word.
probe = $(shell FC=$(call shell_quote,$(FC)) sh make/probe.sh $(BUILD)/probe $(1) $(2))
flags_of = $(filter-out found,$(1))

IS_GNU := $(findstring GNU Fortran,$(shell $(FC) --version 2>/dev/null))
ifdef IS_GNU
WARNINGS       ?= -Wall -Wextra
CHECKED_FFLAGS ?= -O1 -g -fcheck=all,no-array-temps -Werror
MODULE_FLAG    ?= -J
# For the files that stand in for a missing library.
ALLOW_UNUSED_ARGUMENTS := -Wno-unused-dummy-argument
endif
CHECKED_FFLAGS ?= -O1 -g
MODULE_FLAG    ?= -module$(space)

NATIVE := $(call flags_of,$(call probe,plain,-march=native -mcpu=native))
OPENMP ?= $(call flags_of,$(call probe,openmp,-fopenmp -qopenmp -mp -homp -Kopenmp))
OPENMP := $(OPENMP)
FFLAGS ?= -O3 -g $(NATIVE)
# The C kernels follow the Fortran's instruction set.
CFLAGS ?= -O3 -g -Wall -Wextra $(filter -march=% -mcpu=% -mavx%,$(FFLAGS))

HAVE_MPI := $(call probe,mpi,$(call shell_quote,$(LDFLAGS)))

# fftw3.f03 is an include file, and gfortran does not look for those in /usr/include by itself.
FFTW_INCLUDE := -I$(or $(and $(FFTW_ROOT),$(FFTW_ROOT)/include),$(FFTW_INC),/usr/include)
FFTW_PATH    := $(if $(FFTW_ROOT),-L$(FFTW_ROOT)/lib -Wl$(comma)-rpath$(comma)$(FFTW_ROOT)/lib)
FFTW_LIBS    ?= $(FFTW_PATH) -lfftw3
HAVE_FFTW    := $(call probe,fftw,$(call shell_quote,$(FFTW_INCLUDE) $(LDFLAGS) $(FFTW_LIBS)))

NO_MPI  := $(FC) cannot build a program that uses mpi_f08; set FC
NO_FFTW := FFTW 3 was not found; set FFTW_ROOT
