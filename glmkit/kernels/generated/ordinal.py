"""Kernels of the ordinal family.

Generated from the catalogue. Do not edit: run `python -m glmkit.regenerate`.
"""

from math import inf, pi

from glmkit.kernels.coefficients import GAUSS
from glmkit.kernels.cuts import own_cuts, spread_curvature, spread_score
from glmkit.kernels.elementary import exp, expm1, log, log1p
from glmkit.kernels.generated import bernoulli
from glmkit.kernels.jit import inline
from glmkit.kernels.records import OrderedCode, OrderedLinkCode
from glmkit.kernels.stable import scratch, weighted

# mypy: allow-untyped-defs
# fmt: off


@inline
def logit_row_score(eta, low, high):
    """The loss and its gradient, in the predictor and the class's own cuts."""
    low_above_0, low_above_1 = bernoulli.logit_score(low - eta, 0.0)
    high_below_0, high_below_1 = bernoulli.logit_score(high - eta, 1.0)
    apart = high - low
    rise = 1000.0 if apart > 1000.0 else apart
    expm1_1 = expm1(-rise)
    exp_1 = exp(-rise)
    gap_0 = -log(abs(expm1_1)) if rise < 1.0 else -log1p(-exp_1)
    gap_1 = exp_1 / expm1_1
    loss = gap_0 + high_below_0 + low_above_0 if high > low else inf
    by_eta = -high_below_1 - low_above_1
    by_low = low_above_1 - gap_1
    by_high = high_below_1 + gap_1
    return loss, by_eta, by_low, by_high


@inline
def logit_score(rows, predictors, eta, y, out):
    """The loss and its gradient."""
    cuts = own_cuts(rows, predictors, eta, y)
    values = scratch(4 * rows)
    for row in range(rows):
        found = logit_row_score(eta[row], cuts[row], cuts[rows + row])
        for k in range(4):
            values[k * rows + row] = found[k]
    spread_score(rows, predictors, y, values, out)


@inline
def logit_row_curvature(eta, low, high):
    """The loss's second derivatives, in the predictor and the class's own cuts."""
    low_above_0, low_above_1 = bernoulli.logit_score(low - eta, 0.0)
    (low_above_2,) = bernoulli.logit_expected(low - eta, 0.0)
    high_below_0, high_below_1 = bernoulli.logit_score(high - eta, 1.0)
    (high_below_2,) = bernoulli.logit_expected(high - eta, 1.0)
    apart = high - low
    rise = 1000.0 if apart > 1000.0 else apart
    gap_2 = exp(-rise) / expm1(-rise)**2
    by_eta_eta = high_below_2 + low_above_2
    by_low_eta = -low_above_2
    by_low_low = low_above_2 + gap_2
    by_high_eta = -high_below_2
    by_high_low = -gap_2
    by_high_high = high_below_2 + gap_2
    return by_eta_eta, by_low_eta, by_low_low, by_high_eta, by_high_low, by_high_high


@inline
def logit_curvature(rows, predictors, eta, y, out):
    """The loss's second derivatives."""
    cuts = own_cuts(rows, predictors, eta, y)
    values = scratch(6 * rows)
    for row in range(rows):
        found = logit_row_curvature(eta[row], cuts[row], cuts[rows + row])
        for k in range(6):
            values[k * rows + row] = found[k]
    spread_curvature(rows, predictors, y, values, out)


@inline
def logit_misfit(rows, predictors, eta, y, out):
    """The deviance and Pearson's statistic."""
    cuts = own_cuts(rows, predictors, eta, y)
    for row in range(rows):
        loss = logit_row_score(eta[row], cuts[row], cuts[rows + row])[0]
        out[row] = 2 * loss
        out[rows + row] = expm1(loss)


LOGIT = OrderedLinkCode(
    score=logit_score,
    curvature=logit_curvature,
    misfit=logit_misfit,
)


