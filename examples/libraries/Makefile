# Copy this folder anywhere. After `make install-libraries PREFIX=...` in gyrobench:
#   PKG_CONFIG_PATH=$PREFIX/lib/pkgconfig make && mpirun -n 4 ./transpose_and_shift
PACKAGE ?= gyrobench

# Modules can be read only by the compiler that wrote them.
FC := $(shell pkg-config --variable=fc $(PACKAGE))

transpose_and_shift: transpose_and_shift.f90
	$(FC) $(FFLAGS) $(shell pkg-config --cflags $(PACKAGE)) $< -o $@ $(shell pkg-config --libs $(PACKAGE))
