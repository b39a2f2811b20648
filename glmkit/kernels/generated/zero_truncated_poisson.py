"""Kernels of the zero-truncated Poisson family.

Generated from the catalogue. Do not edit: run `python -m glmkit.regenerate`.
"""

from math import inf

from glmkit.kernels.elementary import exp, expm1, log, log1p
from glmkit.kernels.jit import inline
from glmkit.kernels.records import FamilyCode, LinkCode, Range
from glmkit.kernels.special import loggamma
from glmkit.kernels.stable import exprel, polynomial, quotient, weighted

# mypy: allow-untyped-defs
# fmt: off


@inline
def log_base(precision, y):
    """The log density plus precision times the loss, which leaves it free of eta."""
    total = -loggamma(y + 1)
    return (total,)


CANONICAL_SCORE_1 = (
    0.5, 0.04166666666667424, -8.954154503818242e-13, -0.00034722218251691765,
    -8.384683346638641e-10, 5.520554241604965e-06, -4.888346582122554e-08,
)


CANONICAL_SCORE_2 = (
    0.5, 0.08333333333333541, -1.9213272071223941e-13, -0.0013888888821902044,
    -1.1325412970040603e-10, 3.3069798572810944e-05, -4.783433489963065e-09, -8.16817720108043e-07,
)


@inline
def canonical_score(eta, y):
    """The loss and its derivative in eta."""
    exp_1 = exp(eta)
    exp_2 = exp(-exp_1)
    if eta < -2.0:
        loss_at_edge = polynomial(exp_1, CANONICAL_SCORE_1) * exp_1
    elif eta < 0.0:
        loss_at_edge = log(exprel(exp_1))
    else:
        loss_at_edge = -eta + log1p(-exp_2) + exp_1
    loss_per_unit = -eta
    if eta < -1.5:
        gradient_at_edge = polynomial(exp_1, CANONICAL_SCORE_2) * exp_1
    elif eta < 0.0:
        gradient_at_edge = -1 + 1 / exprel(-exp_1)
    else:
        gradient_at_edge = -1 - exp_1 / (exp_2 - 1)
    loss = loss_at_edge + weighted(y - 1, loss_per_unit)
    gradient = gradient_at_edge + weighted(y - 1, -1.0)
    return loss, gradient


CANONICAL_EXPECTED_1 = (
    0.5, 0.16666666666666277, 1.8420092008539847e-13, -0.005555555559013356, 3.399419455434823e-11,
    0.00019841249761580576, 7.702115144909022e-10, -6.615765162226841e-06, 3.652196515366642e-09,
    2.0409507643463546e-07, 4.174930434281726e-09, -8.869604658773595e-09, 9.644424447391762e-10,
)


@inline
def canonical_expected(eta, y):
    """The expected second derivative of the loss."""
    exp_1 = exp(eta)
    exp_2 = exp(-exp_1)
    if eta < 0.25:
        information = polynomial(exp_1, CANONICAL_EXPECTED_1) * exp_1
    else:
        information = -(exp(eta - exp_1) + exp_2 - 1) * exp_1 / (exp_2 - 1)**2
    return (information,)


@inline
def canonical_mean(eta, y):
    """E[y]."""
    exp_1 = exp(eta)
    mean = 1 / exprel(-exp_1) if eta < 0.0 else -exp_1 / expm1(-exp_1)
    return (mean,)


@inline
def canonical_parameter(eta, y):
    """The density's own parameter."""
    parameter = exp(eta)
    return (parameter,)


@inline
def canonical_misfit(eta, y):
    """Twice the loss, and the squared Pearson residual."""
    loss, gradient = canonical_score(eta, y)
    (information,) = canonical_expected(eta, y)
    pearson = gradient * quotient(gradient, information)
    return 2 * loss, pearson


CANONICAL_SLOPES_1 = (
    0.5, 0.16666666666666277, 1.8420092008539847e-13, -0.005555555559013356, 3.399419455434823e-11,
    0.00019841249761580576, 7.702115144909022e-10, -6.615765162226841e-06, 3.652196515366642e-09,
    2.0409507643463546e-07, 4.174930434281726e-09, -8.869604658773595e-09, 9.644424447391762e-10,
)


CANONICAL_SLOPES_2 = (
    0.49999999999999994, 0.3333333333333553, -9.860090189903422e-13, -0.022222222204665316,
    -1.6463608165571087e-10, 0.0011904771273785661, -3.5153061460783627e-09,
    -5.2900890064929236e-05, -1.715984949025642e-08, 2.1112490215886693e-06,
    -2.4002456132588154e-08, -5.7971211641613026e-08, -1.0026560846252464e-08,
    6.566882285387348e-09, -1.0277787725877998e-09, 5.781453354950761e-11,
)


@inline
def canonical_slopes(eta, y):
    """The derivatives in eta of E[y] and of the expected curvature."""
    exp_1 = exp(eta)
    exp_2 = exp(eta - exp_1)
    exp_3 = exp(-exp_1)
    if eta < 0.25:
        mean_slope = polynomial(exp_1, CANONICAL_SLOPES_1) * exp_1
    else:
        mean_slope = -(exp_2 + exp_3 - 1) * exp_1 / (exp_3 - 1)**2
    if eta < 0.75:
        information_slope = polynomial(exp_1, CANONICAL_SLOPES_2) * exp_1
    else:
        information_slope = (
            -(3 * exp(eta - 2 * exp_1) - 3 * exp_2 + exp(2 * eta - 2 * exp_1) + exp(2 * eta - exp_1)
            + exp(-2 * exp_1) - 2 * exp_3 + 1) * exp_1 / (exp_3 - 1)**3
        )
    return mean_slope, information_slope


CANONICAL = LinkCode(
    score=canonical_score,
    expected=canonical_expected,
    mean=canonical_mean,
    mean_statistic=canonical_mean,
    parameter=canonical_parameter,
    observed=canonical_expected,
    misfit=canonical_misfit,
    slopes=canonical_slopes,
    eta_range=(-inf, inf),
    mean_range=(1.0, inf),
    has_mean_slope=True,
    interior=0.0,
    start=None,
    recession=((-inf, 1.0), None),
    convex=True,
    quadratic=False,
)


FAMILY = FamilyCode(
    name='zero_truncated_poisson',
    parameter='lam',
    response='number',
    support=Range(1.0, inf, step=1),
    constants={},
    has_dispersion=False,
    closed_deviance=False,
    edges=(1.0,),
    log_base=log_base,
    links={
        'canonical': CANONICAL,
    },
)
