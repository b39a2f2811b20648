"""Contests of unpenalised fits."""

import subprocess
import sys
from typing import Any

import glum
import numpy as np
import pandas as pd
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy import special
from sklearn import linear_model, metrics

import glmkit
from benchmarks import data
from benchmarks.contest import Contest

Random = np.random.Generator


def with_intercept(model: Any) -> Any:
    return np.column_stack(
        [np.atleast_1d(model.intercept_), np.atleast_2d(model.coef_)]
    ).T.squeeze()


def log_loss(X: Any, y: Any, coef: Any) -> float:
    eta = X @ coef[1:] + coef[0]
    return np.mean(np.logaddexp(0, eta) - y * eta)


def _scikit_learn(X: Any, y: Any, solver: str) -> Any:
    def fit(tol: float) -> Any:
        model = linear_model.LogisticRegression(C=np.inf, solver=solver, tol=tol, max_iter=1000)
        return with_intercept(model.fit(X, y))

    return fit


def _glum(X: Any, y: Any, family: Any) -> Any:
    def fit(tol: float) -> Any:
        model = glum.GeneralizedLinearRegressor(family=family, alpha=0, gradient_tol=tol)
        return with_intercept(model.fit(X, y))

    return fit


def logistic(random: Random, rows: int, columns: int, order: Any = "C", cov: Any = None) -> Contest:
    X = np.asarray(data.features(random, rows, columns), order=order)
    y = data.binary(random, X)
    solvers = ("newton-cholesky", "lbfgs", "newton-cg")
    peers = {f"scikit-learn {solver}": _scikit_learn(X, y, solver) for solver in solvers}
    peers["glum"] = _glum(X, y, "binomial")
    return Contest(
        lambda: glmkit.fit(X, y, family="bernoulli", cov=cov).coef,
        peers,
        lambda coef: log_loss(X, y, coef),
    )


def small_logistic(random: Random, rows: int, columns: int) -> Contest:
    X = data.features(random, rows, columns)
    y, with_ones = data.binary(random, X), sm.add_constant(X)
    return Contest(
        lambda: glmkit.fit(X, y, family="bernoulli").coef,
        {"statsmodels Logit": lambda tol: sm.Logit(y, with_ones).fit(disp=0, tol=tol).params},
        lambda coef: log_loss(X, y, coef),
    )


def softmax(random: Random, rows: int, columns: int, count: int) -> Contest:
    X = data.features(random, rows, columns)
    y = data.classes(random, X, count)

    def objective(coef: Any) -> float:
        eta = X @ coef[1:] + coef[0]
        eta = np.pad(eta, [(0, 0), (count - eta.shape[1], 0)])
        return np.mean(special.logsumexp(eta, axis=1) - eta[np.arange(rows), y])

    solvers = ("newton-cg", "lbfgs", "newton-cholesky")
    return Contest(
        lambda: glmkit.fit(X, y, family="multinomial", cov=None).coef,
        {f"scikit-learn {solver}": _scikit_learn(X, y, solver) for solver in solvers},
        objective,
    )


def log_link(random: Random, rows: int, columns: int, power: float) -> Contest:
    X = data.features(random, rows, columns)
    y = data.amounts(random, X, power)
    family, regressor = {
        1: ("poisson", linear_model.PoissonRegressor()),
        2: ("gamma", linear_model.GammaRegressor()),
    }.get(
        power, (glmkit.family("tweedie", power=power), linear_model.TweedieRegressor(power=power))
    )

    def scikit_learn(solver: str) -> Any:
        return lambda tol: with_intercept(
            regressor.set_params(alpha=0, solver=solver, tol=tol).fit(X, y)
        )

    peers = {
        f"scikit-learn {solver}": scikit_learn(solver) for solver in ("newton-cholesky", "lbfgs")
    }
    return Contest(
        lambda: glmkit.fit(X, y, family=family, cov=None).coef,
        {**peers, "glum": _glum(X, y, glum.TweedieDistribution(power))},
        lambda coef: metrics.mean_tweedie_deviance(y, np.exp(X @ coef[1:] + coef[0]), power=power),
    )


def claims(random: Random, rows: int) -> Contest:
    table = data.policies(random, rows)
    offset = np.log(table["years"].to_numpy())

    def ours() -> Any:
        fit = glmkit.fit(data.CLAIMS, table, family="poisson", cov=None)
        return lambda: fit.predict(table)

    def peer(tol: float) -> Any:
        model = glum.GeneralizedLinearRegressor(
            family="poisson",
            alpha=0,
            formula=f"claims ~ {data.FACTORS}",
            drop_first=True,
            gradient_tol=tol,
        ).fit(table, offset=offset)
        return lambda: model.predict(table, offset=offset)

    return Contest(
        ours, {"glum": peer}, lambda mean: metrics.mean_poisson_deviance(table["claims"], mean())
    )


def formula_summary(random: Random, rows: int) -> Contest:
    X = data.features(random, rows, 3)
    table = pd.DataFrame(X, columns=list("abc")).assign(g=random.choice(list("uvw"), rows))
    table["y"], formula = data.binary(random, X), "y ~ a + b + c + g"

    def printed(fit: Any) -> Any:
        str(fit.summary())
        return fit

    return Contest(
        lambda: printed(glmkit.fit(formula, table, family="bernoulli")),
        {"statsmodels": lambda tol: printed(smf.logit(formula, table).fit(disp=0, tol=tol))},
        lambda fit: metrics.log_loss(table["y"], fit.predict(table)),
    )


def new_process(random: Random, rows: int, columns: int) -> Contest:
    setup = (
        f"import numpy as np; r = np.random.default_rng({random.integers(99)}); "
        f"X = r.normal(size=({rows}, {columns})); y = 1.0 * (X[:, 0] > r.logistic(size={rows}))"
    )

    def run(code: str) -> float:
        return float(subprocess.check_output([sys.executable, "-c", f"{setup}; {code}"]))

    theirs = (
        "from statsmodels.discrete.discrete_model import Logit; "
        "print(-Logit(y, np.c_[np.ones(len(y)), X]).fit(disp=0).llf)"
    )
    return Contest(
        lambda: run("import glmkit; print(glmkit.fit(X, y, family='bernoulli').deviance / 2)"),
        {"statsmodels": lambda tol: run(theirs)},
        float,
    )
