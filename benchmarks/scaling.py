"""Time against rows

Milliseconds for a fit with standard errors, and in brackets the growth from a tenth as many rows.
Linear time would make that 10.
"""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

import glmkit
from benchmarks import contest, data
from benchmarks.tables import Options, heading, line, milliseconds

SIZES = (10_000, 100_000, 1_000_000, 10_000_000)
Fitter = Callable[[int], Any]  # fits the first so many rows


def _logistic(random: np.random.Generator) -> Fitter:
    X = data.features(random, SIZES[-1], 20)
    y = data.binary(random, X)
    return lambda rows: glmkit.fit(X[:rows], y[:rows], family="bernoulli")


def _softmax(random: np.random.Generator) -> Fitter:
    X = data.features(random, SIZES[-1], 10)
    y = data.classes(random, X, 4)
    return lambda rows: glmkit.fit(X[:rows], y[:rows], family="multinomial")


def _claims(random: np.random.Generator) -> Fitter:
    table = data.policies(random, SIZES[-1])
    formula = "claims ~ f3 + f4 + f5 + f6 + offset(log(years))"
    return lambda rows: glmkit.fit(formula, table.iloc[:rows], family="poisson")


FITS = {
    "Logistic, 20 columns": _logistic,
    "Softmax, 10 columns, 4 classes": _softmax,
    "Claim counts from a formula, 66 levels": _claims,
}


def report(options: Options) -> Iterator[str]:
    yield heading("Fit", *(f"{rows:,} rows" for rows in SIZES))
    for name, build in options.chosen(FITS).items():
        fit = build(options.random())
        fit(SIZES[1])
        times = [contest.seconds(partial(fit, rows), budget=0.2) for rows in SIZES]
        cells = (f"{milliseconds(now)} ({now / last:.1f})" for last, now in pairwise(times))
        yield line(name, milliseconds(times[0]), *cells)
