"""`glmkit derive margins`, the one derivation that is not of a family."""

import argparse
from dataclasses import replace
from pathlib import Path

from glmkit.errors import InputError


def show(arguments: argparse.Namespace) -> int:
    """Print the derivation, or write it to a file."""
    from derivations import margins, render
    from derivations.codegen import pulls

    if arguments.link:
        raise InputError("margins is not a family, and takes no --link")
    page = replace(margins.page(), kernel=pulls.source() if arguments.kernel else "")
    if arguments.output:
        render.save(page, Path(arguments.output))
    else:
        print(render.text(page), end="")
    return 0
