"""Kernels of the beta family, with two predictors.

Generated from the catalogue. Do not edit: run `python -m glmkit.regenerate`.
"""

from math import inf, pi, sqrt

from glmkit.kernels.elementary import arccot, atan, exp, expm1, log
from glmkit.kernels.jit import inline
from glmkit.kernels.records import PairCode, PairLinkCode, Range
from glmkit.kernels.special import (
    erf,
    erfcx,
    stirling_bend,
    stirling_bend_rest,
    stirling_bend_split,
    stirling_error,
    stirling_slope,
)
from glmkit.kernels.stable import exprel, log_gap, log_ratio, polynomial, quotient

# mypy: allow-untyped-defs
# fmt: off


@inline
def log_base(eta_0, eta_1, y):
    """The log density plus the loss, which leaves it free of eta."""
    total = -log(y) - log(1 - y) - log(2 * pi) / 2
    return (total,)


@inline
def logit_score(eta_0, eta_1, y):
    """The loss and its gradient."""
    mu = 1 / (exp(-eta_0) + 1)
    mu_gap = 1 / (exp(eta_0) + 1)
    phi = exp(eta_1)
    y_gap = 1 - y
    step_1 = (-mu * y_gap + mu_gap * y) / y_gap
    step_2 = -(-mu * y_gap + mu_gap * y) / mu_gap
    step_3 = -(-mu * y_gap + mu_gap * y) / y
    step_4 = (-mu * y_gap + mu_gap * y) / mu
    log_gap_1 = log_gap(step_2, step_1)
    log_gap_2 = log_gap(step_4, step_3)
    loss = (
        mu_gap * phi * log_gap_1 + mu * phi * log_gap_2 + (1 / 2 * -log(mu * mu_gap * phi)
        + (stirling_error(mu_gap * phi) + stirling_error(mu * phi) - stirling_error(phi)))
    )
    step_5 = (-mu * y_gap + mu_gap * y) / (mu * y_gap)
    step_6 = -(-mu * y_gap + mu_gap * y) / (mu_gap * y)
    stirling_slope_1 = stirling_slope(mu_gap * phi)
    stirling_slope_2 = stirling_slope(mu * phi)
    gradient_0 = (
        -mu * mu_gap * phi * log_ratio(step_5, step_6) + (mu / 2 - mu_gap / 2 + (-mu
        * stirling_slope_1 + mu_gap * stirling_slope_2))
    )
    gradient_1 = (
        mu_gap * phi * log_gap_1 + mu * phi * log_gap_2 + (-1 / 2 + (stirling_slope_1
        + stirling_slope_2 - stirling_slope(phi)))
    )
    return loss, gradient_0, gradient_1


@inline
def logit_observed(eta_0, eta_1, y):
    """The second derivatives of the loss."""
    mu = 1 / (exp(-eta_0) + 1)
    mu_gap = 1 / (exp(eta_0) + 1)
    phi = exp(eta_1)
    y_gap = 1 - y
    step_1 = (-mu * y_gap + mu_gap * y) / (mu * y_gap)
    step_2 = -(-mu * y_gap + mu_gap * y) / (mu_gap * y)
    log_ratio_1 = log_ratio(step_1, step_2)
    stirling_bend_1 = stirling_bend(mu_gap * phi)
    stirling_bend_2 = stirling_bend(mu * phi)
    curvature_00 = (
        mu * mu_gap * phi * (mu - mu_gap) * log_ratio_1 + mu * mu_gap * phi + (mu * mu_gap + (-mu
        * mu_gap * stirling_slope(mu_gap * phi) - mu * mu_gap * stirling_slope(mu * phi) + mu**2
        * stirling_bend_1 + mu_gap**2 * stirling_bend_2))
    )
    step_3 = -(2 * y - 1) / (y - 1)
    step_4 = -(2 * y - 1) / y
    near_zero_1 = (
        -mu * mu_gap * phi * log_ratio(step_3, step_4) + (-mu * stirling_bend_rest(mu_gap * phi)
        + mu_gap * stirling_bend_rest(mu * phi))
    )
    beyond_1 = -mu * mu_gap * phi * log_ratio_1 + (-mu * stirling_bend_1 + mu_gap * stirling_bend_2)
    curvature_10 = near_zero_1 if phi < 1 else beyond_1
    step_5 = (-mu * y_gap + mu_gap * y) / y_gap
    step_6 = -(-mu * y_gap + mu_gap * y) / mu_gap
    step_7 = -(-mu * y_gap + mu_gap * y) / y
    step_8 = (-mu * y_gap + mu_gap * y) / mu
    curvature_11 = (
        mu_gap * phi * log_gap(step_6, step_5) + mu * phi * log_gap(step_8, step_7)
        + stirling_bend_split(mu_gap * phi, mu * phi)
    )
    return curvature_00, curvature_10, curvature_11


@inline
def logit_expected(eta_0, eta_1, y):
    """The expected second derivatives."""
    mu = 1 / (exp(-eta_0) + 1)
    mu_gap = 1 / (exp(eta_0) + 1)
    phi = exp(eta_1)
    stirling_slope_1 = stirling_slope(mu_gap * phi)
    stirling_slope_2 = stirling_slope(mu * phi)
    stirling_bend_1 = stirling_bend(mu_gap * phi)
    stirling_bend_2 = stirling_bend(mu * phi)
    curvature_00 = (
        mu**2 / 2 + mu * mu_gap * phi + mu_gap**2 / 2 + (-mu**2 * stirling_slope_1 - mu_gap**2
        * stirling_slope_2 + mu**2 * stirling_bend_1 + mu_gap**2 * stirling_bend_2)
    )
    curvature_10 = (
        -mu / 2 + mu_gap / 2 + (mu * stirling_slope_1 - mu_gap * stirling_slope_2 - mu
        * stirling_bend_1 + mu_gap * stirling_bend_2)
    )
    curvature_11 = (
        1 / 2 + (stirling_bend_split(mu_gap * phi, mu * phi) - stirling_slope_1 - stirling_slope_2
        + stirling_slope(phi))
    )
    return curvature_00, curvature_10, curvature_11


