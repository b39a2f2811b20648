"""Between the predictors of an ordinal model and the three that each row uses.

Predictor 0 is the row's own, and predictor j is the cut between classes j − 1 and j.
"""

from typing import Any

from glmkit.kernels import jit
from glmkit.kernels.stable import scratch

# The first and last class have a cut this far out. Its square, for the probit, is still a float.
ENDLESS = 1e60


@jit.inline
def own_cuts(rows: int, predictors: int, eta: Any, y: Any) -> Any:
    """The cut below each row's class, and then the cut above each."""
    cuts = scratch(2 * rows)
    for row in range(rows):
        j = int(y[row])
        cuts[row] = eta[j * rows + row] if j > 0 else -ENDLESS
        cuts[rows + row] = eta[(j + 1) * rows + row] if j + 1 < predictors else ENDLESS
    return cuts


@jit.inline
def spread_score(rows: int, predictors: int, y: Any, values: Any, out: Any) -> None:
    """Place the loss, and its slopes in the predictor, the cut below and the cut above."""
    for k in range(2 * rows):
        out[k] = values[k]
    for j in range(1, predictors):
        for row in range(rows):
            below, above = values[2 * rows + row], values[3 * rows + row]
            out[(1 + j) * rows + row] = below if y[row] == j else above if y[row] == j - 1 else 0.0


@jit.inline
def spread_curvature(rows: int, predictors: int, y: Any, values: Any, out: Any) -> None:
    """Place the lower triangle of those three in the lower triangle of all the predictors."""
    for k in range(rows * (predictors * (predictors + 1) // 2)):
        out[k] = 0.0
    for row in range(rows):
        j = int(y[row])
        below, above = j * (j + 1) // 2, (j + 1) * (j + 2) // 2
        out[row] = values[row]
        if j > 0:
            out[below * rows + row] = values[rows + row]
            out[(below + j) * rows + row] = values[2 * rows + row]
        if j + 1 < predictors:
            out[above * rows + row] = values[3 * rows + row]
            out[(above + j + 1) * rows + row] = values[5 * rows + row]
            if j > 0:
                out[(above + j) * rows + row] = values[4 * rows + row]
