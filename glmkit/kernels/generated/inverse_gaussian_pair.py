"""Kernels of the inverse Gaussian family, with two predictors.

Generated from the catalogue. Do not edit: run `python -m glmkit.regenerate`.
"""

from math import inf, nan, pi, sqrt

from glmkit.kernels.elementary import exp, log
from glmkit.kernels.jit import inline
from glmkit.kernels.records import PairCode, PairLinkCode, Range
from glmkit.kernels.stable import quotient

# mypy: allow-untyped-defs
# fmt: off


@inline
def log_base(eta_0, eta_1, y):
    """The log density plus the loss, which leaves it free of eta."""
    total = -3 * log(y) / 2 - log(pi) / 2 - log(2) / 2
    return (total,)


@inline
def log_score(eta_0, eta_1, y):
    """The loss and its gradient."""
    mu = exp(eta_0)
    phi = exp(eta_1)
    loss = (-mu + y)**2 / (2 * mu**2 * phi * y) + 1 / 2 * eta_1
    gradient_0 = -(-mu + y) / (mu**2 * phi)
    gradient_1 = -(-mu + y)**2 / (2 * mu**2 * phi * y) + 1 / 2
    return loss, gradient_0, gradient_1


@inline
def log_observed(eta_0, eta_1, y):
    """The second derivatives of the loss."""
    mu = exp(eta_0)
    phi = exp(eta_1)
    curvature_00 = (-mu + 2 * y) / (mu**2 * phi)
    curvature_10 = (-mu + y) / (mu**2 * phi)
    curvature_11 = (-mu + y)**2 / (2 * mu**2 * phi * y)
    return curvature_00, curvature_10, curvature_11


@inline
def log_expected(eta_0, eta_1, y):
    """The expected second derivatives."""
    mu = exp(eta_0)
    phi = exp(eta_1)
    curvature_00 = 1 / (mu * phi)
    curvature_10 = 0.0
    curvature_11 = 1 / 2
    return curvature_00, curvature_10, curvature_11


@inline
def log_misfit(eta_0, eta_1, y):
    """Twice the loss, and the squared Pearson residual."""
    loss, _, _ = log_score(eta_0, eta_1, y)
    mu = exp(eta_0)
    phi = exp(eta_1)
    residual = -mu + y
    variance = mu**3 * phi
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
    variance = mu**3 * phi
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
    loss = (-mu + y)**2 / (2 * mu**2 * phi * y) + 1 / 2 * eta_1
    gradient_0 = -(-mu + y) / (mu**2 * phi) * rate_0
    gradient_1 = -(-mu + y)**2 / (2 * mu**2 * phi * y) + 1 / 2
    return loss, gradient_0, gradient_1


@inline
def identity_observed(eta_0, eta_1, y):
    """The second derivatives of the loss."""
    mu = eta_0
    rate_0 = 1 / eta_0
    phi = exp(eta_1)
    curvature_00 = (-2 * mu + 3 * y) / (mu**2 * phi) * rate_0 * rate_0
    curvature_10 = (-mu + y) / (mu**2 * phi) * rate_0
    curvature_11 = (-mu + y)**2 / (2 * mu**2 * phi * y)
    return curvature_00, curvature_10, curvature_11


@inline
def identity_expected(eta_0, eta_1, y):
    """The expected second derivatives."""
    mu = eta_0
    rate_0 = 1 / eta_0
    phi = exp(eta_1)
    curvature_00 = 1 / (mu * phi) * rate_0 * rate_0
    curvature_10 = 0.0
    curvature_11 = 1 / 2
    return curvature_00, curvature_10, curvature_11


@inline
def identity_misfit(eta_0, eta_1, y):
    """Twice the loss, and the squared Pearson residual."""
    loss, _, _ = identity_score(eta_0, eta_1, y)
    mu = eta_0
    phi = exp(eta_1)
    residual = -mu + y
    variance = mu**3 * phi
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
    variance = mu**3 * phi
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
    loss = (-mu + y)**2 / (2 * mu**2 * phi * y) + 1 / 2 * eta_1
    gradient_0 = -(-mu + y) / (mu**2 * phi) * rate_0
    gradient_1 = -(-mu + y)**2 / (2 * mu**2 * phi * y) + 1 / 2
    return loss, gradient_0, gradient_1


@inline
def sqrt_observed(eta_0, eta_1, y):
    """The second derivatives of the loss."""
    mu = eta_0**2
    rate_0 = 2 / eta_0
    phi = exp(eta_1)
    curvature_00 = (-3 * mu + 5 * y) / (2 * mu**2 * phi) * rate_0 * rate_0
    curvature_10 = (-mu + y) / (mu**2 * phi) * rate_0
    curvature_11 = (-mu + y)**2 / (2 * mu**2 * phi * y)
    return curvature_00, curvature_10, curvature_11


@inline
def sqrt_expected(eta_0, eta_1, y):
    """The expected second derivatives."""
    mu = eta_0**2
    rate_0 = 2 / eta_0
    phi = exp(eta_1)
    curvature_00 = 1 / (mu * phi) * rate_0 * rate_0
    curvature_10 = 0.0
    curvature_11 = 1 / 2
    return curvature_00, curvature_10, curvature_11