@inline
def logit_misfit(eta_0, eta_1, y):
    """Twice the loss, and the squared Pearson residual."""
    loss, _, _ = logit_score(eta_0, eta_1, y)
    mu = 1 / (exp(-eta_0) + 1)
    mu_gap = 1 / (exp(eta_0) + 1)
    phi = exp(eta_1)
    y_gap = 1 - y
    residual = -mu * y_gap + mu_gap * y
    variance = mu * mu_gap / (phi + 1)
    pearson = residual * quotient(residual, variance)
    return 2 * loss, pearson


@inline
def logit_moments(eta_0, eta_1, y):
    """E[y], its gradient, Var[y] and the parameters."""
    mu = 1 / (exp(-eta_0) + 1)
    mu_gap = 1 / (exp(eta_0) + 1)
    phi = exp(eta_1)
    mean = mu
    slope_0 = mu * mu_gap
    slope_1 = 0.0
    variance = mu * mu_gap / (phi + 1)
    return mean, slope_0, slope_1, variance, mu, phi


LOGIT = PairLinkCode(
    score=logit_score,
    observed=logit_observed,
    expected=logit_expected,
    misfit=logit_misfit,
    moments=logit_moments,
    eta_ranges=((-inf, inf), (-inf, inf)),
    interior=(0.0, 0.0),
)


@inline
def probit_score(eta_0, eta_1, y):
    """The loss and its gradient."""
    erfcx_1 = erfcx(-sqrt(2) * eta_0 / 2)
    exp_1 = exp(-eta_0**2 / 2)
    erf_1 = erf(sqrt(2) * eta_0 / 2)
    mu = erfcx_1 * exp_1 / 2 if eta_0 < 0.0 else (erf_1 + 1) / 2
    erfcx_2 = erfcx(sqrt(2) * eta_0 / 2)
    mu_gap = -(erf_1 - 1) / 2 if eta_0 < 0.0 else erfcx_2 * exp_1 / 2
    if eta_0 < -0.5:
        rate_0 = -2 * sqrt(2) / (sqrt(pi) * (erfcx_1 * exp_1 - 2) * erfcx_1)
    elif eta_0 < 0.5:
        rate_0 = -2 * sqrt(2) * exp_1 / (sqrt(pi) * (erf_1 - 1) * (erf_1 + 1))
    else:
        rate_0 = -2 * sqrt(2) / (sqrt(pi) * (erfcx_2 * exp_1 - 2) * erfcx_2)
    phi = exp(eta_1)
    y_gap = 1 - y
    step_1 = (-mu * y_gap + mu_gap * y) / y_gap
    step_2 = -(-mu * y_gap + mu_gap * y) / mu_gap
    step_3 = -(-mu * y_gap + mu_gap * y) / y
    step_4 = (-mu * y_gap + mu_gap * y) / mu
    log_gap_1 = log_gap(step_2, step_1)
    log_gap_2 = log_gap(step_4, step_3)
    loss = (
        mu_gap * phi * log_gap_1 + mu * phi * log_gap_2 + (1 / 2 * -log(mu * mu_gap * phi)
        + (stirling_error(mu_gap * phi) + stirling_error(mu * phi) - stirling_error(phi)))
    )
    step_5 = (-mu * y_gap + mu_gap * y) / (mu * y_gap)
    step_6 = -(-mu * y_gap + mu_gap * y) / (mu_gap * y)
    stirling_slope_1 = stirling_slope(mu_gap * phi)
    stirling_slope_2 = stirling_slope(mu * phi)
    gradient_0 = (
        (-mu * mu_gap * phi * log_ratio(step_5, step_6) + (mu / 2 - mu_gap / 2 + (-mu
        * stirling_slope_1 + mu_gap * stirling_slope_2))) * rate_0
    )
    gradient_1 = (
        mu_gap * phi * log_gap_1 + mu * phi * log_gap_2 + (-1 / 2 + (stirling_slope_1
        + stirling_slope_2 - stirling_slope(phi)))
    )
    return loss, gradient_0, gradient_1


PROBIT_OBSERVED_1 = (
    -1.0, -2.419377994775492e-13, 1.000000000409333, 7.999999725595908, 42.0000971304504,
    159.97902390015062, 373.0118110026595, -640.0340112971401, 13609.552021036661,
    -1289760.4567307273, 52182966.35687542, -1707891908.741039, 43345946088.13521,
    -856394245041.8309, 13118547248830.21, -154100531035502.56, 1361003149473049.2,
    -8739781402006612.0, 3.850212271528101e+16, -1.0402152048912981e+17, 1.2991842935405691e+17,
)


PROBIT_OBSERVED_2 = (
    -0.9817380882394348, 0.004688540102613956, 0.0008736388607395416, 0.0001400541099660107,
    2.0365037067676398e-05, 2.750911398454005e-06, 3.5292678353019593e-07, 4.645950094049545e-08,
    8.339007507248002e-09, 2.7342344783115086e-09, 1.2092127422381925e-09, 5.175489592937622e-10,
    1.940431874500801e-10, 6.273651431634925e-11, 1.6503176896019678e-11, 2.541995891187833e-12,
)


