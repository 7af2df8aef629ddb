PEERS := skeletons/transpose/peers

# Debian names ScaLAPACK after the MPI that it was built for.
MPI_NAME       := $(if $(findstring Open MPI,$(shell $(FC) --showme:version 2>&1)),openmpi,mpich)
SCALAPACK_LIBS ?= $(call flags_of,$(call probe,scalapack,$(foreach name,scalapack-$(MPI_NAME) scalapack,'$(LDFLAGS) -l$(name)')))
SCALAPACK_LIBS := $(SCALAPACK_LIBS)
FFTW_MPI_LIBS  ?= $(FFTW_PATH) -lfftw3_mpi -lfftw3_omp $(FFTW_LIBS)
HAVE_SCALAPACK := $(and $(SCALAPACK_LIBS),$(call probe,scalapack,$(call shell_quote,$(LDFLAGS) $(SCALAPACK_LIBS))))
HAVE_FFTW_MPI  := $(and $(HAVE_FFTW),$(FFTW_MPI_LIBS),\
                    $(call probe,fftw_mpi,$(call shell_quote,$(OPENMP) $(FFTW_INCLUDE) $(LDFLAGS) $(FFTW_MPI_LIBS))))

TRANSPOSE_SOURCES := $(wildcard skeletons/transpose/*.f90) \
    $(if $(HAVE_FFTW_MPI),$(PEERS)/fftw.f90 $(PEERS)/fftw_mpi.f90,$(PEERS)/fftw_absent.f90) \
    $(if $(HAVE_SCALAPACK),$(PEERS)/scalapack.f90,$(PEERS)/scalapack_absent.f90)
TRANSPOSE_LIBS := $(and $(HAVE_FFTW_MPI),$(FFTW_MPI_LIBS)) $(and $(HAVE_SCALAPACK),$(SCALAPACK_LIBS))

$(call objects,$(PEERS)/fftw_mpi.f90): private EXTRA_FFLAGS = $(FFTW_INCLUDE)
$(call objects,$(wildcard $(PEERS)/*_absent.f90)): private EXTRA_FFLAGS = $(ALLOW_UNUSED_ARGUMENTS)

ifdef HAVE_MPI
$(eval $(call program,transpose,$(TRANSPOSE_SOURCES),collectives $(and $(HAVE_FFTW_MPI),fft),$(TRANSPOSE_LIBS)))
$(if $(HAVE_FFTW_MPI),,$(eval $(call skip,the fftw peer,FFTW-MPI was not found; set FFTW_ROOT or FFTW_MPI_LIBS)))
$(if $(HAVE_SCALAPACK),,$(eval $(call skip,the scalapack peer,ScaLAPACK was not found; set SCALAPACK_LIBS)))
else
$(eval $(call skip,gyrobench-transpose,$(NO_MPI)))
endif
