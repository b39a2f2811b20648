"""Kernels of the negative binomial family, with two predictors.

Generated from the catalogue. Do not edit: run `python -m glmkit.regenerate`.
"""

from math import inf, nan

from glmkit.kernels.elementary import exp, log
from glmkit.kernels.jit import inline
from glmkit.kernels.records import PairCode, PairLinkCode, Range
from glmkit.kernels.special import loggamma, stirling_bend, stirling_error, stirling_slope
from glmkit.kernels.stable import log_gap, log_ratio, quotient, weighted

# mypy: allow-untyped-defs
# fmt: off


@inline
def log_base(eta_0, eta_1, y):
    """The log density plus the loss, which leaves it free of eta."""
    total = -loggamma(y + 1)
    return (total,)


@inline
def log_score(eta_0, eta_1, y):
    """The loss and its gradient."""
    mu = exp(eta_0)
    theta = exp(eta_1)
    step_1 = -(-mu + y) / (theta + y)
    step_2 = (-mu + y) / (mu + theta)
    step_3 = y / theta
    step_4 = -y / (theta + y)
    loss = (
        weighted(y, log((mu + theta) / (mu * (theta + y)))) + theta * log_ratio(step_1, step_2) + y
        + (1 / 2 * log_ratio(step_3, step_4) + (-stirling_error(theta + y) + stirling_error(theta)))
    )
    gradient_0 = -theta * (-mu + y) / (mu + theta)
    step_5 = mu / theta
    step_6 = -mu / (mu + theta)
    at_one_1 = theta * log_gap(step_6, step_5) - mu / (mu + theta)
    in_general_1 = (
        theta * log_gap(step_2, step_1) + (-y / (2 * (theta + y)) + (-theta / (theta + y)
        * stirling_slope(theta + y) + stirling_slope(theta)))
    )
    gradient_1 = at_one_1 if y == 1 else in_general_1
    return loss, gradient_0, gradient_1


@inline
def log_observed(eta_0, eta_1, y):
    """The second derivatives of the loss."""
    mu = exp(eta_0)
    theta = exp(eta_1)
    curvature_00 = mu * theta * (theta + y) / (mu + theta)**2
    curvature_10 = -mu * theta * (-mu + y) / (mu + theta)**2
    step_1 = -(-mu + y) / (theta + y)
    step_2 = (-mu + y) / (mu + theta)
    if step_2 < 3.0 and step_1 < 3.0:
        balanced_1 = (
            theta * log_gap(step_2, step_1) - theta**2 * (-mu + y)**2 / ((mu + theta)**2 * (theta
            + y))
        )
    else:
        balanced_1 = (
            theta * log_ratio(step_1, step_2) + theta * (-mu + y) * (2 * mu * theta + mu * y
            + theta**2) / ((mu + theta)**2 * (theta + y))
        )
    step_3 = mu / theta
    step_4 = -mu / (mu + theta)
    if step_4 < 3.0 and step_3 < 3.0:
        balanced_2 = theta * log_gap(step_4, step_3) - mu**2 * theta / (mu + theta)**2
    else:
        balanced_2 = (
            theta * log_ratio(step_3, step_4) - mu * theta * (2 * mu + theta) / (mu + theta)**2
        )
    at_one_1 = balanced_2 + mu * theta / (mu + theta)**2
    in_general_1 = (
        balanced_1 + (theta * y / (2 * (theta + y)**2) + (-theta * y / (theta + y)**2
        * stirling_slope(theta + y) - theta**2 / (theta + y)**2 * stirling_bend(theta + y)
        + stirling_bend(theta)))
    )
    curvature_11 = at_one_1 if y == 1 else in_general_1
    return curvature_00, curvature_10, curvature_11


@inline
def log_expected(eta_0, eta_1, y):
    """The expected second derivatives, with a stand-in for the last."""
    mu = exp(eta_0)
    theta = exp(eta_1)
    curvature_00 = mu * theta / (mu + theta)
    curvature_10 = 0.0
    curvature_11 = mu**2 / (2 * (mu + theta)**2)
    return curvature_00, curvature_10, curvature_11


@inline
def log_misfit(eta_0, eta_1, y):
    """Twice the loss, and the squared Pearson residual."""
    loss, _, _ = log_score(eta_0, eta_1, y)
    mu = exp(eta_0)
    theta = exp(eta_1)
    residual = -mu + y
    variance = mu * (mu + theta) / theta
    pearson = residual * quotient(residual, variance)
    return 2 * loss, pearson


