"""The whole of glmkit on one small data set: derive, generate, verify and fit."""

import argparse

from glmkit import fitting
from glmkit.families import kernel_source, resolve

SOURCE = """\
Damage to O-rings on the 23 Space Shuttle flights before the loss of Challenger, by the
temperature at launch in °F. Data: Dalal, Fowlkes and Hoadley (1989), Journal of the
American Statistical Association 84, 945-957, as given in the R package vcd."""
DAMAGED = (53, 57, 58, 63, 70, 70, 75)
UNDAMAGED = (66, 67, 67, 67, 68, 69, 70, 70, 72, 73, 75, 76, 76, 78, 79, 81)
CHALLENGER = 31


def configure(parser: argparse.ArgumentParser) -> None:
    """The command has no arguments."""


def run(arguments: argparse.Namespace) -> int:
    """Print the four stages. The status is 1 if the kernels miss their limit."""
    from glmkit.verification import header, verify

    flights = {
        "temperature": [*DAMAGED, *UNDAMAGED],
        "damage": [1] * len(DAMAGED) + [0] * len(UNDAMAGED),
    }
    _stage("DERIVE: from the Bernoulli mass function to the sigmoid and Newton's method")
    print(resolve("bernoulli").derivation.text())

    _stage("GENERATE: the kernels that this derivation becomes")
    print(kernel_source("bernoulli"))

    _stage("VERIFY: their worst errors in ulp, against the mass function in mpmath")
    rows = list(verify("bernoulli", link="logit"))
    print(header(), *rows, sep="\n")
    if misses := [miss for row in rows for miss in row.misses]:
        print(*misses, sep="\n")
        return 1

    _stage("FIT: logistic regression with those kernels")
    fit = fitting.fit("damage ~ temperature", flights, family="bernoulli")
    print(SOURCE, "", fit.summary(), "", sep="\n")
    (chance,) = fit.predict({"temperature": CHALLENGER})
    print(f"At {CHALLENGER} °F, far colder than any of them, the chance of damage is {chance:.4f}.")
    return 0


def _stage(title: str) -> None:
    print(f"\n{title}\n{'━' * len(title)}\n", flush=True)