PROBIT_OBSERVED_3 = (
    -0.967296131780973, 0.010861445818093158, 0.0026256882726772585, 0.0006211962803292797,
    0.00020869491919208404, 0.00010502303836456261, 5.3794204621441075e-05, 2.207439553523191e-05,
    6.266737972697347e-06, 7.430311690613188e-07, -3.208801422008095e-07, -2.1862616381463888e-07,
    -6.113807911893469e-08, -4.94016802603948e-09, 3.1248082419423583e-09, 1.4962182101776942e-09,
    2.6590666990495407e-10, -3.2129213557440176e-11, -2.0271782176669403e-11,
)


PROBIT_OBSERVED_4 = (
    -0.9161076016729911, 0.06715080970741306, 0.04998838455863464, 0.025541777052823657,
    0.005125989143136289, -0.0022958009452939826, -0.0017001260429208942, -0.0001596743423740409,
    0.00022218743881687576, 8.524392365676346e-05, -9.418119618953642e-06, -1.4114530336936053e-05,
    -2.268581286381017e-06, 1.2626327197024476e-06, 5.976756128699656e-07, -1.0074557000581525e-08,
    -7.668096645683419e-08, -1.7297214146435957e-08, 5.554928018583548e-09, 3.082928194040657e-09,
    -1.3853563422349003e-10, -2.419168250618031e-10,
)


PROBIT_OBSERVED_5 = (
    -0.6230061859290912, 0.3486676907033916, 0.08861432524063209, -0.029972361972011523,
    -0.008693840585668638, 0.006857799049561714, 0.0009885340212052389, -0.0012625651320510602,
    -5.054661609596554e-05, 0.00019684276694227008, -1.4328871165016048e-05,
    -2.7768576665581503e-05, 5.152762450898448e-06, 3.446457318838038e-06, -9.434674158781772e-07,
    -3.3489374772760055e-07,
)


PROBIT_OBSERVED_6 = (
    -0.2582690313278756, 0.4318680084078856, 0.011156794574380345, -0.015091351487287337,
    0.009889414765362238, -0.0011874496160292636, -0.0018206799925341538, 0.00041136039204298043,
    7.929916032593325e-05, -6.57533651249527e-05, 1.6408433803559083e-05, 5.097818901058923e-06,
    -3.387867455481122e-06, 2.020814276553269e-07, 2.767694306691358e-07,
)


PROBIT_OBSERVED_7 = (
    0.2582690313278756, 0.4318680084078856, -0.011156794574380345, -0.015091351487287337,
    -0.009889414765362238, -0.0011874496160292636, 0.0018206799925341538, 0.00041136039204298043,
    -7.929916032593325e-05, -6.57533651249527e-05, -1.6408433803559083e-05, 5.097818901058923e-06,
    3.387867455481122e-06, 2.020814276553269e-07, -2.767694306691358e-07,
)


PROBIT_OBSERVED_8 = (
    0.6230061859290912, 0.3486676907033916, -0.08861432524063209, -0.029972361972011523,
    0.008693840585668638, 0.006857799049561714, -0.0009885340212052389, -0.0012625651320510602,
    5.054661609596554e-05, 0.00019684276694227008, 1.4328871165016048e-05, -2.7768576665581503e-05,
    -5.152762450898448e-06, 3.446457318838038e-06, 9.434674158781772e-07, -3.3489374772760055e-07,
)


PROBIT_OBSERVED_9 = (
    0.9161076016729911, 0.06715080970741306, -0.04998838455863464, 0.025541777052823657,
    -0.005125989143136289, -0.0022958009452939826, 0.0017001260429208942, -0.0001596743423740409,
    -0.00022218743881687576, 8.524392365676346e-05, 9.418119618953642e-06, -1.4114530336936053e-05,
    2.268581286381017e-06, 1.2626327197024476e-06, -5.976756128699656e-07, -1.0074557000581525e-08,
    7.668096645683419e-08, -1.7297214146435957e-08, -5.554928018583548e-09, 3.082928194040657e-09,
    1.3853563422349003e-10, -2.419168250618031e-10,
)


PROBIT_OBSERVED_10 = (
    0.967296131780973, 0.010861445818093158, -0.0026256882726772585, 0.0006211962803292797,
    -0.00020869491919208404, 0.00010502303836456261, -5.3794204621441075e-05, 2.207439553523191e-05,
    -6.266737972697347e-06, 7.430311690613188e-07, 3.208801422008095e-07, -2.1862616381463888e-07,
    6.113807911893469e-08, -4.94016802603948e-09, -3.1248082419423583e-09, 1.4962182101776942e-09,
    -2.6590666990495407e-10, -3.2129213557440176e-11, 2.0271782176669403e-11,
)


PROBIT_OBSERVED_11 = (
    0.9817380882394348, 0.004688540102613956, -0.0008736388607395416, 0.0001400541099660107,
    -2.0365037067676398e-05, 2.750911398454005e-06, -3.5292678353019593e-07, 4.645950094049545e-08,
    -8.339007507248002e-09, 2.7342344783115086e-09, -1.2092127422381925e-09, 5.175489592937622e-10,
    -1.940431874500801e-10, 6.273651431634925e-11, -1.6503176896019678e-11, 2.541995891187833e-12,
)


PROBIT_OBSERVED_12 = (
    1.0, 2.419377994775492e-13, -1.000000000409333, -7.999999725595908, -42.0000971304504,
    -159.97902390015062, -373.0118110026595, 640.0340112971401, -13609.552021036661,
    1289760.4567307273, -52182966.35687542, 1707891908.741039, -43345946088.13521,
    856394245041.8309, -13118547248830.21, 154100531035502.56, -1361003149473049.2,
    8739781402006612.0, -3.850212271528101e+16, 1.0402152048912981e+17, -1.2991842935405691e+17,
)


