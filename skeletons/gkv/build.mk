ifndef HAVE_MPI
$(eval $(call skip,gyrobench-gkv,$(NO_MPI)))
else ifndef HAVE_FFTW
$(eval $(call skip,gyrobench-gkv,$(NO_FFTW)))
else
# The flux-tube solver runs on this library too.
$(eval $(call library,gkv_schedule,$(wildcard skeletons/gkv/schedule/*.f90)))
$(eval $(call program,gkv,$(wildcard skeletons/gkv/*.f90),gkv_schedule collectives fft,$(FFTW_LIBS)))
endif
