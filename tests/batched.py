"""One table, the models to fit to it, and what it means for two fits to agree."""

import warnings

import numpy as np
import pandas as pd
from numpy.testing import assert_allclose
from scipy.special import expit

import glmkit

ROWS = 3000


def table(rows=ROWS, seed=0):
    """It is sorted by x and by region, and the last region is only in the last few rows."""
    random = np.random.default_rng(seed)
    x, z = np.sort(random.normal(size=rows)), random.normal(size=rows)
    region = np.array(["north", "east", "south"])[np.sort(random.integers(3, size=rows))]
    region = np.where(np.arange(rows) >= rows - 40, "abroad", region)
    eta = 0.5 * x - 0.4 * z + 0.3 * (region == "east")
    years, trials = random.uniform(0.5, 2, rows), random.integers(1, 9, rows)
    grade = np.digitize(eta + random.logistic(size=rows), [-1, 0, 1.5])
    sizes = ["small", "medium", "large"]
    frame = pd.DataFrame(
        {
            "x": x,
            "z": z,
            "region": region,
            "size": pd.Categorical(random.choice(sizes, rows), sizes),
            "k": random.integers(4, size=rows),
            "flag": random.random(rows) < 0.3,
            "years": years,
            "w": random.uniform(0, 2, rows) * (random.random(rows) < 0.9),
            "repeats": random.integers(4, size=rows),
            "trials": trials,
            "firm": np.char.add("firm ", random.integers(150, size=rows).astype(str)),
            "household": random.integers(900, size=rows),
            "height": 2 + eta + random.normal(size=rows) * np.exp(0.2 * z),
            "bought": np.where(random.random(rows) < expit(eta), "yes", "no"),
            "hit": 1 * (random.random(rows) < expit(eta)),
            "hits": random.binomial(trials, expit(eta)),
            "claims": random.poisson(years * np.exp(eta)),
            "visits": random.negative_binomial(2, 2 / (2 + np.exp(eta))),
            "cost": random.gamma(2, np.exp(eta) / 2),
            "share": random.beta(5 * expit(eta), 5 * expit(-eta)),
            "grade": grade,
            "brand": np.array(["d", "b", "c", "a"])[grade],
        }
    )
    frame["gappy"] = frame["z"].where(random.random(rows) < 0.9).where(frame.index >= 400)
    frame["twin"] = 2 * frame["x"] - frame["z"]
    frame["nearly"] = frame["x"] + 1e-7 * random.normal(size=rows)
    frame["sure"] = frame["hit"].where(frame["region"] != "abroad", 1)
    frame["split"] = 1 * (frame["x"] + frame["z"] > 0.2)
    frame["tied"] = np.where(frame["k"] == 1, frame["hit"], 1 * (frame["k"] > 1))
    frame["none"] = frame["claims"].where(frame["region"] != "abroad", 0)
    frame["lopsided"] = frame["brand"].where((frame["region"] != "abroad") | (grade < 2), "d")
    frame["rising"] = random.poisson(3 * frame["k"])
    return frame


