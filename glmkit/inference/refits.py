"""Likelihood-ratio and F tests: of dropped terms, and of nested fits."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from glmkit.aliases import Floats
from glmkit.data.design import Design
from glmkit.errors import InputError
from glmkit.families.shape import is_paired
from glmkit.inference import goodness
from glmkit.inference.wald import Test
from glmkit.model import Model, Training
from glmkit.solve import basis
from glmkit.solve.problem import Block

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


@np.errstate(all="ignore")
def drop_terms(
    model: Model, training: Training, terms: Sequence[str] | None
) -> dict[str, dict[str, float]]:
    """For each term, the fit without it and the test of dropping it."""
    _require_likelihood(model, "dropping terms")
    problem, table = training.dataset.problem, {}
    for term in model.layout.outermost_terms if terms is None else terms:
        places = model.layout.places[model.layout.positions(term)]
        kept = np.delete(np.arange(problem.design.columns), places % problem.design.columns)
        if model.family.response == "ordered" and problem.design.columns - 1 not in kept:
            raise InputError(f"{term} cannot be dropped: to do without it, merge its two levels")
        deviance, rank = goodness.refit(problem.map(Block.with_columns, kept))
        # As in R's drop1, the F test is scaled by the mean deviance.
        scale = np.divide(model.deviance, model.df_resid) if model.family.has_dispersion else 1.0
        df = model.estimate.rank - rank
        test = Test.of(max(deviance - model.deviance, 0.0) / scale, df, model.df_tests)
        aic = 2 * (model.parameters - df - goodness.loglik(training.dataset, deviance))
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
        if model.theta is not None:  # Deviances at different θ cannot be compared.
            row = {"df_resid": model.df_resid, "theta": model.theta.value}
            row["loglik"] = goodness.loglik(training.dataset, model.deviance)
        if before is not None:
            _require_same_rows(*before, model, training)
            _require_nested(before[1].observations.problem, training.observations.problem)
            if model.theta is None:
                fall = np.divide(before[0].deviance - model.deviance, largest.dispersion)
            else:
                fall = 2 * (row["loglik"] - table[-1]["loglik"])
            test = Test.of(
                np.maximum(fall, 0.0),
                model.estimate.rank - before[0].estimate.rank,
                largest.df_tests,
            )
            row |= {"df": test.df, "statistic": test.statistic, "p": test.p}
        table.append(row)
    return table


def _kind(model: Model) -> tuple[str, Any]:
    """What fits must share to be compared, in words and exactly."""
    if model.theta is not None:
        return f"{model.family_name}, theta estimated, {model.family.link} link", None
    second = ", with a second predictor" * is_paired(model.family)
    return model.family_text + second, model.constants


def _require_same_rows(a: Model, rows_a: Training, b: Model, rows_b: Training) -> None:
    if _kind(a) != _kind(b):
        hint = ". For a constant dispersion, use dispersion='~ 1'"
        raise InputError(
            f"the fits must share a family and link, but one has {_kind(a)[0]} "
            f"and another {_kind(b)[0]}" + hint * (is_paired(a.family) != is_paired(b.family))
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


def _require_nested(small: Block, large: Block) -> None:
    """A generic predictor of the small model must be one that the large model can make."""
    inner, outer = (
        basis.independent(basis.standardised(problem.anchor(), every_row=True))[0].problem.sample
        for problem in (small, large)
    )
    gap = np.zeros((small.family.predictors, len(small.y)))
    for sign, offset in ((1, small.offset), (-1, large.offset)):
        gap = gap if offset is None else gap + sign * offset
    if small.free is None:
        spans = [(inner.design, outer.design, gap)]
    else:  # Cuts are always nested.
        spans = [
            (_own_columns(inner, k), _own_columns(outer, k), gap[[k]])
            for k in range(1 + is_paired(small.family))
        ]
    if not all(_contains(*span, small.row_weights > 0) for span in spans):
        raise InputError(
            "the fits are not nested: the smaller has a column or an offset that the larger "
            "cannot make. Compare their AIC instead"
        )


def _own_columns(problem: Block, predictor: int) -> Design:
    return problem.design.select(np.flatnonzero(problem.mask[predictor]))


def _contains(inner: Design, outer: Design, offset: Floats, present: Any) -> bool:
    from scipy.linalg import lu_factor, lu_solve

    target = inner.times(np.random.default_rng(0).uniform(1, 2, (1, inner.columns))) + offset
    residual = target = np.where(present, target, 0.0)
    gram = lu_factor(outer.gram(present.astype(np.float64)))
    for _ in range(2):  # The second round removes the first one's rounding.
        coef = lu_solve(gram, outer.transposed_times(residual).T)
        residual = np.where(present, residual - outer.times(coef.T), 0.0)
    return bool(np.linalg.norm(residual) <= OUTSIDE_SPAN * np.linalg.norm(target))
