$(eval $(call test_program,far_corner,tests/skeletons/transpose/far_corner.f90 skeletons/transpose/pattern.f90,checks))
