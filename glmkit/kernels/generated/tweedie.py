"""Kernels of the Tweedie family.

Generated from the catalogue. Do not edit: run `python -m glmkit.regenerate`.
"""

import math
from math import inf, nan, sqrt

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
from glmkit.kernels.stable import (
    comparable,
    exp_integral,
    exp_product,
    log_ratio,
    power_difference,
    power_integral,
    quotient,
    raised,
    short_rise,
    weighted,
)

# mypy: allow-untyped-defs
# fmt: off


@inline
def centred(loss, log_mean, y, power):
    """The loss less a term in y. Near its zero at mean = y = 1, it is found afresh."""
    if abs(power - 2) < 0.03125:
        tilt = 1 / (power - 1)
    elif abs(power - 1) < 0.03125:
        tilt = 1 / (power - 2)
    else:
        tilt = 0
    if tilt == 0:
        return loss
    near = tilt * (y - 1) - y * short_rise(log_mean, 1 - power) + short_rise(log_mean, 2 - power)
    if abs(power - 2) < 0.03125:
        shift = 1 / (power - 1)
    elif abs(power - 1) < 0.03125:
        shift = -y / (power - 2)
    else:
        shift = 0
    return near if abs(log_mean) < 0.33 else loss - shift


@inline
def unit_deviance(loss, low_gap, y, power):
    """Twice the loss in excess of the saturated fit's."""
    if comparable(low_gap, y):
        residual = low_gap - y
        excess_at_zero = (
            power_difference(y, log_ratio(residual / y, -residual / low_gap), 2 - power)
        )
        excess_per_unit = (
            -power_difference(y, log_ratio(residual / y, -residual / low_gap), 1 - power)
        )
        excess = excess_at_zero + y * excess_per_unit
        return 2 * abs(excess)
    saturated_at_zero = power_integral(y, 2 - power)
    saturated_per_unit = -power_integral(y, 1 - power)
    saturated = saturated_at_zero + weighted(y, saturated_per_unit)
    if abs(power - 2) < 0.03125:
        shift = 1 / (power - 1)
    elif abs(power - 1) < 0.03125:
        shift = -y / (power - 2)
    else:
        shift = 0
    return 2 * (loss + shift - saturated)


@inline
def log_score(eta, y, power):
    """The loss and its derivative in eta."""
    loss_at_zero = exp_integral(eta, 2 - power)
    loss_per_unit = -exp_integral(eta, 1 - power)
    gradient_at_zero = exp_product(2 - power, eta)
    gradient_per_unit = -exp_product(1 - power, eta)
    gradient = gradient_at_zero + weighted(y, gradient_per_unit)
    log_mean = eta
    loss = centred(loss_at_zero + weighted(y, loss_per_unit), log_mean, y, power)
    return loss, gradient


@inline
def log_observed(eta, y, power):
    """The second derivative of the loss."""
    curvature_at_zero = (2 - power) * exp_product(2 - power, eta)
    curvature_per_unit = (power - 1) * exp_product(1 - power, eta)
    curvature = curvature_at_zero + weighted(y, curvature_per_unit)
    return (curvature,)


@inline
def log_expected(eta, y, power):
    """The expected second derivative of the loss."""
    information = exp_product(2 - power, eta)
    return (information,)


@inline
def log_misfit(eta, y, power):
    """The unit deviance and the squared Pearson residual."""
    loss, gradient = log_score(eta, y, power)
    (information,) = log_expected(eta, y, power)
    low_gap = exp(eta)
    pearson = gradient * quotient(gradient, information)
    return unit_deviance(loss, low_gap, y, power), pearson


@inline
def log_slopes(eta, y, power):
    """The derivatives in eta of E[y] and of the expected curvature."""
    mean_slope = exp(eta)
    information_slope = (2 - power) * exp_product(2 - power, eta)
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
    convex=lambda power: 2 - power >= 0,
    quadratic=False,
)


