"""What each training row says about the fit: residuals, influence and simulated responses."""

from functools import lru_cache
from typing import Any

import numpy as np

from glmkit.aliases import Floats
from glmkit.data import arrays
from glmkit.errors import InputError
from glmkit.families import Family, shape
from glmkit.families.scalar import ScalarFamily
from glmkit.inference import covariance, goodness
from glmkit.kernels.review import Residuals
from glmkit.model import Model, Training
from glmkit.solve.problem import Block

KINDS = ("response", "pearson", "deviance", "quantile")
MISFITS = ("deviance", "pearson")  # in the order of the kernel's outputs
MOST_DRAWS = 10**9
MOST_STEPS = 100  # to a row's own best mean; at worst, each gains a factor of e
NO_GAIN = 1e-15  # in the loss, from one of them


def eta(model: Model, training: Training) -> Floats:
    """The training rows' predictors."""
    return shape.bounded(model.family, model.eta(training.rows))


def _require_one_mean(model: Model, purpose: str, advice: str = "") -> None:
    if model.outcomes is not None:
        raise InputError(
            f"the {model.family.name} family has no {purpose}, as it has no single mean{advice}"
        )


def residuals(model: Model, training: Training, kind: str, seed: Any = 0) -> Floats:
    """Residuals (means, rows), for one copy of each row. This checks the rows for edits itself."""
    if kind not in KINDS:
        raise InputError(f"kind must be one of {', '.join(map(repr, KINDS))}, not {kind!r}")
    solution = training.solution
    plain = model.estimate.status == "converged" and solution.problem.family is model.family
    if plain and solution.problem.in_memory and (wanted := _in_one_pass(model.family, kind)):
        return _weighted(training, solution.residuals(wanted))
    solution.require_unchanged()
    return _any_residuals(model, training, kind, seed)


@lru_cache(maxsize=64)
def _in_one_pass(family: Family, kind: str) -> Residuals | None:
    """How compiled code finds these residuals, if it can. A built-in link is monotone."""
    if not (isinstance(family, ScalarFamily) and family.builtin and family.code.closed_deviance):
        return None
    if kind not in MISFITS:
        return None
    # A label's best fit has no loss.
    misfit = 0 if (family.response, kind) == ("binary", "deviance") else family.misfit.address
    direction = np.sign(family.mean_slope(np.array([family.link_code.interior]))).item()
    return Residuals(family.score.address, misfit, MISFITS.index(kind), direction)


def _weighted(training: Training, residuals: Floats) -> Floats:
    if (problem := training.observations.problem).weights is None:
        return residuals
    weights = problem.single_weights
    return np.where(weights > 0, residuals, 0.0) * np.sqrt(weights)


@np.errstate(all="ignore")
def _any_residuals(model: Model, training: Training, kind: str, seed: Any) -> Floats:
    family, linear = model.family, eta(model, training)
    y, mean = training.observations.problem.y, model.mean(linear)
    if kind == "response":
        return (y == np.arange(len(mean))[:, None] if model.outcomes else y) - mean
    if kind == "quantile" and family.response != "classes":
        return _quantile_residuals(model, training, linear, seed)[None]
    _require_one_mean(model, f"{kind} residuals", ". Ask for the 'response' kind")
    # The score says on which side of its fit a row is, even where T(y) is not y.
    side = -np.sign(family.evaluate(family.score, linear, y)[1] * model.mean_jacobian(linear)[0, 0])
    squares = goodness.unit_misfit(family, linear, y)[MISFITS.index(kind)]
    if shape.is_paired(family) and kind == "deviance":
        squares = 2 * _room_to_fall(family, linear, y)
    # With a second statistic, though, Pearson's residual is that of y itself.
    by_score = np.isfinite(linear[:1] * side) & (kind == "deviance" or not shape.is_paired(family))
    side = np.where(by_score, side, np.sign(y - mean))
    return _weighted(training, np.where(side != 0, side * np.sqrt(squares), 0.0))


