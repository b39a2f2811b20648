"""Kernels of the Bernoulli family.

Generated from the catalogue. Do not edit: run `python -m glmkit.regenerate`.
"""

import math
from math import inf, nan, pi, sqrt

from glmkit.kernels.elementary import arccot, atan, exp, expm1, log, log1p
from glmkit.kernels.generated.inverse_links import (
    mean_by_cauchit,
    mean_by_cloglog,
    mean_by_identity,
    mean_by_log,
    mean_by_logit,
    mean_by_probit,
)
from glmkit.kernels.jit import inline
from glmkit.kernels.records import FamilyCode, LinkCode, Range
from glmkit.kernels.special import erf, erfcx
from glmkit.kernels.stable import comparable, exprel, log_ratio, polynomial, quotient, weighted

# mypy: allow-untyped-defs
# fmt: off


@inline
def unit_deviance(loss, low_gap, high_gap, y):
    """Twice the loss in excess of the saturated fit's."""
    if comparable(low_gap, y) and comparable(high_gap, 1 - y):
        residual = -high_gap*y + low_gap*(1 - y)
        excess_at_low = log_ratio(residual / high_gap, residual / (y - 1))
        excess_at_high = log_ratio(-residual / low_gap, residual / y)
        excess = (1 - y) * excess_at_low + y * excess_at_high
        return 2 * abs(excess)
    saturated_at_low = -log1p(-y)
    saturated_at_high = -log(y)
    saturated = weighted(1 - y, saturated_at_low) + weighted(y, saturated_at_high)
    return 2 * (loss - saturated)


@inline
def saturated_loglik(precision, y):
    """The log density where the mean equals the observation."""
    total = 0 if y == 0 or y == 1 else y * log(y) + (1 - y) * log(1 - y)
    return (total,)


@inline
def logit_score(eta, y):
    """The loss and its derivative in eta."""
    exp_1 = exp(-abs(eta))
    log1p_1 = log1p(exp_1)
    loss_at_low = log1p_1 if eta < 0.0 else eta + log1p_1
    loss_at_high = -eta + log1p_1 if eta < 0.0 else log1p_1
    gradient_at_low = exp_1 / (exp_1 + 1) if eta < 0.0 else 1 / (exp_1 + 1)
    gradient_at_high = -1 / (exp_1 + 1) if eta < 0.0 else -exp_1 / (exp_1 + 1)
    loss = weighted(1 - y, loss_at_low) + weighted(y, loss_at_high)
    gradient = weighted(1 - y, gradient_at_low) + weighted(y, gradient_at_high)
    return loss, gradient


@inline
def logit_expected(eta, y):
    """The expected second derivative of the loss."""
    exp_1 = exp(-abs(eta))
    information = exp_1 / (exp_1 + 1)**2
    return (information,)


@inline
def logit_misfit(eta, y):
    """The unit deviance and the squared Pearson residual."""
    loss, gradient = logit_score(eta, y)
    (information,) = logit_expected(eta, y)
    low_gap = 1 / (exp(-eta) + 1)
    high_gap = 1 / (exp(eta) + 1)
    pearson = gradient * quotient(gradient, information)
    return unit_deviance(loss, low_gap, high_gap, y), pearson


@inline
def logit_slopes(eta, y):
    """The derivatives in eta of E[y] and of the expected curvature."""
    exp_1 = exp(-abs(eta))
    mean_slope = exp_1 / (exp_1 + 1)**2
    if eta < 0.0:
        information_slope = -(exp_1 - 1) * exp_1 / (exp_1 + 1)**3
    else:
        information_slope = (exp_1 - 1) * exp_1 / (exp_1 + 1)**3
    return mean_slope, information_slope


LOGIT = LinkCode(
    score=logit_score,
    expected=logit_expected,
    mean=mean_by_logit,
    mean_statistic=mean_by_logit,
    parameter=mean_by_logit,
    observed=logit_expected,
    misfit=logit_misfit,
    slopes=logit_slopes,
    eta_range=(-inf, inf),
    mean_range=(0.0, 1.0),
    has_mean_slope=True,
    interior=0.0,
    start=lambda mean: math.log(-mean/(mean - 1)),
    recession=((-inf, 0.0), (1.0, inf)),
    convex=True,
    quadratic=False,
)


