"""Kernels of the inverse Gaussian family.

Generated from the catalogue. Do not edit: run `python -m glmkit.regenerate`.
"""

import math
from math import inf, nan, pi, sqrt

from glmkit.kernels.elementary import exp, log
from glmkit.kernels.generated.inverse_links import (
    mean_by_identity,
    mean_by_inverse,
    mean_by_inverse_squared,
    mean_by_log,
    mean_by_sqrt,
)
from glmkit.kernels.jit import inline
from glmkit.kernels.records import FamilyCode, LinkCode, Range
from glmkit.kernels.stable import comparable, finite_or_zero, quotient, weighted

# mypy: allow-untyped-defs
# fmt: off


@inline
def unit_deviance(loss, low_gap, y):
    """Twice the loss in excess of the saturated fit's."""
    if comparable(low_gap, y):
        residual = low_gap - y
        excess_at_zero = residual / (low_gap * y)
        excess_per_unit = -residual * (low_gap + y) / (2 * low_gap**2 * y**2)
        excess = excess_at_zero + y * excess_per_unit
        return 2 * abs(excess)
    saturated_at_zero = -1 / y
    saturated_per_unit = 1 / (2 * y**2)
    saturated = finite_or_zero(saturated_at_zero + weighted(y, saturated_per_unit))
    return 2 * (loss - saturated)


@inline
def saturated_loglik(precision, y):
    """The log density where the mean equals the observation."""
    log_1 = log(1 / precision)
    log_2 = log(y)
    if y == 0:
        total = -precision / (2 * y) - log_1 / 2 - 3 * log_2 / 2 - log(pi) / 2 - log(2) / 2
    else:
        total = -log_1 / 2 - 3 * log_2 / 2 - log(pi) / 2 - log(2) / 2
    return (total,)


@inline
def log_score(eta, y):
    """The loss and its derivative in eta."""
    exp_1 = exp(-eta)
    loss_at_zero = -exp_1
    exp_2 = exp(-2 * eta)
    loss_per_unit = exp_2 / 2
    gradient_at_zero = exp_1
    gradient_per_unit = -exp_2
    loss = loss_at_zero + weighted(y, loss_per_unit)
    gradient = gradient_at_zero + weighted(y, gradient_per_unit)
    return loss, gradient


@inline
def log_observed(eta, y):
    """The second derivative of the loss."""
    curvature_at_zero = -exp(-eta)
    curvature_per_unit = 2 * exp(-2 * eta)
    curvature = curvature_at_zero + weighted(y, curvature_per_unit)
    return (curvature,)


@inline
def log_expected(eta, y):
    """The expected second derivative of the loss."""
    information = exp(-eta)
    return (information,)


@inline
def log_misfit(eta, y):
    """The unit deviance and the squared Pearson residual."""
    loss, gradient = log_score(eta, y)
    (information,) = log_expected(eta, y)
    low_gap = exp(eta)
    pearson = gradient * quotient(gradient, information)
    return unit_deviance(loss, low_gap, y), pearson


@inline
def log_slopes(eta, y):
    """The derivatives in eta of E[y] and of the expected curvature."""
    exp_1 = exp(eta)
    mean_slope = exp_1
    information_slope = -1 / exp_1
    return mean_slope, information_slope


LOG = LinkCode(
    score=log_score,
    observed=log_observed,
    expected=log_expected,
    mean=mean_by_log,
    mean_statistic=mean_by_log,
    parameter=mean_by_log,
    misfit=log_misfit,
    slopes=log_slopes,
    eta_range=(-inf, inf),
    mean_range=(0.0, inf),
    has_mean_slope=True,
    interior=0.0,
    start=lambda mean: math.log(mean),
    recession=(None, None),
    convex=False,
    quadratic=False,
)


