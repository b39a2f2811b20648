import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, sparse
from sklearn import datasets
from sklearn.preprocessing import scale
from sklearn.svm import SVC

import glmkit
from glmkit.classifiers import ascent, hinge

CANCER, BENIGN = datasets.load_breast_cancer(return_X_y=True)
IRIS, SPECIES = datasets.load_iris(return_X_y=True)
DIGITS, DIGIT = datasets.load_digits(return_X_y=True)
REAL = {
    "cancer": (scale(CANCER), BENIGN),
    "separable": (IRIS, SPECIES == 0),
    "overlapping": (IRIS, SPECIES == 1),
    "digits": (DIGITS / 16, DIGIT == 8),
}


def margins(X, y, coef):
    return (2.0 * y - 1) * (X @ coef[1:] + coef[0])


def objective(X, y, coef, alpha):
    return np.maximum(0, 1 - margins(X, y, coef)).mean() + alpha / 2 * coef[1:] @ coef[1:]


def dual(X, y, result):
    """A lower bound on the objective, from the result's pulls alone."""
    signed = result.pulls * (2.0 * y - 1)[result.support] / len(y)
    assert ((result.pulls > 0) & (result.pulls <= 1)).all()
    assert abs(signed.sum()) <= 1e-13 * abs(signed).sum()
    pull = X[result.support].T @ signed
    return abs(signed).sum() - pull @ pull / (2 * result.alpha)


@pytest.mark.parametrize("alpha", [1, 1e-2, 1e-3])
@pytest.mark.parametrize("name", REAL)
def test_the_objective_is_that_of_libsvm_and_never_worse(name, alpha):
    X, y = REAL[name]
    result = glmkit.svm(X, y, alpha=alpha)
    peer = SVC(kernel="linear", C=1 / (alpha * len(y)), tol=1e-10).fit(X, y)
    theirs = objective(X, y, np.r_[peer.intercept_, peer.coef_[0]], alpha)
    assert result.objective == pytest.approx(objective(X, y, result.coef, alpha), rel=1e-10)
    assert theirs - 1e-6 <= result.objective <= theirs * (1 + 1e-9)


@pytest.mark.parametrize("tol", [1e-2, 1e-6, 1e-11])
@pytest.mark.parametrize("alpha", [1e4, 1e-2, 1e-8])
@pytest.mark.parametrize("name", REAL)
def test_the_pulls_certify_the_stated_gap(name, alpha, tol):
    X, y = REAL[name]
    result = glmkit.svm(X, y, alpha=alpha, tol=tol)
    assert result.gap <= tol
    gap = 1 - dual(X, y, result) / objective(X, y, result.coef, alpha)
    # A row just inside the margin has a loss that is known only to the rounding of its margin.
    assert gap == pytest.approx(result.gap, rel=1e-5, abs=1e-12)


def test_the_support_vectors_are_the_rows_on_or_inside_the_margin():
    X, y = REAL["cancer"]
    result = glmkit.svm(X, y)
    assert result.support.tolist() == np.flatnonzero(margins(X, y, result.coef) < 1.000001).tolist()
    assert result.support.tolist() == sorted(SVC(kernel="linear", tol=1e-9).fit(X, y).support_)


@pytest.mark.parametrize("unit", [1e-30, 1e-6, 1e6, 1e30])
def test_units_and_origins_change_nothing(unit):
    plain = glmkit.svm(CANCER, BENIGN, alpha=1e-3)
    moved = glmkit.svm((CANCER + 1e4) * unit, BENIGN, alpha=1e-3 * unit**2)
    assert moved.objective == pytest.approx(plain.objective, rel=1e-8)
    np.testing.assert_allclose(moved.coef[1:] * unit, plain.coef[1:], atol=1e-4)


def test_huge_units_leave_the_linear_program():
    X, y = REAL["overlapping"]
    rows = (2.0 * y - 1)[:, None] * np.c_[np.ones(150), X]
    bounds = [(None, None)] * 5 + [(0, None)] * 150
    costs = np.r_[np.zeros(5), np.ones(150) / 150]
    least = optimize.linprog(costs, -np.c_[rows, np.eye(150)], -np.ones(150), bounds=bounds).fun
    assert glmkit.svm(X * [1e6, 1e9, 1e12, 1e15], y).objective == pytest.approx(least, rel=1e-9)


