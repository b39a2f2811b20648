"""The covariance of the coefficients: from the model, or a sandwich around the rows' scores."""

import numpy as np

from glmkit.aliases import Floats
from glmkit.data.variances import row_variances
from glmkit.errors import InputError
from glmkit.model import Training
from glmkit.solve.problem import Block

KINDS = ("model", "HC0", "HC1", "HC2", "HC3", "cluster")
# The power of 1 − leverage that divides each score.
LEVERAGE_POWER = {"HC2": 0.5, "HC3": 1.0}
# A row with leverage this near 1 fixes a coefficient by itself, and its score is only rounding.
FULL_LEVERAGE = 1e-10


def check_kind(kind: str | None, clustered: bool, one_predictor: bool) -> str | None:
    """The kind of covariance that the arguments ask for."""
    if kind is not None and kind not in KINDS:
        raise InputError(f"cov must be one of {', '.join(map(repr, KINDS))} or None, not {kind!r}")
    if clustered and kind == "model":
        return "cluster"
    if clustered != (kind == "cluster"):
        raise InputError("cov='cluster' and cluster= go together")
    if kind in LEVERAGE_POWER and not one_predictor:
        raise InputError(
            f"cov={kind!r} needs one linear predictor: for this model, use 'HC0' or 'HC1'"
        )
    return kind


def root(training: Training, kind: str, dispersion: float) -> Floats:
    """R (coefficients, k), with the covariance R Rᵀ. Unlike the covariance, R keeps its digits when
    multiplied by a row of a nearly collinear design."""
    solution = training.solution
    bread = solution.root
    assert bread is not None
    if kind == "model":
        return solution.lift(bread if dispersion == 1 else bread * dispersion**0.5)
    with np.errstate(all="ignore"):
        values, vectors = np.linalg.eigh(bread.T @ _meat(training, kind) @ bread)
    return solution.lift(bread @ (vectors * np.sqrt(np.maximum(values, 0.0))))


@np.errstate(all="ignore")
def leverage(block: Block, coef: Floats, bread: Floats) -> Floats:
    """The diagonal of the hat matrix, for one copy of each row."""
    curvature = block.family.evaluate(block.family.expected, block.eta(coef), block.y)[0]
    values = block.single_weights * curvature * row_variances(block.design, block.padded(bread))
    return np.where(block.row_weights > 0, np.minimum(values, 1.0), 0.0)


def _meat(training: Training, kind: str) -> Floats:
    """The sum of the outer products of the scores, of each row or each cluster."""
    solution = training.solution
    problem, coef = solution.problem, solution.coef
    if kind == "cluster":
        from glmkit.inference import clusters

        return problem.restricted(clusters.meat(problem.blocks.map(clusters.Clustered.of, coef)))
    n, k = training.dataset.problem.tally.observations, solution.estimate.rank
    if kind == "HC1" and n <= k:
        raise InputError(f"cov='HC1' needs more rows than coefficients, but has {n:g} and {k}")
    meat = problem.total(_row_meat, coef, solution.root, LEVERAGE_POWER.get(kind))
    return meat * (n / (n - k)) if kind == "HC1" else meat


def _row_meat(block: Block, coef: Floats, bread: Floats, power: float | None) -> Floats:
    scores = block.scores(block.eta(coef))
    if "frequency" in block.extras:
        scores = np.nan_to_num(scores / np.sqrt(block.extras["frequency"]))
    if power is not None:
        rest = 1 - leverage(block, coef, bread)
        scores = np.where(rest > FULL_LEVERAGE, scores / rest**power, 0.0)
    return block.assemble([block.design.gram(scores[a] * scores[b]) for a, b in block.pairs])
