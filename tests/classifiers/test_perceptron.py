import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import glmkit


def separable(rows, columns, gap=0.2):
    random = np.random.default_rng(rows)
    X, normal = random.normal(size=(rows, columns)), random.normal(size=columns)
    scores = X @ normal / np.linalg.norm(normal) + 0.3
    return X[abs(scores) > gap], scores[abs(scores) > gap] > 0


@pytest.mark.parametrize("standardize", [True, False])
@pytest.mark.parametrize("form", [np.asarray, np.asfortranarray, np.float32, sparse.csr_array])
@pytest.mark.parametrize("shape", [(30, 2), (700, 7), (1500, 21)])
def test_it_stops_when_the_classes_are_separated(shape, form, standardize):
    X, y = separable(*shape)
    result = glmkit.perceptron(form(X), y, standardize=standardize)
    assert (result.status, result.error) == ("separated", 0)
    assert ((2 * y - 1) * (X @ result.coef[1:] + result.coef[0]) > 0).all()
    # Novikoff's bound, for a hyperplane that leaves a gap of 0.2.
    assert 0 < result.mistakes.sum() <= (1 + (X**2).sum(axis=1).max()) * (1 + 0.3**2) / 0.2**2


def test_an_update_adds_the_signed_row():
    # The rows are orthogonal, so each is a mistake exactly once, in any order.
    X, y = np.diag(np.arange(1.0, 20)), np.arange(19) % 2
    result = glmkit.perceptron(X, y, intercept=False, standardize=False)
    assert result.coef.tolist() == ((2 * y - 1) * X.diagonal()).tolist()
    assert result.mistakes.tolist() == [19]


def test_the_seed_decides_the_answer_and_the_units_do_not():
    X, y = separable(600, 3)
    first, again, other = (glmkit.perceptron(X, y, seed=seed).coef for seed in (1, 1, 2))
    assert first.tolist() == again.tolist() != other.tolist()
    units = np.array([1e-9, 1, 1e9])
    moved = glmkit.perceptron(np.c_[(X + 1000) * units, np.full(len(y), 0.1)], y, seed=1)
    np.testing.assert_allclose(moved.coef[1:], [*first[1:] / units, 0], rtol=1e-9)


@pytest.mark.parametrize("by_class", [False, True])
def test_overlapping_classes_get_the_best_weights_and_a_warning(by_class):
    random = np.random.default_rng(0)
    X = random.normal(size=(5000, 4))
    y, weights = X[:, 0] + random.normal(size=5000) > 0, random.integers(0, 3, 5000)
    order = np.argsort(y) if by_class else slice(None)
    with pytest.warns(glmkit.NotSeparatedWarning, match="50 epochs") as caught:
        result = glmkit.perceptron(X[order], y[order], weights=weights[order], epochs=50)
    assert (len(caught), result.status, result.epochs) == (1, "not separated", 50)
    assert result.error == pytest.approx(np.average(result.classify(X) != y, weights=weights))
    assert result.error < 0.27  # No rule can do better than 0.25 on average.


def test_a_row_without_weight_is_ignored():
    result = glmkit.perceptron([0, 1, 2, 3, 4], [0, 0, 1, 1, 0], weights=[1, 1, 1, 1, 0])
    assert result.status == "separated"


@pytest.mark.parametrize("terms", ["g + x", "C(g, Sum) + x", "0 + g + g:x", "g * x"])
def test_factors_are_updated_through_their_contrasts(terms):
    random = np.random.default_rng(0)
    table = pd.DataFrame({"g": random.choice(list("abc"), 400), "x": random.normal(size=400)})
    score = table.x + table.g.map({"a": -1, "b": 0, "c": 1})
    table = table.assign(y=np.where(score > 0, "yes", "no"))[abs(score) > 0.2]
    result = glmkit.perceptron(f"y ~ {terms}", table)
    assert result.classify(table).to_dict() == table.y.to_dict()


@pytest.mark.parametrize("epochs", [0, 2.5, "3"])
def test_bad_epochs_are_named(epochs):
    with pytest.raises(glmkit.InputError, match="epochs"):
        glmkit.perceptron([0, 1], [0, 1], epochs=epochs)