@inline
def identity_score(eta, y):
    """The loss and its derivative in eta."""
    if not eta > 0.0:
        return inf, nan
    loss_at_zero = -1 / eta
    loss_per_unit = 1 / (2 * eta**2)
    gradient_at_zero = 1 / eta**2
    gradient_per_unit = -1 / eta**3
    loss = loss_at_zero + weighted(y, loss_per_unit)
    gradient = gradient_at_zero + weighted(y, gradient_per_unit)
    return loss, gradient


@inline
def identity_observed(eta, y):
    """The second derivative of the loss."""
    curvature_at_zero = -2 / eta**3
    curvature_per_unit = 3 / eta**4
    curvature = curvature_at_zero + weighted(y, curvature_per_unit)
    return (curvature,)


@inline
def identity_expected(eta, y):
    """The expected second derivative of the loss."""
    information = 1 / eta**3
    return (information,)


@inline
def identity_misfit(eta, y):
    """The unit deviance and the squared Pearson residual."""
    loss, gradient = identity_score(eta, y)
    (information,) = identity_expected(eta, y)
    low_gap = eta
    pearson = gradient * quotient(gradient, information)
    return unit_deviance(loss, low_gap, y), pearson


@inline
def identity_slopes(eta, y):
    """The derivatives in eta of E[y] and of the expected curvature."""
    mean_slope = 1.0
    information_slope = -3 / eta**4
    return mean_slope, information_slope


IDENTITY = LinkCode(
    score=identity_score,
    observed=identity_observed,
    expected=identity_expected,
    mean=mean_by_identity,
    mean_statistic=mean_by_identity,
    parameter=mean_by_identity,
    misfit=identity_misfit,
    slopes=identity_slopes,
    eta_range=(0.0, inf),
    mean_range=(0.0, inf),
    has_mean_slope=True,
    interior=1.0,
    start=lambda mean: mean,
    recession=(None, None),
    convex=False,
    quadratic=False,
)


@inline
def sqrt_score(eta, y):
    """The loss and its derivative in eta."""
    if not eta > 0.0:
        return inf, nan
    loss_at_zero = -1 / eta**2
    loss_per_unit = 1 / (2 * eta**4)
    gradient_at_zero = 2 / eta**3
    gradient_per_unit = -2 / eta**5
    loss = loss_at_zero + weighted(y, loss_per_unit)
    gradient = gradient_at_zero + weighted(y, gradient_per_unit)
    return loss, gradient


@inline
def sqrt_observed(eta, y):
    """The second derivative of the loss."""
    curvature_at_zero = -6 / eta**4
    curvature_per_unit = 10 / eta**6
    curvature = curvature_at_zero + weighted(y, curvature_per_unit)
    return (curvature,)


@inline
def sqrt_expected(eta, y):
    """The expected second derivative of the loss."""
    information = 4 / eta**4
    return (information,)


@inline
def sqrt_misfit(eta, y):
    """The unit deviance and the squared Pearson residual."""
    loss, gradient = sqrt_score(eta, y)
    (information,) = sqrt_expected(eta, y)
    low_gap = eta**2
    pearson = gradient * quotient(gradient, information)
    return unit_deviance(loss, low_gap, y), pearson


@inline
def sqrt_slopes(eta, y):
    """The derivatives in eta of E[y] and of the expected curvature."""
    mean_slope = 2 * eta
    information_slope = -16 / eta**5
    return mean_slope, information_slope


SQRT = LinkCode(
    score=sqrt_score,
    observed=sqrt_observed,
    expected=sqrt_expected,
    mean=mean_by_sqrt,
    mean_statistic=mean_by_sqrt,
    parameter=mean_by_sqrt,
    misfit=sqrt_misfit,
    slopes=sqrt_slopes,
    eta_range=(0.0, inf),
    mean_range=(0.0, inf),
    has_mean_slope=True,
    interior=1.0,
    start=lambda mean: math.sqrt(mean),
    recession=(None, None),
    convex=False,
    quadratic=False,
)


@inline
def inverse_score(eta, y):
    """The loss and its derivative in eta."""
    if not eta > 0.0:
        return inf, nan
    loss_at_zero = -eta
    loss_per_unit = eta**2 / 2
    gradient_per_unit = eta
    loss = loss_at_zero + weighted(y, loss_per_unit)
    gradient = -1.0 + weighted(y, gradient_per_unit)
    return loss, gradient


