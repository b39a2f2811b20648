"""Kernels of the negative binomial family.

Generated from the catalogue. Do not edit: run `python -m glmkit.regenerate`.
"""

import math
from math import inf, nan, pi

from glmkit.kernels.elementary import exp, log, log1p
from glmkit.kernels.generated.inverse_links import (
    mean_by_identity,
    mean_by_inverse,
    mean_by_log,
    mean_by_sqrt,
)
from glmkit.kernels.jit import inline
from glmkit.kernels.records import FamilyCode, LinkCode, Range
from glmkit.kernels.special import loggamma, stirling_error
from glmkit.kernels.stable import comparable, log_ratio, quotient, weighted

# mypy: allow-untyped-defs
# fmt: off


@inline
def unit_deviance(loss, low_gap, y, theta):
    """Twice the loss in excess of the saturated fit's."""
    if comparable(low_gap, y):
        residual = low_gap - y
        excess_at_zero = theta * log_ratio(residual / (theta + y), -residual / (low_gap + theta))
        excess_per_unit = (
            log_ratio(-residual * theta / (low_gap * (theta + y)), residual * theta / (y * (low_gap
            + theta)))
        )
        excess = excess_at_zero + y * excess_per_unit
        return 2 * abs(excess)
    saturated_at_zero = theta * log1p(y / theta)
    saturated_per_unit = log1p(theta / y)
    saturated = saturated_at_zero + weighted(y, saturated_per_unit)
    return 2 * (loss - saturated)


@inline
def saturated_loglik(precision, y, theta):
    """The log density where the mean equals the observation."""
    if y == 0:
        total = -loggamma(theta) + loggamma(theta + y) - loggamma(y + 1)
    else:
        total = (
            -stirling_error(theta) - stirling_error(y) + stirling_error(theta + y) + log(theta) / 2
            - log(y) / 2 - log(theta + y) / 2 - log(pi) / 2 - log(2) / 2
        )
    return (total,)


@inline
def log_score(eta, y, theta):
    """The loss and its derivative in eta."""
    exp_1 = exp(eta)
    log1p_1 = log1p(exp_1 / theta)
    log_1 = log(theta)
    loss_at_zero = theta * log1p_1 if eta < 32.0 else theta * (eta + log1p(theta / exp_1) - log_1)
    exp_2 = exp(-eta)
    loss_per_unit = -eta + log1p_1 + log_1 if eta < -4.0 else log1p(theta * exp_2)
    gradient_at_zero = theta * exp_1 / (theta + exp_1) if eta < 0.0 else theta / (theta * exp_2 + 1)
    if eta < 0.0:
        gradient_per_unit = -theta / (theta + exp_1)
    else:
        gradient_per_unit = -theta * exp_2 / (theta * exp_2 + 1)
    loss = loss_at_zero + weighted(y, loss_per_unit)
    gradient = gradient_at_zero + weighted(y, gradient_per_unit)
    return loss, gradient


@inline
def log_observed(eta, y, theta):
    """The second derivative of the loss."""
    exp_1 = exp(eta)
    exp_2 = exp(-eta)
    if eta < 1.0:
        curvature_at_zero = theta**2 * exp_1 / (theta + exp_1)**2
    else:
        curvature_at_zero = theta**2 * exp_2 / (theta * exp_2 + 1)**2
    if eta < 0.0:
        curvature_per_unit = theta * exp_1 / (theta + exp_1)**2
    else:
        curvature_per_unit = theta * exp_2 / (theta * exp_2 + 1)**2
    curvature = curvature_at_zero + weighted(y, curvature_per_unit)
    return (curvature,)


@inline
def log_expected(eta, y, theta):
    """The expected second derivative of the loss."""
    exp_1 = exp(-abs(eta))
    information = theta * exp_1 / (theta + exp_1) if eta < 0.0 else theta / (theta * exp_1 + 1)
    return (information,)


@inline
def log_misfit(eta, y, theta):
    """The unit deviance and the squared Pearson residual."""
    loss, gradient = log_score(eta, y, theta)
    (information,) = log_expected(eta, y, theta)
    low_gap = exp(eta)
    pearson = gradient * quotient(gradient, information)
    return unit_deviance(loss, low_gap, y, theta), pearson


@inline
def log_slopes(eta, y, theta):
    """The derivatives in eta of E[y] and of the expected curvature."""
    exp_1 = exp(eta)
    mean_slope = exp_1
    exp_2 = exp(-eta)
    if eta < 1.0:
        information_slope = theta**2 * exp_1 / (theta + exp_1)**2
    else:
        information_slope = theta**2 * exp_2 / (theta * exp_2 + 1)**2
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
    recession=((-inf, 0.0), None),
    convex=True,
    quadratic=False,
)


@inline
def identity_score(eta, y, theta):
    """The loss and its derivative in eta."""
    if not eta > 0.0:
        return inf, nan
    loss_at_zero = theta * log1p(eta / theta)
    loss_per_unit = log1p(theta / eta)
    gradient_at_zero = theta / (eta + theta)
    gradient_per_unit = -theta / (eta * (eta + theta))
    loss = loss_at_zero + weighted(y, loss_per_unit)
    gradient = gradient_at_zero + weighted(y, gradient_per_unit)
    return loss, gradient


