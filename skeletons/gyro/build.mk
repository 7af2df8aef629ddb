GYRO_SOURCES := $(wildcard skeletons/gyro/*.f90 skeletons/gyro/*/*.f90)

ifndef HAVE_MPI
$(eval $(call skip,gyrobench-gyro,$(NO_MPI)))
else ifndef HAVE_FFTW
$(eval $(call skip,gyrobench-gyro,$(NO_FFTW)))
else
$(eval $(call program,gyro,$(GYRO_SOURCES),kernels,$(FFTW_LIBS)))
endif
