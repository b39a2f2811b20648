"""Every family, with every kind of design and source, under every method and covariance.

A combination is refused with its reason, or it changes the fit and gives the same one everywhere.
"""

import batched
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

import glmkit
from glmkit.data import sample
from glmkit.kernels import generated

TABLE = batched.table(600).assign(positive=lambda table: table["claims"] + 1)
TABLE["fraction"] = TABLE["hits"] / TABLE["trials"]
TABLE["three"] = TABLE["grade"].clip(0, 2)  # An even number of classes can have several lasso fits.
X = pd.get_dummies(TABLE[["x", "z", "size"]], drop_first=True).to_numpy(float)

# The response, the family, and any second predictor.
MODELS = {
    "bernoulli": ("hit", "bernoulli", None),
    "binomial": ("fraction", "binomial", None),
    "quasibinomial": ("fraction", "quasibinomial", None),
    "poisson": ("claims", "poisson", None),
    "quasipoisson": ("claims", "quasipoisson", None),
    "zero_truncated_poisson": ("positive", "zero_truncated_poisson", None),
    "geometric": ("visits", "geometric", None),
    "negative_binomial": ("visits", glmkit.family("negative_binomial", theta=2), None),
    "tweedie": ("claims", glmkit.family("tweedie", power=1.5), None),
    "gaussian": ("height", "gaussian", None),
    "gamma": ("cost", "gamma", None),
    "inverse_gaussian": ("cost", "inverse_gaussian", None),
    "exponential": ("cost", "exponential", None),
    "multinomial": ("three", "multinomial", None),
    "ordinal": ("grade", "ordinal", None),
    "beta": ("share", "beta", None),
    "estimated theta": ("visits", "negative_binomial", None),
    "modelled dispersion": ("height", "gaussian", "~ 1"),
}
SECOND = {"ordinal", "beta", "estimated theta", "modelled dispersion"}
NO_LEVERAGE = {"multinomial", *SECOND} - {"estimated theta"}
DISPERSED = {"quasibinomial", "quasipoisson", "tweedie", "gaussian", "gamma", "inverse_gaussian"}

# The keywords, the models that refuse them, and what the refusal says.
OPTIONS = {
    "weights": ({"weights": "years"}, (), ""),
    "frequency": ({"frequency": "trials"}, (), ""),
    "offset": ({"offset": "w"}, {"multinomial"}, "a column for each"),
    "HC0": ({"cov": "HC0"}, (), ""),
    "HC1": ({"cov": "HC1"}, (), ""),
    "HC2": ({"cov": "HC2"}, NO_LEVERAGE, "needs one linear predictor"),
    "HC3": ({"cov": "HC3"}, NO_LEVERAGE, "needs one linear predictor"),
    "cluster": ({"cluster": "household"}, (), ""),
    "ridge": ({"alpha": 0.05}, SECOND, "not available"),
    "lasso": ({"alpha": 0.02, "l1_ratio": 1}, SECOND, "not available"),
    "group lasso": ({"alpha": 0.02, "l1_ratio": 1, "groups": [0, 1, 2, 2]}, SECOND, "not avail"),
    "bounds": ({"bounds": (-0.1, 0.1)}, SECOND, "not available"),
    "firth": ({"firth": True}, {"multinomial", *SECOND, *DISPERSED}, "firth=True is"),
    "robust firth": ({"firth": True, "cov": "HC0"}, {"multinomial", *SECOND, *DISPERSED}, "firth"),
    "robust ridge": ({"alpha": 0.05, "cov": "HC0"}, MODELS, "not available|no standard errors"),
    "penalised firth": ({"alpha": 0.05, "firth": True}, MODELS, "cannot be combined"),
}
ROW_VALUES = ("weights", "frequency", "offset", "cluster")


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    TABLE.to_parquet(path := tmp_path_factory.mktemp("table") / "all.parquet")
    return {
        "dense": X,
        "sparse": sparse.csr_array(X),
        "formula": TABLE,
        "parquet": path,
        "dask frame": dd.from_pandas(TABLE, npartitions=2),
        "dask array": da.from_array(X, (300, -1)),
    }


def fitted(model, data, options):
    response, family, dispersion = MODELS[model]
    if not hasattr(data, "dtype"):
        arguments = f"{response} ~ x + z + size", data
    else:
        arguments = data, TABLE[response].to_numpy()
        options = {k: TABLE[v].to_numpy() if k in ROW_VALUES else v for k, v in options.items()}
    fit = glmkit.fit(*arguments, family=family, dispersion=dispersion, **options)
    return np.ravel([fit.coef] if fit.se is None else [fit.coef, fit.se])


def test_no_family_is_left_out():
    assert set(generated.NAMES) <= set(MODELS)


@pytest.mark.parametrize("option", OPTIONS)
@pytest.mark.parametrize("model", MODELS)
def test_a_combination_is_refused_or_has_one_effect_everywhere(model, option, inputs, monkeypatch):
    monkeypatch.setattr(sample, "MOST_ROWS", 300)
    options, refusing, reason = OPTIONS[option]
    if model in refusing:
        for data in inputs.values():
            with pytest.raises(glmkit.InputError, match=reason):
                fitted(model, data, options)
        return
    plain, (first, *others) = (
        fitted(model, X, {}),
        (fitted(model, one, options) for one in inputs.values()),
    )
    shared = min(len(plain), len(first))
    # Firth's penalty is constant where the information is, as under the exponential's log link.
    idle = (model, option) == ("exponential", "firth")
    assert np.allclose(first[:shared], plain[:shared], 1e-4, 0) == idle
    for other in others:
        assert_allclose(other, first, 2e-5, 2e-6 * np.abs(first).max())