@pytest.mark.parametrize("unit", [1e3, 1e8, 1e15])
def test_separable_data_in_huge_units_gets_the_widest_margin(unit):
    X, y = REAL["separable"]
    widest = glmkit.svm(X, y, alpha=1e-4).coef[1:]
    np.testing.assert_allclose(glmkit.svm(X * unit, y).coef[1:] * unit, widest, atol=1e-4)


@pytest.mark.parametrize("argument", ["weights", "frequency"])
def test_a_weight_is_a_repeated_row(argument):
    X, y = REAL["cancer"]
    counts = np.arange(len(y)) % 3
    result = glmkit.svm(X, y, **{argument: counts})
    repeated = glmkit.svm(X.repeat(counts, axis=0), y.repeat(counts))
    assert result.objective == pytest.approx(repeated.objective, rel=2e-9)
    assert counts[result.support].all()


@pytest.mark.parametrize("form", [sparse.csr_array, np.asfortranarray, np.float32, pd.DataFrame])
def test_every_storage_gives_the_same_optimum(form):
    X, y = REAL["digits"]
    assert glmkit.svm(form(X), y).objective == pytest.approx(glmkit.svm(X, y).objective, rel=2e-9)


def test_wide_sparse_data_is_certified():
    random = np.random.default_rng(0)
    X = sparse.random_array((400, 3000), density=0.01, rng=random, format="csr")
    y = random.random(400) < 0.4
    result = glmkit.svm(X, y)
    assert dual(X, y, result) == pytest.approx(objective(X, y, result.coef, result.alpha), rel=2e-9)


def wide_sparse(rows=500):
    random = np.random.default_rng(1)
    X = sparse.random_array((rows, 400), density=0.01, rng=random, format="csr")  # Some rows are 0.
    return X, X @ random.normal(size=400) + random.normal(0, 0.3, rows) > 0.5


@pytest.mark.parametrize("alpha", [1e3, 1, 1e-2, 1e-3])
@pytest.mark.parametrize("options", [{}, {"intercept": False}, {"weights": np.arange(500) % 3}])
def test_dual_ascent_reaches_the_optimum_of_newtons_method(alpha, options, monkeypatch):
    X, y = wide_sparse()
    expected = glmkit.svm(X.toarray(), y, alpha=alpha, **options)
    monkeypatch.delattr(hinge, "minimise")
    monkeypatch.setattr(ascent, "BRIEF_PATIENCE", ascent.PATIENCE)
    result = glmkit.svm(X, y, alpha=alpha, **options)
    assert result.gap <= 1e-9
    assert result.objective == pytest.approx(expected.objective, rel=2e-9)


def test_newtons_method_takes_over_where_dual_ascent_crawls():
    X, y = wide_sparse()
    X = sparse.hstack([X, 1e3 + np.arange(500)[:, None]], format="csr")
    assert glmkit.svm(X, y).objective == pytest.approx(glmkit.svm(X.toarray(), y).objective, 2e-9)


def test_without_an_intercept_every_column_is_penalised():
    # The objective is max(0, 1 − b) + 2b², which is least at b = 1/4.
    result = glmkit.svm([1.0, -1.0], [1, 0], alpha=4, intercept=False)
    assert result.coef == pytest.approx([0.25])
    assert result.hyperplane.intercept == 0


def test_support_counts_the_rows_that_a_formula_dropped():
    table = {"x": [np.nan, 1, 2, 4, 5], "y": ["a", "a", "a", "b", "b"]}
    assert glmkit.svm("y ~ x", table, alpha=0.01).support.tolist() == [2, 3]


@pytest.mark.parametrize("train", [glmkit.svm, glmkit.perceptron])
def test_x_is_neither_copied_nor_pickled(train):
    X = np.random.default_rng(0).normal(size=(20_000, 100))
    y = X[:, 0] > 0
    X[:, 0] += 6 * y
    train(X[:500], y[:500])
    tracemalloc.start()
    result = train(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 3
    assert len(stored := pickle.dumps(result)) < 20_000
    assert (pickle.loads(stored).classify(X) == y).all()


def test_an_unreached_gap_is_an_error(monkeypatch):
    monkeypatch.setattr(hinge, "MOST_STEPS", 2)
    with pytest.raises(glmkit.ConvergenceError, match="duality gap"):
        glmkit.svm(CANCER, BENIGN)


@pytest.mark.parametrize(
    "option", [{"alpha": 0}, {"alpha": np.nan}, {"alpha": "1"}, {"tol": 0}, {"tol": 1}]
)
def test_bad_options_are_named(option):
    with pytest.raises(glmkit.InputError, match=next(iter(option))):
        glmkit.svm(CANCER, BENIGN, **option)
