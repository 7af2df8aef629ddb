$(eval $(call library,collectives,$(wildcard collectives/*.f90 collectives/*/*.f90 collectives/*.c)))