@inline
def probit_observed(eta_0, eta_1, y):
    """The second derivatives of the loss."""
    erfcx_1 = erfcx(-sqrt(2) * eta_0 / 2)
    exp_1 = exp(-eta_0**2 / 2)
    erf_1 = erf(sqrt(2) * eta_0 / 2)
    mu = erfcx_1 * exp_1 / 2 if eta_0 < 0.0 else (erf_1 + 1) / 2
    erfcx_2 = erfcx(sqrt(2) * eta_0 / 2)
    mu_gap = -(erf_1 - 1) / 2 if eta_0 < 0.0 else erfcx_2 * exp_1 / 2
    if eta_0 < -0.5:
        rate_0 = -2 * sqrt(2) / (sqrt(pi) * (erfcx_1 * exp_1 - 2) * erfcx_1)
    elif eta_0 < 0.5:
        rate_0 = -2 * sqrt(2) * exp_1 / (sqrt(pi) * (erf_1 - 1) * (erf_1 + 1))
    else:
        rate_0 = -2 * sqrt(2) / (sqrt(pi) * (erfcx_2 * exp_1 - 2) * erfcx_2)
    if eta_0 < -8.0:
        bend_0 = polynomial(1 / (4.0 - eta_0), PROBIT_OBSERVED_1)
    elif eta_0 < -6.0:
        bend_0 = polynomial(eta_0 + 7.0, PROBIT_OBSERVED_2)
    elif eta_0 < -4.0:
        bend_0 = polynomial(eta_0 + 5.0, PROBIT_OBSERVED_3)
    elif eta_0 < -2.0:
        bend_0 = polynomial(eta_0 + 3.0, PROBIT_OBSERVED_4)
    elif eta_0 < -1.0:
        bend_0 = polynomial(eta_0 + 1.5, PROBIT_OBSERVED_5)
    elif eta_0 < -0.1875:
        bend_0 = polynomial(eta_0 + 0.59375, PROBIT_OBSERVED_6)
    elif eta_0 < 0.1875:
        bend_0 = (
            2 * (sqrt(2) * pi * eta_0 * erf_1**2 - sqrt(2) * pi * eta_0 + 4 * sqrt(pi) * exp_1
            * erf_1) * exp_1 / (pi**(3 / 2) * (erf_1 - 1)**2 * (erf_1 + 1)**2)
        )
    elif eta_0 < 1.0:
        bend_0 = polynomial(eta_0 - 0.59375, PROBIT_OBSERVED_7)
    elif eta_0 < 2.0:
        bend_0 = polynomial(eta_0 - 1.5, PROBIT_OBSERVED_8)
    elif eta_0 < 4.0:
        bend_0 = polynomial(eta_0 - 3.0, PROBIT_OBSERVED_9)
    elif eta_0 < 6.0:
        bend_0 = polynomial(eta_0 - 5.0, PROBIT_OBSERVED_10)
    elif eta_0 < 8.0:
        bend_0 = polynomial(eta_0 - 7.0, PROBIT_OBSERVED_11)
    else:
        bend_0 = polynomial(1 / (eta_0 + 4.0), PROBIT_OBSERVED_12)
    phi = exp(eta_1)
    y_gap = 1 - y
    step_1 = (-mu * y_gap + mu_gap * y) / (mu * y_gap)
    step_2 = -(-mu * y_gap + mu_gap * y) / (mu_gap * y)
    log_ratio_1 = log_ratio(step_1, step_2)
    stirling_slope_1 = stirling_slope(mu_gap * phi)
    stirling_slope_2 = stirling_slope(mu * phi)
    stirling_bend_1 = stirling_bend(mu_gap * phi)
    stirling_bend_2 = stirling_bend(mu * phi)
    curvature_00 = (
        (mu * mu_gap * phi * (mu - mu_gap) * log_ratio_1 + mu * mu_gap * phi + (mu * mu_gap + (-mu
        * mu_gap * stirling_slope_1 - mu * mu_gap * stirling_slope_2 + mu**2 * stirling_bend_1
        + mu_gap**2 * stirling_bend_2))) * rate_0 * rate_0 + bend_0 * (-mu * mu_gap * phi
        * log_ratio_1 + (mu / 2 - mu_gap / 2 + (-mu * stirling_slope_1 + mu_gap
        * stirling_slope_2)))
    )
    step_3 = -(2 * y - 1) / (y - 1)
    step_4 = -(2 * y - 1) / y
    near_zero_1 = (
        -mu * mu_gap * phi * log_ratio(step_3, step_4) + (-mu * stirling_bend_rest(mu_gap * phi)
        + mu_gap * stirling_bend_rest(mu * phi))
    )
    beyond_1 = -mu * mu_gap * phi * log_ratio_1 + (-mu * stirling_bend_1 + mu_gap * stirling_bend_2)
    curvature_10 = (near_zero_1 if phi < 1 else beyond_1) * rate_0
    step_5 = (-mu * y_gap + mu_gap * y) / y_gap
    step_6 = -(-mu * y_gap + mu_gap * y) / mu_gap
    step_7 = -(-mu * y_gap + mu_gap * y) / y
    step_8 = (-mu * y_gap + mu_gap * y) / mu
    curvature_11 = (
        mu_gap * phi * log_gap(step_6, step_5) + mu * phi * log_gap(step_8, step_7)
        + stirling_bend_split(mu_gap * phi, mu * phi)
    )
    return curvature_00, curvature_10, curvature_11


