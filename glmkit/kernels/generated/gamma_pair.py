"""Kernels of the gamma family, with two predictors.

Generated from the catalogue. Do not edit: run `python -m glmkit.regenerate`.
"""

from math import inf, nan, pi

from glmkit.kernels.elementary import exp, log
from glmkit.kernels.jit import inline
from glmkit.kernels.records import PairCode, PairLinkCode, Range
from glmkit.kernels.special import stirling_bend, stirling_error, stirling_slope
from glmkit.kernels.stable import log_gap, quotient

# mypy: allow-untyped-defs
# fmt: off


@inline
def log_base(eta_0, eta_1, y):
    """The log density plus the loss, which leaves it free of eta."""
    total = -log(y) - log(2 * pi) / 2
    return (total,)


@inline
def log_score(eta_0, eta_1, y):
    """The loss and its gradient."""
    mu = exp(eta_0)
    phi = exp(eta_1)
    step_1 = -(-mu + y) / y
    step_2 = (-mu + y) / mu
    log_gap_1 = log_gap(step_2, step_1)
    loss = 1 / phi * log_gap_1 + (1 / 2 * eta_1 + stirling_error(1 / phi))
    gradient_0 = -(-mu + y) / (mu * phi)
    gradient_1 = -1 / phi * log_gap_1 + (1 / 2 - stirling_slope(1 / phi))
    return loss, gradient_0, gradient_1


@inline
def log_observed(eta_0, eta_1, y):
    """The second derivatives of the loss."""
    mu = exp(eta_0)
    phi = exp(eta_1)
    curvature_00 = y / (mu * phi)
    curvature_10 = (-mu + y) / (mu * phi)
    step_1 = -(-mu + y) / y
    step_2 = (-mu + y) / mu
    curvature_11 = 1 / phi * log_gap(step_2, step_1) + stirling_bend(1 / phi)
    return curvature_00, curvature_10, curvature_11


@inline
def log_expected(eta_0, eta_1, y):
    """The expected second derivatives."""
    phi = exp(eta_1)
    curvature_00 = 1 / phi
    curvature_10 = 0.0
    curvature_11 = 1 / 2 + (-stirling_slope(1 / phi) + stirling_bend(1 / phi))
    return curvature_00, curvature_10, curvature_11


@inline
def log_misfit(eta_0, eta_1, y):
    """Twice the loss, and the squared Pearson residual."""
    loss, _, _ = log_score(eta_0, eta_1, y)
    mu = exp(eta_0)
    phi = exp(eta_1)
    residual = -mu + y
    variance = mu**2 * phi
    pearson = residual * quotient(residual, variance)
    return 2 * loss, pearson


@inline
def log_moments(eta_0, eta_1, y):
    """E[y], its gradient, Var[y] and the parameters."""
    mu = exp(eta_0)
    phi = exp(eta_1)
    mean = mu
    slope_0 = mu
    slope_1 = 0.0
    variance = mu**2 * phi
    return mean, slope_0, slope_1, variance, mu, phi


LOG = PairLinkCode(
    score=log_score,
    observed=log_observed,
    expected=log_expected,
    misfit=log_misfit,
    moments=log_moments,
    eta_ranges=((-inf, inf), (-inf, inf)),
    interior=(0.0, 0.0),
)


@inline
def identity_score(eta_0, eta_1, y):
    """The loss and its gradient."""
    if not (eta_0 > 0.0):
        return inf, nan, nan
    mu = eta_0
    rate_0 = 1 / eta_0
    phi = exp(eta_1)
    step_1 = -(-mu + y) / y
    step_2 = (-mu + y) / mu
    log_gap_1 = log_gap(step_2, step_1)
    loss = 1 / phi * log_gap_1 + (1 / 2 * eta_1 + stirling_error(1 / phi))
    gradient_0 = -(-mu + y) / (mu * phi) * rate_0
    gradient_1 = -1 / phi * log_gap_1 + (1 / 2 - stirling_slope(1 / phi))
    return loss, gradient_0, gradient_1


