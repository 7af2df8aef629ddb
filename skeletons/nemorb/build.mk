ifndef HAVE_MPI
$(eval $(call skip,gyrobench-nemorb,$(NO_MPI)))
else ifndef HAVE_FFTW
$(eval $(call skip,gyrobench-nemorb,$(NO_FFTW)))
else
$(eval $(call program,nemorb,$(wildcard skeletons/nemorb/*.f90),kernels,$(FFTW_LIBS)))
endif