@inline
def probit_expected(eta_0, eta_1, y):
    """The expected second derivatives."""
    erfcx_1 = erfcx(-sqrt(2) * eta_0 / 2)
    exp_1 = exp(-eta_0**2 / 2)
    erf_1 = erf(sqrt(2) * eta_0 / 2)
    mu = erfcx_1 * exp_1 / 2 if eta_0 < 0.0 else (erf_1 + 1) / 2
    erfcx_2 = erfcx(sqrt(2) * eta_0 / 2)
    mu_gap = -(erf_1 - 1) / 2 if eta_0 < 0.0 else erfcx_2 * exp_1 / 2
    if eta_0 < -0.5:
        rate_0 = -2 * sqrt(2) / (sqrt(pi) * (erfcx_1 * exp_1 - 2) * erfcx_1)
    elif eta_0 < 0.5:
        rate_0 = -2 * sqrt(2) * exp_1 / (sqrt(pi) * (erf_1 - 1) * (erf_1 + 1))
    else:
        rate_0 = -2 * sqrt(2) / (sqrt(pi) * (erfcx_2 * exp_1 - 2) * erfcx_2)
    phi = exp(eta_1)
    stirling_slope_1 = stirling_slope(mu_gap * phi)
    stirling_slope_2 = stirling_slope(mu * phi)
    stirling_bend_1 = stirling_bend(mu_gap * phi)
    stirling_bend_2 = stirling_bend(mu * phi)
    curvature_00 = (
        (mu**2 / 2 + mu * mu_gap * phi + mu_gap**2 / 2 + (-mu**2 * stirling_slope_1 - mu_gap**2
        * stirling_slope_2 + mu**2 * stirling_bend_1 + mu_gap**2 * stirling_bend_2)) * rate_0
        * rate_0
    )
    curvature_10 = (
        (-mu / 2 + mu_gap / 2 + (mu * stirling_slope_1 - mu_gap * stirling_slope_2 - mu
        * stirling_bend_1 + mu_gap * stirling_bend_2)) * rate_0
    )
    curvature_11 = (
        1 / 2 + (stirling_bend_split(mu_gap * phi, mu * phi) - stirling_slope_1 - stirling_slope_2
        + stirling_slope(phi))
    )
    return curvature_00, curvature_10, curvature_11


@inline
def probit_misfit(eta_0, eta_1, y):
    """Twice the loss, and the squared Pearson residual."""
    loss, _, _ = probit_score(eta_0, eta_1, y)
    exp_1 = exp(-eta_0**2 / 2)
    erf_1 = erf(sqrt(2) * eta_0 / 2)
    mu = erfcx(-sqrt(2) * eta_0 / 2) * exp_1 / 2 if eta_0 < 0.0 else (erf_1 + 1) / 2
    mu_gap = -(erf_1 - 1) / 2 if eta_0 < 0.0 else erfcx(sqrt(2) * eta_0 / 2) * exp_1 / 2
    phi = exp(eta_1)
    y_gap = 1 - y
    residual = -mu * y_gap + mu_gap * y
    variance = mu * mu_gap / (phi + 1)
    pearson = residual * quotient(residual, variance)
    return 2 * loss, pearson


@inline
def probit_moments(eta_0, eta_1, y):
    """E[y], its gradient, Var[y] and the parameters."""
    erfcx_1 = erfcx(-sqrt(2) * eta_0 / 2)
    exp_1 = exp(-eta_0**2 / 2)
    erf_1 = erf(sqrt(2) * eta_0 / 2)
    mu = erfcx_1 * exp_1 / 2 if eta_0 < 0.0 else (erf_1 + 1) / 2
    erfcx_2 = erfcx(sqrt(2) * eta_0 / 2)
    mu_gap = -(erf_1 - 1) / 2 if eta_0 < 0.0 else erfcx_2 * exp_1 / 2
    if eta_0 < -0.5:
        rate_0 = -2 * sqrt(2) / (sqrt(pi) * (erfcx_1 * exp_1 - 2) * erfcx_1)
    elif eta_0 < 0.5:
        rate_0 = -2 * sqrt(2) * exp_1 / (sqrt(pi) * (erf_1 - 1) * (erf_1 + 1))
    else:
        rate_0 = -2 * sqrt(2) / (sqrt(pi) * (erfcx_2 * exp_1 - 2) * erfcx_2)
    phi = exp(eta_1)
    mean = mu
    slope_0 = mu * mu_gap * rate_0
    slope_1 = 0.0
    variance = mu * mu_gap / (phi + 1)
    return mean, slope_0, slope_1, variance, mu, phi


PROBIT = PairLinkCode(
    score=probit_score,
    observed=probit_observed,
    expected=probit_expected,
    misfit=probit_misfit,
    moments=probit_moments,
    eta_ranges=((-inf, inf), (-inf, inf)),
    interior=(0.0, 0.0),
)


@inline
def cloglog_score(eta_0, eta_1, y):
    """The loss and its gradient."""
    exp_1 = exp(eta_0)
    expm1_1 = expm1(-exp_1)
    mu = -expm1_1
    mu_gap = exp(-exp_1)
    rate_0 = 1 / exprel(-exp_1) if eta_0 < 0.0 else -exp_1 / expm1_1
    phi = exp(eta_1)
    y_gap = 1 - y
    step_1 = (-mu * y_gap + mu_gap * y) / y_gap
    step_2 = -(-mu * y_gap + mu_gap * y) / mu_gap
    step_3 = -(-mu * y_gap + mu_gap * y) / y
    step_4 = (-mu * y_gap + mu_gap * y) / mu
    log_gap_1 = log_gap(step_2, step_1)
    log_gap_2 = log_gap(step_4, step_3)
    loss = (
        mu_gap * phi * log_gap_1 + mu * phi * log_gap_2 + (1 / 2 * -log(mu * mu_gap * phi)
        + (stirling_error(mu_gap * phi) + stirling_error(mu * phi) - stirling_error(phi)))
    )
    step_5 = (-mu * y_gap + mu_gap * y) / (mu * y_gap)
    step_6 = -(-mu * y_gap + mu_gap * y) / (mu_gap * y)
    stirling_slope_1 = stirling_slope(mu_gap * phi)
    stirling_slope_2 = stirling_slope(mu * phi)
    gradient_0 = (
        (-mu * mu_gap * phi * log_ratio(step_5, step_6) + (mu / 2 - mu_gap / 2 + (-mu
        * stirling_slope_1 + mu_gap * stirling_slope_2))) * rate_0
    )
    gradient_1 = (
        mu_gap * phi * log_gap_1 + mu * phi * log_gap_2 + (-1 / 2 + (stirling_slope_1
        + stirling_slope_2 - stirling_slope(phi)))
    )
    return loss, gradient_0, gradient_1


