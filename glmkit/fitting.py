"""`fit`: prepare the rows, solve, and report."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from glmkit import notices, theta
from glmkit.data import feeds
from glmkit.data.inputs import Call
from glmkit.dataset import gather
from glmkit.errors import InputError, unknown
from glmkit.families import Family, resolve
from glmkit.inference import covariance, goodness
from glmkit.model import Model, Theta, Training
from glmkit.observations import Choices, require_shared_columns
from glmkit.penalties import Settings
from glmkit.results import Fit
from glmkit.solve.gradient import ascend
from glmkit.solve.likelihood import maximise
from glmkit.solve.penalised.conclusion import minimise_penalised
from glmkit.threads import serial_blas

SOLVERS = ("newton", "gradient")


def fit(
    X: Any,
    y: Any = None,
    *,
    family: Any,
    link: Any = None,
    data: Any = None,
    intercept: bool = True,
    weights: Any = None,
    frequency: Any = None,
    offset: Any = None,
    trials: Any = None,
    cov: str | None = "model",
    cluster: Any = None,
    firth: bool = False,
    alpha: float | None = None,
    l1_ratio: float = 0.0,
    standardize: bool = True,
    penalty_factor: Any = None,
    groups: Any = None,
    bounds: Any = None,
    dispersion: Any = None,
    reference: Any = None,
    levels: Any = None,
    solver: str = "newton",
    context: Mapping[str, Any] | None = None,
) -> Fit:
    """Fit a generalized linear model by maximum likelihood, with or without a penalty.

    Call it as ``fit(X, y, family=...)`` or as ``fit(formula, data, family=...)``.

    Parameters
    ----------
    X : array, sparse matrix, data frame or str
        The predictors, a row for each observation, or a formula such as ``"y ~ age + region"``.
    y : array or table
        The response or, with a formula, the table that holds its columns (also as `data`). A
        Parquet path, an Arrow dataset, a polars LazyFrame or a Dask DataFrame is read in batches,
        and so is an X that is a Dask array or a large memmap.
    family : str, Derivation or glmkit.family(...)
        The distribution of the response, such as ``"bernoulli"``, ``"poisson"`` or ``"gamma"``.
    link : str, Link or dict, optional
        The link of the mean, or a dict of links on the density's named parameters.
    intercept : bool
        Whether to put an intercept before the columns of X. A formula says so itself.
    weights, frequency, offset, trials, cluster : array or column name, optional
        Prior weights, which divide the variance; counts of repeated rows; a term added to η;
        for binomial families, what y counts the successes of; and each row's cluster.
    cov : {"model", "HC0", "HC1", "HC2", "HC3", "cluster", None}
        How to estimate the covariance of the coefficients. None skips it, which is faster.
    firth : bool
        Penalise by half the log-determinant of the information. The estimate is then always finite.
    alpha, l1_ratio : float
        Minimise deviance / (2 Σ weights) + alpha · (l1_ratio · ‖b‖₁ + (1 − l1_ratio) / 2 · ‖b‖²),
        where b leaves out the intercept. No alpha means 0. A penalised fit has no standard errors.
    standardize : bool
        Penalise the coefficients as if each column had a standard deviation of 1.
    penalty_factor : dict or array, optional
        What the penalty is multiplied by, for named terms or for each column. 0 exempts one.
    groups : True or array, optional
        Use the group lasso, in which a group of columns enters or leaves together. True makes a
        group of each term, and an array gives each column's group.
    bounds : dict or (lower, upper), optional
        Limits on the coefficients of named terms, or of every column. None means no limit.
    dispersion : str or matrix, optional
        A one-sided formula such as ``"~ age"``, or columns, for the family's second parameter.
    reference : label, optional
        The multinomial class whose coefficients are 0. By default it is the first.
    levels : list, optional
        The order of an ordinal response. Required unless it is numeric or an ordered column.
    solver : {"newton", "gradient"}
        Plain gradient ascent is for learning from: compare the fits' `history`.
    context : mapping, optional
        Functions and constants for the formula. By default, the caller's own variables.

    Returns
    -------
    Fit

    Examples
    --------
    >>> hours = [0.5, 1.0, 1.5, 2.0, 2.5, 3.0, 3.5, 4.0]
    >>> passed = [0, 0, 1, 0, 1, 0, 1, 1]
    >>> result = fit(hours, passed, family="bernoulli")
    >>> result.status, result.coef.round(3)
    ('converged', array([-2.673,  1.188]))
    """
    chosen = resolve(family, link, second=dispersion is not None)
    estimates_theta = theta.is_estimated(chosen, dispersion)
    cov = covariance.check_kind(cov, cluster is not None, estimates_theta or chosen.predictors == 1)
    settings = Settings(l1_ratio, standardize, penalty_factor, groups, bounds)
    if alpha is None and l1_ratio:
        raise InputError("l1_ratio= shapes a penalty, so it needs alpha=. To choose one, use cv")
    penalised = settings.apply_at(alpha := 0.0 if alpha is None else alpha)
    _check_method(chosen, solver, firth, penalised, cov)
    extras = {"weights": weights, "frequency": frequency, "offset": offset, "trials": trials}
    call = Call.of(X, y, data, intercept, extras | {"cluster": cluster}, context, dispersion)
    feed = feeds.read(call, chosen.response)
    with serial_blas(feed.size):
        dataset = gather(feed, chosen, Choices(reference, alpha > 0, levels))
        if estimates_theta:
            training, found = theta.estimate(dataset, link, cov is not None)
            return report(training, cov, False, None, found)
        problem, coding = dataset.problem, dataset.layout.coding
        if penalised:
            solution = minimise_penalised(problem, settings.terms(coding, alpha > 0), alpha)
        elif solver == "gradient":
            solution = ascend(problem, cov is not None)
        else:
            solution = maximise(problem, cov is not None, firth)
        penalty = {"alpha": float(alpha), "l1_ratio": float(l1_ratio)} if penalised else None
        return report(Training(dataset, solution), None if penalised else cov, firth, penalty)


def report(
    training: Training,
    cov: str | None,
    firth: bool,
    penalty: Mapping[str, float] | None,
    found: Theta | None = None,
) -> Fit:
    """The result of a solved problem. This gives any warnings about it."""
    model = _model(training, cov, firth, penalty, found)
    notices.warn_of_status(model)
    # Batches may be gone, or their cluster closed, by the time that these are asked for.
    measures = None if training.dataset.problem.in_memory else goodness.measures(model, training)
    return Fit(model, training, measures)


def _check_method(
    family: Family, solver: str, firth: bool, penalised: bool, cov: str | None
) -> None:
    """Refuse a departure from plain maximum likelihood that does not go with the rest."""
    if solver == "newton" and not (firth or penalised):
        return
    if solver not in SOLVERS:
        raise unknown("solver", solver, SOLVERS)
    departures = {
        "firth=True": firth,
        "a penalty or bounds": penalised,
        "solver='gradient'": solver == "gradient",
    }
    asked = [name for name, chosen in departures.items() if chosen]
    if len(asked) > 1:
        raise InputError(f"{asked[0]} cannot be combined with {asked[1]}")
    require_shared_columns(family, asked[0])
    if penalised and cov not in ("model", None):
        raise InputError("a penalised fit has no standard errors, robust or otherwise")
    if firth and (family.has_dispersion or family.response == "classes"):
        raise InputError(f"firth=True is for binomial and count models, not {family.name}")
    if firth and np.isfinite(family.eta_range).any():
        raise InputError(f"firth=True needs a link that allows any η, and {family.link} does not")


def _model(
    training: Training,
    cov: str | None,
    firth: bool,
    penalty: Mapping[str, float] | None,
    found: Theta | None,
) -> Model:
    dataset, solution = training.dataset, training.solution
    problem, count = dataset.problem, dataset.problem.tally.observations
    # A multinomial row counts once for each class but one.
    values = len(problem.identified) if problem.free is None else 1
    df_resid = count * values - solution.estimate.rank
    deviance, pearson = goodness.misfit(problem, solution)
    dispersion, least = 1.0, solution.losses[-1]
    if problem.family.has_dispersion:
        dispersion = pearson / df_resid if df_resid > 0 else np.nan
    return Model(
        layout=dataset.layout,
        estimate=solution.estimate,
        cov_kind=cov,
        cov_root=None if cov is None else covariance.root(training, cov, dispersion),
        firth=bool(firth),
        penalty=penalty,
        n=_tidy(count),
        dropped=dataset.feed.dropped,
        df_resid=_tidy(df_resid),
        deviance=deviance,
        dispersion=dispersion,
        gaps=tuple([loss - least if loss > least else 0.0 for loss in solution.losses]),
        theta=found,
    )


def _tidy(count: float) -> float:
    return int(count) if count == int(count) else float(count)
