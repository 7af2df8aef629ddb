"""The variables that tune MPI and OpenMP. The programs record those with the same prefixes."""

import os
import re

# Extended regular expressions, which a kit's scripts use too.
TUNING = "^(G?OMP|KMP|OMPI_MCA|MPICH|MPIR_CVAR|I_MPI|MV2|MVP|UCX|UCC|FI|PSM[23]|HCOLL|XOS_MMM_L)_"
# What the harness or a scheduler sets, and so differs between a login node and a job.
INCIDENTAL = "^(OMP_NUM_THREADS|OMPI_MCA_(plm|orte)_|I_MPI_HYDRA_)"


def tuning_variables() -> dict[str, str]:
    return {name: os.environ[name] for name in os.environ if re.match(TUNING, name) and not re.match(INCIDENTAL, name)}