@inline
def identity_observed(eta, y, theta):
    """The second derivative of the loss."""
    curvature_at_zero = -theta / (eta + theta)**2
    curvature_per_unit = theta * (2 * eta + theta) / (eta**2 * (eta + theta)**2)
    curvature = curvature_at_zero + weighted(y, curvature_per_unit)
    return (curvature,)


@inline
def identity_expected(eta, y, theta):
    """The expected second derivative of the loss."""
    information = theta / (eta * (eta + theta))
    return (information,)


@inline
def identity_misfit(eta, y, theta):
    """The unit deviance and the squared Pearson residual."""
    loss, gradient = identity_score(eta, y, theta)
    (information,) = identity_expected(eta, y, theta)
    low_gap = eta
    pearson = gradient * quotient(gradient, information)
    return unit_deviance(loss, low_gap, y, theta), pearson


@inline
def identity_slopes(eta, y, theta):
    """The derivatives in eta of E[y] and of the expected curvature."""
    mean_slope = 1.0
    information_slope = -theta * (2 * eta + theta) / (eta**2 * (eta + theta)**2)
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
    convex=lambda theta: -theta >= 0,
    quadratic=False,
)


@inline
def sqrt_score(eta, y, theta):
    """The loss and its derivative in eta."""
    if not eta > 0.0:
        return inf, nan
    loss_at_zero = theta * log1p(eta**2 / theta)
    loss_per_unit = log1p(theta / eta**2)
    gradient_at_zero = 2 * eta * theta / (eta**2 + theta)
    gradient_per_unit = -2 * theta / (eta * (eta**2 + theta))
    loss = loss_at_zero + weighted(y, loss_per_unit)
    gradient = gradient_at_zero + weighted(y, gradient_per_unit)
    return loss, gradient


@inline
def sqrt_observed(eta, y, theta):
    """The second derivative of the loss."""
    curvature_at_zero = -2 * theta * (eta**2 - theta) / (eta**2 + theta)**2
    curvature_per_unit = 2 * theta * (3 * eta**2 + theta) / (eta**2 * (eta**2 + theta)**2)
    curvature = curvature_at_zero + weighted(y, curvature_per_unit)
    return (curvature,)


@inline
def sqrt_expected(eta, y, theta):
    """The expected second derivative of the loss."""
    information = 4 * theta / (eta**2 + theta)
    return (information,)


@inline
def sqrt_misfit(eta, y, theta):
    """The unit deviance and the squared Pearson residual."""
    loss, gradient = sqrt_score(eta, y, theta)
    (information,) = sqrt_expected(eta, y, theta)
    low_gap = eta**2
    pearson = gradient * quotient(gradient, information)
    return unit_deviance(loss, low_gap, y, theta), pearson


@inline
def sqrt_slopes(eta, y, theta):
    """The derivatives in eta of E[y] and of the expected curvature."""
    mean_slope = 2 * eta
    information_slope = -8 * eta * theta / (eta**2 + theta)**2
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
def inverse_score(eta, y, theta):
    """The loss and its derivative in eta."""
    if not eta > 0.0:
        return inf, nan
    loss_at_zero = theta * log1p(1 / (eta * theta))
    loss_per_unit = log1p(eta * theta)
    gradient_at_zero = -theta / (eta * (eta * theta + 1))
    gradient_per_unit = theta / (eta * theta + 1)
    loss = loss_at_zero + weighted(y, loss_per_unit)
    gradient = gradient_at_zero + weighted(y, gradient_per_unit)
    return loss, gradient


@inline
def inverse_observed(eta, y, theta):
    """The second derivative of the loss."""
    curvature_at_zero = theta * (2 * eta * theta + 1) / (eta**2 * (eta * theta + 1)**2)
    curvature_per_unit = -theta**2 / (eta * theta + 1)**2
    curvature = curvature_at_zero + weighted(y, curvature_per_unit)
    return (curvature,)


@inline
def inverse_expected(eta, y, theta):
    """The expected second derivative of the loss."""
    information = theta / (eta**2 * (eta * theta + 1))
    return (information,)


@inline
def inverse_misfit(eta, y, theta):
    """The unit deviance and the squared Pearson residual."""
    loss, gradient = inverse_score(eta, y, theta)
    (information,) = inverse_expected(eta, y, theta)
    low_gap = 1 / eta
    pearson = gradient * quotient(gradient, information)
    return unit_deviance(loss, low_gap, y, theta), pearson


@inline
def inverse_slopes(eta, y, theta):
    """The derivatives in eta of E[y] and of the expected curvature."""
    mean_slope = -1 / eta**2
    information_slope = (
        -theta * (theta / (eta * theta + 1) + 2 / eta) / (eta**2 * (eta * theta + 1))
    )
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
    recession=(None, (-inf, 0.0)),
    convex=lambda theta: -theta**2 >= 0,
    quadratic=False,
)


FAMILY = FamilyCode(
    name='negative_binomial',
    parameter='mu',
    response='number',
    support=Range(0.0, inf, closed=(True, False)),
    constants={'theta': Range(0.0, inf, closed=(False, False))},
    has_dispersion=False,
    closed_deviance=True,
    edges=(0.0,),
    saturated_loglik=saturated_loglik,
    links={
        'log': LOG,
        'identity': IDENTITY,
        'sqrt': SQRT,
        'inverse': INVERSE,
    },
)
