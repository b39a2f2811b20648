"""Contests of penalised fits and paths."""

import logging
from typing import Any

import adelie
import numpy as np
from sklearn import linear_model

import glmkit
from benchmarks import data
from benchmarks.contest import Contest
from benchmarks.fits import Random, log_loss, with_intercept

USED_COLUMNS = 30
THREADED_SIZE = 10**6  # entries of X, past which adelie is faster with threads

logging.disable(logging.WARNING)  # adelie logs a traceback to the root logger when it is stopped.


def sparse_ridge(random: Random, rows: int, columns: int, entries: int) -> Contest:
    """The ridge is scikit-learn's default."""
    X = data.words(random, rows, columns, entries)
    y, alpha = data.binary(random, X), 1 / rows

    def scikit_learn(solver: str) -> Any:
        model = linear_model.LogisticRegression(solver=solver, max_iter=5000)
        return lambda tol: with_intercept(model.set_params(tol=tol).fit(X, y))

    return Contest(
        lambda: glmkit.fit(X, y, family="bernoulli", alpha=alpha, standardize=False).coef,
        {f"scikit-learn {solver}": scikit_learn(solver) for solver in ("newton-cg", "lbfgs")},
        lambda coef: log_loss(X, y, coef) + alpha / 2 * coef[1:] @ coef[1:],
    )


def lasso_path(random: Random, rows: int, columns: int, family: str = "bernoulli") -> Contest:
    """Both get the same 100 alphas, and the Fortran order that adelie prefers."""
    X = np.asfortranarray(data.features(random, rows, columns))
    if family == "bernoulli":
        y, model = data.binary(random, X, USED_COLUMNS), adelie.glm.binomial
    else:
        y, model = (
            data.predictor(random, X, 1.5, USED_COLUMNS) + random.normal(size=rows),
            adelie.glm.gaussian,
        )
    alphas = glmkit.path(X, y, family=family, standardize=False).alphas

    def peer(threads: int) -> Any:
        def fit(tol: float) -> Any:
            options = {"early_exit": False, "progress_bar": False, "n_threads": threads}
            state = adelie.grpnet(X, model(y), lmda_path=alphas, tol=tol, irls_tol=tol, **options)
            return np.column_stack([state.intercepts, state.betas.toarray()])

        return fit

    def objective(coef: Any) -> Any:
        eta = coef[:, 1:] @ X.T + coef[:, :1]
        loss = np.logaddexp(0, eta) - y * eta if family == "bernoulli" else (y - eta) ** 2 / 2
        return loss.mean(axis=1) + alphas * np.abs(coef[:, 1:]).sum(axis=1)

    return Contest(
        lambda: glmkit.path(X, y, family=family, alphas=alphas, standardize=False).coef,
        {"adelie, threaded": peer(glmkit.get_threads())}
        | ({"adelie": peer(1)} if X.size < THREADED_SIZE else {}),
        objective,
        accuracy=1e-6,
        tolerances=[10.0**-digits for digits in range(6, 15)],
    )
