GTS_SOURCES := $(filter-out %/main.f90,$(wildcard skeletons/gts/*.f90))

ifndef HAVE_MPI
$(eval $(call skip,gyrobench-gts,$(NO_MPI)))
else
$(eval $(call program,gts,$(GTS_SOURCES) skeletons/gts/main.f90,shifter))
ifdef HAVE_CAF
$(eval $(call program,gts-caf,$(GTS_SOURCES) $(call caf_main,skeletons/gts/main.f90),shifter_caf,$(CAF_FLAGS)))
else
$(eval $(call skip,gyrobench-gts-caf,$(NO_CAF)))
endif
endif