@inline
def probit_narrow_score(middle, width):
    """The loss and its gradient, for close cuts."""
    sum_00 = sum_01 = sum_10 = 0.0
    for node, weight in GAUSS:
        term = weight * exp(-node*width*(middle + node*width/2))
        sum_00 += term
        sum_01 += -node*term*(middle + node*width)
        sum_10 += -node*term*width
    density_0 = -middle**2 / 2 - log(pi) / 2 - log(2) / 2
    density_1 = -middle
    mass_00 = log(sum_00)
    mass_01 = sum_01 / sum_00
    mass_10 = sum_10 / sum_00
    loss = -density_0 - mass_00 - log(width)
    by_eta = density_1 + mass_10
    by_low = -density_1 / 2 + mass_01 - mass_10 / 2 + 1 / width
    by_high = -density_1 / 2 - mass_01 - mass_10 / 2 - 1 / width
    return loss, by_eta, by_low, by_high


@inline
def probit_row_score(eta, low, high):
    """The loss and its gradient, in the predictor and the class's own cuts."""
    middle, width = ((low - eta) + (high - eta)) / 2, high - low
    if 0 < width < 0.5 and width * abs(-middle) < 3.0:
        return probit_narrow_score(middle, width)
    low_above_0, low_above_1 = bernoulli.probit_score(low - eta, 0.0)
    high_below_0, high_below_1 = bernoulli.probit_score(high - eta, 1.0)
    low_below_0, low_below_1 = bernoulli.probit_score(low - eta, 1.0)
    high_above_0, high_above_1 = bernoulli.probit_score(high - eta, 0.0)
    low_0 = low_above_0 - low_below_0
    low_1 = low_above_1 - low_below_1
    high_0 = high_above_0 - high_below_0
    high_1 = high_above_1 - high_below_1
    apart = high_0 - low_0
    rise = 1000.0 if apart > 1000.0 else apart
    expm1_1 = expm1(-rise)
    exp_1 = exp(-rise)
    gap_0 = -log(abs(expm1_1)) if rise < 1.0 else -log1p(-exp_1)
    gap_1 = exp_1 / expm1_1
    loss = gap_0 + high_below_0 + low_above_0 if high > low else inf
    by_eta = -high_below_1 - low_above_1 + weighted(gap_1, -high_1 + low_1)
    by_low = low_above_1 + weighted(gap_1, -low_1)
    by_high = high_below_1 + weighted(gap_1, high_1)
    return loss, by_eta, by_low, by_high


@inline
def probit_score(rows, predictors, eta, y, out):
    """The loss and its gradient."""
    cuts = own_cuts(rows, predictors, eta, y)
    values = scratch(4 * rows)
    for row in range(rows):
        found = probit_row_score(eta[row], cuts[row], cuts[rows + row])
        for k in range(4):
            values[k * rows + row] = found[k]
    spread_score(rows, predictors, y, values, out)


@inline
def probit_narrow_curvature(middle, width):
    """The loss's second derivatives, for close cuts."""
    sum_00 = sum_01 = sum_02 = sum_10 = sum_11 = sum_20 = 0.0
    for node, weight in GAUSS:
        term = weight * exp(-node*width*(middle + node*width/2))
        sum_00 += term
        sum_01 += -node*term*(middle + node*width)
        sum_02 += term*(node**2*(middle + node*width)**2 - node**2)
        sum_10 += -node*term*width
        sum_11 += term*(node**2*width*(middle + node*width) - node)
        sum_20 += node**2*term*width**2
    density_2 = -1
    mass_02 = (sum_02 - sum_01**2 / sum_00) / sum_00
    mass_11 = (sum_11 - sum_01 * sum_10 / sum_00) / sum_00
    mass_20 = (sum_20 - sum_10**2 / sum_00) / sum_00
    by_eta_eta = -density_2 - mass_20
    by_low_eta = density_2 / 2 - mass_11 + mass_20 / 2
    by_low_low = -density_2 / 4 - mass_02 + mass_11 - mass_20 / 4 + 1 / width**2
    by_high_eta = density_2 / 2 + mass_11 + mass_20 / 2
    by_high_low = -density_2 / 4 + mass_02 - mass_20 / 4 - 1 / width**2
    by_high_high = -density_2 / 4 - mass_02 - mass_11 - mass_20 / 4 + 1 / width**2
    return by_eta_eta, by_low_eta, by_low_low, by_high_eta, by_high_low, by_high_high