@inline
def identity_observed(eta_0, eta_1, y):
    """The second derivatives of the loss."""
    mu = eta_0
    rate_0 = 1 / eta_0
    phi = exp(eta_1)
    curvature_00 = (-mu + 2 * y) / (mu * phi) * rate_0 * rate_0
    curvature_10 = (-mu + y) / (mu * phi) * rate_0
    step_1 = -(-mu + y) / y
    step_2 = (-mu + y) / mu
    curvature_11 = 1 / phi * log_gap(step_2, step_1) + stirling_bend(1 / phi)
    return curvature_00, curvature_10, curvature_11


@inline
def identity_expected(eta_0, eta_1, y):
    """The expected second derivatives."""
    rate_0 = 1 / eta_0
    phi = exp(eta_1)
    curvature_00 = 1 / phi * rate_0 * rate_0
    curvature_10 = 0.0
    curvature_11 = 1 / 2 + (-stirling_slope(1 / phi) + stirling_bend(1 / phi))
    return curvature_00, curvature_10, curvature_11


@inline
def identity_misfit(eta_0, eta_1, y):
    """Twice the loss, and the squared Pearson residual."""
    loss, _, _ = identity_score(eta_0, eta_1, y)
    mu = eta_0
    phi = exp(eta_1)
    residual = -mu + y
    variance = mu**2 * phi
    pearson = residual * quotient(residual, variance)
    return 2 * loss, pearson


@inline
def identity_moments(eta_0, eta_1, y):
    """E[y], its gradient, Var[y] and the parameters."""
    mu = eta_0
    rate_0 = 1 / eta_0
    phi = exp(eta_1)
    mean = mu
    slope_0 = mu * rate_0
    slope_1 = 0.0
    variance = mu**2 * phi
    return mean, slope_0, slope_1, variance, mu, phi


IDENTITY = PairLinkCode(
    score=identity_score,
    observed=identity_observed,
    expected=identity_expected,
    misfit=identity_misfit,
    moments=identity_moments,
    eta_ranges=((0.0, inf), (-inf, inf)),
    interior=(1.0, 0.0),
)


@inline
def sqrt_score(eta_0, eta_1, y):
    """The loss and its gradient."""
    if not (eta_0 > 0.0):
        return inf, nan, nan
    mu = eta_0**2
    rate_0 = 2 / eta_0
    phi = exp(eta_1)
    step_1 = -(-mu + y) / y
    step_2 = (-mu + y) / mu
    log_gap_1 = log_gap(step_2, step_1)
    loss = 1 / phi * log_gap_1 + (1 / 2 * eta_1 + stirling_error(1 / phi))
    gradient_0 = -(-mu + y) / (mu * phi) * rate_0
    gradient_1 = -1 / phi * log_gap_1 + (1 / 2 - stirling_slope(1 / phi))
    return loss, gradient_0, gradient_1


@inline
def sqrt_observed(eta_0, eta_1, y):
    """The second derivatives of the loss."""
    mu = eta_0**2
    rate_0 = 2 / eta_0
    phi = exp(eta_1)
    curvature_00 = (-mu + 3 * y) / (2 * mu * phi) * rate_0 * rate_0
    curvature_10 = (-mu + y) / (mu * phi) * rate_0
    step_1 = -(-mu + y) / y
    step_2 = (-mu + y) / mu
    curvature_11 = 1 / phi * log_gap(step_2, step_1) + stirling_bend(1 / phi)
    return curvature_00, curvature_10, curvature_11


@inline
def sqrt_expected(eta_0, eta_1, y):
    """The expected second derivatives."""
    rate_0 = 2 / eta_0
    phi = exp(eta_1)
    curvature_00 = 1 / phi * rate_0 * rate_0
    curvature_10 = 0.0
    curvature_11 = 1 / 2 + (-stirling_slope(1 / phi) + stirling_bend(1 / phi))
    return curvature_00, curvature_10, curvature_11


@inline
def sqrt_misfit(eta_0, eta_1, y):
    """Twice the loss, and the squared Pearson residual."""
    loss, _, _ = sqrt_score(eta_0, eta_1, y)
    mu = eta_0**2
    phi = exp(eta_1)
    residual = -mu + y
    variance = mu**2 * phi
    pearson = residual * quotient(residual, variance)
    return 2 * loss, pearson