@inline
def inverse_observed(eta, y):
    """The second derivative of the loss."""
    curvature = weighted(y, 1.0)
    return (curvature,)


@inline
def inverse_expected(eta, y):
    """The expected second derivative of the loss."""
    information = 1 / eta
    return (information,)


@inline
def inverse_misfit(eta, y):
    """The unit deviance and the squared Pearson residual."""
    loss, gradient = inverse_score(eta, y)
    (information,) = inverse_expected(eta, y)
    low_gap = 1 / eta
    pearson = gradient * quotient(gradient, information)
    return unit_deviance(loss, low_gap, y), pearson


@inline
def inverse_slopes(eta, y):
    """The derivatives in eta of E[y] and of the expected curvature."""
    mean_slope = -1 / eta**2
    information_slope = -1 / eta**2
    return mean_slope, information_slope


INVERSE = LinkCode(
    score=inverse_score,
    observed=inverse_observed,
    expected=inverse_expected,
    mean=mean_by_inverse,
    mean_statistic=mean_by_inverse,
    parameter=mean_by_inverse,
    misfit=inverse_misfit,
    slopes=inverse_slopes,
    eta_range=(0.0, inf),
    mean_range=(0.0, inf),
    has_mean_slope=True,
    interior=1.0,
    start=lambda mean: 1/mean,
    recession=(None, None),
    convex=True,
    quadratic=False,
)


@inline
def inverse_squared_score(eta, y):
    """The loss and its derivative in eta."""
    if not eta > 0.0:
        return inf, nan
    sqrt_1 = sqrt(eta)
    loss_at_zero = -sqrt_1
    loss_per_unit = eta / 2
    gradient_at_zero = -1 / (2 * sqrt_1)
    loss = loss_at_zero + weighted(y, loss_per_unit)
    gradient = gradient_at_zero + weighted(y, 0.5)
    return loss, gradient


@inline
def inverse_squared_expected(eta, y):
    """The expected second derivative of the loss."""
    information = 1 / (4 * eta**(3 / 2))
    return (information,)


@inline
def inverse_squared_misfit(eta, y):
    """The unit deviance and the squared Pearson residual."""
    loss, gradient = inverse_squared_score(eta, y)
    (information,) = inverse_squared_expected(eta, y)
    low_gap = 1 / sqrt(eta)
    pearson = gradient * quotient(gradient, information)
    return unit_deviance(loss, low_gap, y), pearson


@inline
def inverse_squared_slopes(eta, y):
    """The derivatives in eta of E[y] and of the expected curvature."""
    mean_slope = -1 / (2 * eta**(3 / 2))
    information_slope = -3 / (8 * eta**(5 / 2))
    return mean_slope, information_slope


INVERSE_SQUARED = LinkCode(
    score=inverse_squared_score,
    expected=inverse_squared_expected,
    mean=mean_by_inverse_squared,
    mean_statistic=mean_by_inverse_squared,
    parameter=mean_by_inverse_squared,
    observed=inverse_squared_expected,
    misfit=inverse_squared_misfit,
    slopes=inverse_squared_slopes,
    eta_range=(0.0, inf),
    mean_range=(0.0, inf),
    has_mean_slope=True,
    interior=1.0,
    start=lambda mean: mean**(-2),
    recession=(None, None),
    convex=True,
    quadratic=False,
)


FAMILY = FamilyCode(
    name='inverse_gaussian',
    parameter='mu',
    response='number',
    support=Range(0.0, inf, closed=(False, False)),
    constants={},
    has_dispersion=True,
    closed_deviance=True,
    edges=(0.0,),
    saturated_loglik=saturated_loglik,
    links={
        'log': LOG,
        'identity': IDENTITY,
        'sqrt': SQRT,
        'inverse': INVERSE,
        'inverse_squared': INVERSE_SQUARED,
    },
)
