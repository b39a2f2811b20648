"""Contests of the perceptron and the SVM."""

import warnings
from typing import Any

import numpy as np
from sklearn.linear_model import Perceptron
from sklearn.svm import LinearSVC

import glmkit
from benchmarks import data
from benchmarks.contest import Contest

EPOCHS = 10
NEAR = 1e-3  # An SVM qualifies when its objective is within this share of the optimum.
# LinearSVC's tolerance is on its dual gradient, and large ones are often enough.
TOLERANCES = [8.0 / 2**k for k in range(16)]


def perceptron(random: np.random.Generator, rows: int, columns: int) -> Contest:
    """The same number of shuffled epochs, on classes that overlap, so that neither stops early."""
    X = data.features(random, rows, columns)
    y = data.binary(random, X)

    def ours() -> int:
        with warnings.catch_warnings(action="ignore", category=glmkit.NotSeparatedWarning):
            return glmkit.perceptron(X, y, epochs=EPOCHS).epochs

    def theirs(_: float) -> int:
        return Perceptron(max_iter=EPOCHS, tol=None).fit(X, y).n_iter_

    return Contest(ours, {"scikit-learn Perceptron": theirs}, float, tolerances=[0.0])


def svm(random: np.random.Generator, rows: int, columns: int) -> Contest:
    X = data.features(random, rows, columns)
    return _svm(X, data.binary(random, X), alpha=1e-3)


def sparse_svm(random: np.random.Generator, rows: int, columns: int) -> Contest:
    """The penalty is the default of both."""
    X = data.words(random, rows, columns, entries=30)
    return _svm(X, data.binary(random, X), alpha=1 / rows)


def _svm(X: Any, y: Any, alpha: float) -> Contest:
    def objective(coef: Any) -> float:
        margins = (2 * y - 1) * (X @ coef[1:] + coef[0])
        return np.maximum(0, 1 - margins).mean() + alpha / 2 * coef[1:] @ coef[1:]

    def theirs(tol: float) -> Any:
        model = LinearSVC(loss="hinge", C=1 / (alpha * len(y)), tol=tol, max_iter=100_000)
        model.set_params(random_state=0).fit(X, y)
        return np.concatenate([model.intercept_, model.coef_[0]])

    # All answers that are near enough score the same.
    enough = (1 + NEAR) * objective(glmkit.svm(X, y, alpha=alpha, tol=NEAR / 100).coef)
    return Contest(
        lambda: glmkit.svm(X, y, alpha=alpha, tol=NEAR).coef,
        {"scikit-learn LinearSVC": theirs},
        lambda coef: max(objective(coef), enough),
        tolerances=TOLERANCES,
    )