@inline
def probit_row_curvature(eta, low, high):
    """The loss's second derivatives, in the predictor and the class's own cuts."""
    middle, width = ((low - eta) + (high - eta)) / 2, high - low
    if 0 < width < 0.5 and width * abs(-middle) < 3.0:
        return probit_narrow_curvature(middle, width)
    low_above_0, low_above_1 = bernoulli.probit_score(low - eta, 0.0)
    (low_above_2,) = bernoulli.probit_observed(low - eta, 0.0)
    high_below_0, high_below_1 = bernoulli.probit_score(high - eta, 1.0)
    (high_below_2,) = bernoulli.probit_observed(high - eta, 1.0)
    low_below_0, low_below_1 = bernoulli.probit_score(low - eta, 1.0)
    (low_below_2,) = bernoulli.probit_observed(low - eta, 1.0)
    high_above_0, high_above_1 = bernoulli.probit_score(high - eta, 0.0)
    (high_above_2,) = bernoulli.probit_observed(high - eta, 0.0)
    low_0 = low_above_0 - low_below_0
    low_1 = low_above_1 - low_below_1
    low_2 = low_above_2 - low_below_2
    high_0 = high_above_0 - high_below_0
    high_1 = high_above_1 - high_below_1
    high_2 = high_above_2 - high_below_2
    apart = high_0 - low_0
    rise = 1000.0 if apart > 1000.0 else apart
    exp_1 = exp(-rise)
    expm1_1 = expm1(-rise)
    gap_1 = exp_1 / expm1_1
    gap_2 = exp_1 / expm1_1**2
    by_eta_eta = (
        high_below_2 + low_above_2 + weighted(gap_1, high_2 - low_2) + weighted(gap_2, (high_1
        - low_1)**2)
    )
    by_low_eta = -low_above_2 + weighted(gap_1, low_2) + weighted(gap_2, low_1 * (high_1 - low_1))
    by_low_low = low_above_2 + weighted(gap_1, -low_2) + weighted(gap_2, low_1**2)
    by_high_eta = (
        -high_below_2 + weighted(gap_1, -high_2) + weighted(gap_2, -high_1 * (high_1 - low_1))
    )
    by_high_low = weighted(gap_2, -high_1 * low_1)
    by_high_high = high_below_2 + weighted(gap_1, high_2) + weighted(gap_2, high_1**2)
    return by_eta_eta, by_low_eta, by_low_low, by_high_eta, by_high_low, by_high_high


@inline
def probit_curvature(rows, predictors, eta, y, out):
    """The loss's second derivatives."""
    cuts = own_cuts(rows, predictors, eta, y)
    values = scratch(6 * rows)
    for row in range(rows):
        found = probit_row_curvature(eta[row], cuts[row], cuts[rows + row])
        for k in range(6):
            values[k * rows + row] = found[k]
    spread_curvature(rows, predictors, y, values, out)


@inline
def probit_misfit(rows, predictors, eta, y, out):
    """The deviance and Pearson's statistic."""
    cuts = own_cuts(rows, predictors, eta, y)
    for row in range(rows):
        loss = probit_row_score(eta[row], cuts[row], cuts[rows + row])[0]
        out[row] = 2 * loss
        out[rows + row] = expm1(loss)


PROBIT = OrderedLinkCode(
    score=probit_score,
    curvature=probit_curvature,
    misfit=probit_misfit,
)


@inline
def cloglog_narrow_score(middle, width):
    """The loss and its gradient, for close cuts."""
    sum_00 = sum_01 = sum_10 = 0.0
    for node, weight in GAUSS:
        term = weight * exp(node*width - expm1(node*width)*exp(middle))
        sum_00 += term
        sum_01 += node*term*(-expm1(node*width)*exp(middle) - exp(middle) + 1)
        sum_10 += -term*expm1(node*width)*exp(middle)
    exp_1 = exp(middle)
    density_0 = middle - exp_1
    density_1 = 1 - exp_1
    mass_00 = log(sum_00)
    mass_01 = sum_01 / sum_00
    mass_10 = sum_10 / sum_00
    loss = -density_0 - mass_00 - log(width)
    by_eta = density_1 + mass_10
    by_low = -density_1 / 2 + mass_01 - mass_10 / 2 + 1 / width
    by_high = -density_1 / 2 - mass_01 - mass_10 / 2 - 1 / width
    return loss, by_eta, by_low, by_high


