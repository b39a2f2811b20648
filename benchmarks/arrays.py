"""Contests of what is done with arrays and frames, mostly beside scikit-learn and glum."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import adelie
import glum
import numpy as np
import pandas as pd
import statsmodels.api as sm
from sklearn import linear_model, metrics, model_selection

import glmkit
from benchmarks import data
from benchmarks.analysis import Study
from benchmarks.contest import Contest, versus
from benchmarks.fits import Random, log_loss, with_intercept
from glmkit.sklearn import GLMClassifier, GLMRegressor

COLUMNS, ALPHA, FOLDS = 13, 0.01, 5


@dataclass(frozen=True)
class Sample:
    """One size of data, as arrays and as a table."""

    X: Any
    y: Any
    counts: Any
    study: Study
    seed: int

    @classmethod
    def draw(cls, random: Random, rows: int) -> "Sample":
        X = data.features(random, rows, COLUMNS)
        y, table = data.binary(random, X[:, :4]), pd.DataFrame(X[:, :4], columns=list("abcd"))
        for name, levels in (("g", "uvw"), ("h", "klmnopq")):
            codes = random.integers(len(levels), size=rows)
            table[name] = pd.Categorical.from_codes(codes, list(levels))
        study = Study("y ~ a + b + c + d + g + h", table.assign(y=y), "bernoulli")
        return cls(X, y, data.amounts(random, X, 1), study, int(random.integers(2**32)))

    def random(self) -> Random:
        return np.random.default_rng(self.seed)

    def loss(self, coef: Any) -> float:
        return log_loss(self.X, self.y, coef)

    @cached_property
    def ours(self) -> Any:
        return glmkit.fit(self.X, self.y, family="bernoulli")

    @cached_property
    def theirs(self) -> Any:
        return _logistic(C=np.inf, tol=1e-10).fit(self.X, self.y)


def _logistic(**options: Any) -> Any:
    return linear_model.LogisticRegression(**{"solver": "newton-cholesky"} | options)


def _glum(X: Any, y: Any, **options: Any) -> Any:
    def fit(tol: float) -> Any:
        model = glum.GeneralizedLinearRegressor(family="binomial", gradient_tol=tol, **options)
        return model.fit(X, y)

    return fit


def frame(sample: Sample, convert: Any = pd.DataFrame) -> Contest:
    """glum always gets the pandas frame, since it cannot read the factors of polars 2."""
    X, y = sample.study.table.drop(columns="y"), sample.y
    converted = convert(X)
    return Contest(
        lambda: glmkit.fit(converted, y, family="bernoulli", cov=None),
        {"glum": _glum(X, y, alpha=0, drop_first=True)},
        lambda fit: metrics.log_loss(y, fit.predict(X)),
    )


def exposures(sample: Sample) -> Contest:
    X, y = sample.X, sample.counts
    weights, offset = sample.random().uniform(0.5, 1.5, (2, len(y)))

    def peer(tol: float) -> Any:
        model = glum.GeneralizedLinearRegressor(family="poisson", alpha=0, gradient_tol=tol)
        return with_intercept(model.fit(X, y, sample_weight=weights, offset=offset))

    def objective(coef: Any) -> float:
        mean = np.exp(X @ coef[1:] + coef[0] + offset)
        return metrics.mean_poisson_deviance(y, mean, sample_weight=weights)

    options = {"weights": weights, "offset": offset, "cov": None}
    return Contest(
        lambda: glmkit.fit(X, y, family="poisson", **options).coef, {"glum": peer}, objective
    )


def penalised(sample: Sample, l1_ratio: float, least: float | None = None) -> Contest:
    X, y, penalty = sample.X, sample.y, {"alpha": ALPHA, "l1_ratio": l1_ratio}
    lower = None if least is None else np.full(COLUMNS, least)
    by_glum = _glum(X, y, **penalty, lower_bounds=lower)
    peers = {"glum": lambda tol: with_intercept(by_glum(tol))}
    if not l1_ratio:
        C = 1 / (ALPHA * len(y))
        peers["scikit-learn"] = lambda tol: with_intercept(_logistic(C=C, tol=tol).fit(X, y))

    def objective(coef: Any) -> float:
        b = coef[1:]
        return sample.loss(coef) + ALPHA * (l1_ratio * abs(b).sum() + (1 - l1_ratio) / 2 * b @ b)

    options = {**penalty, "standardize": False, "bounds": None if least is None else (least, None)}
    return Contest(lambda: glmkit.fit(X, y, family="bernoulli", **options).coef, peers, objective)


def group_lasso(sample: Sample) -> Contest:
    X, y, groups = np.asfortranarray(sample.X), sample.y, np.arange(COLUMNS) // 3
    starts = np.arange(0, COLUMNS, 3)

    def peer(tol: float) -> Any:
        options = {"tol": tol, "irls_tol": tol, "early_exit": False, "progress_bar": False}
        state = adelie.grpnet(
            X, adelie.glm.binomial(y), groups=starts, lmda_path=[ALPHA], **options
        )
        return np.append(state.intercepts, state.betas.toarray())

    def objective(coef: Any) -> float:
        sizes = np.bincount(groups) * np.bincount(groups, coef[1:] ** 2)
        return sample.loss(coef) + ALPHA * np.sqrt(sizes).sum()

    options = {"alpha": ALPHA, "l1_ratio": 1, "groups": groups, "standardize": False}
    return Contest(
        lambda: glmkit.fit(X, y, family="bernoulli", **options).coef,
        {"adelie": peer},
        objective,
        tolerances=[10.0**-digits for digits in range(6, 17)],
    )


def cross_validation(sample: Sample, family: str) -> Contest:
    """The held-out deviance at 20 alphas: of a Gaussian lasso, or of a logistic ridge."""
    X, rows, gaussian = sample.X, len(sample.y), family == "gaussian"
    y, alphas = sample.counts if gaussian else sample.y, np.geomspace(0.3, 3e-4, 20)
    folds = np.arange(rows) % FOLDS
    split = model_selection.PredefinedSplit(folds)

    def lasso(tol: float) -> Any:
        return linear_model.LassoCV(alphas=alphas, cv=split, tol=tol).fit(X, y).mse_path_.mean(1)

    def ridge(tol: float) -> Any:
        model = linear_model.LogisticRegressionCV(
            Cs=1 / (alphas * np.count_nonzero(folds)),
            cv=split,
            solver="newton-cholesky",
            scoring="neg_log_loss",
            tol=tol,
            l1_ratios=[0],
            use_legacy_attributes=False,
        )
        return -2 * model.fit(X, y).scores_.mean(axis=0).ravel()

    options = {"folds": folds, "alphas": alphas, "l1_ratio": float(gaussian), "standardize": False}
    return Contest(
        lambda: glmkit.cv(X, y, family=family, **options).deviance,
        {"scikit-learn": lasso if gaussian else ridge},
        accuracy=1e-4,
    )


def classifier(sample: Sample) -> Contest:
    X, y = sample.X, sample.y
    return Contest(
        lambda: GLMClassifier(alpha=0).fit(X, y),
        {"scikit-learn": lambda tol: _logistic(C=np.inf, tol=tol).fit(X, y)},
        lambda model: sample.loss(with_intercept(model)),
    )


def regressor(sample: Sample) -> Contest:
    X, y = sample.X, sample.counts
    theirs = linear_model.PoissonRegressor(alpha=0, solver="newton-cholesky")
    return Contest(
        lambda: GLMRegressor("poisson", alpha=0).fit(X, y),
        {"scikit-learn": lambda tol: theirs.set_params(tol=tol).fit(X, y)},
        lambda model: metrics.mean_poisson_deviance(y, model.predict(X)),
    )


def estimator_method(sample: Sample, name: str) -> Contest:
    X, ours, theirs = sample.X, GLMClassifier(alpha=0).fit(sample.X, sample.y), sample.theirs
    return versus(lambda: getattr(ours, name)(X), "scikit-learn", lambda: getattr(theirs, name)(X))


def predict(sample: Sample) -> Contest:
    X, ours, theirs = sample.X, sample.ours, sample.theirs
    return versus(lambda: ours.predict(X), "scikit-learn", lambda: theirs.predict_proba(X)[:, 1])


def classify(sample: Sample) -> Contest:
    X, ours, theirs = sample.X, sample.ours, sample.theirs
    return versus(lambda: ours.classify(X), "scikit-learn", lambda: theirs.predict(X))


def effects(sample: Sample) -> Contest:
    ours, theirs = sample.ours, sm.Logit(sample.y, sm.add_constant(sample.X)).fit(disp=0)
    return versus(
        lambda: ours.marginal_effects()["se"],
        "statsmodels",
        lambda: theirs.get_margeff().margeff_se,
    )