@inline
def sqrt_misfit(eta_0, eta_1, y):
    """Twice the loss, and the squared Pearson residual."""
    loss, _, _ = sqrt_score(eta_0, eta_1, y)
    mu = eta_0**2
    phi = exp(eta_1)
    residual = -mu + y
    variance = mu**3 * phi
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
    variance = mu**3 * phi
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
    loss = (-mu + y)**2 / (2 * mu**2 * phi * y) + 1 / 2 * eta_1
    gradient_0 = -(-mu + y) / (mu**2 * phi) * rate_0
    gradient_1 = -(-mu + y)**2 / (2 * mu**2 * phi * y) + 1 / 2
    return loss, gradient_0, gradient_1


@inline
def inverse_observed(eta_0, eta_1, y):
    """The second derivatives of the loss."""
    mu = 1 / eta_0
    rate_0 = -1 / eta_0
    phi = exp(eta_1)
    curvature_00 = y / (mu**2 * phi) * rate_0 * rate_0
    curvature_10 = (-mu + y) / (mu**2 * phi) * rate_0
    curvature_11 = (-mu + y)**2 / (2 * mu**2 * phi * y)
    return curvature_00, curvature_10, curvature_11


@inline
def inverse_expected(eta_0, eta_1, y):
    """The expected second derivatives."""
    mu = 1 / eta_0
    rate_0 = -1 / eta_0
    phi = exp(eta_1)
    curvature_00 = 1 / (mu * phi) * rate_0 * rate_0
    curvature_10 = 0.0
    curvature_11 = 1 / 2
    return curvature_00, curvature_10, curvature_11


@inline
def inverse_misfit(eta_0, eta_1, y):
    """Twice the loss, and the squared Pearson residual."""
    loss, _, _ = inverse_score(eta_0, eta_1, y)
    mu = 1 / eta_0
    phi = exp(eta_1)
    residual = -mu + y
    variance = mu**3 * phi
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
    variance = mu**3 * phi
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


@inline
def inverse_squared_score(eta_0, eta_1, y):
    """The loss and its gradient."""
    if not (eta_0 > 0.0):
        return inf, nan, nan
    mu = 1 / sqrt(eta_0)
    rate_0 = -1 / (2 * eta_0)
    phi = exp(eta_1)
    loss = (-mu + y)**2 / (2 * mu**2 * phi * y) + 1 / 2 * eta_1
    gradient_0 = -(-mu + y) / (mu**2 * phi) * rate_0
    gradient_1 = -(-mu + y)**2 / (2 * mu**2 * phi * y) + 1 / 2
    return loss, gradient_0, gradient_1


@inline
def inverse_squared_observed(eta_0, eta_1, y):
    """The second derivatives of the loss."""
    mu = 1 / sqrt(eta_0)
    rate_0 = -1 / (2 * eta_0)
    phi = exp(eta_1)
    curvature_00 = 1 / (mu * phi) * rate_0 * rate_0
    curvature_10 = (-mu + y) / (mu**2 * phi) * rate_0
    curvature_11 = (-mu + y)**2 / (2 * mu**2 * phi * y)
    return curvature_00, curvature_10, curvature_11


@inline
def inverse_squared_expected(eta_0, eta_1, y):
    """The expected second derivatives."""
    mu = 1 / sqrt(eta_0)
    rate_0 = -1 / (2 * eta_0)
    phi = exp(eta_1)
    curvature_00 = 1 / (mu * phi) * rate_0 * rate_0
    curvature_10 = 0.0
    curvature_11 = 1 / 2
    return curvature_00, curvature_10, curvature_11


@inline
def inverse_squared_misfit(eta_0, eta_1, y):
    """Twice the loss, and the squared Pearson residual."""
    loss, _, _ = inverse_squared_score(eta_0, eta_1, y)
    mu = 1 / sqrt(eta_0)
    phi = exp(eta_1)
    residual = -mu + y
    variance = mu**3 * phi
    pearson = residual * quotient(residual, variance)
    return 2 * loss, pearson


@inline
def inverse_squared_moments(eta_0, eta_1, y):
    """E[y], its gradient, Var[y] and the parameters."""
    mu = 1 / sqrt(eta_0)
    rate_0 = -1 / (2 * eta_0)
    phi = exp(eta_1)
    mean = mu
    slope_0 = mu * rate_0
    slope_1 = 0.0
    variance = mu**3 * phi
    return mean, slope_0, slope_1, variance, mu, phi


INVERSE_SQUARED = PairLinkCode(
    score=inverse_squared_score,
    observed=inverse_squared_observed,
    expected=inverse_squared_expected,
    misfit=inverse_squared_misfit,
    moments=inverse_squared_moments,
    eta_ranges=((0.0, inf), (-inf, inf)),
    interior=(1.0, 0.0),
)


FAMILY = PairCode(
    name='inverse_gaussian',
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
        'inverse_squared': INVERSE_SQUARED,
    },
)
