HAVE_MPI4 := $(if $(PLATFORM),,$(call probe,mpi4,$(call shell_quote,$(LDFLAGS))))
COLLECTIVES_SOURCES := $(filter-out collectives/mpi4/%,$(wildcard collectives/*.f90 collectives/*/*.f90 collectives/*.c)) \
                       collectives/mpi4/$(if $(HAVE_MPI4),present,absent).f90

$(eval $(call library,collectives,$(COLLECTIVES_SOURCES)))
$(call objects,collectives/mpi4/absent.f90 collectives/public/alltoall_cache.f90): private EXTRA_FFLAGS = $(ALLOW_UNUSED_ARGUMENTS)
$(call objects,$(wildcard collectives/*.c)): $(wildcard collectives/*.h)
