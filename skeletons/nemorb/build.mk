ifneq ($(and $(HAVE_MPI),$(HAVE_FFTW)),)
# The filter is a library, since the particle solver runs on it too.
$(eval $(call library,nemorb,$(wildcard skeletons/nemorb/filter/*.f90)))
$(eval $(call program,nemorb,$(wildcard skeletons/nemorb/*.f90),nemorb collectives fft,$(FFTW_LIBS)))
else
$(eval $(call skip,gyrobench-nemorb,$(if $(HAVE_MPI),$(NO_FFTW),$(NO_MPI))))
endif