@inline
def cloglog_row_score(eta, low, high):
    """The loss and its gradient, in the predictor and the class's own cuts."""
    middle, width = ((low - eta) + (high - eta)) / 2, high - low
    if 0 < width < 0.5 and width * abs(1 - exp(middle)) < 3.0:
        return cloglog_narrow_score(middle, width)
    low_above_0, low_above_1 = bernoulli.cloglog_score(low - eta, 0.0)
    high_below_0, high_below_1 = bernoulli.cloglog_score(high - eta, 1.0)
    low_below_0, low_below_1 = bernoulli.cloglog_score(low - eta, 1.0)
    high_above_0, high_above_1 = bernoulli.cloglog_score(high - eta, 0.0)
    low_0 = low_above_0 - low_below_0
    low_1 = low_above_1 - low_below_1
    high_0 = high_above_0 - high_below_0
    high_1 = high_above_1 - high_below_1
    apart = high_0 - low_0
    rise = 1000.0 if apart > 1000.0 else apart
    expm1_1 = expm1(-rise)
    exp_1 = exp(-rise)
    gap_0 = -log(abs(expm1_1)) if rise < 1.0 else -log1p(-exp_1)
    gap_1 = exp_1 / expm1_1
    loss = gap_0 + high_below_0 + low_above_0 if high > low else inf
    by_eta = -high_below_1 - low_above_1 + weighted(gap_1, -high_1 + low_1)
    by_low = low_above_1 + weighted(gap_1, -low_1)
    by_high = high_below_1 + weighted(gap_1, high_1)
    return loss, by_eta, by_low, by_high


@inline
def cloglog_score(rows, predictors, eta, y, out):
    """The loss and its gradient."""
    cuts = own_cuts(rows, predictors, eta, y)
    values = scratch(4 * rows)
    for row in range(rows):
        found = cloglog_row_score(eta[row], cuts[row], cuts[rows + row])
        for k in range(4):
            values[k * rows + row] = found[k]
    spread_score(rows, predictors, y, values, out)


@inline
def cloglog_narrow_curvature(middle, width):
    """The loss's second derivatives, for close cuts."""
    sum_00 = sum_01 = sum_02 = sum_10 = sum_11 = sum_20 = 0.0
    for node, weight in GAUSS:
        term = weight * exp(node*width - expm1(node*width)*exp(middle))
        sum_00 += term
        sum_01 += node*term*(-expm1(node*width)*exp(middle) - exp(middle) + 1)
        sum_02 += term*(-node**2*(expm1(node*width) + 1)*exp(middle) + node**2*(-expm1(node*width)*exp(middle) - exp(middle) + 1)**2)
        sum_10 += -term*expm1(node*width)*exp(middle)
        sum_11 += term*(-node*(expm1(node*width) + 1)*exp(middle) - node*(-expm1(node*width)*exp(middle) - exp(middle) + 1)*expm1(node*width)*exp(middle))
        sum_20 += term*(expm1(node*width)**2*exp(2*middle) - expm1(node*width)*exp(middle))
    density_2 = -exp(middle)
    mass_02 = (sum_02 - sum_01**2 / sum_00) / sum_00
    mass_11 = (sum_11 - sum_01 * sum_10 / sum_00) / sum_00
    mass_20 = (sum_20 - sum_10**2 / sum_00) / sum_00
    by_eta_eta = -density_2 - mass_20
    by_low_eta = density_2 / 2 - mass_11 + mass_20 / 2
    by_low_low = -density_2 / 4 - mass_02 + mass_11 - mass_20 / 4 + 1 / width**2
    by_high_eta = density_2 / 2 + mass_11 + mass_20 / 2
    by_high_low = -density_2 / 4 + mass_02 - mass_20 / 4 - 1 / width**2
    by_high_high = -density_2 / 4 - mass_02 - mass_11 - mass_20 / 4 + 1 / width**2
    return by_eta_eta, by_low_eta, by_low_low, by_high_eta, by_high_low, by_high_high