@inline
def log_moments(eta_0, eta_1, y):
    """E[y], its gradient, Var[y] and the parameters."""
    mu = exp(eta_0)
    theta = exp(eta_1)
    mean = mu
    slope_0 = mu
    slope_1 = 0.0
    variance = mu * (mu + theta) / theta
    return mean, slope_0, slope_1, variance, mu, theta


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
    theta = exp(eta_1)
    step_1 = -(-mu + y) / (theta + y)
    step_2 = (-mu + y) / (mu + theta)
    step_3 = y / theta
    step_4 = -y / (theta + y)
    loss = (
        weighted(y, log((mu + theta) / (mu * (theta + y)))) + theta * log_ratio(step_1, step_2) + y
        + (1 / 2 * log_ratio(step_3, step_4) + (-stirling_error(theta + y) + stirling_error(theta)))
    )
    gradient_0 = -theta * (-mu + y) / (mu + theta) * rate_0
    step_5 = mu / theta
    step_6 = -mu / (mu + theta)
    at_one_1 = theta * log_gap(step_6, step_5) - mu / (mu + theta)
    in_general_1 = (
        theta * log_gap(step_2, step_1) + (-y / (2 * (theta + y)) + (-theta / (theta + y)
        * stirling_slope(theta + y) + stirling_slope(theta)))
    )
    gradient_1 = at_one_1 if y == 1 else in_general_1
    return loss, gradient_0, gradient_1


@inline
def identity_observed(eta_0, eta_1, y):
    """The second derivatives of the loss."""
    mu = eta_0
    rate_0 = 1 / eta_0
    theta = exp(eta_1)
    curvature_00 = theta * (-mu**2 + 2 * mu * y + theta * y) / (mu + theta)**2 * rate_0 * rate_0
    curvature_10 = -mu * theta * (-mu + y) / (mu + theta)**2 * rate_0
    step_1 = -(-mu + y) / (theta + y)
    step_2 = (-mu + y) / (mu + theta)
    if step_2 < 3.0 and step_1 < 3.0:
        balanced_1 = (
            theta * log_gap(step_2, step_1) - theta**2 * (-mu + y)**2 / ((mu + theta)**2 * (theta
            + y))
        )
    else:
        balanced_1 = (
            theta * log_ratio(step_1, step_2) + theta * (-mu + y) * (2 * mu * theta + mu * y
            + theta**2) / ((mu + theta)**2 * (theta + y))
        )
    step_3 = mu / theta
    step_4 = -mu / (mu + theta)
    if step_4 < 3.0 and step_3 < 3.0:
        balanced_2 = theta * log_gap(step_4, step_3) - mu**2 * theta / (mu + theta)**2
    else:
        balanced_2 = (
            theta * log_ratio(step_3, step_4) - mu * theta * (2 * mu + theta) / (mu + theta)**2
        )
    at_one_1 = balanced_2 + mu * theta / (mu + theta)**2
    in_general_1 = (
        balanced_1 + (theta * y / (2 * (theta + y)**2) + (-theta * y / (theta + y)**2
        * stirling_slope(theta + y) - theta**2 / (theta + y)**2 * stirling_bend(theta + y)
        + stirling_bend(theta)))
    )
    curvature_11 = at_one_1 if y == 1 else in_general_1
    return curvature_00, curvature_10, curvature_11


@inline
def identity_expected(eta_0, eta_1, y):
    """The expected second derivatives, with a stand-in for the last."""
    mu = eta_0
    rate_0 = 1 / eta_0
    theta = exp(eta_1)
    curvature_00 = mu * theta / (mu + theta) * rate_0 * rate_0
    curvature_10 = 0.0
    curvature_11 = mu**2 / (2 * (mu + theta)**2)
    return curvature_00, curvature_10, curvature_11


@inline
def identity_misfit(eta_0, eta_1, y):
    """Twice the loss, and the squared Pearson residual."""
    loss, _, _ = identity_score(eta_0, eta_1, y)
    mu = eta_0
    theta = exp(eta_1)
    residual = -mu + y
    variance = mu * (mu + theta) / theta
    pearson = residual * quotient(residual, variance)
    return 2 * loss, pearson