CLOGLOG_OBSERVED_1 = (
    0.5, 0.16666666666666277, 1.8420092008539847e-13, -0.005555555559013356, 3.399419455434823e-11,
    0.00019841249761580576, 7.702115144909022e-10, -6.615765162226841e-06, 3.652196515366642e-09,
    2.0409507643463546e-07, 4.174930434281726e-09, -8.869604658773595e-09, 9.644424447391762e-10,
)


@inline
def cloglog_observed(eta_0, eta_1, y):
    """The second derivatives of the loss."""
    exp_1 = exp(eta_0)
    expm1_1 = expm1(-exp_1)
    mu = -expm1_1
    exp_2 = exp(-exp_1)
    mu_gap = exp_2
    rate_0 = 1 / exprel(-exp_1) if eta_0 < 0.0 else -exp_1 / expm1_1
    if eta_0 < 0.25:
        bend_0 = polynomial(exp_1, CLOGLOG_OBSERVED_1) * exp_1
    else:
        bend_0 = -(exp(eta_0 - exp_1) + exp_2 - 1) * exp_1 / expm1_1**2
    phi = exp(eta_1)
    y_gap = 1 - y
    step_1 = (-mu * y_gap + mu_gap * y) / (mu * y_gap)
    step_2 = -(-mu * y_gap + mu_gap * y) / (mu_gap * y)
    log_ratio_1 = log_ratio(step_1, step_2)
    stirling_slope_1 = stirling_slope(mu_gap * phi)
    stirling_slope_2 = stirling_slope(mu * phi)
    stirling_bend_1 = stirling_bend(mu_gap * phi)
    stirling_bend_2 = stirling_bend(mu * phi)
    curvature_00 = (
        (mu * mu_gap * phi * (mu - mu_gap) * log_ratio_1 + mu * mu_gap * phi + (mu * mu_gap + (-mu
        * mu_gap * stirling_slope_1 - mu * mu_gap * stirling_slope_2 + mu**2 * stirling_bend_1
        + mu_gap**2 * stirling_bend_2))) * rate_0 * rate_0 + bend_0 * (-mu * mu_gap * phi
        * log_ratio_1 + (mu / 2 - mu_gap / 2 + (-mu * stirling_slope_1 + mu_gap
        * stirling_slope_2)))
    )
    step_3 = -(2 * y - 1) / (y - 1)
    step_4 = -(2 * y - 1) / y
    near_zero_1 = (
        -mu * mu_gap * phi * log_ratio(step_3, step_4) + (-mu * stirling_bend_rest(mu_gap * phi)
        + mu_gap * stirling_bend_rest(mu * phi))
    )
    beyond_1 = -mu * mu_gap * phi * log_ratio_1 + (-mu * stirling_bend_1 + mu_gap * stirling_bend_2)
    curvature_10 = (near_zero_1 if phi < 1 else beyond_1) * rate_0
    step_5 = (-mu * y_gap + mu_gap * y) / y_gap
    step_6 = -(-mu * y_gap + mu_gap * y) / mu_gap
    step_7 = -(-mu * y_gap + mu_gap * y) / y
    step_8 = (-mu * y_gap + mu_gap * y) / mu
    curvature_11 = (
        mu_gap * phi * log_gap(step_6, step_5) + mu * phi * log_gap(step_8, step_7)
        + stirling_bend_split(mu_gap * phi, mu * phi)
    )
    return curvature_00, curvature_10, curvature_11


@inline
def cloglog_expected(eta_0, eta_1, y):
    """The expected second derivatives."""
    exp_1 = exp(eta_0)
    expm1_1 = expm1(-exp_1)
    mu = -expm1_1
    mu_gap = exp(-exp_1)
    rate_0 = 1 / exprel(-exp_1) if eta_0 < 0.0 else -exp_1 / expm1_1
    phi = exp(eta_1)
    stirling_slope_1 = stirling_slope(mu_gap * phi)
    stirling_slope_2 = stirling_slope(mu * phi)
    stirling_bend_1 = stirling_bend(mu_gap * phi)
    stirling_bend_2 = stirling_bend(mu * phi)
    curvature_00 = (
        (mu**2 / 2 + mu * mu_gap * phi + mu_gap**2 / 2 + (-mu**2 * stirling_slope_1 - mu_gap**2
        * stirling_slope_2 + mu**2 * stirling_bend_1 + mu_gap**2 * stirling_bend_2)) * rate_0
        * rate_0
    )
    curvature_10 = (
        (-mu / 2 + mu_gap / 2 + (mu * stirling_slope_1 - mu_gap * stirling_slope_2 - mu
        * stirling_bend_1 + mu_gap * stirling_bend_2)) * rate_0
    )
    curvature_11 = (
        1 / 2 + (stirling_bend_split(mu_gap * phi, mu * phi) - stirling_slope_1 - stirling_slope_2
        + stirling_slope(phi))
    )
    return curvature_00, curvature_10, curvature_11