@inline
def cloglog_row_curvature(eta, low, high):
    """The loss's second derivatives, in the predictor and the class's own cuts."""
    middle, width = ((low - eta) + (high - eta)) / 2, high - low
    if 0 < width < 0.5 and width * abs(1 - exp(middle)) < 3.0:
        return cloglog_narrow_curvature(middle, width)
    low_above_0, low_above_1 = bernoulli.cloglog_score(low - eta, 0.0)
    (low_above_2,) = bernoulli.cloglog_observed(low - eta, 0.0)
    high_below_0, high_below_1 = bernoulli.cloglog_score(high - eta, 1.0)
    (high_below_2,) = bernoulli.cloglog_observed(high - eta, 1.0)
    low_below_0, low_below_1 = bernoulli.cloglog_score(low - eta, 1.0)
    (low_below_2,) = bernoulli.cloglog_observed(low - eta, 1.0)
    high_above_0, high_above_1 = bernoulli.cloglog_score(high - eta, 0.0)
    (high_above_2,) = bernoulli.cloglog_observed(high - eta, 0.0)
    low_0 = low_above_0 - low_below_0
    low_1 = low_above_1 - low_below_1
    low_2 = low_above_2 - low_below_2
    high_0 = high_above_0 - high_below_0
    high_1 = high_above_1 - high_below_1
    high_2 = high_above_2 - high_below_2
    apart = high_0 - low_0
    rise = 1000.0 if apart > 1000.0 else apart
    exp_1 = exp(-rise)
    expm1_1 = expm1(-rise)
    gap_1 = exp_1 / expm1_1
    gap_2 = exp_1 / expm1_1**2
    by_eta_eta = (
        high_below_2 + low_above_2 + weighted(gap_1, high_2 - low_2) + weighted(gap_2, (high_1
        - low_1)**2)
    )
    by_low_eta = -low_above_2 + weighted(gap_1, low_2) + weighted(gap_2, low_1 * (high_1 - low_1))
    by_low_low = low_above_2 + weighted(gap_1, -low_2) + weighted(gap_2, low_1**2)
    by_high_eta = (
        -high_below_2 + weighted(gap_1, -high_2) + weighted(gap_2, -high_1 * (high_1 - low_1))
    )
    by_high_low = weighted(gap_2, -high_1 * low_1)
    by_high_high = high_below_2 + weighted(gap_1, high_2) + weighted(gap_2, high_1**2)
    return by_eta_eta, by_low_eta, by_low_low, by_high_eta, by_high_low, by_high_high


@inline
def cloglog_curvature(rows, predictors, eta, y, out):
    """The loss's second derivatives."""
    cuts = own_cuts(rows, predictors, eta, y)
    values = scratch(6 * rows)
    for row in range(rows):
        found = cloglog_row_curvature(eta[row], cuts[row], cuts[rows + row])
        for k in range(6):
            values[k * rows + row] = found[k]
    spread_curvature(rows, predictors, y, values, out)


@inline
def cloglog_misfit(rows, predictors, eta, y, out):
    """The deviance and Pearson's statistic."""
    cuts = own_cuts(rows, predictors, eta, y)
    for row in range(rows):
        loss = cloglog_row_score(eta[row], cuts[row], cuts[rows + row])[0]
        out[row] = 2 * loss
        out[rows + row] = expm1(loss)


CLOGLOG = OrderedLinkCode(
    score=cloglog_score,
    curvature=cloglog_curvature,
    misfit=cloglog_misfit,
)


FAMILY = OrderedCode(
    name='ordinal',
    parameter='phi',
    links={
        'logit': LOGIT,
        'probit': PROBIT,
        'cloglog': CLOGLOG,
    },
)
