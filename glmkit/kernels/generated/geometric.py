"""Kernels of the geometric family.

Generated from the catalogue. Do not edit: run `python -m glmkit.regenerate`.
"""

import math
from math import inf, nan

from glmkit.kernels.elementary import exp, log, log1p
from glmkit.kernels.generated.inverse_links import (
    mean_by_identity,
    mean_by_inverse,
    mean_by_log,
    mean_by_sqrt,
)
from glmkit.kernels.jit import inline
from glmkit.kernels.records import FamilyCode, LinkCode, Range
from glmkit.kernels.stable import comparable, log_ratio, quotient, weighted

# mypy: allow-untyped-defs
# fmt: off


@inline
def unit_deviance(loss, low_gap, y):
    """Twice the loss in excess of the saturated fit's."""
    if comparable(low_gap, y):
        residual = low_gap - y
        excess_at_zero = log_ratio(residual / (y + 1), -residual / (low_gap + 1))
        excess_per_unit = log_ratio(-residual / (low_gap * (y + 1)), residual / (y * (low_gap + 1)))
        excess = excess_at_zero + y * excess_per_unit
        return 2 * abs(excess)
    saturated_at_zero = log1p(y)
    saturated_per_unit = log1p(1 / y)
    saturated = saturated_at_zero + weighted(y, saturated_per_unit)
    return 2 * (loss - saturated)


@inline
def saturated_loglik(precision, y):
    """The log density where the mean equals the observation."""
    total = 0 if y == 0 else y * log(y) + (-y - 1) * log(y + 1)
    return (total,)


@inline
def log_score(eta, y):
    """The loss and its derivative in eta."""
    exp_1 = exp(-abs(eta))
    log1p_1 = log1p(exp_1)
    loss_at_zero = log1p_1 if eta < 0.0 else eta + log1p_1
    loss_per_unit = -eta + log1p_1 if eta < 0.0 else log1p_1
    gradient_at_zero = exp_1 / (exp_1 + 1) if eta < 0.0 else 1 / (exp_1 + 1)
    gradient_per_unit = -1 / (exp_1 + 1) if eta < 0.0 else -exp_1 / (exp_1 + 1)
    loss = loss_at_zero + weighted(y, loss_per_unit)
    gradient = gradient_at_zero + weighted(y, gradient_per_unit)
    return loss, gradient


@inline
def log_observed(eta, y):
    """The second derivative of the loss."""
    exp_1 = exp(-abs(eta))
    curvature_at_zero = exp_1 / (exp_1 + 1)**2
    curvature_per_unit = exp_1 / (exp_1 + 1)**2
    curvature = curvature_at_zero + weighted(y, curvature_per_unit)
    return (curvature,)


@inline
def log_expected(eta, y):
    """The expected second derivative of the loss."""
    information = 1 / (exp(-eta) + 1)
    return (information,)


@inline
def log_parameter(eta, y):
    """The density's own parameter."""
    parameter = 1 / (exp(eta) + 1)
    return (parameter,)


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
    exp_1 = exp(-abs(eta))
    mean_slope = exp_1 if eta < 0.0 else exp(abs(eta))
    information_slope = exp_1 / (exp_1 + 1)**2
    return mean_slope, information_slope