@inline
def probit_score(eta, y):
    """The loss and its derivative in eta."""
    erfcx_1 = erfcx(-sqrt(2) * eta / 2)
    exp_1 = exp(-eta**2 / 2)
    erfcx_2 = erfcx(sqrt(2) * eta / 2)
    loss_at_low = -log1p(-erfcx_1 * exp_1 / 2) if eta < 0.0 else eta**2 / 2 - log(erfcx_2) + log(2)
    loss_at_high = eta**2 / 2 - log(erfcx_1) + log(2) if eta < 0.0 else -log1p(-erfcx_2 * exp_1 / 2)
    gradient_at_low = sqrt(2) / (sqrt(pi) * erfcx_2)
    gradient_at_high = -sqrt(2) / (sqrt(pi) * erfcx_1)
    loss = weighted(1 - y, loss_at_low) + weighted(y, loss_at_high)
    gradient = weighted(1 - y, gradient_at_low) + weighted(y, gradient_at_high)
    return loss, gradient


PROBIT_OBSERVED_1 = (
    0.7510544707088376, 0.15007035802385119, -0.04871858947983483, 0.007754339159115338,
    0.001048126705952369, -0.001077454507442102, 0.00032903108403210845, -3.506569509222866e-05,
    -1.4473893574469921e-05, 8.539844721681998e-06, -2.072656812104791e-06, 6.302309032514686e-08,
    1.3982299713631236e-07,
)


PROBIT_OBSERVED_2 = (
    0.8504534064497973, 0.08315192442392456, -0.02834161598428799, 0.006681520643703373,
    -0.0009219644298770346, -5.313970428820603e-05, 7.78474687718007e-05, -2.6662290867580445e-05,
    5.409305985446339e-06, -4.3189745392166594e-07, -1.640816129460939e-07, 9.04490760885652e-08,
    -2.3093794862450246e-08,
)


PROBIT_OBSERVED_3 = (
    1.0, 2.372934575695883e-13, -1.0000000002317968, -7.999999909961631, -42.00001854651068,
    -159.99765740450232, -370.19789281169824, 347.833989498649, 8285.031198747007, 67726.478177518,
    -292670.42393036524, 8980119.973391447, -145627648.61430752, 1774614544.686934,
    -17870536461.11499, 139249245693.60916, -839416346182.3405, 3838706244231.198,
    -12582789516969.922, 27347316834221.355, -34985389862771.016, 19895112447732.418,
)


PROBIT_OBSERVED_4 = (
    1.0, 2.372934575695883e-13, -1.0000000002317968, -7.999999909961631, -42.00001854651068,
    -159.99765740450232, -370.19789281169824, 347.833989498649, 8285.031198747007, 67726.478177518,
    -292670.42393036524, 8980119.973391447, -145627648.61430752, 1774614544.686934,
    -17870536461.11499, 139249245693.60916, -839416346182.3405, 3838706244231.198,
    -12582789516969.922, 27347316834221.355, -34985389862771.016, 19895112447732.418,
)


PROBIT_OBSERVED_5 = (
    0.8504534064497973, -0.08315192442392456, -0.02834161598428799, -0.006681520643703373,
    -0.0009219644298770346, 5.313970428820603e-05, 7.78474687718007e-05, 2.6662290867580445e-05,
    5.409305985446339e-06, 4.3189745392166594e-07, -1.640816129460939e-07, -9.04490760885652e-08,
    -2.3093794862450246e-08,
)


PROBIT_OBSERVED_6 = (
    0.7510544707088376, -0.15007035802385119, -0.04871858947983483, -0.007754339159115338,
    0.001048126705952369, 0.001077454507442102, 0.00032903108403210845, 3.506569509222866e-05,
    -1.4473893574469921e-05, -8.539844721681998e-06, -2.072656812104791e-06, -6.302309032514686e-08,
    1.3982299713631236e-07,
)


