"""Maximum-likelihood answers in mpmath, from log densities written out here."""

import mpmath as mp
import numpy as np

DIGITS = 90

MEANS = {
    "identity": lambda eta: eta,
    "log": mp.exp,
    "logit": lambda eta: 1 / (1 + mp.exp(-eta)),
    "probit": mp.ncdf,
    "cloglog": lambda eta: -mp.expm1(-mp.exp(eta)),
    "cauchit": lambda eta: 0.5 + mp.atan(eta) / mp.pi,
    "inverse": lambda eta: 1 / eta,
    "inverse_squared": lambda eta: 1 / mp.sqrt(eta),
    "sqrt": lambda eta: eta**2,
}
VARIANCES = {
    "gaussian": lambda mu: 1,
    "bernoulli": lambda mu: mu * (1 - mu),
    "binomial": lambda mu: mu * (1 - mu),
    "poisson": lambda mu: mu,
    "gamma": lambda mu: mu**2,
    "inverse_gaussian": lambda mu: mu**3,
}
DISPERSED = {"gaussian", "gamma", "inverse_gaussian"}


def solve(X, y, family, link, start, weights=None, offset=None, frequency=None):
    """The root of the score nearest `start`, and its standard errors. X has no intercept column."""
    with mp.workdps(DIGITS):
        rows = [mp.matrix([1, *map(float, row)]) for row in np.reshape(X, (len(y), -1))]
        ones = np.ones(len(y))
        counts = ones if frequency is None else np.asarray(frequency, float)
        weights = counts * (ones if weights is None else weights)
        offset = 0 * ones if offset is None else offset
        mean, variance, h = MEANS[link], VARIANCES[family], mp.mpf(10) ** (-DIGITS // 4)

        def slope(eta):
            step = h * (abs(eta) or 1)
            return (mean(eta + step) - mean(eta - step)) / (2 * step)

        def score(eta, response):
            spread = variance(mean(eta))
            return (response - mean(eta)) * slope(eta) / spread if spread else 0

        coef = mp.matrix([float(value) for value in start])
        for _ in range(60):
            gradient = mp.zeros(len(coef), 1)
            observed, expected, pearson = mp.zeros(len(coef)), mp.zeros(len(coef)), 0
            for x, response, w, shift in zip(rows, map(float, y), weights, offset, strict=True):
                eta, w = (x.T * coef)[0] + float(shift), float(w)
                if not (w and (spread := variance(mean(eta)))):
                    continue
                step, outer = h * (abs(eta) or 1), x * x.T
                gradient += w * score(eta, response) * x
                change = score(eta - step, response) - score(eta + step, response)
                observed += w * change / (2 * step) * outer
                expected += w * slope(eta) ** 2 / spread * outer
                pearson += w * (response - mean(eta)) ** 2 / spread
            move = _inverse(observed) * gradient
            coef += move
            if all(abs(m) <= 1e-14 * abs(c) + 1e-60 for m, c in zip(move, coef, strict=True)):
                break
        else:
            raise AssertionError("there is no optimum near the start")
        df = counts[weights > 0].sum() - len(coef)
        cov = _inverse(expected) * (pearson / df if family in DISPERSED else 1)
        return np.array([[float(coef[j]), float(mp.sqrt(cov[j, j]))] for j in range(len(coef))]).T


def _inverse(matrix):
    scale = mp.diag([abs(matrix[j, j]) ** -0.5 for j in range(matrix.rows)])
    return scale * (scale * matrix * scale) ** -1 * scale


def assert_promise(coef, se, exact_coef, exact_se):
    """Every coefficient and standard error is within 1e-6·(|coef| + se)."""
    allowed = 1e-6 * (np.abs(exact_coef) + exact_se)
    np.testing.assert_array_less(np.abs(np.asarray(coef) - exact_coef) / allowed, 1)
    if se is not None:
        np.testing.assert_array_less(np.abs(np.asarray(se) - exact_se) / allowed, 1)
