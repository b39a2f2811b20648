"""Compare the compiled kernels with their densities in mpmath, and show the worst errors."""

import argparse
from typing import Any

from glmkit.cli.arguments import family_argument
from glmkit.errors import InputError

LEGEND = """\
Worst errors in ulp, on the scale |f| + (1 + |eta|)·|f'|. The limit is {limit:.0f}.
With several predictors, the second term is summed over them.
"assembled" is the gradient and Hessian in the coefficients, against SymPy's.
These points are from --seed {seed}."""


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments."""
    parser.add_argument(
        "family", nargs="?", help="a built-in name, or FILE.py:VARIABLE (default: every built-in)"
    )
    parser.add_argument(
        "--link", help="one link: NAME, or PARAMETER=NAME for a link on a parameter"
    )
    parser.add_argument(
        "--constant",
        action="append",
        default=[],
        type=_constant,
        metavar="NAME=VALUE",
        help="a value for one of the family's constants",
    )
    parser.add_argument("--points", type=_whole, help="random predictors at each setting")
    parser.add_argument("--seed", type=_whole, default=0, help="draw other points")


def run(arguments: argparse.Namespace) -> int:
    """Print a row for each family and link. The status is 1 if any is over its limit."""
    from glmkit.verification import Row, header, verify

    seed = arguments.seed
    parameter, is_named, name = (arguments.link or "").partition("=")
    link = {parameter: name} if is_named else arguments.link
    options = {} if arguments.points is None else {"points": arguments.points}
    rows: list[Row] = []
    for family in _families(arguments):
        for row in verify(family, link, dict(arguments.constant), seed=seed, **options):
            print(row if rows else f"{header()}\n{row}", flush=True)
            rows.append(row)
    misses = [miss for row in rows for miss in row.misses]
    print("", LEGEND.format(limit=rows[0].limit, seed=seed), "", sep="\n")
    print("\n".join(misses) or "Every kernel is within the limit.")
    return 1 if misses else 0


def _families(arguments: argparse.Namespace) -> list[Any]:
    from derivations.catalog import CATALOG

    if arguments.family is None:
        if arguments.link or arguments.constant:
            raise InputError("--link and --constant need a family to apply to")
        return list(CATALOG)
    return [family_argument(arguments.family)]


def _constant(text: str) -> tuple[str, float]:
    name, _, value = text.partition("=")
    try:
        return name, float(value)
    except ValueError:
        raise argparse.ArgumentTypeError(f"expected NAME=VALUE, got {text!r}") from None


def _whole(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"expected a whole number, got {text!r}")
    return int(text)
