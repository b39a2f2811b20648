"""Features

Logistic models unless noted. An array has 13 columns. A table has four numbers, and factors of 3
and 7 levels. Robust errors and the summary include the fit.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import polars as pl

import glmkit
from benchmarks import analysis, arrays, classifiers, fits, penalised
from benchmarks.arrays import COLUMNS, Sample
from benchmarks.contest import Contest
from benchmarks.tables import Options, by_size

Row = Callable[[Sample], Contest | None]
CURVED = "y ~ bs(a, df=5) + b * g + np.abs(c) + h"


def table(build: Callable[..., Contest], *arguments: Any, formula: str | None = None) -> Row:
    """A contest on the sample's table."""
    return lambda s: build(replace(s.study, formula=formula) if formula else s.study, *arguments)


def drawn(build: Callable[..., Contest], columns: int = COLUMNS, **options: Any) -> Row:
    """A contest that draws its own data."""
    return lambda s: build(s.random(), len(s.y), columns, **options)


def alone(**options: Any) -> Row:
    """A fit that no peer offers."""
    return lambda s: Contest(lambda: glmkit.fit(s.X, s.y, family="bernoulli", **options))


def up_to(rows: int, row: Row) -> Row:
    """A contest that would take too long on more rows."""
    return lambda s: row(s) if len(s.y) <= rows else None


FEATURES: dict[str, Row] = {
    "Fit: array": drawn(fits.logistic),
    "Fit: array, Poisson with weights and an offset": arrays.exposures,
    "Fit: pandas frame": arrays.frame,
    "Fit: polars frame": partial(arrays.frame, convert=pl.from_pandas),
    "Fit: formula": table(analysis.fit),
    "Fit: formula with a spline and an interaction": table(analysis.fit, False, formula=CURVED),
    "Fit: Firth": alone(firth=True),
    "Penalty: ridge": partial(arrays.penalised, l1_ratio=0),
    "Penalty: lasso": partial(arrays.penalised, l1_ratio=1),
    "Penalty: elastic net with bounds": partial(arrays.penalised, l1_ratio=0.5, least=0.0),
    "Penalty: group lasso": arrays.group_lasso,
    "Penalty: sparse ridge, 3,000 columns": drawn(penalised.sparse_ridge, 3000, entries=8),
    "Penalty: lasso path": up_to(100_000, drawn(penalised.lasso_path)),
    "Cross-validation: Gaussian lasso": partial(arrays.cross_validation, family="gaussian"),
    "Cross-validation: ridge": partial(arrays.cross_validation, family="bernoulli"),
    "Perceptron": drawn(classifiers.perceptron),
    "SVM": drawn(classifiers.svm),
    "SVM: sparse, 3,000 columns": up_to(100_000, drawn(classifiers.sparse_svm, 3000)),
    "Estimator: `GLMClassifier.fit`": arrays.classifier,
    "Estimator: `GLMRegressor.fit`, Poisson": arrays.regressor,
    "Estimator: `predict`": partial(arrays.estimator_method, name="predict"),
    "Estimator: `predict_proba`": partial(arrays.estimator_method, name="predict_proba"),
    "Predict: array": arrays.predict,
    "Predict: labels of an array": arrays.classify,
    "Predict: formula": table(analysis.predict),
    "Predict: formula, with errors": table(analysis.predict_with_errors),
    "Robust errors: HC0": table(analysis.robust),
    "Robust errors: clustered": table(analysis.robust, "cluster"),
    "Robust errors: HC3": alone(cov="HC3"),
    "Summary": table(analysis.summary),
    "Wald intervals": table(analysis.intervals),
    "Wald test": table(analysis.wald, "a = 2 * b"),
    "Profile interval": table(analysis.profile, "a"),
    "Drop each term": table(analysis.drop_terms),
    "Compare two fits": table(analysis.compare),
    "Marginal effects: array": arrays.effects,
    "Marginal effects: formula": table(analysis.effects),
    "Adjusted predictions": table(analysis.adjusted, "h"),
    "Residuals": table(analysis.residuals),
    "Leverage": table(analysis.leverage),
    "Cook's distance": table(analysis.cooks_distance),
    "Simulate": table(analysis.simulate),
    "Save": table(analysis.save),
    "Load": table(analysis.load),
}


def report(options: Options) -> Iterator[str]:
    return by_size("Feature", FEATURES, options, lambda rows: Sample.draw(options.random(), rows))