@inline
def identity_moments(eta_0, eta_1, y):
    """E[y], its gradient, Var[y] and the parameters."""
    mu = eta_0
    rate_0 = 1 / eta_0
    theta = exp(eta_1)
    mean = mu
    slope_0 = mu * rate_0
    slope_1 = 0.0
    variance = mu * (mu + theta) / theta
    return mean, slope_0, slope_1, variance, mu, theta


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
    theta = exp(eta_1)
    step_1 = -(-mu + y) / (theta + y)
    step_2 = (-mu + y) / (mu + theta)
    step_3 = y / theta
    step_4 = -y / (theta + y)
    loss = (
        weighted(y, log((mu + theta) / (mu * (theta + y)))) + theta * log_ratio(step_1, step_2) + y
        + (1 / 2 * log_ratio(step_3, step_4) + (-stirling_error(theta + y) + stirling_error(theta)))
    )
    gradient_0 = -theta * (-mu + y) / (mu + theta) * rate_0
    step_5 = mu / theta
    step_6 = -mu / (mu + theta)
    at_one_1 = theta * log_gap(step_6, step_5) - mu / (mu + theta)
    in_general_1 = (
        theta * log_gap(step_2, step_1) + (-y / (2 * (theta + y)) + (-theta / (theta + y)
        * stirling_slope(theta + y) + stirling_slope(theta)))
    )
    gradient_1 = at_one_1 if y == 1 else in_general_1
    return loss, gradient_0, gradient_1


@inline
def sqrt_observed(eta_0, eta_1, y):
    """The second derivatives of the loss."""
    mu = eta_0**2
    rate_0 = 2 / eta_0
    theta = exp(eta_1)
    curvature_00 = (
        theta * (-mu**2 + mu * theta + 3 * mu * y + theta * y) / (2 * (mu + theta)**2) * rate_0
        * rate_0
    )
    curvature_10 = -mu * theta * (-mu + y) / (mu + theta)**2 * rate_0
    step_1 = -(-mu + y) / (theta + y)
    step_2 = (-mu + y) / (mu + theta)
    if step_2 < 3.0 and step_1 < 3.0:
        balanced_1 = (
            theta * log_gap(step_2, step_1) - theta**2 * (-mu + y)**2 / ((mu + theta)**2 * (theta
            + y))
        )
    else:
        balanced_1 = (
            theta * log_ratio(step_1, step_2) + theta * (-mu + y) * (2 * mu * theta + mu * y
            + theta**2) / ((mu + theta)**2 * (theta + y))
        )
    step_3 = mu / theta
    step_4 = -mu / (mu + theta)
    if step_4 < 3.0 and step_3 < 3.0:
        balanced_2 = theta * log_gap(step_4, step_3) - mu**2 * theta / (mu + theta)**2
    else:
        balanced_2 = (
            theta * log_ratio(step_3, step_4) - mu * theta * (2 * mu + theta) / (mu + theta)**2
        )
    at_one_1 = balanced_2 + mu * theta / (mu + theta)**2
    in_general_1 = (
        balanced_1 + (theta * y / (2 * (theta + y)**2) + (-theta * y / (theta + y)**2
        * stirling_slope(theta + y) - theta**2 / (theta + y)**2 * stirling_bend(theta + y)
        + stirling_bend(theta)))
    )
    curvature_11 = at_one_1 if y == 1 else in_general_1
    return curvature_00, curvature_10, curvature_11


@inline
def sqrt_expected(eta_0, eta_1, y):
    """The expected second derivatives, with a stand-in for the last."""
    mu = eta_0**2
    rate_0 = 2 / eta_0
    theta = exp(eta_1)
    curvature_00 = mu * theta / (mu + theta) * rate_0 * rate_0
    curvature_10 = 0.0
    curvature_11 = mu**2 / (2 * (mu + theta)**2)
    return curvature_00, curvature_10, curvature_11


@inline
def sqrt_misfit(eta_0, eta_1, y):
    """Twice the loss, and the squared Pearson residual."""
    loss, _, _ = sqrt_score(eta_0, eta_1, y)
    mu = eta_0**2
    theta = exp(eta_1)
    residual = -mu + y
    variance = mu * (mu + theta) / theta
    pearson = residual * quotient(residual, variance)
    return 2 * loss, pearson


