ifdef HAVE_MPI
$(eval $(call test_program,long_texts,tests/skeletons/driver/long_texts.f90,checks))
endif
