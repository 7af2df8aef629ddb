"""The variables that tune MPI and OpenMP. The programs record those with the same prefixes."""

import os
import re

# Extended regular expressions, which a kit's scripts use too.
TUNING = "^(G?OMP|KMP|(OMPI|PRTE|PMIX)_MCA|MPICH|MPIR_CVAR|I_MPI|MV2|MVP|UCX|UCC|FI|PSM[23]|HCOLL|XOS_MMM_L|FLIB)_"
# What the harness or a scheduler sets, and so differs between a login node and a job.
INCIDENTAL = "^(OMP_NUM_THREADS|(OMPI|PRTE)_MCA_(plm|orte|prte)_|PMIX_MCA_mca_base_|I_MPI_HYDRA_)"
FOR_EVERY_RANK = f"{TUNING}|^LD_(LIBRARY_PATH|PRELOAD)$"


def for_every_rank(name: str) -> bool:
    return bool(re.match(FOR_EVERY_RANK, name)) and not re.match(INCIDENTAL, name)


def tuning_variables() -> dict[str, str]:
    return {name: os.environ[name] for name in os.environ if re.match(TUNING, name) and not re.match(INCIDENTAL, name)}