@inline
def sqrt_moments(eta_0, eta_1, y):
    """E[y], its gradient, Var[y] and the parameters."""
    mu = eta_0**2
    rate_0 = 2 / eta_0
    theta = exp(eta_1)
    mean = mu
    slope_0 = mu * rate_0
    slope_1 = 0.0
    variance = mu * (mu + theta) / theta
    return mean, slope_0, slope_1, variance, mu, theta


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
    theta = exp(eta_1)
    step_1 = -(-mu + y) / (theta + y)
    step_2 = (-mu + y) / (mu + theta)
    step_3 = y / theta
    step_4 = -y / (theta + y)
    loss = (
        weighted(y, log((mu + theta) / (mu * (theta + y)))) + theta * log_ratio(step_1, step_2) + y
        + (1 / 2 * log_ratio(step_3, step_4) + (-stirling_error(theta + y) + stirling_error(theta)))
    )
    gradient_0 = -theta * (-mu + y) / (mu + theta) * rate_0
    step_5 = mu / theta
    step_6 = -mu / (mu + theta)
    at_one_1 = theta * log_gap(step_6, step_5) - mu / (mu + theta)
    in_general_1 = (
        theta * log_gap(step_2, step_1) + (-y / (2 * (theta + y)) + (-theta / (theta + y)
        * stirling_slope(theta + y) + stirling_slope(theta)))
    )
    gradient_1 = at_one_1 if y == 1 else in_general_1
    return loss, gradient_0, gradient_1


@inline
def inverse_observed(eta_0, eta_1, y):
    """The second derivatives of the loss."""
    mu = 1 / eta_0
    rate_0 = -1 / eta_0
    theta = exp(eta_1)
    curvature_00 = (
        -theta * (-mu**2 - 2 * mu * theta + theta * y) / (mu + theta)**2 * rate_0 * rate_0
    )
    curvature_10 = -mu * theta * (-mu + y) / (mu + theta)**2 * rate_0
    step_1 = -(-mu + y) / (theta + y)
    step_2 = (-mu + y) / (mu + theta)
    if step_2 < 3.0 and step_1 < 3.0:
        balanced_1 = (
            theta * log_gap(step_2, step_1) - theta**2 * (-mu + y)**2 / ((mu + theta)**2 * (theta
            + y))
        )
    else:
        balanced_1 = (
            theta * log_ratio(step_1, step_2) + theta * (-mu + y) * (2 * mu * theta + mu * y
            + theta**2) / ((mu + theta)**2 * (theta + y))
        )
    step_3 = mu / theta
    step_4 = -mu / (mu + theta)
    if step_4 < 3.0 and step_3 < 3.0:
        balanced_2 = theta * log_gap(step_4, step_3) - mu**2 * theta / (mu + theta)**2
    else:
        balanced_2 = (
            theta * log_ratio(step_3, step_4) - mu * theta * (2 * mu + theta) / (mu + theta)**2
        )
    at_one_1 = balanced_2 + mu * theta / (mu + theta)**2
    in_general_1 = (
        balanced_1 + (theta * y / (2 * (theta + y)**2) + (-theta * y / (theta + y)**2
        * stirling_slope(theta + y) - theta**2 / (theta + y)**2 * stirling_bend(theta + y)
        + stirling_bend(theta)))
    )
    curvature_11 = at_one_1 if y == 1 else in_general_1
    return curvature_00, curvature_10, curvature_11


@inline
def inverse_expected(eta_0, eta_1, y):
    """The expected second derivatives, with a stand-in for the last."""
    mu = 1 / eta_0
    rate_0 = -1 / eta_0
    theta = exp(eta_1)
    curvature_00 = mu * theta / (mu + theta) * rate_0 * rate_0
    curvature_10 = 0.0
    curvature_11 = mu**2 / (2 * (mu + theta)**2)
    return curvature_00, curvature_10, curvature_11


@inline
def inverse_misfit(eta_0, eta_1, y):
    """Twice the loss, and the squared Pearson residual."""
    loss, _, _ = inverse_score(eta_0, eta_1, y)
    mu = 1 / eta_0
    theta = exp(eta_1)
    residual = -mu + y
    variance = mu * (mu + theta) / theta
    pearson = residual * quotient(residual, variance)
    return 2 * loss, pearson


@inline
def inverse_moments(eta_0, eta_1, y):
    """E[y], its gradient, Var[y] and the parameters."""
    mu = 1 / eta_0
    rate_0 = -1 / eta_0
    theta = exp(eta_1)
    mean = mu
    slope_0 = mu * rate_0
    slope_1 = 0.0
    variance = mu * (mu + theta) / theta
    return mean, slope_0, slope_1, variance, mu, theta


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
    name='negative_binomial',
    parameters=('mu', 'theta'),
    support=Range(0.0, inf, closed=(True, False)),
    weights_divide=False,
    expected_is_exact=False,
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
