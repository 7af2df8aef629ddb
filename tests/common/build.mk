$(eval $(call test_program,common,tests/common/common.f90,checks))
