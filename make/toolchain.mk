# Finds the compilers, their flags, and which optional libraries link.

ifeq ($(origin FC),default)
FC := $(firstword $(foreach name,mpifort mpif90,$(shell command -v $(name) >/dev/null && echo $(name))) mpifort)
endif

empty :=
space := $(empty) $(empty)
comma := ,
shell_quote = '$(subst ','\'',$(1))'

# $(call identify,COMPILER) changes whenever that name comes to mean another compiler or MPI.
identify = $(shell $(SEARCH_PATHS) sh make/identify.sh $(call shell_quote,$(1)))
# Before version 4.4, make keeps the variables of its command line from $(shell).
SEARCH_PATHS := $(foreach name,PATH CPATH LIBRARY_PATH LD_LIBRARY_PATH OMPI_FC MPICH_FC I_MPI_F90,\
                  $(if $(findstring command,$(origin $(name))),$(name)=$(call shell_quote,$($(name)))))
FC_IDENTITY := $(call identify,$(FC))
CC_IDENTITY := $(call identify,$(CC))

# $(call trial,TEST,NAME,FLAGS...) gives the first FLAGS with which make/probes/NAME.f90 passes that test of probe.sh,
# then the word "found"; or nothing. Each FLAGS is one shell word.
trial = $(shell $(SEARCH_PATHS) FC=$(call shell_quote,$(FC)) TOOLCHAIN=$(FC_IDENTITY) LDFLAGS=$(call shell_quote,$(LDFLAGS)) \
                sh make/probe.sh $(BUILD)/probe $(1) $(2) $(3))
flags_of = $(filter-out found,$(1))
probe = $(call trial,links,$(1),$(2))
probe_mpi_library = $(call trial,links_with_our_mpi,$(1),$(2))
first_understood = $(call flags_of,$(call trial,is_understood,plain,$(1)))

WARNINGS ?= $(call first_understood,'-Wall -Wextra')
WARNINGS := $(WARNINGS)
# For the files that stand in for a missing library.
ALLOW_UNUSED_ARGUMENTS := $(if $(WARNINGS),$(call first_understood,-Wno-unused-dummy-argument))
CHECKED_FFLAGS ?= -O1 -g $(call first_understood,'-fcheck=all$(comma)no-array-temps -Werror')

# GNU, LLVM and Cray; older Cray; Intel and NVIDIA; Fujitsu; NAG; IBM.
MODULE_FLAG ?= $(subst :,$(space),$(call flags_of,$(call trial,places_modules,folder,-J '-em -J' -module: -M -mdir: -qmoddir=)))
MODULE_FLAG := $(MODULE_FLAG)
OPENMP ?= $(call flags_of,$(call probe,openmp,-qopenmp -fopenmp -mp -homp -Kopenmp))
OPENMP := $(OPENMP)
# Intel's compiler leaves some atomic updates to a library that it does not link.
OPENMP_LIBS := $(filter -latomic,$(call probe,atomic,'$(OPENMP)' '$(OPENMP) -latomic'))
# Left alone, Intel's and NVIDIA's compilers loosen the arithmetic, and Intel's puts large arrays on the stack.
FFLAGS ?= $(strip -O3 -g $(call first_understood,-march=native -mcpu=native) \
                  $(call first_understood,'-fp-model=precise -heap-arrays' -Kieee))
FFLAGS := $(FFLAGS)
# The C kernels follow the Fortran's instruction set.
CFLAGS ?= -O3 -g -Wall -Wextra $(filter -march=% -mcpu=% -mavx%,$(FFLAGS))
# A build folder may be shared by several kinds of node.
PROCESSOR := $(if $(filter %native -xHost -xhost -fast,$(FFLAGS) $(CFLAGS)),\
               $(shell grep -m1 -E '^(model name|CPU part)' /proc/cpuinfo 2>/dev/null))

HAVE_MPI := $(call probe,mpi,$(call shell_quote,$(LDFLAGS)))

# fftw3.f03 is an include file, and gfortran looks for those neither in CPATH nor in /usr/include.
FFTW_IN_CPATH := $(patsubst %/fftw3.f03,%,$(firstword $(wildcard $(addsuffix /fftw3.f03,$(subst :, ,$(CPATH) $(C_INCLUDE_PATH))))))
FFTW_HEADERS  := $(or $(and $(FFTW_ROOT),$(FFTW_ROOT)/include),$(FFTW_INC),$(FFTW_IN_CPATH),/usr/include)
FFTW_INCLUDE  := -I$(FFTW_HEADERS)
# The libraries come from beside the headers. The system's need no path.
FFTW_PREFIX   := $(filter-out /usr,$(patsubst %/,%,$(or $(FFTW_ROOT),$(dir $(FFTW_HEADERS:/=)))))
FFTW_FOLDER   := $(patsubst %/,%,$(dir $(firstword $(wildcard $(foreach name,lib64 lib lib/*,$(FFTW_PREFIX:%=%/$(name)/libfftw3.*))))))
FFTW_PATH     := $(if $(FFTW_FOLDER),-L$(FFTW_FOLDER) -Wl$(comma)-rpath$(comma)$(FFTW_FOLDER))
# Where FFTW_ROOT holds no library, the linker would take the system's without a word.
FFTW_LIBS     ?= $(if $(and $(FFTW_ROOT),$(FFTW_PREFIX)),$(and $(FFTW_PATH),$(FFTW_PATH) -lfftw3),$(FFTW_PATH) -lfftw3)
HAVE_FFTW     := $(and $(FFTW_LIBS),$(call probe,fftw,$(call shell_quote,$(FFTW_INCLUDE) $(LDFLAGS) $(FFTW_LIBS))))

NO_MPI  := $(FC) cannot build a program that uses mpi_f08; set FC
NO_FFTW := FFTW 3 was not found$(if $(FFTW_ROOT), in FFTW_ROOT$(comma) $(FFTW_ROOT),; set FFTW_ROOT)
