"""The three binary classifiers answer in the same way."""

from functools import partial

import numpy as np
import pandas as pd
import pytest

import glmkit

pytestmark = pytest.mark.filterwarnings("ignore::glmkit.NotSeparatedWarning")

RANDOM = np.random.default_rng(0)
TABLE = pd.DataFrame(RANDOM.normal(size=(200, 2)), np.arange(200)[::-1], ["a", "b"])
X = TABLE.to_numpy()
TABLE["y"] = np.where(TABLE.a - TABLE.b + RANDOM.logistic(size=200) > 0.5, "yes", "no")
OTHERS = {"svm": glmkit.svm, "perceptron": partial(glmkit.perceptron, epochs=20)}
ALL = OTHERS | {
    link: partial(glmkit.fit, family="bernoulli", link=link) for link in ("logit", "cloglog")
}


@pytest.mark.parametrize("name", ALL)
def test_the_hyperplane_the_decision_and_the_label_agree(name):
    model = ALL[name](X, TABLE.y.to_numpy())
    intercept, normal = model.hyperplane
    decision = model.decision_function(X)
    np.testing.assert_allclose(decision, intercept + X @ normal, atol=1e-12)
    assert model.classify(X).tolist() == np.where(decision > 0, "yes", "no").tolist()
    assert model.classes == ("no", "yes")
    assert hasattr(model, "predict") == (name not in OTHERS)


@pytest.mark.parametrize("name", ALL)
def test_tables_keep_their_names_and_incomplete_rows_are_unknown(name):
    model = ALL[name]("y ~ a + b", TABLE)
    assert list(model.coef.index) == ["Intercept", "a", "b"]
    assert list(model.hyperplane.normal.index) == ["a", "b"]
    new = pd.DataFrame({"a": [9, np.nan], "b": 0}, ["p", "q"])
    assert model.decision_function(new).isna().to_dict() == {"p": False, "q": True}
    assert model.classify(new).dropna().to_dict() == {"p": "yes"}


def test_a_separated_fit_has_a_separating_hyperplane():
    y = X[:, 0] > 0.3
    with pytest.warns(glmkit.SeparationWarning):
        fit = glmkit.fit(X, y, family="bernoulli")
    assert ((fit.hyperplane.intercept + X @ fit.hyperplane.normal > 0) == y).all()
    assert (fit.decision_function(X) == np.where(y, np.inf, -np.inf)).all()


def test_other_families_have_no_hyperplane():
    with pytest.raises(glmkit.InputError, match="two classes"):
        glmkit.fit(X, X[:, 0] ** 2, family="gaussian").decision_function(X)


@pytest.mark.parametrize("name", OTHERS)
@pytest.mark.parametrize(
    ("given", "message"),
    [
        (([1, np.nan, 3], [0, 1, 1]), "row 1 of column 0"),
        (([1, 2, 3], [1, 1, 1]), "both classes"),
        (([1, 2, 3], ["a", "b", "c"]), "two labels"),
        (([1e200, -2e200, 3e200], [0, 1, 1]), "overflow"),
        (("y ~ a + offset(b)", TABLE), "offset"),
    ],
)
def test_bad_input_is_refused(name, given, message):
    with pytest.raises(glmkit.InputError, match=message):
        OTHERS[name](*given)


@pytest.mark.parametrize("name", OTHERS)
def test_new_arrays_must_be_finite(name):
    with pytest.raises(glmkit.InputError, match="row 0 of column 1"):
        OTHERS[name](X, TABLE.y.to_numpy()).classify([[0, np.inf]])
