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
from glmkit.kernels.stable import polynomial, scratch, weighted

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
    (low_above_2,) = bernoulli.logit_expected(low - eta, 0.0)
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


PROBIT_LOWER_1 = (
    1.0, 3.999999999999628, 14.000000000629623, 39.99999957795906, 74.00014937518537,
    -56.032255664958306, -1253.3690903886402, -6763.430660036634, 17372.787088441106,
    -1904755.353652244, 80712626.19373782, -2623144075.2301035, 66604753608.69591,
    -1315827277208.168, 20153265992515.293, -236710101763513.75, 2090352775939008.2,
    -1.3421689513022288e+16, 5.912061823904814e+16, -1.5970732267740957e+17, 1.99442310601479e+17,
)


PROBIT_LOWER_2 = (
    0.1584826106204818, 0.023987673244463898, 0.0034768750775313957, 0.0004834014505631744,
    6.467573675126281e-05, 8.510687840651404e-06, 1.245750536501054e-06, 2.8334358065484685e-07,
    1.0766113849124835e-07, 4.603052649054275e-08, 1.7467024040411566e-08, 5.404913629076772e-09,
    1.2527439425186613e-09, 1.6275222608719555e-10, -1.978012667610993e-11, -1.867536686340845e-11,
    -5.728590643801143e-12, -9.496808492823565e-13, -6.1292666596109505e-15, 5.531100856806549e-14,
    1.8452554071193618e-14, 1.6246536819539422e-15, -5.04693413401896e-16, -1.0224731415415117e-16,
)


PROBIT_LOWER_3 = (
    0.28753649397256215, 0.08389239832700904, 0.033575404853707795, 0.016662794852868524,
    0.006385444263155158, 0.0010251978288365327, -0.00038263349009053424, -0.00024287515106151538,
    -1.995929913112502e-05, 2.46875044872079e-05, 8.524421926069326e-06, -8.562296264486523e-07,
    -1.176296855282024e-06, -1.7443049112363954e-07, 9.0348699297945e-08, 3.974691145048267e-08,
    -8.224372816450712e-10, -4.432718791475317e-09, -8.173182269938033e-10, 2.577307240074388e-10,
    9.366720351765409e-11,
)


PROBIT_LOWER_4 = (
    0.6365044734261648, -0.15197769198917718, -0.05270130407273844, -0.003140268745888883,
    0.0054736378062519775, 0.0029243903028676995, 0.0006985948905469868, -4.004212733225041e-05,
    -0.00012444149795120282, -6.882768322888575e-05, -2.4080648609398768e-05,
    -4.811456520992012e-06, 6.436150477264322e-07, 1.2066272369537342e-06, 7.176933594884886e-07,
    2.92284590362645e-07, 7.743405881517179e-08, 6.27363466113883e-09, -3.551032948017326e-09,
    -4.922514130966592e-09, -5.93560287457087e-09, -2.405631627612006e-09, 3.976348617706319e-10,
    3.3478032205580163e-10,
)


PROBIT_LOWER_5 = (
    0.7879723991666957, -0.024362220124094, -0.011781701648487894, -0.0036622108628834586,
    -0.0007840082191114628, -0.00010478831580032378, -4.4552028346576574e-07, 4.652994643644954e-06,
    1.7012479872180297e-06, 4.158341116791563e-07, 7.946007927854133e-08, 1.1722561188305692e-08,
    1.0236636923230957e-09, -9.133155985465584e-11, -8.26890292921988e-11, -3.907218016491683e-11,
    -1.003488813398706e-11,
)


PROBIT_LOWER_6 = (
    0.8111640293624627, -0.0015696441589322868, -0.000783248778186523, -0.00026003433646958713,
    -6.448449820661122e-05, -1.2687390966227734e-05, -2.0447920270071124e-06,
    -2.722051319415287e-07, -2.9058876181047842e-08, -2.1284918386962685e-09, 6.141043181900267e-12,
    4.008820801791697e-11, 9.86495882193208e-12, 1.7434780704173861e-12, 2.580275810803745e-13,
    3.462285188194856e-14, 4.771676081663663e-15, 4.924510108627947e-16,
)


PROBIT_LOWER_7 = (
    0.8127291034070168, -6.143669123163543e-06, -3.071810542243157e-06, -1.023920835852009e-06,
    -2.559722026556969e-07, -5.11912364194083e-08, -8.530805104592204e-09, -1.218382288556354e-09,
    -1.5222159583231525e-10, -1.689631631494656e-11, -1.6862258376450706e-12,
    -1.5272026268186516e-13, -1.2626851729032255e-14, -9.51035691149457e-16, -6.538761663505853e-17,
    -4.328965107979949e-18, -2.4987277942933365e-19, -1.6231770618596942e-21, 9.180183709855047e-22,
)


