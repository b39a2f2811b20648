"""Tests and intervals that refit the model: profiles, dropped terms and nested models."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from glmkit.data.columns import Floats
from glmkit.errors import ConvergenceError, InputError
from glmkit.inference import goodness
from glmkit.inference.wald import Test, critical_value
from glmkit.model import Model, Training
from glmkit.solve.likelihood import maximise
from glmkit.solve.problem import Problem

PROFILE_TOLERANCE = 1e-8  # of the distance from the estimate
MOST_DOUBLINGS = 30  # A profile that stays low this far out is taken to be unbounded.
OUTSIDE_SPAN = 1e-6  # The share of a column that may be left by a model that contains it.


def _require_likelihood(model: Model, purpose: str) -> None:
    if model.firth:
        raise InputError(f"{purpose} compares maximised likelihoods, and a Firth fit's is not one")
    if model.cov_kind not in ("model", None):
        raise InputError(
            f"{purpose} trusts the likelihood, which cov={model.cov_kind!r} says not to do: "
            "use Wald tests and intervals, or fit again with cov='model'"
        )


def _refit(problem: Problem) -> tuple[float, int]:
    """The deviance and rank."""
    solution = maximise(problem, information=False)
    return goodness.misfit(problem, solution)[0], solution.estimate.rank


def _held(model: Model, problem: Problem, position: int, value: float) -> Problem:
    """The problem without aliased columns, and with one coefficient moved into the offset."""
    k, j = divmod(position, problem.design.columns)
    unit = np.zeros(problem.shape)
    unit[k, j] = value
    free = np.ones(problem.shape, bool) if problem.free is None else problem.free.copy()
    free[k, j] = False
    kept = np.flatnonzero(free.any(axis=0) & ~model.estimate.aliased)
    # Columns may be centred only on an intercept that is free.
    design = problem.design.select(kept)
    design = design if j else replace(design, intercept=False)
    return replace(problem, design=design, offset=problem.eta(unit), free=free[:, kept])


def profile_interval(model: Model, training: Training, position: int, level: float) -> Floats:
    """The values of one coefficient that a likelihood-ratio test would accept."""
    from scipy.optimize import brentq

    _require_likelihood(model, "a profile interval")
    problem, cutoff = training.observations.problem, critical_value(level, None)
    estimate, se = model.coef[position], model.se[position]
    if model.estimate.aliased[position % problem.design.columns] or not model.dispersion > 0:
        return np.full(2, np.nan)
    centre = estimate if np.isfinite(estimate) else 0.0
    unit = np.abs(training.solution.matrix[position % problem.design.columns]).max()
    width = cutoff * se if se > 0 else unit
    seen = {centre: -cutoff} if np.isfinite(estimate) else {}

    def excess(value: float) -> float:
        """The root of the likelihood-ratio statistic, which is nearly linear, less the cutoff."""
        if value not in seen:
            try:
                rise = _refit(_held(model, problem, position, value))[0] - model.deviance
            except ConvergenceError:  # No valid fit has this value.
                rise = np.inf
            seen[value] = min(np.sqrt(max(rise, 0.0) / model.dispersion), 10 * cutoff) - cutoff
        return seen[value]

    def crossing(sign: float) -> float:
        # An infinite estimate has no centre: start anywhere, and walk in or out.
        inside = excess(centre) < 0
        near, way = centre, sign if inside else -sign
        for doubling in range(MOST_DOUBLINGS):
            far = centre + way * width * 2**doubling
            if (excess(far) < 0) != inside:
                return brentq(excess, near, far, xtol=PROFILE_TOLERANCE * width)
            near = far
        return sign * np.inf

    return np.array([s * np.inf if estimate == s * np.inf else crossing(s) for s in (-1.0, 1.0)])


def drop_terms(
    model: Model, training: Training, terms: Sequence[str] | None
) -> dict[str, dict[str, float]]:
    """For each term, the fit without it and the test of dropping it."""
    _require_likelihood(model, "dropping terms")
    problem, table = training.observations.problem, {}
    for term in model.coding.outermost_terms if terms is None else terms:
        columns = np.unique(model.positions(term) % problem.design.columns)
        kept = np.delete(np.arange(problem.design.columns), columns)
        free = None if problem.free is None else problem.free[:, kept]
        deviance, rank = _refit(replace(problem, design=problem.design.select(kept), free=free))
        # As in R's drop1, the F test is scaled by the mean deviance.
        scale = model.deviance / model.df_resid if model.family.has_dispersion else 1.0
        df = model.estimate.rank - rank
        test = Test.of(max(deviance - model.deviance, 0.0) / scale, df, model.df_tests)
        aic = 2 * (model.parameters - df - goodness.loglik(training.observations, deviance))
        table[term] = {
            "df": df,
            "deviance": deviance,
            "aic": aic,
            "statistic": test.statistic,
            "p": test.p,
        }
    return table


def compare(fits: Sequence[tuple[Model, Training]]) -> list[dict[str, Any]]:
    """Test each fit against the one before it. They are given from the smallest to the largest."""
    largest = fits[-1][0]
    table: list[dict[str, Any]] = []
    for (model, training), before in zip(fits, [None, *fits], strict=False):
        _require_likelihood(model, "comparing fits")
        row = {"df_resid": model.df_resid, "deviance": model.deviance}
        if before is not None:
            _require_same_rows(*before, model, training)
            _require_nested(before[1], training)
            fall = max(before[0].deviance - model.deviance, 0.0) / largest.dispersion
            test = Test.of(fall, before[0].df_resid - model.df_resid, largest.df_tests)
            row |= {"df": test.df, "statistic": test.statistic, "p": test.p}
        table.append(row)
    return table


def _require_same_rows(a: Model, rows_a: Training, b: Model, rows_b: Training) -> None:
    if (kind := a.family.name, a.family.link, a.family.constants) != (
        b.family.name,
        b.family.link,
        b.family.constants,
    ):
        raise InputError(
            f"the fits must share a family and link, but {kind} differs from {b.family}"
        )
    first, second = rows_a.observations, rows_b.observations
    kept = first.inputs.rows.kept, second.inputs.rows.kept
    if a.n != b.n or not (kept[0] is None or kept[1] is None or np.array_equal(*kept)):  # type: ignore[arg-type]
        raise InputError(
            f"the fits were made on different rows ({a.n:,} and {b.n:,} of them), perhaps because "
            "of missing values: drop the incomplete rows first"
        )
    one, other = first.problem, second.problem
    if not (np.array_equal(one.y, other.y) and np.array_equal(one.row_weights, other.row_weights)):
        raise InputError("the fits were made on different rows: their responses or weights differ")


def _require_nested(small: Training, large: Training) -> None:
    """A generic predictor of the small model must be one that the large model can make."""
    inner, outer = small.solution.problem, large.solution.problem
    present = (small.observations.problem.row_weights > 0).astype(np.float64)
    target = inner.design.times(np.random.default_rng(0).uniform(1, 2, (1, inner.design.columns)))
    for sign, offset in (
        (1, small.observations.problem.offset),
        (-1, large.observations.problem.offset),
    ):
        target = target if offset is None else target + sign * offset
    gram, residual = outer.design.gram(present), target * present
    for _ in range(2):  # The second round removes the first one's rounding.
        coef = np.linalg.lstsq(gram, outer.design.transposed_times(residual).T, rcond=None)[0]
        residual = (residual - outer.design.times(coef.T)) * present
    if np.linalg.norm(residual) > OUTSIDE_SPAN * np.linalg.norm(target * present):
        raise InputError(
            "the fits are not nested: the smaller has a column or an offset that the larger "
            "cannot make. Compare their AIC instead"
        )