@inline
def cloglog_misfit(eta_0, eta_1, y):
    """Twice the loss, and the squared Pearson residual."""
    loss, _, _ = cloglog_score(eta_0, eta_1, y)
    exp_1 = exp(eta_0)
    mu = -expm1(-exp_1)
    mu_gap = exp(-exp_1)
    phi = exp(eta_1)
    y_gap = 1 - y
    residual = -mu * y_gap + mu_gap * y
    variance = mu * mu_gap / (phi + 1)
    pearson = residual * quotient(residual, variance)
    return 2 * loss, pearson


@inline
def cloglog_moments(eta_0, eta_1, y):
    """E[y], its gradient, Var[y] and the parameters."""
    exp_1 = exp(eta_0)
    expm1_1 = expm1(-exp_1)
    mu = -expm1_1
    mu_gap = exp(-exp_1)
    rate_0 = 1 / exprel(-exp_1) if eta_0 < 0.0 else -exp_1 / expm1_1
    phi = exp(eta_1)
    mean = mu
    slope_0 = mu * mu_gap * rate_0
    slope_1 = 0.0
    variance = mu * mu_gap / (phi + 1)
    return mean, slope_0, slope_1, variance, mu, phi


CLOGLOG = PairLinkCode(
    score=cloglog_score,
    observed=cloglog_observed,
    expected=cloglog_expected,
    misfit=cloglog_misfit,
    moments=cloglog_moments,
    eta_ranges=((-inf, inf), (-inf, inf)),
    interior=(0.0, 0.0),
)


@inline
def cauchit_score(eta_0, eta_1, y):
    """The loss and its gradient."""
    arccot_1 = arccot(abs(eta_0))
    arccot_2 = arccot(-abs(eta_0))
    mu = arccot_1 / pi if eta_0 < 0.0 else arccot_2 / pi
    mu_gap = arccot_2 / pi if eta_0 < 0.0 else arccot_1 / pi
    rate_0 = -pi / ((eta_0**2 + 1) * (arccot_1 - pi) * arccot_1)
    phi = exp(eta_1)
    y_gap = 1 - y
    step_1 = (-mu * y_gap + mu_gap * y) / y_gap
    step_2 = -(-mu * y_gap + mu_gap * y) / mu_gap
    step_3 = -(-mu * y_gap + mu_gap * y) / y
    step_4 = (-mu * y_gap + mu_gap * y) / mu
    log_gap_1 = log_gap(step_2, step_1)
    log_gap_2 = log_gap(step_4, step_3)
    loss = (
        mu_gap * phi * log_gap_1 + mu * phi * log_gap_2 + (1 / 2 * -log(mu * mu_gap * phi)
        + (stirling_error(mu_gap * phi) + stirling_error(mu * phi) - stirling_error(phi)))
    )
    step_5 = (-mu * y_gap + mu_gap * y) / (mu * y_gap)
    step_6 = -(-mu * y_gap + mu_gap * y) / (mu_gap * y)
    stirling_slope_1 = stirling_slope(mu_gap * phi)
    stirling_slope_2 = stirling_slope(mu * phi)
    gradient_0 = (
        (-mu * mu_gap * phi * log_ratio(step_5, step_6) + (mu / 2 - mu_gap / 2 + (-mu
        * stirling_slope_1 + mu_gap * stirling_slope_2))) * rate_0
    )
    gradient_1 = (
        mu_gap * phi * log_gap_1 + mu * phi * log_gap_2 + (-1 / 2 + (stirling_slope_1
        + stirling_slope_2 - stirling_slope(phi)))
    )
    return loss, gradient_0, gradient_1