PROBIT_LOWER_8 = (
    0.8127352470338715, -6.628818769708607e-11, -3.3144254884630324e-11, -1.1048061581782267e-11,
    -2.761923981134109e-12, -5.523918738056865e-13, -9.208543945638844e-14, -1.3154088668056656e-14,
    -1.6420106516391576e-15, -1.8251823960795871e-16, -1.8396343300555675e-17,
    -1.669214985735251e-18, -1.3345132782632358e-19, -1.0349647166038915e-20,
    -8.759632870549488e-22, -5.70735975011048e-23, -1.5683053928053887e-24, -1.0364349604389365e-25,
    -2.193805156936432e-26, -1.1133487686775938e-27,
)


PROBIT_LOWER_9 = (
    0.8127352471001595, -0.5694113797937317,
)


@inline
def probit_lower(z):
    """The slope of the logit of F, less the log density's, in the lower tail."""
    log_1 = log(-z - 1.0)
    if z < -8.0:
        rest = polynomial(1 / (4.0 - z), PROBIT_LOWER_1) * (1 / (4.0 - z))
    elif z < -4.0:
        rest = polynomial(z + 6.0, PROBIT_LOWER_2)
    elif z < -2.0:
        rest = polynomial(z + 3.0, PROBIT_LOWER_3)
    elif z < -1.125:
        rest = polynomial(log_1 + 1.0397207708399179, PROBIT_LOWER_4)
    elif z < -1.015625:
        rest = polynomial(log_1 + 3.119162312519754, PROBIT_LOWER_5)
    elif z < -1.00048828125:
        rest = polynomial(log_1 + 5.891751034759535, PROBIT_LOWER_6)
    elif z < -1.000000238418579:
        rest = polynomial(log_1 + 11.436928479239098, PROBIT_LOWER_7)
    elif z < -1.0000000000000568:
        rest = polynomial(log_1 + 22.873856958478196, PROBIT_LOWER_8)
    else:
        rest = polynomial(-z - 1.0, PROBIT_LOWER_9)
    return (rest,)


PROBIT_UPPER_1 = (
    0.8127352471001595, -0.5694113797937317,
)


PROBIT_UPPER_2 = (
    0.8127352470338715, -6.628818769708607e-11, -3.3144254884630324e-11, -1.1048061581782267e-11,
    -2.761923981134109e-12, -5.523918738056865e-13, -9.208543945638844e-14, -1.3154088668056656e-14,
    -1.6420106516391576e-15, -1.8251823960795871e-16, -1.8396343300555675e-17,
    -1.669214985735251e-18, -1.3345132782632358e-19, -1.0349647166038915e-20,
    -8.759632870549488e-22, -5.70735975011048e-23, -1.5683053928053887e-24, -1.0364349604389365e-25,
    -2.193805156936432e-26, -1.1133487686775938e-27,
)


PROBIT_UPPER_3 = (
    0.8127291034070168, -6.143669123163543e-06, -3.071810542243157e-06, -1.023920835852009e-06,
    -2.559722026556969e-07, -5.11912364194083e-08, -8.530805104592204e-09, -1.218382288556354e-09,
    -1.5222159583231525e-10, -1.689631631494656e-11, -1.6862258376450706e-12,
    -1.5272026268186516e-13, -1.2626851729032255e-14, -9.51035691149457e-16, -6.538761663505853e-17,
    -4.328965107979949e-18, -2.4987277942933365e-19, -1.6231770618596942e-21, 9.180183709855047e-22,
)


PROBIT_UPPER_4 = (
    0.8111640293624627, -0.0015696441589322868, -0.000783248778186523, -0.00026003433646958713,
    -6.448449820661122e-05, -1.2687390966227734e-05, -2.0447920270071124e-06,
    -2.722051319415287e-07, -2.9058876181047842e-08, -2.1284918386962685e-09, 6.141043181900267e-12,
    4.008820801791697e-11, 9.86495882193208e-12, 1.7434780704173861e-12, 2.580275810803745e-13,
    3.462285188194856e-14, 4.771676081663663e-15, 4.924510108627947e-16,
)


