"""Kernels of the Gaussian family.

Generated from the catalogue. Do not edit: run `python -m glmkit.regenerate`.
"""

import math
from math import inf, pi, sqrt

from glmkit.kernels.elementary import exp, log
from glmkit.kernels.generated.inverse_links import (
    mean_by_identity,
    mean_by_inverse,
    mean_by_log,
    mean_by_sqrt,
)
from glmkit.kernels.jit import inline
from glmkit.kernels.records import FamilyCode, LinkCode, Range

# mypy: allow-untyped-defs
# fmt: off


@inline
def saturated_loglik(precision, y):
    """The log density where the mean equals the observation."""
    total = -log(1 / sqrt(precision)) - log(pi) / 2 - log(2) / 2
    return (total,)


@inline
def identity_score(eta, y):
    """The loss and its derivative in eta."""
    mean = eta
    natural_slope = 1.0
    residual = mean - y
    loss = residual**2 * (1 / 2)
    gradient = natural_slope * residual
    return loss, gradient


@inline
def identity_expected(eta, y):
    """The expected second derivative of the loss."""
    information = 1.0
    return (information,)


@inline
def identity_misfit(eta, y):
    """The unit deviance and the squared Pearson residual."""
    loss, _ = identity_score(eta, y)
    return 2 * loss, 2 * loss


@inline
def identity_slopes(eta, y):
    """The derivatives in eta of E[y] and of the expected curvature."""
    mean_slope = 1.0
    information_slope = 0.0
    return mean_slope, information_slope


IDENTITY = LinkCode(
    score=identity_score,
    expected=identity_expected,
    mean=mean_by_identity,
    mean_statistic=mean_by_identity,
    parameter=mean_by_identity,
    observed=identity_expected,
    misfit=identity_misfit,
    slopes=identity_slopes,
    eta_range=(-inf, inf),
    mean_range=(-inf, inf),
    has_mean_slope=True,
    interior=0.0,
    start=lambda mean: mean,
    recession=(None, None),
    convex=True,
    quadratic=True,
)


@inline
def log_score(eta, y):
    """The loss and its derivative in eta."""
    exp_1 = exp(eta)
    mean = exp_1
    natural_slope = exp_1
    residual = mean - y
    loss = residual**2 * (1 / 2)
    gradient = natural_slope * residual
    return loss, gradient


@inline
def log_observed(eta, y):
    """The second derivative of the loss."""
    exp_1 = exp(eta)
    mean = exp_1
    information = exp(2 * eta)
    bend = exp_1
    curvature = information + bend * (mean - y)
    return (curvature,)


@inline
def log_expected(eta, y):
    """The expected second derivative of the loss."""
    information = exp(2 * eta)
    return (information,)


@inline
def log_misfit(eta, y):
    """The unit deviance and the squared Pearson residual."""
    loss, _ = log_score(eta, y)
    return 2 * loss, 2 * loss


@inline
def log_slopes(eta, y):
    """The derivatives in eta of E[y] and of the expected curvature."""
    mean_slope = exp(eta)
    information_slope = 2 * exp(2 * eta)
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
    mean_range=(-inf, inf),
    has_mean_slope=True,
    interior=0.0,
    start=lambda mean: math.log(mean),
    recession=((-inf, 0.0), None),
    convex=False,
    quadratic=False,
)


@inline
def inverse_score(eta, y):
    """The loss and its derivative in eta."""
    mean = 1 / eta
    natural_slope = -1 / eta**2
    residual = mean - y
    loss = residual**2 * (1 / 2)
    gradient = natural_slope * residual
    return loss, gradient


@inline
def inverse_observed(eta, y):
    """The second derivative of the loss."""
    mean = 1 / eta
    information = 1 / eta**4
    bend = 2 / eta**3
    curvature = information + bend * (mean - y)
    return (curvature,)


@inline
def inverse_expected(eta, y):
    """The expected second derivative of the loss."""
    information = 1 / eta**4
    return (information,)


@inline
def inverse_misfit(eta, y):
    """The unit deviance and the squared Pearson residual."""
    loss, _ = inverse_score(eta, y)
    return 2 * loss, 2 * loss


@inline
def inverse_slopes(eta, y):
    """The derivatives in eta of E[y] and of the expected curvature."""
    mean_slope = -1 / eta**2
    information_slope = -4 / eta**5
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
    eta_range=(-inf, inf),
    mean_range=(-inf, inf),
    has_mean_slope=True,
    interior=1.0,
    start=lambda mean: 1/mean,
    recession=(None, None),
    convex=False,
    quadratic=False,
)


@inline
def sqrt_score(eta, y):
    """The loss and its derivative in eta."""
    mean = eta**2
    natural_slope = 2 * eta
    residual = mean - y
    loss = residual**2 * (1 / 2)
    gradient = natural_slope * residual
    return loss, gradient


@inline
def sqrt_observed(eta, y):
    """The second derivative of the loss."""
    mean = eta**2
    information = 4 * eta**2
    bend = 2.0
    curvature = information + bend * (mean - y)
    return (curvature,)


@inline
def sqrt_expected(eta, y):
    """The expected second derivative of the loss."""
    information = 4 * eta**2
    return (information,)


@inline
def sqrt_misfit(eta, y):
    """The unit deviance and the squared Pearson residual."""
    loss, _ = sqrt_score(eta, y)
    return 2 * loss, 2 * loss


@inline
def sqrt_slopes(eta, y):
    """The derivatives in eta of E[y] and of the expected curvature."""
    mean_slope = 2 * eta
    information_slope = 8 * eta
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
    eta_range=(-inf, inf),
    mean_range=(-inf, inf),
    has_mean_slope=True,
    interior=1.0,
    start=None,
    recession=(None, None),
    convex=False,
    quadratic=False,
)


FAMILY = FamilyCode(
    name='gaussian',
    parameter='mu',
    response='number',
    support=Range(-inf, inf, closed=(False, False)),
    constants={},
    has_dispersion=True,
    closed_deviance=True,
    edges=(),
    saturated_loglik=saturated_loglik,
    links={
        'identity': IDENTITY,
        'log': LOG,
        'inverse': INVERSE,
        'sqrt': SQRT,
    },
)
