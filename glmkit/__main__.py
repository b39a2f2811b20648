"""`python -m glmkit` is the `glmkit` command."""

import sys

from glmkit.cli import main

if __name__ == "__main__":
    sys.exit(main())