PROBIT_UPPER_5 = (
    0.7879723991666957, -0.024362220124094, -0.011781701648487894, -0.0036622108628834586,
    -0.0007840082191114628, -0.00010478831580032378, -4.4552028346576574e-07, 4.652994643644954e-06,
    1.7012479872180297e-06, 4.158341116791563e-07, 7.946007927854133e-08, 1.1722561188305692e-08,
    1.0236636923230957e-09, -9.133155985465584e-11, -8.26890292921988e-11, -3.907218016491683e-11,
    -1.003488813398706e-11,
)


PROBIT_UPPER_6 = (
    0.6365044734261648, -0.15197769198917718, -0.05270130407273844, -0.003140268745888883,
    0.0054736378062519775, 0.0029243903028676995, 0.0006985948905469868, -4.004212733225041e-05,
    -0.00012444149795120282, -6.882768322888575e-05, -2.4080648609398768e-05,
    -4.811456520992012e-06, 6.436150477264322e-07, 1.2066272369537342e-06, 7.176933594884886e-07,
    2.92284590362645e-07, 7.743405881517179e-08, 6.27363466113883e-09, -3.551032948017326e-09,
    -4.922514130966592e-09, -5.93560287457087e-09, -2.405631627612006e-09, 3.976348617706319e-10,
    3.3478032205580163e-10,
)


PROBIT_UPPER_7 = (
    0.28753649397256215, -0.08389239832700904, 0.033575404853707795, -0.016662794852868524,
    0.006385444263155158, -0.0010251978288365327, -0.00038263349009053424, 0.00024287515106151538,
    -1.995929913112502e-05, -2.46875044872079e-05, 8.524421926069326e-06, 8.562296264486523e-07,
    -1.176296855282024e-06, 1.7443049112363954e-07, 9.0348699297945e-08, -3.974691145048267e-08,
    -8.224372816450712e-10, 4.432718791475317e-09, -8.173182269938033e-10, -2.577307240074388e-10,
    9.366720351765409e-11,
)


PROBIT_UPPER_8 = (
    0.1584826106204818, -0.023987673244463898, 0.0034768750775313957, -0.0004834014505631744,
    6.467573675126281e-05, -8.510687840651404e-06, 1.245750536501054e-06, -2.8334358065484685e-07,
    1.0766113849124835e-07, -4.603052649054275e-08, 1.7467024040411566e-08, -5.404913629076772e-09,
    1.2527439425186613e-09, -1.6275222608719555e-10, -1.978012667610993e-11, 1.867536686340845e-11,
    -5.728590643801143e-12, 9.496808492823565e-13, -6.1292666596109505e-15, -5.531100856806549e-14,
    1.8452554071193618e-14, -1.6246536819539422e-15, -5.04693413401896e-16, 1.0224731415415117e-16,
)


PROBIT_UPPER_9 = (
    1.0, 3.999999999999628, 14.000000000629623, 39.99999957795906, 74.00014937518537,
    -56.032255664958306, -1253.3690903886402, -6763.430660036634, 17372.787088441106,
    -1904755.353652244, 80712626.19373782, -2623144075.2301035, 66604753608.69591,
    -1315827277208.168, 20153265992515.293, -236710101763513.75, 2090352775939008.2,
    -1.3421689513022288e+16, 5.912061823904814e+16, -1.5970732267740957e+17, 1.99442310601479e+17,
)


@inline
def probit_upper(z):
    """The slope of the logit of F, less the log density's, in the upper tail."""
    log_1 = log(z - 1.0)
    if z < 1.0000000000000568:
        rest = polynomial(z - 1.0, PROBIT_UPPER_1)
    elif z < 1.000000238418579:
        rest = polynomial(log_1 + 22.873856958478196, PROBIT_UPPER_2)
    elif z < 1.00048828125:
        rest = polynomial(log_1 + 11.436928479239098, PROBIT_UPPER_3)
    elif z < 1.015625:
        rest = polynomial(log_1 + 5.891751034759535, PROBIT_UPPER_4)
    elif z < 1.125:
        rest = polynomial(log_1 + 3.119162312519754, PROBIT_UPPER_5)
    elif z < 2.0:
        rest = polynomial(log_1 + 1.0397207708399179, PROBIT_UPPER_6)
    elif z < 4.0:
        rest = polynomial(z - 3.0, PROBIT_UPPER_7)
    elif z < 8.0:
        rest = polynomial(z - 6.0, PROBIT_UPPER_8)
    else:
        rest = polynomial(1 / (z + 4.0), PROBIT_UPPER_9) * (1 / (z + 4.0))
    return (rest,)


