"""Times glmkit beside its peers. Run `python -m benchmarks --help`."""

import os

# Importing adelie would otherwise pin this process, and so every other entry, to one core.
os.environ.setdefault("OMP_PROC_BIND", "FALSE")

# These can slow the peers, so they are only held to an older CPU when glmkit is.
if "NUMBA_CPU_NAME" not in os.environ:
    os.environ.pop("OPENBLAS_CORETYPE", None)
    os.environ.pop("OPENBLAS_L2_SIZE", None)