@inline
def probit_observed(eta, y):
    """The second derivative of the loss."""
    exp_1 = exp(-eta**2 / 2)
    exp_2 = exp(-eta**2)
    erf_1 = erf(sqrt(2) * eta / 2)
    if eta < 0.25:
        curvature_at_low = (
            (sqrt(2) * eta * exp_1 / sqrt(pi) + 2 * exp_2 / (pi * (erf_1 - 1))) / (erf_1 - 1)
        )
    elif eta < 1.0:
        curvature_at_low = polynomial(eta - 0.625, PROBIT_OBSERVED_1)
    elif eta < 2.0:
        curvature_at_low = polynomial(eta - 1.5, PROBIT_OBSERVED_2)
    else:
        curvature_at_low = polynomial(1 / (eta + 4.0), PROBIT_OBSERVED_3)
    if eta < -2.0:
        curvature_at_high = polynomial(1 / (4.0 - eta), PROBIT_OBSERVED_4)
    elif eta < -1.0:
        curvature_at_high = polynomial(eta + 1.5, PROBIT_OBSERVED_5)
    elif eta < -0.25:
        curvature_at_high = polynomial(eta + 0.625, PROBIT_OBSERVED_6)
    else:
        curvature_at_high = (
            (sqrt(2) * eta * exp_1 / sqrt(pi) + 2 * exp_2 / (pi * (erf_1 + 1))) / (erf_1 + 1)
        )
    curvature = weighted(1 - y, curvature_at_low) + weighted(y, curvature_at_high)
    return (curvature,)


@inline
def probit_expected(eta, y):
    """The expected second derivative of the loss."""
    exp_1 = exp(-eta**2 / 2)
    erfcx_1 = erfcx(-sqrt(2) * eta / 2)
    erf_1 = erf(sqrt(2) * eta / 2)
    erfcx_2 = erfcx(sqrt(2) * eta / 2)
    if eta < -1.0:
        information = -2 * exp_1 / (pi * (erfcx_1 * exp_1 - 2) * erfcx_1)
    elif eta < 1.0:
        information = -2 / (pi * (erf_1 - 1) * (erf_1 + 1) * exp(eta**2))
    else:
        information = -2 * exp_1 / (pi * (erfcx_2 * exp_1 - 2) * erfcx_2)
    return (information,)


@inline
def probit_misfit(eta, y):
    """The unit deviance and the squared Pearson residual."""
    loss, gradient = probit_score(eta, y)
    (information,) = probit_expected(eta, y)
    exp_1 = exp(-eta**2 / 2)
    erf_1 = erf(sqrt(2) * eta / 2)
    low_gap = erfcx(-sqrt(2) * eta / 2) * exp_1 / 2 if eta < 0.0 else (erf_1 + 1) / 2
    high_gap = -(erf_1 - 1) / 2 if eta < 0.0 else erfcx(sqrt(2) * eta / 2) * exp_1 / 2
    pearson = gradient * quotient(gradient, information)
    return unit_deviance(loss, low_gap, high_gap, y), pearson


@inline
def probit_slopes(eta, y):
    """The derivatives in eta of E[y] and of the expected curvature."""
    exp_1 = exp(eta**2 / 2)
    mean_slope = sqrt(2) / (2 * sqrt(pi) * exp_1)
    erfcx_1 = erfcx(-sqrt(2) * eta / 2)
    exp_2 = exp(-eta**2 / 2)
    erf_1 = erf(sqrt(2) * eta / 2)
    erfcx_2 = erfcx(sqrt(2) * eta / 2)
    if eta < -0.5:
        information_slope = (
            4 * (pi**(3 / 2) * eta * erfcx_1**2 * exp_2 - 2 * pi**(3 / 2) * eta * erfcx_1 + sqrt(2)
            * pi * erfcx_1 * exp_2 - sqrt(2) * pi) * exp_2 / (pi**(5 / 2) * (erfcx_1 * exp_2 - 2)**2
            * erfcx_1**2)
        )
    elif eta < 0.5:
        information_slope = (
            4 * (pi**(3 / 2) * eta * exp_1 * erf_1**2 - pi**(3 / 2) * eta * exp_1 + sqrt(2) * pi
            * erf_1) / (pi**(5 / 2) * (erf_1 - 1)**2 * (erf_1 + 1)**2 * exp_1**3)
        )
    else:
        information_slope = (
            4 * (pi**(3 / 2) * eta * erfcx_2**2 * exp_2 - 2 * pi**(3 / 2) * eta * erfcx_2 - sqrt(2)
            * pi * erfcx_2 * exp_2 + sqrt(2) * pi) * exp_2 / (pi**(5 / 2) * (erfcx_2 * exp_2 - 2)**2
            * erfcx_2**2)
        )
    return mean_slope, information_slope


PROBIT = LinkCode(
    score=probit_score,
    observed=probit_observed,
    expected=probit_expected,
    mean=mean_by_probit,
    mean_statistic=mean_by_probit,
    parameter=mean_by_probit,
    misfit=probit_misfit,
    slopes=probit_slopes,
    eta_range=(-inf, inf),
    mean_range=(0.0, 1.0),
    has_mean_slope=True,
    interior=0.0,
    start=None,
    recession=((-inf, 0.0), (1.0, inf)),
    convex=True,
    quadratic=False,
)


