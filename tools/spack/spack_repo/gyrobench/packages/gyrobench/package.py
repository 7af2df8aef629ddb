"""A recipe for Spack 1.0 and later. docs/install.md says how to use it, and how far it has been checked."""

from pathlib import Path

from spack.package import conflicts, depends_on, variant, version
from spack_repo.builtin.build_systems.makefile import MakefilePackage


class Gyrobench(MakefilePackage):
    """Communication benchmarks and skeleton applications for gyrokinetic fusion codes: the programs and libraries."""

    # The clone that holds this recipe.
    git = Path(__file__).resolve().parents[6].as_uri()

    version("main", branch="main")

    variant("peers", default=True, description="Compare the transposes with FFTW-MPI's and ScaLAPACK's")
    variant("coarrays", default=False, description="Build the coarray shifters, with OpenCoarrays")

    depends_on("c", type="build")
    depends_on("fortran", type="build")
    depends_on("mpi@3:")
    depends_on("fftw@3.3: precision=double")
    depends_on("fftw+mpi+openmp", when="+peers")
    depends_on("scalapack", when="+peers")
    depends_on("opencoarrays", when="+coarrays")

    conflicts("%gcc@:10", msg="gfortran 11 is the oldest that has been tried")

    # `make test` installs packages, which a Spack build must not.
    build_time_test_callbacks = ()

    @property
    def build_targets(self) -> list[str]:
        spec = self.spec
        # Spack's compiler wrappers add the target's instruction set. An empty variable leaves a library out.
        settings = {"FC": spec["mpi"].mpifc, "FFLAGS": "-O3 -g", "FFTW_ROOT": spec["fftw"].prefix, "SIMGRID": "no"}
        if spec.satisfies("+peers"):
            settings["SCALAPACK_LIBS"] = spec["scalapack"].libs.ld_flags
        else:
            settings |= {"SCALAPACK_LIBS": "", "FFTW_MPI_LIBS": ""}
        if not spec.satisfies("+coarrays"):
            settings["CAFFLAGS"] = ""
        return [f"{name}={value}" for name, value in settings.items()]

    @property
    def install_targets(self) -> list[str]:
        return ["install", f"PREFIX={self.prefix}", *self.build_targets]