@inline
def probit_narrow_score(middle, width):
    """The loss and its gradient, for close cuts."""
    sum_00 = sum_01 = sum_10 = 0.0
    for node, weight in GAUSS:
        change_00 = -node*width*(middle + node*width/2)
        change_01 = -node*(middle + node*width)
        change_10 = -node*width
        term = weight * exp(change_00)
        sum_00 += term
        sum_01 += change_01*term
        sum_10 += change_10*term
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
    roughly = high_0 - low_0
    z_low = low - eta
    z_high = high - eta
    lower = z_high < -1.0 and roughly < 700.0
    upper = z_low > 1.0 and roughly < 700.0
    change = -width * (width / 2 + z_low)
    if lower:
        apart = change + log(low_below_1 / high_below_1) + (high_above_0 - low_above_0)
    elif upper:
        apart = log(high_above_1 / low_above_1) - change + (low_below_0 - high_below_0)
    else:
        apart = roughly
    slope_change = -width
    if lower:
        tilt = probit_lower(z_high)[0] - probit_lower(z_low)[0] + slope_change
    elif upper:
        tilt = probit_upper(z_high)[0] - probit_upper(z_low)[0] - slope_change
    else:
        tilt = high_1 - low_1
    rise = 1000.0 if apart > 1000.0 else apart
    expm1_1 = expm1(-rise)
    exp_1 = exp(-rise)
    gap_0 = -log(abs(expm1_1)) if rise < 1.0 else -log1p(-exp_1)
    gap_1 = exp_1 / expm1_1
    loss = gap_0 + high_below_0 + low_above_0 if high > low else inf
    by_eta = -high_below_1 - low_above_1 + weighted(gap_1, -tilt)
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
        change_00 = -node*width*(middle + node*width/2)
        change_01 = -node*(middle + node*width)
        change_02 = -node**2
        change_10 = -node*width
        change_11 = -node
        change_20 = 0
        term = weight * exp(change_00)
        sum_00 += term
        sum_01 += change_01*term
        sum_02 += term*(change_01**2 + change_02)
        sum_10 += change_10*term
        sum_11 += term*(change_01*change_10 + change_11)
        sum_20 += term*(change_10**2 + change_20)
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
    roughly = high_0 - low_0
    z_low = low - eta
    z_high = high - eta
    lower = z_high < -1.0 and roughly < 700.0
    upper = z_low > 1.0 and roughly < 700.0
    change = -width * (width / 2 + z_low)
    if lower:
        apart = change + log(low_below_1 / high_below_1) + (high_above_0 - low_above_0)
    elif upper:
        apart = log(high_above_1 / low_above_1) - change + (low_below_0 - high_below_0)
    else:
        apart = roughly
    slope_change = -width
    if lower:
        tilt = probit_lower(z_high)[0] - probit_lower(z_low)[0] + slope_change
    elif upper:
        tilt = probit_upper(z_high)[0] - probit_upper(z_low)[0] - slope_change
    else:
        tilt = high_1 - low_1
    rise = 1000.0 if apart > 1000.0 else apart
    exp_1 = exp(-rise)
    expm1_1 = expm1(-rise)
    gap_1 = exp_1 / expm1_1
    gap_2 = exp_1 / expm1_1**2
    by_eta_eta = (
        high_below_2 + low_above_2 + weighted(gap_1, high_2 - low_2) + weighted(gap_2, tilt**2)
    )
    by_low_eta = -low_above_2 + weighted(gap_1, low_2) + weighted(gap_2, low_1 * tilt)
    by_low_low = low_above_2 + weighted(gap_1, -low_2) + weighted(gap_2, low_1**2)
    by_high_eta = -high_below_2 + weighted(gap_1, -high_2) + weighted(gap_2, -high_1 * tilt)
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


CLOGLOG_LOWER_1 = (
    1.5, 0.08333333333332506, 6.009599320743157e-13, -0.0013888889056864943, 2.35297459561938e-10,
    3.306693038010035e-05, 8.578118312197657e-09, -8.499101914070513e-07, 3.393329116337043e-08,
)


CLOGLOG_LOWER_2 = (
    0.5630717453324648, -0.5742737783538793,
)


@inline
def cloglog_lower(z):
    """The slope of the logit of F, less the log density's, in the lower tail."""
    exp_1 = exp(z)
    if z < -1.0000000000000568:
        rest = polynomial(exp_1, CLOGLOG_LOWER_1) * exp_1
    else:
        rest = polynomial(-z - 1.0, CLOGLOG_LOWER_2)
    return (rest,)