@inline
def identity_score(eta, y, power):
    """The loss and its derivative in eta."""
    if not eta > 0.0:
        return inf, nan
    loss_at_zero = power_integral(eta, 2 - power)
    loss_per_unit = -power_integral(eta, 1 - power)
    gradient_at_zero = raised(eta, 1, -power)
    gradient_per_unit = -raised(eta, 0, -power)
    gradient = gradient_at_zero + weighted(y, gradient_per_unit)
    log_mean = log(eta)
    loss = centred(loss_at_zero + weighted(y, loss_per_unit), log_mean, y, power)
    return loss, gradient


@inline
def identity_observed(eta, y, power):
    """The second derivative of the loss."""
    curvature_at_zero = -(power - 1) * raised(eta, 0, -power)
    curvature_per_unit = power * raised(eta, -1, -power)
    curvature = curvature_at_zero + weighted(y, curvature_per_unit)
    return (curvature,)


@inline
def identity_expected(eta, y, power):
    """The expected second derivative of the loss."""
    information = raised(eta, 0, -power)
    return (information,)


@inline
def identity_misfit(eta, y, power):
    """The unit deviance and the squared Pearson residual."""
    loss, gradient = identity_score(eta, y, power)
    (information,) = identity_expected(eta, y, power)
    low_gap = eta
    pearson = gradient * quotient(gradient, information)
    return unit_deviance(loss, low_gap, y, power), pearson


@inline
def identity_slopes(eta, y, power):
    """The derivatives in eta of E[y] and of the expected curvature."""
    mean_slope = 1.0
    information_slope = -power * raised(eta, -1, -power)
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
    convex=lambda power: 1 - power >= 0,
    quadratic=False,
)


@inline
def sqrt_score(eta, y, power):
    """The loss and its derivative in eta."""
    if not eta > 0.0:
        return inf, nan
    loss_at_zero = power_integral(eta**2, 2 - power)
    loss_per_unit = -power_integral(eta**2, 1 - power)
    gradient_at_zero = 2 * raised(eta, 3, -2 * power)
    gradient_per_unit = -2 * raised(eta, 1, -2 * power)
    gradient = gradient_at_zero + weighted(y, gradient_per_unit)
    log_mean = 2 * log(eta)
    loss = centred(loss_at_zero + weighted(y, loss_per_unit), log_mean, y, power)
    return loss, gradient


@inline
def sqrt_observed(eta, y, power):
    """The second derivative of the loss."""
    raised_1 = raised(eta, 2, -2 * power)
    curvature_at_zero = -2 * (2 * power - 3) * raised_1
    curvature_per_unit = 2 * (2 * power - 1) * raised_1 / eta**2
    curvature = curvature_at_zero + weighted(y, curvature_per_unit)
    return (curvature,)


@inline
def sqrt_expected(eta, y, power):
    """The expected second derivative of the loss."""
    information = 4 * raised(eta, 2, -2 * power)
    return (information,)


@inline
def sqrt_misfit(eta, y, power):
    """The unit deviance and the squared Pearson residual."""
    loss, gradient = sqrt_score(eta, y, power)
    (information,) = sqrt_expected(eta, y, power)
    low_gap = eta**2
    pearson = gradient * quotient(gradient, information)
    return unit_deviance(loss, low_gap, y, power), pearson


@inline
def sqrt_slopes(eta, y, power):
    """The derivatives in eta of E[y] and of the expected curvature."""
    mean_slope = 2 * eta
    information_slope = -8 * (power - 1) * raised(eta, 1, -2 * power)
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
    convex=lambda power: 6 - 4*power >= 0,
    quadratic=False,
)


@inline
def inverse_score(eta, y, power):
    """The loss and its derivative in eta."""
    if not eta > 0.0:
        return inf, nan
    loss_at_zero = power_integral(1 / eta, 2 - power)
    loss_per_unit = -power_integral(1 / eta, 1 - power)
    gradient_at_zero = -raised(eta, -3, power)
    gradient_per_unit = raised(eta, -2, power)
    gradient = gradient_at_zero + weighted(y, gradient_per_unit)
    log_mean = -log(eta)
    loss = centred(loss_at_zero + weighted(y, loss_per_unit), log_mean, y, power)
    return loss, gradient


@inline
def inverse_observed(eta, y, power):
    """The second derivative of the loss."""
    curvature_at_zero = -(power - 3) * raised(eta, -4, power)
    curvature_per_unit = (power - 2) * raised(eta, -3, power)
    curvature = curvature_at_zero + weighted(y, curvature_per_unit)
    return (curvature,)