@inline
def cauchit_observed(eta_0, eta_1, y):
    """The second derivatives of the loss."""
    arccot_1 = arccot(-eta_0)
    mu = arccot_1 / pi
    arccot_2 = arccot(eta_0)
    mu_gap = arccot_2 / pi
    if eta_0 < 0.0:
        rate_0 = -pi / ((eta_0**2 + 1) * (arccot_1 - pi) * arccot_1)
    else:
        rate_0 = -pi / ((eta_0**2 + 1) * (arccot_2 - pi) * arccot_2)
    atan_1 = atan(eta_0)
    if eta_0 < -4.0:
        bend_0 = (
            pi * (2 * eta_0 * arccot_1**2 - 2 * pi * eta_0 * arccot_1 + 2 * arccot_1 - pi)
            / ((eta_0**2 + 1)**2 * (arccot_1 - pi)**2 * arccot_1**2)
        )
    elif eta_0 < 4.0:
        bend_0 = (
            8 * pi * (eta_0 + 1 / (2 * atan_1 + pi) + 1 / (2 * atan_1 - pi)) / ((eta_0**2 + 1)**2
            * (2 * atan_1 - pi) * (2 * atan_1 + pi))
        )
    else:
        bend_0 = (
            pi * (2 * eta_0 * arccot_2**2 - 2 * pi * eta_0 * arccot_2 - 2 * arccot_2 + pi)
            / ((eta_0**2 + 1)**2 * (arccot_2 - pi)**2 * arccot_2**2)
        )
    phi = exp(eta_1)
    y_gap = 1 - y
    step_1 = (-mu * y_gap + mu_gap * y) / (mu * y_gap)
    step_2 = -(-mu * y_gap + mu_gap * y) / (mu_gap * y)
    log_ratio_1 = log_ratio(step_1, step_2)
    stirling_slope_1 = stirling_slope(mu_gap * phi)
    stirling_slope_2 = stirling_slope(mu * phi)
    stirling_bend_1 = stirling_bend(mu_gap * phi)
    stirling_bend_2 = stirling_bend(mu * phi)
    curvature_00 = (
        (mu * mu_gap * phi * (mu - mu_gap) * log_ratio_1 + mu * mu_gap * phi + (mu * mu_gap + (-mu
        * mu_gap * stirling_slope_1 - mu * mu_gap * stirling_slope_2 + mu**2 * stirling_bend_1
        + mu_gap**2 * stirling_bend_2))) * rate_0 * rate_0 + bend_0 * (-mu * mu_gap * phi
        * log_ratio_1 + (mu / 2 - mu_gap / 2 + (-mu * stirling_slope_1 + mu_gap
        * stirling_slope_2)))
    )
    step_3 = -(2 * y - 1) / (y - 1)
    step_4 = -(2 * y - 1) / y
    near_zero_1 = (
        -mu * mu_gap * phi * log_ratio(step_3, step_4) + (-mu * stirling_bend_rest(mu_gap * phi)
        + mu_gap * stirling_bend_rest(mu * phi))
    )
    beyond_1 = -mu * mu_gap * phi * log_ratio_1 + (-mu * stirling_bend_1 + mu_gap * stirling_bend_2)
    curvature_10 = (near_zero_1 if phi < 1 else beyond_1) * rate_0
    step_5 = (-mu * y_gap + mu_gap * y) / y_gap
    step_6 = -(-mu * y_gap + mu_gap * y) / mu_gap
    step_7 = -(-mu * y_gap + mu_gap * y) / y
    step_8 = (-mu * y_gap + mu_gap * y) / mu
    curvature_11 = (
        mu_gap * phi * log_gap(step_6, step_5) + mu * phi * log_gap(step_8, step_7)
        + stirling_bend_split(mu_gap * phi, mu * phi)
    )
    return curvature_00, curvature_10, curvature_11


@inline
def cauchit_expected(eta_0, eta_1, y):
    """The expected second derivatives."""
    arccot_1 = arccot(abs(eta_0))
    arccot_2 = arccot(-abs(eta_0))
    mu = arccot_1 / pi if eta_0 < 0.0 else arccot_2 / pi
    mu_gap = arccot_2 / pi if eta_0 < 0.0 else arccot_1 / pi
    rate_0 = -pi / ((eta_0**2 + 1) * (arccot_1 - pi) * arccot_1)
    phi = exp(eta_1)
    stirling_slope_1 = stirling_slope(mu_gap * phi)
    stirling_slope_2 = stirling_slope(mu * phi)
    stirling_bend_1 = stirling_bend(mu_gap * phi)
    stirling_bend_2 = stirling_bend(mu * phi)
    curvature_00 = (
        (mu**2 / 2 + mu * mu_gap * phi + mu_gap**2 / 2 + (-mu**2 * stirling_slope_1 - mu_gap**2
        * stirling_slope_2 + mu**2 * stirling_bend_1 + mu_gap**2 * stirling_bend_2)) * rate_0
        * rate_0
    )
    curvature_10 = (
        (-mu / 2 + mu_gap / 2 + (mu * stirling_slope_1 - mu_gap * stirling_slope_2 - mu
        * stirling_bend_1 + mu_gap * stirling_bend_2)) * rate_0
    )
    curvature_11 = (
        1 / 2 + (stirling_bend_split(mu_gap * phi, mu * phi) - stirling_slope_1 - stirling_slope_2
        + stirling_slope(phi))
    )
    return curvature_00, curvature_10, curvature_11


@inline
def cauchit_misfit(eta_0, eta_1, y):
    """Twice the loss, and the squared Pearson residual."""
    loss, _, _ = cauchit_score(eta_0, eta_1, y)
    mu = arccot(-eta_0) / pi
    mu_gap = arccot(eta_0) / pi
    phi = exp(eta_1)
    y_gap = 1 - y
    residual = -mu * y_gap + mu_gap * y
    variance = mu * mu_gap / (phi + 1)
    pearson = residual * quotient(residual, variance)
    return 2 * loss, pearson


@inline
def cauchit_moments(eta_0, eta_1, y):
    """E[y], its gradient, Var[y] and the parameters."""
    arccot_1 = arccot(abs(eta_0))
    arccot_2 = arccot(-abs(eta_0))
    mu = arccot_1 / pi if eta_0 < 0.0 else arccot_2 / pi
    mu_gap = arccot_2 / pi if eta_0 < 0.0 else arccot_1 / pi
    rate_0 = -pi / ((eta_0**2 + 1) * (arccot_1 - pi) * arccot_1)
    phi = exp(eta_1)
    mean = mu
    slope_0 = mu * mu_gap * rate_0
    slope_1 = 0.0
    variance = mu * mu_gap / (phi + 1)
    return mean, slope_0, slope_1, variance, mu, phi


CAUCHIT = PairLinkCode(
    score=cauchit_score,
    observed=cauchit_observed,
    expected=cauchit_expected,
    misfit=cauchit_misfit,
    moments=cauchit_moments,
    eta_ranges=((-inf, inf), (-inf, inf)),
    interior=(0.0, 0.0),
)


FAMILY = PairCode(
    name='beta',
    parameters=('mu', 'phi'),
    support=Range(0.0, 1.0, closed=(False, False)),
    weights_divide=False,
    expected_is_exact=True,
    closed_moments=True,
    first_is_mean=True,
    log_base=log_base,
    links={
        'logit': LOGIT,
        'probit': PROBIT,
        'cloglog': CLOGLOG,
        'cauchit': CAUCHIT,
    },
)