@inline
def cloglog_upper(z):
    """The slope of the logit of F, less the log density's, in the upper tail."""
    exp_1 = exp(z)
    exp_2 = exp(-exp_1)
    rest = -(exp(z - exp_1) - exp_2 + 1) / (exp_2 - 1)
    return (rest,)


@inline
def cloglog_narrow_score(middle, width):
    """The loss and its gradient, for close cuts."""
    sum_00 = sum_01 = sum_10 = 0.0
    for node, weight in GAUSS:
        change_00 = node*width - expm1(node*width)*exp(middle)
        change_01 = node*(-expm1(node*width)*exp(middle) - exp(middle) + 1)
        change_10 = -expm1(node*width)*exp(middle)
        term = weight * exp(change_00)
        sum_00 += term
        sum_01 += change_01*term
        sum_10 += change_10*term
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
    roughly = high_0 - low_0
    z_low = low - eta
    z_high = high - eta
    lower = z_high < -1.0 and roughly < 700.0
    upper = z_low > 1.0 and roughly < 700.0
    expm1_1 = expm1(width)
    exp_1 = exp(z_low)
    change = width - expm1_1 * exp_1
    if lower:
        apart = change + log(low_below_1 / high_below_1) + (high_above_0 - low_above_0)
    elif upper:
        apart = log(high_above_1 / low_above_1) - change + (low_below_0 - high_below_0)
    else:
        apart = roughly
    slope_change = -expm1_1 * exp_1
    if lower:
        tilt = cloglog_lower(z_high)[0] - cloglog_lower(z_low)[0] + slope_change
    elif upper:
        tilt = cloglog_upper(z_high)[0] - cloglog_upper(z_low)[0] - slope_change
    else:
        tilt = high_1 - low_1
    rise = 1000.0 if apart > 1000.0 else apart
    expm1_2 = expm1(-rise)
    exp_2 = exp(-rise)
    gap_0 = -log(abs(expm1_2)) if rise < 1.0 else -log1p(-exp_2)
    gap_1 = exp_2 / expm1_2
    loss = gap_0 + high_below_0 + low_above_0 if high > low else inf
    by_eta = -high_below_1 - low_above_1 + weighted(gap_1, -tilt)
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
        change_00 = node*width - expm1(node*width)*exp(middle)
        change_01 = node*(-expm1(node*width)*exp(middle) - exp(middle) + 1)
        change_02 = -node**2*(expm1(node*width) + 1)*exp(middle)
        change_10 = -expm1(node*width)*exp(middle)
        change_11 = -node*(expm1(node*width) + 1)*exp(middle)
        change_20 = -expm1(node*width)*exp(middle)
        term = weight * exp(change_00)
        sum_00 += term
        sum_01 += change_01*term
        sum_02 += term*(change_01**2 + change_02)
        sum_10 += change_10*term
        sum_11 += term*(change_01*change_10 + change_11)
        sum_20 += term*(change_10**2 + change_20)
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
    roughly = high_0 - low_0
    z_low = low - eta
    z_high = high - eta
    lower = z_high < -1.0 and roughly < 700.0
    upper = z_low > 1.0 and roughly < 700.0
    expm1_1 = expm1(width)
    exp_1 = exp(z_low)
    change = width - expm1_1 * exp_1
    if lower:
        apart = change + log(low_below_1 / high_below_1) + (high_above_0 - low_above_0)
    elif upper:
        apart = log(high_above_1 / low_above_1) - change + (low_below_0 - high_below_0)
    else:
        apart = roughly
    slope_change = -expm1_1 * exp_1
    if lower:
        tilt = cloglog_lower(z_high)[0] - cloglog_lower(z_low)[0] + slope_change
    elif upper:
        tilt = cloglog_upper(z_high)[0] - cloglog_upper(z_low)[0] - slope_change
    else:
        tilt = high_1 - low_1
    rise = 1000.0 if apart > 1000.0 else apart
    exp_2 = exp(-rise)
    expm1_2 = expm1(-rise)
    gap_1 = exp_2 / expm1_2
    gap_2 = exp_2 / expm1_2**2
    by_eta_eta = (
        high_below_2 + low_above_2 + weighted(gap_1, high_2 - low_2) + weighted(gap_2, tilt**2)
    )
    by_low_eta = -low_above_2 + weighted(gap_1, low_2) + weighted(gap_2, low_1 * tilt)
    by_low_low = low_above_2 + weighted(gap_1, -low_2) + weighted(gap_2, low_1**2)
    by_high_eta = -high_below_2 + weighted(gap_1, -high_2) + weighted(gap_2, -high_1 * tilt)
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
