"""scikit-learn estimators: thin adapters around `glmkit.fit`."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import _check_sample_weight, check_is_fitted, validate_data

from glmkit.errors import InputError
from glmkit.families import resolve
from glmkit.fitting import fit

__all__ = ["GLMClassifier", "GLMRegressor"]

_ARRAYS: dict[str, Any] = {"accept_sparse": "csr", "dtype": [np.float64, np.float32]}
_OPTIONS = ("link", "alpha", "l1_ratio", "standardize", "penalty_factor", "groups", "bounds")


class _GLM(BaseEstimator):
    def __init__(
        self,
        family: Any = None,
        *,
        link: Any = None,
        alpha: float = 1e-4,
        l1_ratio: float = 0.0,
        standardize: bool = True,
        penalty_factor: Any = None,
        groups: Any = None,
        bounds: Any = None,
        fit_intercept: bool = True,
    ) -> None:
        self.family = family
        self.link = link
        self.alpha = alpha
        self.l1_ratio = l1_ratio
        self.standardize = standardize
        self.penalty_factor = penalty_factor
        self.groups = groups
        self.bounds = bounds
        self.fit_intercept = fit_intercept

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _is_plain(self, X: Any) -> bool:
        """Whether scikit-learn's slow checks could only find a NaN, as glmkit will for itself."""
        return (
            type(X) is np.ndarray
            and X.ndim == 2
            and X.size > 0
            and X.dtype in _ARRAYS["dtype"]
            and not hasattr(self, "feature_names_in_")
        )

    def _validate(self, X: Any, y: Any, **checks: bool) -> tuple[Any, Any]:
        numeric = type(y) is np.ndarray and y.dtype.kind in "biuf"
        if numeric and self._is_plain(X) and y.shape == X.shape[:1] and np.isfinite(y).all():
            self.n_features_in_ = X.shape[1]
            return X, y
        return validate_data(self, X, y, **checks, **_ARRAYS)

    def _fit(self, X: Any, y: Any, weights: Any, offset: Any, family: Any) -> Any:
        """Fit, and return the coefficients (predictors, 1 + features)."""
        options = {name: getattr(self, name) for name in _OPTIONS}
        options |= {"family": family, "intercept": self.fit_intercept}
        for name in ("penalty_factor", "bounds"):
            if isinstance(options[name], dict):
                options[name] = {self._column(key): value for key, value in options[name].items()}
        result = fit(X, y, weights=weights, offset=offset, cov=None, **options)
        self.result_, self.n_iter_ = result.detached(), max(result.iterations, 1)
        coef = np.atleast_2d(result.coef.T)
        return coef if self.fit_intercept else np.pad(coef, [(0, 0), (1, 0)])

    def _column(self, feature: str) -> str:
        names = list(getattr(self, "feature_names_in_", ()))
        return f"x{names.index(feature)}" if feature in names else feature

    def _predict(self, X: Any, offset: Any, scale: str = "response") -> Any:
        if not (
            self._is_plain(X) and hasattr(self, "result_") and X.shape[1] == self.n_features_in_
        ):
            check_is_fitted(self, "result_")
            X = validate_data(self, X, reset=False, **_ARRAYS)
        return self.result_.predict(X, offset=offset, scale=scale)


class GLMRegressor(RegressorMixin, _GLM):
    """A generalized linear model of a numeric response.

    The parameters are those of `glmkit.fit`. `family` is "gaussian" by default. There is a slight
    ridge, as scikit-learn's own estimators have: ``alpha=0`` gives maximum likelihood.

    Attributes
    ----------
    coef_ : array (features,)
    intercept_ : float
    result_ : glmkit.Fit

    Examples
    --------
    >>> model = GLMRegressor("poisson", alpha=0).fit([[0], [0], [1], [1]], [1, 3, 5, 7])
    >>> model.predict([[0], [1]]).round(6)
    array([2., 6.])
    """

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = self.family not in (None, "gaussian")
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None) -> Self:
        X, y = self._validate(X, y, y_numeric=True)
        family = "gaussian" if self.family is None else self.family
        if resolve(family, self.link).response == "classes":
            raise InputError("this family predicts classes: use GLMClassifier")
        (coef,) = self._fit(X, y, _weights(sample_weight, X), offset, family)
        self.intercept_, self.coef_ = float(coef[0]), coef[1:]
        return self

    def predict(self, X: Any, offset: Any = None) -> Any:
        return self._predict(X, offset)


class GLMClassifier(ClassifierMixin, _GLM):
    """A generalized linear model of labels.

    The parameters are those of `glmkit.fit`. `family` is by default "bernoulli" for two classes and
    "multinomial" for more, and there is a slight ridge: ``alpha=0`` gives maximum likelihood.

    Attributes
    ----------
    classes_ : array
    coef_ : array (1, features) for two classes, and (classes, features) for more
    intercept_ : array
    result_ : glmkit.Fit

    Examples
    --------
    >>> model = GLMClassifier().fit([[1], [2], [3], [4]], ["no", "no", "yes", "yes"])
    >>> model.predict([[0], [5]]).tolist()
    ['no', 'yes']
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None) -> Self:
        X, y = self._validate(X, y)
        is_binary = y.dtype.kind in "biuf" and ((y == 0) | (y == 1)).all()
        if not is_binary:
            check_classification_targets(y)
        weights = _weights(sample_weight, X)
        seen = y if weights is None else y[weights > 0]
        self.classes_ = np.unique([seen.min(), seen.max()] if is_binary and len(seen) else seen)
        if len(self.classes_) < 2:
            raise InputError("y has only one class among the rows with weight")
        usual = "bernoulli" if len(self.classes_) == 2 else "multinomial"
        codes = y if is_binary else np.searchsorted(self.classes_, y) % len(self.classes_)
        coef = self._fit(X, codes, weights, offset, usual if self.family is None else self.family)
        if self.result_.classes is None:
            raise InputError(f"the {self.result_.family} family has no classes: use GLMRegressor")
        if len(coef) == len(self.classes_) - 1 > 1:  # The reference class has zeros.
            coef = np.pad(coef, [(1, 0), (0, 0)])
        coef = coef[1:] - coef[:1] if len(coef) == 2 else coef
        self.intercept_, self.coef_ = coef[:, 0], coef[:, 1:]
        return self

    def predict_proba(self, X: Any, offset: Any = None) -> Any:
        mean = self._predict(X, offset)
        return np.array([1 - mean, mean]).T if mean.ndim == 1 else mean

    def predict_log_proba(self, X: Any, offset: Any = None) -> Any:
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X, offset))

    def decision_function(self, X: Any, offset: Any = None) -> Any:
        """Each class's linear predictor; for two classes, one that is positive for the second."""
        eta = self._predict(X, offset, "link")
        if eta.ndim == 1:
            return eta - resolve(self.family or "bernoulli", self.link).start(0.5)
        return eta[:, 1] - eta[:, 0] if eta.shape[1] == 2 else eta

    def predict(self, X: Any, offset: Any = None) -> Any:
        mean = self._predict(X, offset)
        if np.isnan(mean.sum()):
            row = np.argwhere(np.isnan(mean))[0, 0]
            raise InputError(
                f"the training data does not determine the class of row {row}, because of "
                "aliased or separating columns: fit with alpha > 0"
            )
        return self.classes_.take(mean > 0.5 if mean.ndim == 1 else mean.argmax(axis=1))


def _weights(sample_weight: Any, X: Any) -> Any:
    return (
        None if sample_weight is None else _check_sample_weight(sample_weight, X, dtype=np.float64)
    )
