"""The result of a fit. It only hands each question to the module that answers it."""

from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Any

import numpy as np

from glmkit import hyperplanes, labelling, predicting, storage
from glmkit.errors import DataChangedError, InputError
from glmkit.inference import diagnostics, effects, goodness, profile, refits, wald
from glmkit.model import Model, Training
from glmkit.summary import Summary, summarise
from glmkit.threads import serial_blas


class Fit:
    """A fitted model, as `glmkit.fit` and `glmkit.load` return it.

    Values are NumPy arrays for a fit to arrays, and labelled pandas objects for a fit to a table.
    Whatever reads the training rows again first checks that they have not been edited.

    Attributes
    ----------
    status : {"converged", "separated", "boundary"}
    family, link : str
    constants : dict
        The family's constants, such as `theta`.
    constants_se : dict
        The standard error of each constant that was estimated.
    classes : tuple or None
        The labels of a categorical response. Of two, the second is the success.
    n, rank, df_resid : int
        The rows with weight, counting repeats; the coefficients that are not aliased; and the rest.
    deviance, dispersion, alpha : float
    iterations : int
    """

    def __init__(
        self, model: Model, training: Training | None, measures: Mapping[str, float] | None = None
    ) -> None:
        self._model, self._training, self._measures = model, training, dict(measures or {})
        self.status, self.rank = model.estimate.status, model.estimate.rank
        self.family, self.link = model.family_name, model.family.link
        self.constants, self.classes = model.constants, model.classes
        self.constants_se = {} if model.theta is None else {"theta": model.theta.se}
        self.n, self.df_resid, self.iterations = model.n, model.df_resid, len(model.gaps) - 1
        self.deviance, self.dispersion = model.deviance, model.dispersion
        self.alpha = model.penalty["alpha"] if model.penalty else 0.0

    def __repr__(self) -> str:
        return f"<Fit: {self._model.family_text}, {self.n:,} rows, rank {self.rank}, {self.status}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return Fit, (self._model, None, self._all_measures())

    def detached(self) -> "Fit":
        """The same fit without its training rows, which can then be freed."""
        return Fit(self._model, None, self._all_measures())

    def __copy__(self) -> "Fit":
        return self

    def __deepcopy__(self, memo: Any) -> "Fit":
        return self

    def _unchecked_rows(self) -> Training:
        if self._training is None:
            raise DataChangedError(
                "this needs the training rows, which a saved or pickled fit lacks: fit again"
            )
        return self._training

    def _rows(self) -> Training:
        """The training rows, as they were."""
        training = self._unchecked_rows()
        training.solution.require_unchanged()
        return training

    # Estimates

    @property
    def coef(self) -> Any:
        """The coefficients, intercept first: NaN if aliased or undetermined, ±inf if diverging."""
        return labelling.coefficients(self._model, self._model.coef, "coef")

    @property
    def se(self) -> Any:
        """The standard errors of the finite coefficients; None with ``cov=None``."""
        model = self._model
        return None if model.cov_root is None else labelling.coefficients(model, model.se, "se")

    @property
    def cov(self) -> Any:
        """The covariance of the coefficients, in the order of `table`; None with ``cov=None``."""
        if (root := self._model.cov_root) is None:
            return None
        root = np.where(
            np.isfinite(self._model.coef)[:, None], self._model.layout.reported(root), np.nan
        )
        return labelling.square(
            self._model, root @ root.T if root.size else np.full((len(root),) * 2, np.nan)
        )

    @property
    def finite_coef(self) -> Any:
        """In a separated fit, the finite part: the model is its limit plus t times `direction`."""
        finite = self._model.layout.reported(self._model.estimate.finite.reshape(-1))
        return labelling.coefficients(self._model, finite, "finite")

    @property
    def direction(self) -> Any:
        """The direction along which a separated fit's coefficients diverge, and otherwise None."""
        if (direction := self._model.estimate.direction) is None:
            return None
        direction = self._model.layout.reported(direction.reshape(-1))
        shown = np.where(np.isinf(self._model.coef), direction, 0.0)
        return labelling.coefficients(self._model, shown, "direction")

    @property
    def history(self) -> Any:
        """A DataFrame with a row for the start and for each step of the solver.

        `gap` is how far the log-likelihood at unit dispersion, less any penalty, was from its
        maximum. `deviance` is the final one plus twice that.
        """
        gaps = np.array(self._model.gaps)
        columns = {"deviance": self.deviance + 2 * gaps, "gap": gaps}
        return labelling.frame(columns, None).rename_axis("iteration")

    @property
    def derivation(self) -> Any:
        """The checked derivation of the family."""
        return self._model.family.derivation

    @property
    def null_deviance(self) -> float:
        """The deviance with only the intercept, if there is one, and the offset."""
        if "null_deviance" not in self._measures and self._training:
            self._measures["null_deviance"] = goodness.null_deviance(self._training.dataset)
        return self._measures["null_deviance"]

    @property
    def loglik(self) -> float:
        """The log-likelihood, with all its constants; NaN for a family that has none."""
        if "loglik" not in self._measures and self._training:
            self._measures["loglik"] = goodness.loglik(self._training.dataset, self.deviance)
        return self._measures["loglik"]

    @property
    def aic(self) -> float:
        """Akaike's information criterion. It counts an estimated dispersion."""
        return 2 * self._model.parameters - 2 * self.loglik

    @property
    def bic(self) -> float:
        """The Bayesian information criterion."""
        return float(np.log(self.n)) * self._model.parameters - 2 * self.loglik

    def _all_measures(self) -> dict[str, float]:
        return {name: getattr(self, name) for name in ("null_deviance", "loglik", "aic", "bic")}

    def summary(self, level: float = 0.95) -> Summary:
        """The fit on one page. Print it, or take its ``.text()``, ``.html()`` or ``.latex()``."""
        return summarise(self._model, self._all_measures(), level)

    def table(
        self, level: float = 0.95, *, exponentiate: bool = False, interval: str = "wald"
    ) -> Any:
        """A DataFrame of `estimate`, `se`, `statistic`, `p`, `lower` and `upper`.

        Parameters
        ----------
        level : float
            The confidence level.
        exponentiate : bool
            Give odds or rate ratios: the estimate and limits are exponentiated, and the rest stays.
        interval : {"wald", "profile"}
            Limits from the standard errors, or from the profile likelihood.
        """
        model = self._model
        columns = wald.columns(model.coef, model.se, model.df_tests, level)
        if interval != "wald":
            columns["lower"], columns["upper"] = self.confint(level, method=interval).to_numpy().T
        for name in ("estimate", "lower", "upper") if exponentiate else ():
            with np.errstate(over="ignore"):
                columns[name] = np.exp(columns[name])
        return labelling.frame(columns, list(model.names))

    # Prediction

    @property
    def fitted(self) -> Any:
        """The fitted means of the training rows that were kept."""
        eta = diagnostics.eta(self._model, self._rows())
        return self._per_training_row(self._model.mean(eta))

    def predict(
        self,
        new: Any,
        *,
        offset: Any = None,
        dispersion: Any = None,
        scale: str = "response",
        se: bool = False,
        level: float = 0.95,
        unseen: str = "error",
    ) -> Any:
        """The mean of each new row, or its class probabilities. An incomplete row gives NaN.

        Parameters
        ----------
        new : array or table
            Rows of the kind that the model was fitted to. Dask collections give a lazy result.
        offset : array, optional
            Required if the model was fitted with an offset array.
        dispersion : matrix, optional
            If the model was fitted with such a matrix, and the prediction depends on it.
        scale : {"response", "link", "dispersion", "variance"}
            Predict the mean or the linear predictor; or, for a model with a second predictor, that
            predictor or the variance of a response of weight 1.
        se : bool
            Return a DataFrame of `estimate`, `se`, and the `lower` and `upper` confidence limits.
        level : float
            The confidence level.
        unseen : {"error", "nan", "reference"}
            What to do with a factor's level that the fit never saw.
        """
        options = {"dispersion": dispersion, "scale": scale, "se": se, "level": level}
        return predicting.for_each_row(
            predicting.predict, self._model, new, offset=offset, unseen=unseen, **options
        )

    def classify(self, new: Any, *, offset: Any = None, unseen: str = "error") -> Any:
        """The most probable label of each new row, or None where that is not known."""
        answer = predicting.classify
        return predicting.for_each_row(answer, self._model, new, offset=offset, unseen=unseen)

    def decision_function(self, new: Any, *, offset: Any = None, unseen: str = "error") -> Any:
        """For two classes: positive where the second is the more probable."""
        answer = predicting.decide
        return predicting.for_each_row(answer, self._model, new, offset=offset, unseen=unseen)

    @property
    def hyperplane(self) -> hyperplanes.Hyperplane:
        """For two classes: the `intercept` and `normal` of the boundary between them."""
        return hyperplanes.of_model(self._model)

    # Tests and intervals

    def confint(self, level: float = 0.95, *, method: str = "wald", terms: Any = None) -> Any:
        """A DataFrame of `lower` and `upper` limits, for some terms or coefficients, or all.

        `method` is "wald" or "profile". A profile interval also bounds a diverging coefficient.
        """
        model, chosen = self._model, _names(terms)
        at = list(range(len(model.names)))
        if chosen is not None:
            at = [int(j) for name in chosen for j in model.layout.positions(name)]
        if method == "wald":
            model.root("a Wald interval")
            lower, upper = wald.limits(model.coef[at], model.se[at], model.df_tests, level)
        elif method == "profile":
            with serial_blas(model.n * self.rank):
                lower, upper = profile.intervals(model, self._rows(), at, level).reshape(-1, 2).T
        else:
            raise InputError(f"the interval must be 'wald' or 'profile', not {method!r}")
        return labelling.frame({"lower": lower, "upper": upper}, [model.names[j] for j in at])

    def wald_test(self, hypothesis: Any, values: Any = None) -> wald.Test:
        """Test linear hypotheses together, by χ², or by F where the dispersion is estimated.

        `hypothesis` is a term's name, meaning that its coefficients are all 0; an equation such as
        ``"age = 2 * weight"``; a list of those; or a matrix R, meaning ``R @ coef = values``.
        """
        return wald.wald_test(self._model, hypothesis, values)

    def drop_terms(self, terms: Any = None) -> Any:
        """A DataFrame that tests dropping each term, by likelihood ratio or F.

        By default the terms are those that are not part of an interaction.
        """
        with serial_blas(self.n * self.rank):
            table = refits.drop_terms(self._model, self._rows(), _names(terms))
        return labelling.frame(list(table.values()), list(table))

    # Effects

    def marginal_effects(self, variables: Any = None, *, level: float = 0.95) -> Any:
        """A DataFrame of each variable's effect on the mean, averaged over the training rows.

        That is a slope for a number, and the change from the first level for a factor or a 0/1
        number. Each row counts as it did in the fit: by its weight, frequency and trials.
        """
        scenarios = effects.Scenarios(self._model, self._rows())
        chosen = _names(variables) or self._model.coding.variables
        keys, table = effects.marginal_effects(scenarios, chosen, level)
        return labelling.keyed_table(self._model, keys, ["variable", "contrast"], table)

    def adjusted_predictions(self, at: Any, *, level: float = 0.95) -> Any:
        """A DataFrame of the average prediction if every training row had given values.

        `at` is a variable's name or a list of names, for its levels or quartiles; or a dict from
        names to values. There is a row for each combination.
        """
        settings = at if isinstance(at, Mapping) else dict.fromkeys(_names(at) or ())
        if not settings:
            raise InputError("name at least one variable to adjust")
        keys, table = effects.adjusted_predictions(
            effects.Scenarios(self._model, self._rows()), settings, level
        )
        return labelling.keyed_table(self._model, keys, list(settings), table)

    # Diagnostics

    def residuals(self, kind: str = "deviance", *, seed: Any = 0) -> Any:
        """The "response", "pearson", "deviance" or "quantile" residuals of the training rows.

        `seed` makes the quantile residuals of counts, which are random, repeatable.
        """
        values = diagnostics.residuals(self._model, self._unchecked_rows(), kind, seed)
        return self._per_training_row(values)

    def leverage(self) -> Any:
        """The diagonal of the hat matrix."""
        return self._per_training_row(diagnostics.leverage(self._model, self._rows())[None])

    def cooks_distance(self) -> Any:
        """How far each training row moves the coefficients."""
        values = diagnostics.cooks_distance(self._model, self._unchecked_rows())
        return self._per_training_row(values[None])

    def simulate(self, draws: int = 1, *, seed: Any = None) -> Any:
        """New responses for the training rows from the fitted model, a column for each draw."""
        training = self._rows()
        values = diagnostics.simulate(self._model, training, draws, seed)
        if self.classes is not None and training.has_labels:
            values = labelling.as_labels(self.classes, values, np.isnan(values))
        return self._per_training_row(values, range(draws))

    def _per_training_row(self, values: Any, columns: Sequence[Any] | None = None) -> Any:
        rows = self._unchecked_rows().observations.rows
        return labelling.per_row(self._model, values, rows, columns)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model, without its training rows, to a JSON file that `glmkit.load` reads."""
        storage.write(path, self._model, self._all_measures())


def load(
    path: str | PathLike[str],
    *,
    family: Any = None,
    link: Any = None,
    trusted: bool = False,
    context: Mapping[str, Any] | None = None,
) -> Fit:
    """Read a model that `Fit.save` wrote. No code in the file is run.

    Parameters
    ----------
    path : str or path
    family, link : optional
        Your own family or link, if the model has one. They are code, so the file only names them.
    trusted : bool
        Allow a formula that calls functions beyond glmkit's list. Predicting will then run it.
    context : mapping, optional
        Your own functions that the formula calls.
    """
    model, measures = storage.read(path, family, link, trusted, context)
    return Fit(model, None, measures)


def compare(*fits: Fit) -> Any:
    """A DataFrame that tests nested fits in order of size, each against the one before.

    The test is the likelihood ratio, or F where the dispersion is estimated. Fits that are not
    nested, or were made on different rows, are refused.
    """
    if len(fits) < 2 or not all(isinstance(one, Fit) for one in fits):
        raise InputError("compare takes two or more fits")
    order = sorted(range(len(fits)), key=lambda k: fits[k].rank)
    with serial_blas(max(one.n * one.rank for one in fits)):
        table = refits.compare([(fits[k]._model, fits[k]._rows()) for k in order])
    return labelling.frame(table, order)


def _names(names: Any) -> list[str] | None:
    return None if names is None else [names] if isinstance(names, str) else list(names)
