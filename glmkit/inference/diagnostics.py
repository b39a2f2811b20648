"""What each training row says about the fit: residuals, influence and simulated responses."""

from typing import Any

import numpy as np

from glmkit.data.columns import Floats
from glmkit.errors import InputError
from glmkit.inference import covariance, goodness
from glmkit.model import Model, Training

KINDS = ("response", "pearson", "deviance", "quantile")
MOST_DRAWS = 10**9


def eta(model: Model, training: Training) -> Floats:
    """The training rows' predictors. Those on the edge of the range may round to beyond it."""
    return np.clip(model.eta(training.rows), *model.family.eta_range)


def _require_one_predictor(model: Model, purpose: str) -> None:
    if model.family.response == "classes":
        raise InputError(
            f"the {model.family.name} family has no {purpose}, as it has no single mean"
        )


@np.errstate(all="ignore")
def residuals(model: Model, training: Training, kind: str, seed: Any = 0) -> Floats:
    """Residuals (means, rows), for one copy of each row."""
    if kind not in KINDS:
        raise InputError(f"kind must be one of {', '.join(map(repr, KINDS))}, not {kind!r}")
    observations, family, linear = training.observations, model.family, eta(model, training)
    y, mean, weights = observations.problem.y, model.mean(linear), observations.single_weights
    if kind == "response":
        return (y == np.arange(len(mean))[:, None] if family.response == "classes" else y) - mean
    _require_one_predictor(model, f"{kind} residuals")
    if kind == "quantile":
        return _quantile_residuals(model, training, mean[0], seed)[None]
    # The score says on which side of its fit a row is, even where T(y) is not y.
    side = -np.sign(family.evaluate(family.score, linear, y)[1] * model.mean_jacobian(linear)[0, 0])
    squares = goodness.unit_misfit(family, linear, y)[int(kind == "pearson")]
    side = np.where(np.isfinite(linear) & np.isfinite(side), side, np.sign(y - mean))
    return np.where((weights > 0) & (side != 0), side * np.sqrt(weights * squares), 0.0)


def _quantile_residuals(model: Model, training: Training, mean: Floats, seed: Any) -> Floats:
    """Normal scores of the fitted distribution function, drawn uniformly across any jump at y."""
    from scipy import special

    from glmkit.inference import distributions

    present = training.observations.problem.row_weights > 0
    law, factor = distributions.fitted(model, training, mean, present)
    y = training.observations.problem.y[present] * factor
    if hasattr(law.dist, "pmf"):
        y = distributions.whole("each response, times its weight,", y)
        share = np.random.default_rng(seed).random(len(y))
        below, above = law.cdf(y - 1) + share * law.pmf(y), law.sf(y) + (1 - share) * law.pmf(y)
    else:
        below, above = law.cdf(y), law.sf(y)
    values = np.full(len(mean), np.nan)
    values[present] = np.where(below < above, special.ndtri(below), -special.ndtri(above))
    return values


def leverage(model: Model, training: Training) -> Floats:
    _require_one_predictor(model, "leverage")
    model.root("leverage")
    return covariance.leverage(training)


@np.errstate(all="ignore")
def cooks_distance(model: Model, training: Training) -> Floats:
    hat = leverage(model, training)
    rest = np.where(1 - hat > covariance.FULL_LEVERAGE, 1 - hat, np.nan)
    return (
        (residuals(model, training, "pearson")[0] / rest) ** 2
        * hat
        / (model.dispersion * model.estimate.rank)
    )


def simulate(model: Model, training: Training, draws: int, seed: Any) -> Floats:
    """New responses (draws, rows) in the form that they were given, with classes by position."""
    observations, random = training.observations, np.random.default_rng(seed)
    rows = observations.problem.design.rows
    if not (isinstance(draws, int | np.integer) and 1 <= draws <= MOST_DRAWS // rows):
        raise InputError(
            f"draws must be from 1 to {MOST_DRAWS // rows:,} for these rows, not {draws!r}"
        )
    mean, present = model.mean(eta(model, training)), observations.problem.row_weights > 0
    values = np.full((draws, rows), np.nan)
    if model.family.response == "classes":
        uniform = random.random((draws, present.sum()))
        values[:, present] = sum(uniform > bound for bound in mean[:-1, present].cumsum(axis=0))
        return values

    from glmkit.inference import distributions

    law, factor = distributions.fitted(model, training, mean[0], present)
    drawn = law.rvs((draws, present.sum()), random_state=random)
    values[:, present] = drawn if "trials" in observations.inputs.extras else drawn / factor
    return values
