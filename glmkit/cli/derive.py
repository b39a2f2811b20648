"""Show how a family is derived from its density, step by step."""

import argparse
import runpy
from pathlib import Path
from typing import Any

from glmkit.cli import margins
from glmkit.errors import InputError


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments."""
    parser.add_argument("family", help="a built-in name, margins, or your own FILE.py:VARIABLE")
    parser.add_argument("--link", help="a link other than the family's default")
    parser.add_argument("-o", "--output", metavar="FILE", help="a .tex, .pdf, .md or .txt file")
    parser.add_argument("--kernel", action="store_true", help="append the generated kernel")


def run(arguments: argparse.Namespace) -> int:
    """Print the derivation, or write it to a file."""
    import derivations

    if arguments.family == "margins":
        return margins.show(arguments)
    file, separator, variable = arguments.family.rpartition(":")
    if separator:
        family = derivation = _load(Path(file), variable)
        if not isinstance(derivation, derivations.Derivation):
            raise InputError(f"{variable} in {file} is not the result of derivations.derive")
        if arguments.link:
            derivation = derivation.with_link(arguments.link)
    else:
        family = arguments.family
        derivation = derivations.builtin(family, arguments.link)
    if arguments.kernel:
        from glmkit.families import kernel_source

        derivation = derivation.with_kernel(kernel_source(family, arguments.link))
    if arguments.output:
        derivation.save(arguments.output)
    else:
        print(derivation.text(), end="")
    return 0


def _load(file: Path, variable: str) -> Any:
    """Run a user's Python file, and return one of its variables."""
    if not file.is_file():
        raise InputError(f"there is no file {file}")
    variables = runpy.run_path(str(file))
    if variable not in variables:
        raise InputError(f"{file} defines no variable {variable!r}")
    return variables[variable]