LOG = LinkCode(
    score=log_score,
    observed=log_observed,
    expected=log_expected,
    mean=mean_by_log,
    mean_statistic=mean_by_log,
    parameter=log_parameter,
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
def identity_score(eta, y):
    """The loss and its derivative in eta."""
    if not eta > 0.0:
        return inf, nan
    loss_at_zero = log1p(eta)
    loss_per_unit = log1p(1 / eta)
    gradient_at_zero = 1 / (eta + 1)
    gradient_per_unit = -1 / (eta * (eta + 1))
    loss = loss_at_zero + weighted(y, loss_per_unit)
    gradient = gradient_at_zero + weighted(y, gradient_per_unit)
    return loss, gradient


@inline
def identity_observed(eta, y):
    """The second derivative of the loss."""
    curvature_at_zero = -1 / (eta + 1)**2
    curvature_per_unit = (2 * eta + 1) / (eta**2 * (eta + 1)**2)
    curvature = curvature_at_zero + weighted(y, curvature_per_unit)
    return (curvature,)


@inline
def identity_expected(eta, y):
    """The expected second derivative of the loss."""
    information = 1 / (eta * (eta + 1))
    return (information,)


@inline
def identity_parameter(eta, y):
    """The density's own parameter."""
    parameter = 1 / (eta + 1)
    return (parameter,)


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
    information_slope = -(2 * eta + 1) / (eta**2 * (eta + 1)**2)
    return mean_slope, information_slope


IDENTITY = LinkCode(
    score=identity_score,
    observed=identity_observed,
    expected=identity_expected,
    mean=mean_by_identity,
    mean_statistic=mean_by_identity,
    parameter=identity_parameter,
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
    loss_at_zero = log1p(eta**2)
    loss_per_unit = log1p(1 / eta**2)
    gradient_at_zero = 2 * eta / (eta**2 + 1)
    gradient_per_unit = -2 / (eta * (eta**2 + 1))
    loss = loss_at_zero + weighted(y, loss_per_unit)
    gradient = gradient_at_zero + weighted(y, gradient_per_unit)
    return loss, gradient


@inline
def sqrt_observed(eta, y):
    """The second derivative of the loss."""
    curvature_at_zero = 2 * (-2 * eta**2 / (eta**2 + 1) + 1) / (eta**2 + 1)
    curvature_per_unit = 2 * (3 * eta**2 + 1) / (eta**2 * (eta**2 + 1)**2)
    curvature = curvature_at_zero + weighted(y, curvature_per_unit)
    return (curvature,)


@inline
def sqrt_expected(eta, y):
    """The expected second derivative of the loss."""
    information = 4 / (eta**2 + 1)
    return (information,)


@inline
def sqrt_parameter(eta, y):
    """The density's own parameter."""
    parameter = 1 / (eta**2 + 1)
    return (parameter,)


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
    information_slope = -8 * eta / (eta**2 + 1)**2
    return mean_slope, information_slope


SQRT = LinkCode(
    score=sqrt_score,
    observed=sqrt_observed,
    expected=sqrt_expected,
    mean=mean_by_sqrt,
    mean_statistic=mean_by_sqrt,
    parameter=sqrt_parameter,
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
    loss_at_zero = log1p(1 / eta)
    loss_per_unit = log1p(eta)
    gradient_at_zero = -1 / (eta * (eta + 1))
    gradient_per_unit = 1 / (eta + 1)
    loss = loss_at_zero + weighted(y, loss_per_unit)
    gradient = gradient_at_zero + weighted(y, gradient_per_unit)
    return loss, gradient


@inline
def inverse_observed(eta, y):
    """The second derivative of the loss."""
    curvature_at_zero = (2 * eta + 1) / (eta**2 * (eta + 1)**2)
    curvature_per_unit = -1 / (eta + 1)**2
    curvature = curvature_at_zero + weighted(y, curvature_per_unit)
    return (curvature,)


@inline
def inverse_expected(eta, y):
    """The expected second derivative of the loss."""
    information = 1 / (eta**2 * (eta + 1))
    return (information,)


@inline
def inverse_parameter(eta, y):
    """The density's own parameter."""
    parameter = eta / (eta + 1)
    return (parameter,)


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
    information_slope = -(1 / (eta + 1) + 2 / eta) / (eta**2 * (eta + 1))
    return mean_slope, information_slope


INVERSE = LinkCode(
    score=inverse_score,
    observed=inverse_observed,
    expected=inverse_expected,
    mean=mean_by_inverse,
    mean_statistic=mean_by_inverse,
    parameter=inverse_parameter,
    misfit=inverse_misfit,
    slopes=inverse_slopes,
    eta_range=(0.0, inf),
    mean_range=(0.0, inf),
    has_mean_slope=True,
    interior=1.0,
    start=lambda mean: 1/mean,
    recession=(None, (-inf, 0.0)),
    convex=False,
    quadratic=False,
)


FAMILY = FamilyCode(
    name='geometric',
    parameter='phi',
    response='number',
    support=Range(0.0, inf, step=1),
    constants={},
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
