ifdef HAVE_MPI
$(eval $(call test_program,gyro-layouts,tests/collectives/gyro/layouts.f90,collectives))
endif
