"""A family with one linear predictor, built on a generated module."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from glmkit.aliases import Floats
from glmkit.families import numerical
from glmkit.families.base import Family
from glmkit.kernels.kernel import kernel
from glmkit.kernels.records import FamilyCode, LinkCode, Range


@dataclass(frozen=True, eq=False)
class ScalarFamily(Family):
    """Whatever the generator found no closed form for is done numerically here."""

    code: FamilyCode = field(repr=False)
    link_code: LinkCode = field(repr=False)

    def _run(self, function: Any, first: Any, y: Any = None, outputs: int = 1) -> Floats:
        """A generated function over rows. One that is free of y is given any numbers for it."""
        first = np.ascontiguousarray(np.ravel(first), np.float64)
        return kernel(function, outputs)(first, first if y is None else y, self.constant_values)

    def unsupported(self, y: Floats) -> tuple[int, Range] | None:
        return numerical.first_outside(self.code.support, y, self._can_fit_end)

    @cached_property
    def _can_fit_end(self) -> Callable[[float], bool]:
        return cache(self._can_fit)

    def _can_fit(self, response: float) -> bool:
        if self.response == "proportion":
            return True
        y = np.array([response])
        values = [self.evaluate(self.misfit, np.array([[self.link_code.interior]]), y)[0, 0]]
        if self.code.log_base:
            values.append(self._run(self.code.log_base, 1.0, y)[0, 0])
        return bool(np.isfinite(values).all())

    def statistic(self, y: Floats) -> Floats:
        return self._run(self.code.statistic, y)[0] if self.code.statistic else y

    def start(self, mean_statistic: float) -> float:
        eta, (low, high) = np.nan, self.eta_range
        if self.link_code.start is None:
            found, inside = self._inverse.exactly(np.array([mean_statistic], float))
            eta = found[0] if inside[0] else np.nan
        else:
            try:
                eta = self.link_code.start(float(mean_statistic))
            except (ArithmeticError, ValueError):
                return self.link_code.interior
        mean_is_valid = self.link_code.mean_range[0] < mean_statistic < self.link_code.mean_range[1]
        return float(eta) if mean_is_valid and low < eta < high else self.link_code.interior

    def rough_start(self, mean_statistic: float) -> float:
        return (self.start if self.link_code.start else self._inverse.roughly)(mean_statistic)

    @cached_property
    def _inverse(self) -> numerical.Inverse:
        y = self.code.support.inner

        def mean(eta: Floats) -> Floats:
            """E[T], but NaN so far out that the loss is not known."""
            loss = self._run(self.link_code.score, eta, np.full(len(eta), y), outputs=2)[0]
            return np.where(
                np.isnan(loss), np.nan, self._run(self.link_code.mean_statistic, eta)[0]
            )

        return numerical.Inverse(mean, self.eta_range, self.link_code.interior)

    def recession(self, y: Floats) -> NDArray[np.int8]:
        directions = np.zeros(len(y), np.int8)
        t = self.statistic(y)
        for direction, interval in zip((-1, 1), self.link_code.recession, strict=True):
            if interval:
                directions += ((t >= interval[0]) & (t <= interval[1])) * np.int8(direction)
        return directions

    def mean(self, eta: Floats, dispersion: float = 1.0) -> Floats:
        if self.link_code.mean:
            means = self._run(self.link_code.mean, eta)
            # A branch on η, or a formula that does not use it, may lose a NaN.
            means[0, np.isnan(eta).ravel()] = np.nan
            return means
        return self._moments(eta, 1 / dispersion if self.has_dispersion else 1.0)[:1]

    def mean_slope(self, eta: Floats, dispersion: float = 1.0) -> Floats:
        if self.link_code.has_mean_slope:
            return self._run(self.link_code.slopes, eta, outputs=2)[0]
        return self._moments(eta, 1 / dispersion if self.has_dispersion else 1.0)[1]

    def _moments(self, eta: Floats, precision: float) -> Floats:
        """E[y] and its slope, by quadrature or summation."""

        def log_density(at: Floats, y: Floats) -> tuple[Floats, Floats]:
            score = precision * self.evaluate(self.score, at, y)
            log_base = self._run(self.code.log_base, np.full(len(y), precision), y)[0]
            return log_base - score[0], -score[1:]

        return numerical.mean_and_covariances(log_density, np.atleast_2d(eta), self.code.support)

    def information_slope(self, eta: Floats) -> Floats:
        return self._run(self.link_code.slopes, eta, outputs=2)[1]

    def deviance_offset(self, y: Floats) -> Floats | None:
        if self.code.closed_deviance:
            return None
        distinct, rows = np.unique(y, return_inverse=True)
        eta, inside = self._inverse.exactly(self.statistic(distinct))
        loss = self.evaluate(self.score, eta, distinct)[0]
        # At an edge a mass gathers, and the loss tends to zero. A density has no bound there, and
        # zero stands in for it.
        at_edge = np.isin(self.statistic(distinct), self.code.edges)
        return np.where(at_edge & ~inside, 0.0, 2 * loss)[rows]

    def saturated_loglik(self, y: Floats, precision: Floats) -> Floats:
        if not self.has_likelihood:
            return np.full(len(y), np.nan)
        weighted = self.has_dispersion or self.response == "proportion"
        precision = np.broadcast_to(precision, len(y)) if weighted else np.ones(len(y))
        offset = self.deviance_offset(y)
        if offset is None:
            return self._run(self.code.saturated_loglik, precision, y)[0]
        return self._run(self.code.log_base, precision, y)[0] - precision * offset / 2

    def parameters(self, eta: Floats) -> dict[str, Floats]:
        return {self.code.parameter: self._run(self.link_code.parameter, eta)[0]}


def scalar_family(
    code: FamilyCode, link: str, constants: Mapping[str, float], **origin: Any
) -> Family:
    """The family of a generated module under one of its links."""
    link_code = code.links[link]
    values = [constants[name] for name in code.constants]
    convex = link_code.convex
    return ScalarFamily(
        name=code.name,
        link=link,
        constants=dict(constants),
        constant_values=np.array(values, np.float64),
        score=kernel(link_code.score, 2),
        observed=kernel(link_code.observed, 1),
        expected=kernel(link_code.expected, 1),
        misfit=kernel(link_code.misfit, 2),
        predictors=1,
        response=code.response,
        has_dispersion=code.has_dispersion,
        has_likelihood=bool(code.saturated_loglik or code.log_base),
        convex=convex(*values) if callable(convex) else convex,
        quadratic=link_code.quadratic,
        eta_range=link_code.eta_range,
        code=code,
        link_code=link_code,
        **origin,
    )
