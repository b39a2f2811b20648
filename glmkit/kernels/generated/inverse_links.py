"""The inverse links, which the families share.

Generated from the catalogue. Do not edit: run `python -m glmkit.regenerate`.
"""

from math import pi, sqrt

from glmkit.kernels.elementary import arccot, exp, expm1
from glmkit.kernels.jit import inline
from glmkit.kernels.special import erf, erfcx

# mypy: allow-untyped-defs
# fmt: off


@inline
def mean_by_identity(eta, y):
    """E[y] under the identity link."""
    mean = eta
    return (mean,)


@inline
def mean_by_log(eta, y):
    """E[y] under the log link."""
    mean = exp(eta)
    return (mean,)


@inline
def mean_by_logit(eta, y):
    """E[y] under the logit link."""
    mean = 1 / (exp(-eta) + 1)
    return (mean,)


@inline
def mean_by_probit(eta, y):
    """E[y] under the probit link."""
    if eta < 0.0:
        mean = erfcx(-sqrt(2) * eta / 2) * exp(-eta**2 / 2) / 2
    else:
        mean = (erf(sqrt(2) * eta / 2) + 1) / 2
    return (mean,)


@inline
def mean_by_cloglog(eta, y):
    """E[y] under the cloglog link."""
    mean = -expm1(-exp(eta))
    return (mean,)


@inline
def mean_by_cauchit(eta, y):
    """E[y] under the cauchit link."""
    mean = arccot(-eta) / pi
    return (mean,)


@inline
def mean_by_inverse(eta, y):
    """E[y] under the inverse link."""
    mean = 1 / eta
    return (mean,)


@inline
def mean_by_inverse_squared(eta, y):
    """E[y] under the inverse squared link."""
    mean = 1 / sqrt(eta)
    return (mean,)


@inline
def mean_by_sqrt(eta, y):
    """E[y] under the sqrt link."""
    mean = eta**2
    return (mean,)
