"""Show how a family is derived from its density, step by step."""

import argparse

from glmkit.cli import margins
from glmkit.cli.arguments import family_argument
from glmkit.errors import InputError


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments."""
    parser.add_argument("family", help="a built-in name, margins, or your own FILE.py:VARIABLE")
    parser.add_argument("--link", help="a link other than the family's default")
    parser.add_argument("--second", action="store_true", help="estimate the second parameter too")
    parser.add_argument("-o", "--output", metavar="FILE", help="a .tex, .pdf, .md or .txt file")
    parser.add_argument("--kernel", action="store_true", help="append the generated kernel")


def run(arguments: argparse.Namespace) -> int:
    """Print the derivation, or write it to a file."""
    import derivations

    if arguments.family == "margins":
        return margins.show(arguments)
    family = family_argument(arguments.family)
    if isinstance(family, str):
        derivation = derivations.builtin(family, arguments.link, second=arguments.second)
    elif arguments.second:
        raise InputError("--second is for built-in families: list both parameters in `params`")
    else:
        derivation = family.with_link(arguments.link) if arguments.link else family
    if arguments.kernel:
        from glmkit.families import kernel_source

        derivation = derivation.with_kernel(kernel_source(derivation))
    if arguments.output:
        derivation.save(arguments.output)
    else:
        print(derivation.text(), end="")
    return 0
