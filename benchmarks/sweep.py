"""One pass beside a bare read

A pass computes η, the logistic loss and the gradient, and so multiplies by X twice while reading it
once. NumPy's `X @ b`, on the same cores, is about the least that reading X can cost.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np

import glmkit
from benchmarks import contest, data
from benchmarks.tables import Options, heading, line, milliseconds
from glmkit.solve.objective import Ask, Objective
from glmkit.threads import serial_blas

SHAPES = {
    "1M × 50": (1_000_000, 50, np.asarray),
    "1M × 50, Fortran order": (1_000_000, 50, np.asfortranarray),
    "1M × 50, float32": (1_000_000, 50, np.float32),
    "5M × 10": (5_000_000, 10, np.asarray),
    "100k × 500": (100_000, 500, np.asarray),
}


def report(options: Options) -> Iterator[str]:
    titles = "`X @ b` (ms)", "Pass (ms)", "Pass, in reads", "With the Hessian", "Whole fit"
    yield heading("X", *titles)
    for name, (rows, columns, layout) in options.chosen(SHAPES).items():
        random = options.random()
        X = layout(data.features(random, rows, columns))
        fit = partial(glmkit.fit, X, data.binary(random, X), family="bernoulli", cov=None)
        solution = fit()._rows().solution
        evaluate = partial(Objective(solution.problem).evaluate, solution.point.coef)
        read = contest.seconds(partial(np.matmul, X, np.ones(columns, X.dtype)), budget=0.2)
        with serial_blas(X.size):
            calls = partial(evaluate, Ask(0)), partial(evaluate, Ask(1)), fit
            times = [contest.seconds(call, budget=0.2) for call in calls]
        reads = (f"{taken / read:.1f}" for taken in times)
        yield line(name, milliseconds(read), milliseconds(times[0]), *reads)
