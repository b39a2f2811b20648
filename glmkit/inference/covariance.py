"""The covariance of the coefficients: from the model, or a sandwich around the rows' scores."""

from typing import Any

import numpy as np

from glmkit.data.columns import Floats
from glmkit.data.design import CHUNK_ENTRIES
from glmkit.data.variances import row_variances
from glmkit.errors import InputError
from glmkit.model import Training
from glmkit.solve.problem import Problem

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


@np.errstate(all="ignore")
def root(training: Training, kind: str, dispersion: float) -> Floats:
    """R (coefficients, k), with the covariance R Rᵀ. Unlike the covariance, R keeps its digits when
    multiplied by a row of a nearly collinear design."""
    solution = training.solution
    bread = solution.root
    assert bread is not None
    if kind == "model":
        return solution.lift(bread * dispersion**0.5)
    values, vectors = np.linalg.eigh(bread.T @ _meat(training, kind) @ bread)
    return solution.lift(bread @ (vectors * np.sqrt(np.maximum(values, 0.0))))


@np.errstate(all="ignore")
def leverage(training: Training) -> Floats:
    """The diagonal of the hat matrix, for one copy of each row."""
    solution = training.solution
    problem, family = solution.problem, solution.problem.family
    assert solution.root is not None
    curvature = family.evaluate(family.expected, problem.eta(solution.coef), problem.y)[0]
    variance = row_variances(problem.design, problem.padded(solution.root))
    values = training.observations.single_weights * curvature * variance
    return np.where(problem.row_weights > 0, np.minimum(values, 1.0), 0.0)


def _meat(training: Training, kind: str) -> Floats:
    """The sum of the outer products of the scores, of each row or each cluster."""
    observations, solution = training.observations, training.solution
    problem, family = solution.problem, solution.problem.family
    gradient = family.evaluate(family.score, problem.eta(solution.coef), problem.y)[
        1 + problem.fitted
    ]
    scores = problem.weighed(gradient)
    if kind == "cluster":
        present = observations.problem.row_weights > 0
        return _cluster_meat(problem, scores, observations.inputs.extras["cluster"], present)
    if observations.frequency is not None:
        scores = np.nan_to_num(scores / np.sqrt(observations.frequency))
    if kind in LEVERAGE_POWER:
        rest = 1 - leverage(training)
        scores = np.where(rest > FULL_LEVERAGE, scores / rest ** LEVERAGE_POWER[kind], 0.0)
    pairs = zip(*np.tril_indices(len(scores)), strict=True)
    meat = problem.assemble([problem.design.gram(scores[a] * scores[b]) for a, b in pairs])
    n, k = observations.problem.observations, solution.estimate.rank
    if kind == "HC1" and n <= k:
        raise InputError(f"cov='HC1' needs more rows than coefficients, but has {n:g} and {k}")
    return meat * (n / (n - k)) if kind == "HC1" else meat


def _cluster_meat(problem: Problem, scores: Floats, cluster: Any, present: Any) -> Floats:
    """Sum the scores within clusters, a bounded number of whole clusters at a time."""
    from scipy import sparse

    order = np.flatnonzero(present)
    order = order[np.argsort(cluster[order], kind="stable")]
    starts = np.flatnonzero(np.diff(cluster[order], prepend=-1, append=-1))
    if (count := len(starts) - 1) < 2:
        raise InputError("cov='cluster' needs at least two clusters, but cluster has one value")
    step = CHUNK_ENTRIES // (problem.design.storage.affine.shape[1] + len(problem.design.parts))
    meat, carried = np.zeros((len(scores) * problem.design.columns,) * 2), None
    for first in range(0, len(order), step):
        rows = order[first : first + step]
        inside = starts[(starts > first) & (starts < first + len(rows))] - first
        layout = np.arange(len(rows)), np.concatenate([[0], inside, [len(rows)]])
        X = problem.design.take(rows).formed()
        sums = sparse.vstack(
            [sparse.csr_array(sparse.csr_array((s[rows], *layout)) @ X).T for s in scores],
            format="csc",
        ).T
        if carried is not None:  # The first cluster began among the rows before.
            sums = sparse.vstack([sums[:1] + carried, sums[1:]], format="csr")
        carried = None if first + len(rows) in starts else sums[-1:]
        whole = sums if carried is None else sums[:-1]
        dense = whole.nnz * 4 > whole.shape[0] * whole.shape[1]
        whole = whole.toarray() if dense else whole
        meat += whole.T @ whole
    return problem.restricted(meat) * (count / (count - 1))
