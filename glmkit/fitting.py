"""`fit`: prepare the rows, solve, and report."""

import sys
from collections import ChainMap
from collections.abc import Mapping
from typing import Any

import numpy as np

from glmkit import notices
from glmkit.data import inputs
from glmkit.errors import InputError
from glmkit.families import Family, resolve
from glmkit.inference import covariance, goodness
from glmkit.model import Model, Training
from glmkit.observations import observe
from glmkit.results import Fit
from glmkit.solve.likelihood import maximise
from glmkit.threads import serial_blas


def fit(
    X: Any,
    y: Any = None,
    /,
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
    reference: Any = None,
    context: Mapping[str, Any] | None = None,
) -> Fit:
    """Fit a generalized linear model by maximum likelihood.

    Call it as ``fit(X, y, family=...)`` or as ``fit(formula, data, family=...)``.

    Parameters
    ----------
    X : array, data frame or str
        The predictors, a row for each observation, or a formula such as ``"y ~ age + region"``.
    y : array or table
        The response or, with a formula, the table that holds its columns (also as `data`).
    family : str, Derivation or glmkit.family(...)
        The distribution of the response, such as ``"bernoulli"``, ``"poisson"`` or ``"gamma"``.
    link : str, Link or dict, optional
        The link of the mean, or a dict of links on the density's named parameters.
    intercept : bool
        Whether to put an intercept before the columns of X. A formula says so itself.
    weights, frequency, offset, trials, cluster : array or column name, optional
        Prior weights, which divide the variance; counts of repeated rows; a term added to the linear
        predictor; for binomial families, what y counts the successes of; and each row's cluster.
    cov : {"model", "HC0", "HC1", "HC2", "HC3", "cluster", None}
        How to estimate the covariance of the coefficients. None skips it, which is faster.
    firth : bool
        Penalise by half the log-determinant of the information. The estimate is then always finite.
    reference : label, optional
        The multinomial class whose coefficients are 0. By default it is the first.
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
    if (y is None) == (data is None):
        raise InputError("fit takes either X and y, or a formula and its data")
    if context is None and isinstance(X, str):
        context = ChainMap(sys._getframe(1).f_locals, sys._getframe(1).f_globals)
    chosen = resolve(family, link)
    cov = covariance.check_kind(cov, cluster is not None, chosen)
    if firth:
        _check_firth(chosen)
    extras = {"weights": weights, "frequency": frequency, "offset": offset, "trials": trials}
    given = inputs.read(
        X, data if y is None else y, intercept, extras | {"cluster": cluster}, context or {}
    )
    design = given.rows.design

    with serial_blas(design.rows * design.columns):
        observations = observe(given, chosen, reference)
        training = Training(observations, maximise(observations.problem, cov is not None, firth))
        model = _model(training, cov, firth)
    notices.warn_of_status(model)
    return Fit(model, training)


def _check_firth(family: Family) -> None:
    if family.has_dispersion or family.response == "classes":
        raise InputError(
            f"firth=True is for binomial and count models, not the {family.name} family"
        )
    if np.isfinite(family.eta_range).any():
        raise InputError(
            f"firth=True needs a link that allows any η, and here {family.link} does not"
        )


def _model(training: Training, cov: str | None, firth: bool) -> Model:
    observations, solution = training.observations, training.solution
    problem, kept = observations.problem, observations.inputs.rows.kept
    df_resid = problem.observations * len(problem.fitted) - solution.estimate.rank
    deviance, pearson = goodness.misfit(problem, solution)
    dispersion = 1.0
    if problem.family.has_dispersion:
        dispersion = pearson / df_resid if df_resid > 0 else np.nan
    return Model(
        family=problem.family,
        coding=observations.inputs.coding,
        classes=observations.classes,
        estimate=solution.estimate,
        cov_kind=cov,
        cov_root=None if cov is None else covariance.root(training, cov, dispersion),
        firth=bool(firth),
        n=_tidy(problem.observations),
        dropped=0 if kept is None else int(np.count_nonzero(~kept)),
        df_resid=_tidy(df_resid),
        deviance=deviance,
        dispersion=dispersion,
        iterations=len(solution.losses) - 1,
    )


def _tidy(count: float) -> float:
    return int(count) if count == int(count) else float(count)