@inline
def inverse_expected(eta, y, power):
    """The expected second derivative of the loss."""
    information = raised(eta, -4, power)
    return (information,)


@inline
def inverse_misfit(eta, y, power):
    """The unit deviance and the squared Pearson residual."""
    loss, gradient = inverse_score(eta, y, power)
    (information,) = inverse_expected(eta, y, power)
    low_gap = 1 / eta
    pearson = gradient * quotient(gradient, information)
    return unit_deviance(loss, low_gap, y, power), pearson


@inline
def inverse_slopes(eta, y, power):
    """The derivatives in eta of E[y] and of the expected curvature."""
    mean_slope = -1 / eta**2
    information_slope = (power - 4) * raised(eta, -5, power)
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
    convex=lambda power: 3 - power >= 0 and power - 2 >= 0,
    quadratic=False,
)


@inline
def inverse_squared_score(eta, y, power):
    """The loss and its derivative in eta."""
    if not eta > 0.0:
        return inf, nan
    sqrt_1 = sqrt(eta)
    loss_at_zero = power_integral(1 / sqrt_1, 2 - power)
    loss_per_unit = -power_integral(1 / sqrt_1, 1 - power)
    gradient_at_zero = -raised(eta, -2, power / 2) / 2
    gradient_per_unit = raised(eta, -3 / 2, power / 2) / 2
    gradient = gradient_at_zero + weighted(y, gradient_per_unit)
    log_mean = -log(eta) / 2
    loss = centred(loss_at_zero + weighted(y, loss_per_unit), log_mean, y, power)
    return loss, gradient


@inline
def inverse_squared_observed(eta, y, power):
    """The second derivative of the loss."""
    curvature_at_zero = -(power - 4) * raised(eta, -3, power / 2) / 4
    curvature_per_unit = (power - 3) * raised(eta, -5 / 2, power / 2) / 4
    curvature = curvature_at_zero + weighted(y, curvature_per_unit)
    return (curvature,)


@inline
def inverse_squared_expected(eta, y, power):
    """The expected second derivative of the loss."""
    information = raised(eta, -3, power / 2) / 4
    return (information,)


@inline
def inverse_squared_misfit(eta, y, power):
    """The unit deviance and the squared Pearson residual."""
    loss, gradient = inverse_squared_score(eta, y, power)
    (information,) = inverse_squared_expected(eta, y, power)
    low_gap = 1 / sqrt(eta)
    pearson = gradient * quotient(gradient, information)
    return unit_deviance(loss, low_gap, y, power), pearson


@inline
def inverse_squared_slopes(eta, y, power):
    """The derivatives in eta of E[y] and of the expected curvature."""
    mean_slope = -1 / (2 * eta**(3 / 2))
    information_slope = (power - 6) * raised(eta, -4, power / 2) / 8
    return mean_slope, information_slope


INVERSE_SQUARED = LinkCode(
    score=inverse_squared_score,
    observed=inverse_squared_observed,
    expected=inverse_squared_expected,
    mean=mean_by_inverse_squared,
    mean_statistic=mean_by_inverse_squared,
    parameter=mean_by_inverse_squared,
    misfit=inverse_squared_misfit,
    slopes=inverse_squared_slopes,
    eta_range=(0.0, inf),
    mean_range=(0.0, inf),
    has_mean_slope=True,
    interior=1.0,
    start=lambda mean: mean**(-2),
    recession=(None, (-inf, 0.0)),
    convex=lambda power: 1 - power/4 >= 0 and power/4 - 3/4 >= 0,
    quadratic=False,
)


FAMILY = FamilyCode(
    name='tweedie',
    parameter='mu',
    response='number',
    support=Range(0.0, inf, closed=(True, False)),
    constants={'power': Range(1.0, inf, closed=(True, False))},
    has_dispersion=True,
    closed_deviance=True,
    edges=(0.0,),
    links={
        'log': LOG,
        'identity': IDENTITY,
        'sqrt': SQRT,
        'inverse': INVERSE,
        'inverse_squared': INVERSE_SQUARED,
    },
)
