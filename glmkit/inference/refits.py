"""Likelihood-ratio and F tests: of dropped terms, and of nested fits."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from glmkit.errors import InputError
from glmkit.inference import goodness
from glmkit.inference.wald import Test
from glmkit.model import Model, Training
from glmkit.solve import basis
from glmkit.solve.likelihood import maximise
from glmkit.solve.problem import Problem

OUTSIDE_SPAN = 1e-6  # The share of a column that may be left by a model that contains it.


def require_model_errors(model: Model, purpose: str) -> None:
    if model.penalty is not None:
        raise InputError(
            f"{purpose} needs a maximised likelihood, and a penalised fit's is not one"
        )
    if model.cov_kind not in ("model", None):
        raise InputError(
            f"{purpose} trusts the likelihood, which cov={model.cov_kind!r} says not to do: "
            "use Wald tests and intervals, or fit again with cov='model'"
        )


def _require_likelihood(model: Model, purpose: str) -> None:
    require_model_errors(model, purpose)
    if model.firth:
        raise InputError(
            f"{purpose} needs maximised likelihoods, and a Firth fit's is not one: "
            "use profile intervals or Wald tests"
        )


def refit(problem: Problem) -> tuple[float, int]:
    """The deviance and rank."""
    solution = maximise(problem, information=False)
    return goodness.misfit(problem, solution)[0], solution.estimate.rank


@np.errstate(all="ignore")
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
        deviance, rank = refit(replace(problem, design=problem.design.select(kept), free=free))
        # As in R's drop1, the F test is scaled by the mean deviance.
        scale = np.divide(model.deviance, model.df_resid) if model.family.has_dispersion else 1.0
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


@np.errstate(all="ignore")
def compare(fits: Sequence[tuple[Model, Training]]) -> list[dict[str, Any]]:
    """Test each fit against the one before it. They are given from the smallest to the largest."""
    largest = fits[-1][0]
    table: list[dict[str, Any]] = []
    for (model, training), before in zip(fits, [None, *fits], strict=False):
        _require_likelihood(model, "comparing fits")
        row = {"df_resid": model.df_resid, "deviance": model.deviance}
        if before is not None:
            _require_same_rows(*before, model, training)
            _require_nested(before[1].observations.problem, training.observations.problem)
            fall = np.maximum(before[0].deviance - model.deviance, 0.0) / largest.dispersion
            test = Test.of(fall, model.estimate.rank - before[0].estimate.rank, largest.df_tests)
            row |= {"df": test.df, "statistic": test.statistic, "p": test.p}
        table.append(row)
    return table


def _require_same_rows(a: Model, rows_a: Training, b: Model, rows_b: Training) -> None:
    if a.family_text != b.family_text or a.family.constants != b.family.constants:
        raise InputError(
            f"the fits must share a family and link, but one has {a.family_text} "
            f"and another {b.family_text}"
        )
    first, second = rows_a.observations, rows_b.observations
    kept, also = first.inputs.rows.kept, second.inputs.rows.kept
    comparable = kept is not None and also is not None and len(kept) == len(also)
    if a.n != b.n or (comparable and np.any(kept != also)):
        raise InputError(
            f"the fits were made on different rows ({a.n:,} and {b.n:,} of them), perhaps because "
            "of missing values: drop the incomplete rows first"
        )
    one, other = first.problem, second.problem
    if not (np.array_equal(one.y, other.y) and np.array_equal(one.row_weights, other.row_weights)):
        raise InputError("the fits were made on different rows: their responses or weights differ")


def _require_nested(small: Problem, large: Problem) -> None:
    """A generic predictor of the small model must be one that the large model can make."""
    from scipy.linalg import lu_factor, lu_solve

    inner, outer = (
        basis.independent(basis.standardised(problem, every_row=True))[0].problem.design
        for problem in (small, large)
    )
    present = (small.row_weights > 0).astype(np.float64)
    target = inner.times(np.random.default_rng(0).uniform(1, 2, (1, inner.columns)))
    for sign, offset in ((1, small.offset), (-1, large.offset)):
        target = target if offset is None else target + sign * offset
    residual = target = np.where(present, target, 0.0)
    gram = lu_factor(outer.gram(present))
    for _ in range(2):  # The second round removes the first one's rounding.
        coef = lu_solve(gram, outer.transposed_times(residual).T)
        residual = np.where(present, residual - outer.times(coef.T), 0.0)
    if np.linalg.norm(residual) > OUTSIDE_SPAN * np.linalg.norm(target):
        raise InputError(
            "the fits are not nested: the smaller has a column or an offset that the larger "
            "cannot make. Compare their AIC instead"
        )