MODELS = {
    "gaussian": ("height ~ x + z + region + size + flag", "gaussian", {"weights": "w"}),
    "labels": ("bought ~ x * region + C(k)", "bernoulli", {"frequency": "repeats"}),
    "probit": ("hit ~ x + z", "bernoulli", {"link": "probit", "cov": "HC3"}),
    "cauchit": ("hit ~ x + z", "bernoulli", {"link": "cauchit"}),
    "trials": ("hits ~ x + size", "binomial", {"trials": "trials", "cov": "HC1"}),
    "quasibinomial": ("hits ~ x", "quasibinomial", {"trials": "trials"}),
    "offset": ("claims ~ x + region + offset(log(years))", "poisson", {"cluster": "firm"}),
    "named offset": ("claims ~ 0 + x", "quasipoisson", {"offset": "z", "weights": 2}),
    "gamma": ("cost ~ x + z", "gamma", {"cluster": "household", "weights": "w"}),
    "inverse gaussian": ("cost ~ x + z", "inverse_gaussian", {"cov": "HC2", "weights": "w"}),
    "exponential": ("cost ~ x", "exponential", {"cov": "HC0", "frequency": "repeats"}),
    "geometric": ("visits ~ x", "geometric", {"cov": None}),
    "truncated": ("I(claims + 1) ~ x", "zero_truncated_poisson", {}),
    "tweedie": ("claims ~ x + z", glmkit.family("tweedie", power=1.5), {}),
    "theta": ("visits ~ x + region", "negative_binomial", {}),
    "beta": ("share ~ x + z", "beta", {"dispersion": "~ size"}),
    "dispersion": ("height ~ x + z", "gaussian", {"dispersion": "~ z", "weights": "w"}),
    "multinomial": ("brand ~ x + size", "multinomial", {"reference": "c", "cluster": "firm"}),
    "numbered classes": ("grade ~ x", "multinomial", {"weights": "w", "cov": "HC0"}),
    "ordinal": ("grade ~ x + region", "ordinal", {}),
    "levels": ("brand ~ x", "ordinal", {"levels": list("dbca")}),
    "missing": ("claims ~ x + gappy", "poisson", {}),
    "undefined": ("claims ~ log(x + 1)", "poisson", {}),
    "transforms": (
        "height ~ poly(x, 3) + scale(gappy) + center(years):size + standardize(log(cost))",
        "gaussian",
        {},
    ),
    "nested": ("hit ~ scale(I((x - np.mean(x))**2)) + C(k > np.mean(k))", "bernoulli", {}),
    "summaries": ("I(cost / np.max(cost)) ~ I(x / np.std(x, ddof=1))", "gamma", {}),
    "splines": ("hit ~ bs(x, knots=[0]) + ns(z, knots=[-1, 1])", "bernoulli", {}),
    "ridge": ("hit ~ x + z + region", "bernoulli", {"alpha": 0.01, "weights": "w"}),
    "elastic net": ("claims ~ x + z + size + k", "poisson", {"alpha": 0.03, "l1_ratio": 0.7}),
    "groups": ("brand ~ x + size", "multinomial", {"alpha": 0.01, "l1_ratio": 1, "groups": True}),
    "bounds": ("height ~ x + z", "gaussian", {"bounds": {"z": (0, None)}}),
    "firth": ("sure ~ x + region", "bernoulli", {"firth": True}),
    "aliased": ("hit ~ x + z + twin + region + C(region == 'east')", "bernoulli", {}),
    "collinear": ("claims ~ x + nearly", "poisson", {}),
    "separated level": ("sure ~ x + C(region, Treatment('east'))", "bernoulli", {"cov": "HC0"}),
    "separated wholly": ("split ~ x + z", "bernoulli", {}),
    "separated with ties": ("tied ~ k + z", "bernoulli", {}),
    "separated counts": ("none ~ x + C(region, Treatment('east'))", "poisson", {"cluster": "firm"}),
    "separated classes": ("lopsided ~ x + C(region, Treatment('east'))", "multinomial", {}),
    "separated unpenalised": (
        "sure ~ x + z + I(region == 'abroad')",
        "bernoulli",
        {"alpha": 0.01, "penalty_factor": {"I(region == 'abroad')": 0}},
    ),
    "boundary": ("rising ~ k", "poisson", {"link": "identity"}),
}


def fitted(name, data):
    """The fit, and the text of its warnings."""
    formula, family, options = MODELS[name]
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", glmkit.GlmkitWarning)
        fit = glmkit.fit(formula, data, family=family, **options)
    return fit, [str(warning.message).split(", first in")[0] for warning in caught]


def assert_same(fit, expected):
    """Each is within 1e-6·(|coef| + se) of the optimum, or as near as a penalised fit promises."""
    assert (fit.status, fit.n, fit.rank) == (expected.status, expected.n, expected.rank)
    assert list(fit.table().index) == list(expected.table().index)
    assert fit.classes == expected.classes
    coef, best = (np.asarray(one.coef) for one in (fit, expected))
    finite = np.isfinite(best)
    assert_allclose(coef[~finite], best[~finite])
    if expected.se is None:
        allowed = 1e-5 * np.abs(best[finite]) + 1e-6 * np.abs(best[finite]).max()
    else:
        allowed = 1e-6 * (np.abs(best) + np.asarray(expected.se))[finite]
        if fit.status != "boundary":  # There the information has no limit.
            assert_allclose(fit.se, expected.se, rtol=1e-6)
    assert (np.abs(coef[finite] - best[finite]) <= allowed).all()
    for name in ("deviance", "null_deviance", "loglik", "aic", "dispersion", "df_resid"):
        assert_allclose(getattr(fit, name), getattr(expected, name), 1e-6, 1e-9, err_msg=name)
    for name, value in expected.constants.items():
        assert_allclose(fit.constants[name], value, 1e-6)