@inline
def sqrt_moments(eta_0, eta_1, y):
    """E[y], its gradient, Var[y] and the parameters."""
    mu = eta_0**2
    rate_0 = 2 / eta_0
    phi = exp(eta_1)
    mean = mu
    slope_0 = mu * rate_0
    slope_1 = 0.0
    variance = mu**2 * phi
    return mean, slope_0, slope_1, variance, mu, phi


SQRT = PairLinkCode(
    score=sqrt_score,
    observed=sqrt_observed,
    expected=sqrt_expected,
    misfit=sqrt_misfit,
    moments=sqrt_moments,
    eta_ranges=((0.0, inf), (-inf, inf)),
    interior=(1.0, 0.0),
)


@inline
def inverse_score(eta_0, eta_1, y):
    """The loss and its gradient."""
    if not (eta_0 > 0.0):
        return inf, nan, nan
    mu = 1 / eta_0
    rate_0 = -1 / eta_0
    phi = exp(eta_1)
    step_1 = -(-mu + y) / y
    step_2 = (-mu + y) / mu
    log_gap_1 = log_gap(step_2, step_1)
    loss = 1 / phi * log_gap_1 + (1 / 2 * eta_1 + stirling_error(1 / phi))
    gradient_0 = -(-mu + y) / (mu * phi) * rate_0
    gradient_1 = -1 / phi * log_gap_1 + (1 / 2 - stirling_slope(1 / phi))
    return loss, gradient_0, gradient_1


@inline
def inverse_observed(eta_0, eta_1, y):
    """The second derivatives of the loss."""
    mu = 1 / eta_0
    rate_0 = -1 / eta_0
    phi = exp(eta_1)
    curvature_00 = 1 / phi * rate_0 * rate_0
    curvature_10 = (-mu + y) / (mu * phi) * rate_0
    step_1 = -(-mu + y) / y
    step_2 = (-mu + y) / mu
    curvature_11 = 1 / phi * log_gap(step_2, step_1) + stirling_bend(1 / phi)
    return curvature_00, curvature_10, curvature_11


@inline
def inverse_expected(eta_0, eta_1, y):
    """The expected second derivatives."""
    rate_0 = -1 / eta_0
    phi = exp(eta_1)
    curvature_00 = 1 / phi * rate_0 * rate_0
    curvature_10 = 0.0
    curvature_11 = 1 / 2 + (-stirling_slope(1 / phi) + stirling_bend(1 / phi))
    return curvature_00, curvature_10, curvature_11


@inline
def inverse_misfit(eta_0, eta_1, y):
    """Twice the loss, and the squared Pearson residual."""
    loss, _, _ = inverse_score(eta_0, eta_1, y)
    mu = 1 / eta_0
    phi = exp(eta_1)
    residual = -mu + y
    variance = mu**2 * phi
    pearson = residual * quotient(residual, variance)
    return 2 * loss, pearson


@inline
def inverse_moments(eta_0, eta_1, y):
    """E[y], its gradient, Var[y] and the parameters."""
    mu = 1 / eta_0
    rate_0 = -1 / eta_0
    phi = exp(eta_1)
    mean = mu
    slope_0 = mu * rate_0
    slope_1 = 0.0
    variance = mu**2 * phi
    return mean, slope_0, slope_1, variance, mu, phi


INVERSE = PairLinkCode(
    score=inverse_score,
    observed=inverse_observed,
    expected=inverse_expected,
    misfit=inverse_misfit,
    moments=inverse_moments,
    eta_ranges=((0.0, inf), (-inf, inf)),
    interior=(1.0, 0.0),
)


FAMILY = PairCode(
    name='gamma',
    parameters=('mu', 'phi'),
    support=Range(0.0, inf, closed=(False, False)),
    weights_divide=True,
    expected_is_exact=True,
    closed_moments=True,
    first_is_mean=True,
    log_base=log_base,
    links={
        'log': LOG,
        'identity': IDENTITY,
        'sqrt': SQRT,
        'inverse': INVERSE,
    },
)