def _room_to_fall(family: Family, eta: Floats, y: Floats) -> Floats:
    """How far each row's loss falls if its first predictor is fitted to it alone."""
    eta, length = eta.copy(), np.ones(len(y))
    loss, slope = family.evaluate(family.score, eta, y)[:2]
    first = loss.copy()
    for _ in range(MOST_STEPS):
        step = -length * slope / family.evaluate(family.expected, eta, y)[0]
        if not (np.abs(step * slope) > NO_GAIN).any():
            break
        trial = family.evaluate(family.score, np.stack([eta[0] + step, eta[1]]), y)
        better = (trial[0] < loss) & np.isfinite(trial[1])
        eta[0, better] += step[better]
        loss[better], slope[better] = trial[:2, better]
        length = np.where(better, np.minimum(2 * length, 1.0), length / 4)
    return np.nan_to_num(first - loss)


def _quantile_residuals(model: Model, training: Training, linear: Floats, seed: Any) -> Floats:
    """Normal scores of the fitted distribution function, drawn uniformly across any jump at y."""
    from scipy import special

    from glmkit.inference import distributions

    present = training.observations.problem.row_weights > 0
    y, jump = training.observations.problem.y[present], 0.0
    if model.outcomes is not None:
        shares, order = model.mean(linear)[:, present], np.arange(len(model.outcomes))[:, None]
        below, jump, above = (
            shares.sum(axis=0, where=at) for at in (order < y, order == y, order > y)
        )
    else:
        law, factor = distributions.fitted(model, training, linear, present)
        if hasattr(law.dist, "pmf"):
            y = distributions.whole("each response, times its weight,", y * factor)
            below, jump, above = law.cdf(y - 1), law.pmf(y), law.sf(y)
        else:
            below, above = law.cdf(y), law.sf(y)
    share = arrays.generator(seed).random(len(y))
    below, above = below + share * jump, above + (1 - share) * jump
    values = np.full(len(present), np.nan)
    values[present] = np.where(below < above, special.ndtri(below), -special.ndtri(above))
    return values


def _require_leverage(model: Model) -> None:
    _require_one_mean(model, "leverage")
    if model.family.predictors > 1:
        raise InputError("leverage needs one linear predictor, and this model has two")
    model.root("leverage")


def leverage(model: Model, training: Training) -> Floats:
    _require_leverage(model)
    problem, solution = training.solution.problem, training.solution
    if not problem.in_memory:
        training.dataset.whole()  # Of data in batches, only a memmap has values for each row.
    return np.concatenate(problem.total(_leverage, solution.coef, solution.root))


def _leverage(block: Block, coef: Floats, root: Floats) -> list[Floats]:
    return [covariance.leverage(block, coef, root)]


@np.errstate(all="ignore")
def cooks_distance(model: Model, training: Training) -> Floats:
    """This checks the rows for edits itself."""
    _require_leverage(model)
    pearson, hat = residuals(model, training, "pearson")[0], leverage(model, training)
    rest = np.where(1 - hat > covariance.FULL_LEVERAGE, 1 - hat, np.nan)
    return (pearson / rest) ** 2 * hat / (model.dispersion * model.estimate.rank)


def simulate(model: Model, training: Training, draws: int, seed: Any) -> Floats:
    """New responses (draws, rows) in the form that they were given, with classes by position."""
    observations, random = training.observations, arrays.generator(seed)
    rows = observations.problem.design.rows
    if not (isinstance(draws, int | np.integer) and 1 <= draws <= MOST_DRAWS // rows):
        raise InputError(
            f"draws must be from 1 to {MOST_DRAWS // rows:,} for these rows, not {draws!r}"
        )
    linear, present = eta(model, training), observations.problem.row_weights > 0
    values = np.full((draws, rows), np.nan)
    if model.outcomes is not None:
        uniform, mean = random.random((draws, present.sum())), model.mean(linear)
        values[:, present] = sum(uniform > bound for bound in mean[:-1, present].cumsum(axis=0))
        return values

    from glmkit.inference import distributions

    law, factor = distributions.fitted(model, training, linear, present)
    drawn = law.rvs((draws, present.sum()), random_state=random)
    values[:, present] = drawn if "trials" in observations.inputs.extras else drawn / factor
    return values
