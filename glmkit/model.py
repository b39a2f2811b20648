"""A fitted model without its rows, and the rows kept beside it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from glmkit.aliases import Floats, Mask
from glmkit.caching import cached_property
from glmkit.data.arrays import require_finite
from glmkit.data.coding import Coding, Rows
from glmkit.dataset import Dataset
from glmkit.errors import InputError
from glmkit.families import Family, shape
from glmkit.layout import Layout
from glmkit.observations import Observations, offset_matrix
from glmkit.solve.solution import Estimate, Solution


class Theta(NamedTuple):
    """The negative binomial's θ, where it was estimated. At infinity the family is the Poisson."""

    value: float
    se: float

    @staticmethod
    def link_in_limit(link: Any) -> Any:
        """A link for the Poisson family, which has another name for the mean."""
        return next(iter(link.values())) if isinstance(link, Mapping) else link


@dataclass(eq=False)
class Model:
    """All that predicting, testing and summarising need. This is what is saved."""

    layout: Layout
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
    theta: Theta | None = None

    @property
    def family(self) -> Family:
        return self.layout.family

    @property
    def coding(self) -> Coding:
        return self.layout.coding

    @property
    def classes(self) -> tuple[Any, ...] | None:
        return self.layout.classes

    @property
    def outcomes(self) -> tuple[Any, ...] | None:
        """The class of each mean, where there are several."""
        return self.classes if shape.is_categorical(self.family) else None

    @property
    def names(self) -> tuple[str, ...]:
        return self.layout.names

    @cached_property
    def coef(self) -> Floats:
        """The reported coefficients."""
        return self.layout.reported(self.estimate.shown.reshape(-1))

    @cached_property
    def aliased(self) -> Mask:
        """For each of those, whether its column is aliased."""
        return self.estimate.aliased[self.layout.places % self.layout.columns]

    @cached_property
    def se(self) -> Floats:
        if self.cov_root is None:
            return np.full(len(self.coef), np.nan)
        se = np.hypot.reduce(self.layout.reported(self.cov_root), axis=1, initial=0.0)
        return np.where(np.isfinite(self.coef), se, np.nan)

    @property
    def family_name(self) -> str:
        return self.family.name if self.theta is None else "negative_binomial"

    @property
    def constants(self) -> dict[str, float]:
        return dict(self.family.constants) if self.theta is None else {"theta": self.theta.value}

    @property
    def family_text(self) -> str:
        """The family, its constants and its link, in words."""
        constants = "".join(f", {name} = {value:.6g}" for name, value in self.constants.items())
        return f"{self.family_name}{constants}, {self.family.link} link"

    @property
    def parameters(self) -> int:
        """How many values were estimated."""
        return self.estimate.rank + self.family.has_dispersion + (self.theta is not None)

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

    def eta(self, rows: Rows, apart: bool = False) -> Floats:
        """Every predictor (predictors, rows), for rows that the layout has joined."""
        offset = offset_matrix(rows.offset, self.family.predictors, self.estimate.fitted)
        with np.errstate(all="ignore"):
            eta = self.estimate.eta(self.family, rows.design, offset, apart)
            if not np.isfinite(eta.sum()):
                require_finite(rows.design)
        return eta


@dataclass(eq=False)
class Training:
    """The rows that a model was fitted to. Their design is the caller's own memory, or files."""

    dataset: Dataset
    solution: Solution

    @cached_property
    def observations(self) -> Observations:
        """All the rows as one block, which is an error if they do not fit in one."""
        return self.dataset.whole()

    @property
    def has_labels(self) -> bool:
        return self.observations.has_labels

    @property
    def rows(self) -> Rows:
        """The rows as they were fitted, with any prior weights that are part of the offset."""
        rows, offset = self.observations.rows, self.observations.problem.offset
        return rows if offset is None else replace(rows, offset=offset.T)