@inline
def cloglog_score(eta, y):
    """The loss and its derivative in eta."""
    exp_1 = exp(eta)
    loss_at_low = exp_1
    loss_at_high = -eta - log(exprel(-exp_1)) if eta < 0.0 else -log1p(-exp(-exp_1))
    gradient_at_low = exp_1
    gradient_at_high = -1 / exprel(exp_1)
    loss = weighted(1 - y, loss_at_low) + weighted(y, loss_at_high)
    gradient = weighted(1 - y, gradient_at_low) + weighted(y, gradient_at_high)
    return loss, gradient


CLOGLOG_OBSERVED_1 = (
    0.5, -0.166666666666674, 2.9541019804882045e-13, 0.0055555555508532565, 3.940177440738456e-11,
    -0.00019841289872590896, 6.714064970885842e-10, 6.6121929771090235e-06, 2.61748956141364e-09,
    -2.1198398080963505e-07, 2.9327075115879702e-09, 4.355013725270836e-09, 9.881568262889367e-10,
    -5.383019285105908e-10, 8.321712292666453e-11, -5.4770433237635235e-12, 1.0678469682659533e-13,
)


@inline
def cloglog_observed(eta, y):
    """The second derivative of the loss."""
    exp_1 = exp(eta)
    curvature_at_low = exp_1
    if eta < 0.875:
        curvature_at_high = polynomial(exp_1, CLOGLOG_OBSERVED_1) * exp_1
    else:
        curvature_at_high = (
            (-exp(-eta) + exp(-eta - exp_1) + 1) * exp(2 * eta - exp_1) / expm1(-exp_1)**2
        )
    curvature = weighted(1 - y, curvature_at_low) + weighted(y, curvature_at_high)
    return (curvature,)


@inline
def cloglog_expected(eta, y):
    """The expected second derivative of the loss."""
    exp_1 = exp(eta)
    information = exp_1 / exprel(exp_1) if eta < 0.0 else -exp(2 * eta - exp_1) / expm1(-exp_1)
    return (information,)


@inline
def cloglog_misfit(eta, y):
    """The unit deviance and the squared Pearson residual."""
    loss, gradient = cloglog_score(eta, y)
    (information,) = cloglog_expected(eta, y)
    exp_1 = exp(eta)
    low_gap = -expm1(-exp_1)
    high_gap = exp(-exp_1)
    pearson = gradient * quotient(gradient, information)
    return unit_deviance(loss, low_gap, high_gap, y), pearson


CLOGLOG_SLOPES_1 = (
    1.0, -0.9999999999999899, 0.24999999999908884, 3.175924561875868e-11, -0.006944445006832473,
    5.723446060417561e-09, 0.00023144598895450292, 1.3642267073853215e-07, -7.758174946532634e-06,
    4.1171982040069314e-07,
)


CLOGLOG_SLOPES_2 = (
    0.2950373953653128, -0.019164173406619123, -0.2487657671248023, -0.17129813532409602,
    -0.038471779973591025, 0.01861294827782719, 0.020593725350256196, 0.009362834334975168,
    0.00205189899106316, -0.00037860076188874994, -0.0005930575341928618, -0.0003119264331001791,
    -0.00010039129181966149, -1.3381592345394512e-05, 7.4155215225436235e-06, 6.817881888654666e-06,
    3.295951966343956e-06, 1.0069319047440602e-06, -2.420097597571913e-08, -1.323598518792569e-07,
)


@inline
def cloglog_slopes(eta, y):
    """The derivatives in eta of E[y] and of the expected curvature."""
    exp_1 = exp(eta)
    mean_slope = exp(eta - exp_1)
    if eta < -1.0:
        information_slope = polynomial(exp_1, CLOGLOG_SLOPES_1) * exp_1
    elif eta < 0.25:
        information_slope = polynomial(eta + 0.375, CLOGLOG_SLOPES_2)
    else:
        information_slope = (
            -(-2 * exp(-eta) + 2 * exp(-eta - exp_1) + 1) * exp(3 * eta - exp_1) / expm1(-exp_1)**2
        )
    return mean_slope, information_slope


