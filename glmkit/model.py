"""A fitted model without its rows, and the rows kept beside it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from glmkit.data.arrays import require_finite
from glmkit.data.coding import Coding, Rows
from glmkit.data.columns import Floats
from glmkit.data.response import Categories
from glmkit.errors import InputError, unknown
from glmkit.families import Family, shape
from glmkit.observations import Observations, offset_matrix
from glmkit.solve.solution import Estimate, Solution


@dataclass(frozen=True, eq=False)
class Model:
    """All that predicting, testing and summarising need. This is what is saved."""

    family: Family
    coding: Coding
    classes: tuple[Any, ...] | None
    estimate: Estimate
    cov_kind: str | None
    cov_root: Floats | None  # The covariance of the flat coefficients is cov_root @ cov_root.T.
    firth: bool
    penalty: Mapping[str, float] | None  # alpha and l1_ratio, for a fit with a penalty or bounds
    n: float
    dropped: int  # incomplete rows
    df_resid: float
    deviance: float
    dispersion: float
    gaps: tuple[
        float, ...
    ]  # how far the loss was above its least, at the start and after each step

    @cached_property
    def predictor_names(self) -> tuple[Any, ...] | None:
        """The class of each row of the coefficients, where there are several."""
        if self.classes is None or self.family.predictors == 1:
            return None
        return tuple(self.classes[k] for k in self.estimate.fitted)

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The names of the flat coefficients."""
        if self.predictor_names is None:
            return self.coding.names
        return tuple(f"{k}:{name}" for k in self.predictor_names for name in self.coding.names)

    @cached_property
    def coef(self) -> Floats:
        return self.estimate.shown.reshape(-1)

    @cached_property
    def se(self) -> Floats:
        if self.cov_root is None:
            return np.full(len(self.coef), np.nan)
        return np.where(
            np.isfinite(self.coef), np.hypot.reduce(self.cov_root, axis=1, initial=0.0), np.nan
        )

    def positions(self, name: str) -> NDArray[np.intp]:
        """Where a term's coefficients are among the flat ones, or one coefficient by its name."""
        if name in self.coding.terms:
            starts = np.arange(0, len(self.names), len(self.coding.names))
            return (starts[:, None] + np.array(self.coding.terms[name], np.intp)).reshape(-1)
        if name not in self.names:
            raise unknown("term or coefficient", name, [*self.coding.terms, *self.names])
        return np.array([self.names.index(name)])

    @property
    def family_text(self) -> str:
        """The family, its constants and its link, in words."""
        family = self.family
        constants = "".join(f", {name} = {value:.6g}" for name, value in family.constants.items())
        return f"{family.name}{constants}, {family.link} link"

    @property
    def parameters(self) -> int:
        """How many values were estimated."""
        return self.estimate.rank + self.family.has_dispersion

    @property
    def df_tests(self) -> float | None:
        """The degrees of freedom of t and F tests, or None for z and χ² tests."""
        return self.df_resid if self.family.has_dispersion else None

    def root(self, purpose: str) -> Floats:
        """`cov_root`, for something that cannot do without it."""
        if self.penalty is not None:
            raise InputError(f"{purpose} needs a covariance, and a penalised fit has none")
        if self.cov_root is None:
            raise InputError(f"{purpose} needs the covariance: fit again without cov=None")
        return self.cov_root

    def mean(self, eta: Floats) -> Floats:
        """E[y], which for some densities depends on the dispersion too."""
        return self.family.mean(eta, self.dispersion)

    def mean_jacobian(self, eta: Floats) -> Floats:
        return shape.mean_jacobian(self.family, eta, self.dispersion)

    def eta(self, rows: Rows) -> Floats:
        """Every predictor (predictors, rows)."""
        offset = offset_matrix(rows.offset, self.family.predictors, self.estimate.fitted)
        with np.errstate(all="ignore"):
            eta = self.estimate.eta(self.family, rows.design, offset)
            if not np.isfinite(eta.sum()):
                require_finite(rows.design)
        return eta


@dataclass(frozen=True, eq=False)
class Training:
    """The rows that a model was fitted to. Their design is the caller's own memory."""

    observations: Observations
    solution: Solution

    @property
    def has_labels(self) -> bool:
        """Whether each response is one label, rather than a number or a proportion."""
        inputs, response = self.observations.inputs, self.observations.problem.family.response
        if response == "proportion":
            return isinstance(inputs.y, Categories) and "trials" not in inputs.extras
        return response != "number"

    @property
    def rows(self) -> Rows:
        """The rows with the fit's own copy of the offset, which the caller cannot have edited."""
        rows, offset = self.observations.inputs.rows, self.observations.problem.offset
        return rows if offset is None else replace(rows, offset=offset.T)
