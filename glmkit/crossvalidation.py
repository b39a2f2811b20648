"""`cv`: choose alpha by the deviance on rows that were held out."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from glmkit import labelling
from glmkit.aliases import Floats, Indices, Mask
from glmkit.data import arrays, inputs
from glmkit.data.feeds import Feed
from glmkit.data.sources import Source
from glmkit.dataset import gather
from glmkit.errors import InputError
from glmkit.families import resolve
from glmkit.families.shape import null_eta
from glmkit.inference.goodness import ENDLESS, unit_misfit
from glmkit.kernels import sweep
from glmkit.observations import Choices, Observations
from glmkit.paths import Path, grid, trace, working
from glmkit.penalties import Settings
from glmkit.results import Fit
from glmkit.solve.objective import Ask, Objective
from glmkit.solve.penalised import compiled, conclusion
from glmkit.solve.penalised.setup import Setup, Terms, prepare
from glmkit.solve.penalised.walker import Stop, widened
from glmkit.solve.problem import Block, deviance_offset

MOST_FOLDS = 10_000
BATCH_ENTRIES = 2**17  # Held-out rows are scored at as many alphas at once as stay in cache.
# A held-out row predicted beyond the edge of the link's range is scored this share of the way back
# to the average row, as otherwise one row would rule an alpha out.
EDGE_MARGIN = 1e-5


@dataclass(frozen=True, eq=False)
class CrossValidation:
    """The result of `glmkit.cv`.

    Attributes
    ----------
    alpha : float
        The alpha with the least held-out deviance.
    alpha_1se : float
        The largest alpha whose held-out deviance is within one standard error of that.
    fit, fit_1se : Fit
        The fits to all the rows at those alphas.
    alphas, deviance, se : array
        Each alpha, its mean held-out deviance, and the standard error of that across the folds.
    folds : array
        The fold of each complete row.
    path : Path
        The fits to all the rows.
    """

    alpha: float
    alpha_1se: float
    fit: Fit
    alphas: Floats = field(repr=False)
    deviance: Floats = field(repr=False)
    se: Floats = field(repr=False)
    folds: Indices = field(repr=False)
    path: Path = field(repr=False)

    @cached_property
    def fit_1se(self) -> Fit:
        return self.path.fit(self.alpha_1se)

    def table(self) -> Any:
        """A DataFrame of `deviance`, `se` and `nonzero`, with a row for each alpha."""
        columns = {"deviance": self.deviance, "se": self.se, "nonzero": self.path.nonzero}
        return labelling.frame(columns, self.alphas).rename_axis("alpha")


def cv(
    X: Any,
    y: Any = None,
    *,
    family: Any,
    link: Any = None,
    data: Any = None,
    folds: Any = 10,
    seed: int = 0,
    alphas: Any = 100,
    l1_ratio: float = 1.0,
    standardize: bool = True,
    penalty_factor: Any = None,
    groups: Any = None,
    bounds: Any = None,
    intercept: bool = True,
    weights: Any = None,
    frequency: Any = None,
    offset: Any = None,
    trials: Any = None,
    context: Mapping[str, Any] | None = None,
) -> CrossValidation:
    """Choose alpha by cross-validation, and refit on all the rows.

    `folds` is how many to draw with `seed`, keeping the share of each label the same in all; or
    each row's fold, as an array or a column name. The other arguments are those of `path`.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(100, 6))
    >>> chosen = cv(X[:, :5], X[:, 0] - X[:, 1] + X[:, 5], family="gaussian", folds=5)
    >>> np.flatnonzero(chosen.fit_1se.coef[1:])
    array([0, 1])
    """
    settings = Settings(l1_ratio, standardize, penalty_factor, groups, bounds)
    drawn = isinstance(folds, int | np.integer)
    if not (drawn or isinstance(folds, str) or np.ndim(folds)):
        raise InputError(f"folds must be a count, a column name or each row's fold, not {folds!r}")
    extras = {"weights": weights, "frequency": frequency, "offset": offset, "trials": trials}
    extras["folds"] = None if drawn else folds
    given = inputs.read(inputs.Call.of(X, y, data, intercept, extras, context))
    with working(feed := Feed(Source(given))) as bar:
        dataset = gather(feed, resolve(family, link), Choices(every_class=True))
        observations, terms = dataset.whole(), settings.terms(given.coding)
        problem = observations.problem
        fold = _draw(observations, folds, seed) if drawn else given.extras["folds"]
        sizes = np.bincount(fold, problem.row_weights)
        if not 2 <= (count := np.count_nonzero(sizes)) <= MOST_FOLDS:
            raise InputError(f"there must be from 2 to {MOST_FOLDS:,} folds, not {count:,}")
        setup = prepare(problem, terms)
        chosen = grid(setup, alphas)
        bar.total = len(chosen) * (count + 1)
        whole = Path(dataset, setup, trace(setup, chosen, bar))
        scores = np.array(
            [_held_out(problem, fold == k, terms, chosen, bar) for k in np.flatnonzero(sizes)]
        )
        mean = np.average(scores, axis=0, weights=sizes[sizes > 0])
        se = np.sqrt(
            np.average((scores - mean) ** 2, axis=0, weights=sizes[sizes > 0]) / (count - 1)
        )
    if not np.isfinite(mean).any():
        raise InputError(
            "at every alpha, some held-out row is impossible under the fit to the other folds. "
            "Each class, and each unpenalised level, must occur in two folds or more"
        )
    best = np.nanargmin(mean)
    simpler = chosen[mean <= mean[best] + se[best]].max()
    return CrossValidation(
        float(chosen[best]), float(simpler), whole.fit(chosen[best]), chosen, mean, se, fold, whole
    )


def _draw(observations: Observations, count: int, seed: int) -> Indices:
    """Deal shuffled rows to the folds in turn, a label at a time."""
    problem = observations.problem
    present = np.flatnonzero(problem.row_weights)
    if not 2 <= count <= len(present):
        raise InputError(
            f"folds must be from 2 to the number of rows, {len(present):,}, not {count}"
        )
    order = arrays.generator(seed).permutation(present)
    if observations.classes is not None:
        order = order[np.argsort(problem.y[order], kind="stable")]
    fold = np.zeros(problem.design.rows, np.intp)
    fold[order] = np.arange(len(order)) % count
    return fold


def _held_out(problem: Block, held: Mask, terms: Terms, alphas: Floats, bar: Any) -> Floats:
    """The held rows' mean deviance at each alpha. They weigh nothing in the fit or the scaling."""
    setup = prepare(replace(problem, weights=problem.row_weights * ~held), terms)
    rows, stops = (held & (problem.row_weights > 0)).nonzero()[0], trace(setup, alphas, bar)
    test, null = problem.take(rows), setup.null.estimate
    determined = null.direction is None and null.alias_probe is None
    if problem.family.quadratic and determined and compiled.is_small(setup.problem):
        return _along_parabola(test, setup, stops) / test.tally.weight
    step = max(BATCH_ENTRIES // (problem.family.predictors * max(len(rows), len(setup.scale))), 1)
    limits, base = _limits(problem), _base(test, setup, stops[0])
    batches = (stops[at : at + step] for at in range(0, len(stops), step))
    totals = [_deviances(test, setup, batch, base, limits) for batch in batches]
    return np.concatenate(totals) / test.tally.weight


def _along_parabola(test: Block, setup: Setup, stops: list[Stop]) -> Floats:
    """A quadratic loss is known everywhere from one pass, which is made at the closest fit."""
    test = test.with_design(test.design.scaled(setup.shift, setup.scale))
    coefs = widened(stops, test.shape)[:, 0]
    closest = coefs[np.argmin([stop.deviance for stop in stops])]
    point, steps = Objective(test).evaluate(closest, Ask(1, report=True)), coefs - closest
    rises = np.einsum("aj,aj->a", 2 * point.gradient + steps @ point.hessian, steps)
    return np.maximum(point.sums[sweep.DEVIANCE] - deviance_offset(test) + rises, 0.0)


def _limits(problem: Block) -> Floats | None:
    """The range that a held-out η is kept within."""
    if not problem.has_edge:
        return None
    edges = np.array(problem.family.eta_range)
    average = null_eta(problem.family, problem.y, problem.weights, problem.fitted)[0]
    return np.where(np.isinf(edges), edges, edges + EDGE_MARGIN * (average - edges))


def _base(test: Block, setup: Setup, stop: Stop) -> Floats:
    """What η is at every alpha, besides X @ coef: the offset, or a limit, or NaN."""
    estimate = conclusion.estimate(setup, stop)
    return replace(estimate, finite=0 * estimate.finite).eta(test.family, test.design, test.offset)


def _deviances(
    test: Block, setup: Setup, stops: list[Stop], base: Floats, limits: Floats | None
) -> Floats:
    """The rows' total deviance at each stop."""
    coefs = setup.original(widened(stops, test.shape)).swapaxes(0, 1)
    eta = np.repeat(base[:, None], len(stops), axis=1)
    for predictor, own in zip(test.fitted, coefs, strict=True):
        eta[predictor] += test.design.times(own)
    eta = eta if limits is None else np.clip(eta, *limits)
    deviance = unit_misfit(test.family, eta.reshape(len(eta), -1), np.tile(test.y, len(stops)))[0]
    deviance[~(deviance < ENDLESS**0.5)] = np.inf
    return deviance.reshape(len(stops), -1) @ test.row_weights