CLOGLOG = LinkCode(
    score=cloglog_score,
    observed=cloglog_observed,
    expected=cloglog_expected,
    mean=mean_by_cloglog,
    mean_statistic=mean_by_cloglog,
    parameter=mean_by_cloglog,
    misfit=cloglog_misfit,
    slopes=cloglog_slopes,
    eta_range=(-inf, inf),
    mean_range=(0.0, 1.0),
    has_mean_slope=True,
    interior=0.0,
    start=None,
    recession=((-inf, 0.0), (1.0, inf)),
    convex=True,
    quadratic=False,
)


@inline
def cauchit_score(eta, y):
    """The loss and its derivative in eta."""
    arccot_1 = arccot(abs(eta))
    log1p_1 = log1p(-arccot_1 / pi)
    log_1 = log(arccot_1)
    loss_at_low = -log1p_1 if eta < 0.0 else -log_1 + log(pi)
    loss_at_high = -log_1 + log(pi) if eta < 0.0 else -log1p_1
    if eta < 0.0:
        gradient_at_low = -1 / ((eta**2 + 1) * (arccot_1 - pi))
    else:
        gradient_at_low = 1 / ((eta**2 + 1) * arccot_1)
    if eta < 0.0:
        gradient_at_high = -1 / ((eta**2 + 1) * arccot_1)
    else:
        gradient_at_high = 1 / ((eta**2 + 1) * (arccot_1 - pi))
    loss = weighted(1 - y, loss_at_low) + weighted(y, loss_at_high)
    gradient = weighted(1 - y, gradient_at_low) + weighted(y, gradient_at_high)
    return loss, gradient


@inline
def cauchit_observed(eta, y):
    """The second derivative of the loss."""
    arccot_1 = arccot(eta)
    curvature_at_low = -(2 * eta * arccot_1 - 1) / ((eta**2 + 1)**2 * arccot_1**2)
    arccot_2 = arccot(-eta)
    curvature_at_high = (2 * eta * arccot_2 + 1) / ((eta**2 + 1)**2 * arccot_2**2)
    curvature = weighted(1 - y, curvature_at_low) + weighted(y, curvature_at_high)
    return (curvature,)


@inline
def cauchit_expected(eta, y):
    """The expected second derivative of the loss."""
    arccot_1 = arccot(-eta)
    atan_1 = atan(eta)
    arccot_2 = arccot(eta)
    if eta < -1.0:
        information = -1 / ((eta**2 + 1)**2 * (arccot_1 - pi) * arccot_1)
    elif eta < 1.0:
        information = -4 / ((eta**2 + 1)**2 * (2 * atan_1 - pi) * (2 * atan_1 + pi))
    else:
        information = -1 / ((eta**2 + 1)**2 * (arccot_2 - pi) * arccot_2)
    return (information,)


@inline
def cauchit_misfit(eta, y):
    """The unit deviance and the squared Pearson residual."""
    loss, gradient = cauchit_score(eta, y)
    (information,) = cauchit_expected(eta, y)
    low_gap = arccot(-eta) / pi
    high_gap = arccot(eta) / pi
    pearson = gradient * quotient(gradient, information)
    return unit_deviance(loss, low_gap, high_gap, y), pearson


@inline
def cauchit_slopes(eta, y):
    """The derivatives in eta of E[y] and of the expected curvature."""
    mean_slope = 1 / (pi * (eta**2 + 1))
    arccot_1 = arccot(abs(eta))
    if eta < 0.0:
        information_slope = (
            (4 * eta * arccot_1**2 - 4 * pi * eta * arccot_1 + 2 * arccot_1 - pi) / ((eta**2 + 1)**3
            * (arccot_1 - pi)**2 * arccot_1**2)
        )
    else:
        information_slope = (
            (4 * eta * arccot_1**2 - 4 * pi * eta * arccot_1 - 2 * arccot_1 + pi) / ((eta**2 + 1)**3
            * (arccot_1 - pi)**2 * arccot_1**2)
        )
    return mean_slope, information_slope


CAUCHIT = LinkCode(
    score=cauchit_score,
    observed=cauchit_observed,
    expected=cauchit_expected,
    mean=mean_by_cauchit,
    mean_statistic=mean_by_cauchit,
    parameter=mean_by_cauchit,
    misfit=cauchit_misfit,
    slopes=cauchit_slopes,
    eta_range=(-inf, inf),
    mean_range=(0.0, 1.0),
    has_mean_slope=True,
    interior=0.0,
    start=lambda mean: math.tan(math.pi*(mean - 1/2)),
    recession=((-inf, 0.0), (1.0, inf)),
    convex=False,
    quadratic=False,
)


