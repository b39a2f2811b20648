"""Times glmkit beside its peers. Run `python -m benchmarks --help`."""

import os

# Importing adelie would otherwise pin this process, and so every other entry, to one core.
os.environ.setdefault("OMP_PROC_BIND", "FALSE")