@inline
def log_score(eta, y):
    """The loss and its derivative in eta."""
    if not eta < 0.0:
        return inf, nan
    exp_1 = exp(eta)
    expm1_1 = expm1(eta)
    loss_at_low = -log1p(-exp_1) if eta < -1.0 else -log(abs(expm1_1))
    loss_at_high = -eta
    gradient_at_low = -exp_1 / expm1_1
    loss = weighted(1 - y, loss_at_low) + weighted(y, loss_at_high)
    gradient = weighted(1 - y, gradient_at_low) + weighted(y, -1.0)
    return loss, gradient


@inline
def log_observed(eta, y):
    """The second derivative of the loss."""
    curvature_at_low = exp(eta) / expm1(eta)**2
    curvature = weighted(1 - y, curvature_at_low)
    return (curvature,)


@inline
def log_expected(eta, y):
    """The expected second derivative of the loss."""
    information = 1 / expm1(-eta)
    return (information,)


@inline
def log_misfit(eta, y):
    """The unit deviance and the squared Pearson residual."""
    loss, gradient = log_score(eta, y)
    (information,) = log_expected(eta, y)
    low_gap = exp(eta)
    high_gap = -expm1(eta)
    pearson = gradient * quotient(gradient, information)
    return unit_deviance(loss, low_gap, high_gap, y), pearson


@inline
def log_slopes(eta, y):
    """The derivatives in eta of E[y] and of the expected curvature."""
    exp_1 = exp(eta)
    mean_slope = exp_1
    information_slope = exp_1 / expm1(eta)**2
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
    eta_range=(-inf, 0.0),
    mean_range=(0.0, 1.0),
    has_mean_slope=True,
    interior=-1.0,
    start=lambda mean: math.log(mean),
    recession=((-inf, 0.0), None),
    convex=True,
    quadratic=False,
)


@inline
def identity_score(eta, y):
    """The loss and its derivative in eta."""
    if not 0.0 < eta < 1.0:
        return inf, nan
    loss_at_low = -log1p(-eta)
    loss_at_high = -log(eta)
    gradient_at_low = -1 / (eta - 1)
    gradient_at_high = -1 / eta
    loss = weighted(1 - y, loss_at_low) + weighted(y, loss_at_high)
    gradient = weighted(1 - y, gradient_at_low) + weighted(y, gradient_at_high)
    return loss, gradient


@inline
def identity_observed(eta, y):
    """The second derivative of the loss."""
    curvature_at_low = 1 / (eta - 1)**2
    curvature_at_high = 1 / eta**2
    curvature = weighted(1 - y, curvature_at_low) + weighted(y, curvature_at_high)
    return (curvature,)


@inline
def identity_expected(eta, y):
    """The expected second derivative of the loss."""
    information = -1 / (eta * (eta - 1))
    return (information,)


@inline
def identity_misfit(eta, y):
    """The unit deviance and the squared Pearson residual."""
    loss, gradient = identity_score(eta, y)
    (information,) = identity_expected(eta, y)
    low_gap = eta
    high_gap = 1 - eta
    pearson = gradient * quotient(gradient, information)
    return unit_deviance(loss, low_gap, high_gap, y), pearson


@inline
def identity_slopes(eta, y):
    """The derivatives in eta of E[y] and of the expected curvature."""
    mean_slope = 1.0
    information_slope = 1 / (eta - 1)**2 - 1 / eta**2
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
    eta_range=(0.0, 1.0),
    mean_range=(0.0, 1.0),
    has_mean_slope=True,
    interior=0.875,
    start=lambda mean: mean,
    recession=(None, None),
    convex=True,
    quadratic=False,
)


FAMILY = FamilyCode(
    name='bernoulli',
    parameter='phi',
    response='binary',
    support=Range(0.0, 1.0, points=(0.0, 1.0)),
    constants={},
    has_dispersion=False,
    closed_deviance=True,
    edges=(0.0, 1.0),
    saturated_loglik=saturated_loglik,
    links={
        'logit': LOGIT,
        'probit': PROBIT,
        'cloglog': CLOGLOG,
        'cauchit': CAUCHIT,
        'log': LOG,
        'identity': IDENTITY,
    },
)
