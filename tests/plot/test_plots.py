import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure
from matplotlib.text import Text
from scipy import sparse, special, stats

import glmkit
from glmkit import plot

pytestmark = pytest.mark.filterwarnings("ignore::glmkit.NotSeparatedWarning")

RANDOM = np.random.default_rng(0)
PRICE = r"$\nonsense{ price$"  # As mathematics, this cannot be drawn.
TABLE = pd.DataFrame({PRICE: RANDOM.normal(size=300), "b": RANDOM.uniform(0.01, 3, 300)})
X = TABLE.to_numpy()
TABLE["g"] = RANDOM.choice([r"$\no$", "_hidden", "plain"], 300)
Y = X[:, 0] + X[:, 1] + RANDOM.logistic(size=300) > 1.5
TABLE["y"] = np.where(Y, r"$\yes$", r"$\not{$")
COLUMNS = TABLE[[PRICE, "b", "g"]]


@pytest.fixture
def ax():
    return Figure().subplots()


@pytest.fixture(scope="module")
def fit():
    return glmkit.fit(COLUMNS, TABLE.y, family="bernoulli")


@pytest.fixture(scope="module")
def chosen():
    return glmkit.cv(COLUMNS, TABLE.y, family="bernoulli", alphas=12, folds=3)


def vertices(contours):
    return np.concatenate([path.vertices for one in contours for path in one.get_paths()])


def texts(drawing):
    drawing.figure.draw_without_rendering()
    return " ".join(text.get_text() for text in drawing.figure.findobj(Text))


def test_matplotlib_is_loaded_only_for_a_plot():
    code = (
        "import sys, glmkit; assert 'matplotlib' not in sys.modules;"
        "glmkit.plot.boundary; assert 'matplotlib' in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_plot_opens_a_figure_if_given_no_axes():
    drawing = plot.losses()
    assert drawing.figure is pyplot.gcf()
    pyplot.close(drawing.figure)


@pytest.mark.parametrize(
    ("draw", "options", "shown"),
    [
        (plot.boundary, {}, PRICE),
        (plot.residuals, {}, r"$\yes$"),
        (plot.calibration, {}, r"$\yes$"),
        (plot.effect, {"variable": PRICE, "by": "g"}, "_hidden"),
        (plot.effect, {"variable": "g"}, r"$\no$"),
        (plot.forest, {}, PRICE),
    ],
)
def test_names_are_plain_text(fit, ax, draw, options, shown):
    drawing = draw(fit, ax=ax, **options)
    assert drawing.ax is ax
    assert shown in texts(drawing)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_each_boundary_is_its_models_hyperplane(ax, form):
    models = {
        "cloglog": glmkit.fit(X, Y, family="bernoulli", link="cloglog"),
        "SVM": glmkit.svm(X, Y),
        "perceptron": glmkit.perceptron(X, Y),
    }
    artists = plot.boundary(list(models.values()), form(X), Y, ax=ax).artists
    for name, model in models.items():
        assert abs(model.decision_function(vertices(artists["boundaries"][name]))).max() < 1e-9
    edges = models["SVM"].decision_function(vertices([artists["margins"]["SVM"]]))
    np.testing.assert_allclose(abs(edges), 1)
    np.testing.assert_array_equal(artists["points"][True].get_offsets(), X[Y])
    left, _, bottom, _ = artists["shading"].get_extent()
    assert artists["shading"].get_array()[0, 0] == models["cloglog"].predict([[left, bottom]])[0]


def test_softmax_boundaries_are_where_the_two_likeliest_classes_tie(ax):
    fit = glmkit.fit(X, Y * 1 + (X[:, 0] + RANDOM.logistic(size=300) > 0), family="multinomial")
    points = vertices(plot.boundary(fit, ax=ax).artists["boundaries"]["multinomial"])
    chances = fit.predict(points)
    assert np.ptp(np.sort(chances)[:, 1:], axis=1).max() < 0.005
    assert set(chances.argmin(axis=1)) >= {0, 2}


def test_separated_data_has_a_boundary_and_certain_shading(ax):
    with pytest.warns(glmkit.SeparationWarning):
        fit = glmkit.fit(X, X[:, 0] > X[:, 1] - 1, family="bernoulli")
    artists = plot.boundary(fit, ax=ax).artists
    assert set(np.unique(artists["shading"].get_array().compressed())) == {0, 1}
    points = vertices(artists["boundaries"]["logistic"])
    assert abs(points[:, 0] - points[:, 1] + 1).max() < 0.2
    assert "diverges" in texts(plot.forest(fit, ax=Figure().subplots()))
    assert plot.calibration(fit, ax=Figure().subplots()).artists["bins"][
        0
    ].get_ydata().tolist() == [0, 1]


@pytest.mark.parametrize("terms", ["a + log(b)", "a + bs(b, df=4)", "C(k) + a + b + g"])
def test_a_boundary_follows_a_formula(ax, terms):
    table = TABLE.rename(columns={PRICE: "a"}).assign(k=np.arange(300) % 3)
    table.loc[0, "a"] = np.nan
    drawing = plot.boundary(glmkit.svm(f"y ~ {terms}", table), table, ax=ax)
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("a", "b")
    assert len(vertices(drawing.artists["boundaries"]["SVM"])) > 100


def test_many_rows_are_thinned_but_rare_classes_and_tails_stay():
    random = np.random.default_rng(1)
    rows = random.normal(size=(50_000, 2))
    rare = glmkit.fit(rows, np.arange(50_000) < 20, family="bernoulli")
    points = plot.boundary(rare, ax=Figure().subplots()).artists["points"]
    assert [len(drawn.get_offsets()) for drawn in points.values()] == [1999, 20]
    fit = glmkit.fit(rows[:, 0], rows[:, 1], family="gaussian")
    drawn = plot.qq(fit, ax=Figure().subplots()).artists["points"].get_offsets()
    assert len(drawn) <= 3000
    np.testing.assert_array_equal(drawn[-200:, 1], np.sort(fit.residuals("quantile"))[-200:])
    density = plot.residuals(fit, ax=Figure().subplots()).artists["density"]
    assert density.get_array().sum() == 50_000


@pytest.mark.parametrize(
    ("draw", "name", "expected"),
    [
        (plot.losses, "logistic", lambda m: -special.log_expit(m)),
        (plot.losses, "SVM", lambda m: np.maximum(0, 1 - m)),
        (plot.pulls, "logistic", lambda m: special.expit(-m)),
        (plot.pulls, "perceptron", lambda m: m < 0),
        (plot.links, "probit", special.ndtr),
    ],
)
def test_curves_are_their_formulas(ax, draw, name, expected):
    x, y = draw(ax=ax).artists[name].get_data()
    np.testing.assert_allclose(y[x != 0], expected(x[x != 0]), atol=1e-11)


def test_a_link_is_not_drawn_where_it_has_no_value(ax):
    x, y = plot.links(["inverse", "inverse_squared"], ax=ax).artists["inverse_squared"].get_data()
    assert (np.isnan(y) == (x <= 0)).all()


def test_convergence_is_the_history(fit, ax):
    steps, gaps = plot.convergence({"Newton": fit}, ax=ax).artists["Newton"].get_data()
    assert gaps.tolist() == fit.history.gap[steps].tolist()


def test_an_effect_is_the_average_prediction(fit, ax):
    x, y = plot.effect(fit, "b", ax=ax).artists["lines"]["effect"].get_data()
    assert (x[0], x[-1]) == (TABLE.b.min(), TABLE.b.max())
    assert y[7] == pytest.approx(fit.predict(TABLE.assign(b=x[7])).mean())


def test_a_forest_is_the_table(fit, ax):
    artists = plot.forest(fit, ["b", "g"], exponentiate=True, ax=ax).artists
    limits = np.array(artists["intervals"].get_segments())[:, :, 0]
    np.testing.assert_allclose(limits, np.exp(fit.confint(terms=["b", "g"])))


def test_calibration_has_wilsons_intervals_on_new_rows(fit, ax):
    line, _, (bars,) = plot.calibration(fit, TABLE[:100], "y", bins=2, ax=ax).artists["bins"]
    successes = int(Y[np.argsort(fit.predict(TABLE[:100]))[:50]].sum())
    assert line.get_ydata()[0] == successes / 50
    wilson = stats.binomtest(successes, 50).proportion_ci(method="wilson")
    np.testing.assert_allclose(bars.get_segments()[0][:, 1], wilson)


def test_the_path_and_the_curve_are_those_of_the_result(chosen, ax):
    drawing = plot.path(chosen, ax=ax)
    assert drawing.artists["lines"][PRICE].get_ydata().tolist() == chosen.path.coef[PRICE].tolist()
    assert PRICE in texts(drawing)
    artists = plot.cv(chosen, ax=Figure().subplots()).artists
    assert artists["line"].get_ydata().tolist() == chosen.deviance.tolist()
    assert artists["alpha_1se"].get_xdata()[0] == chosen.alpha_1se


def test_a_multinomial_path_names_the_classes(ax):
    result = glmkit.path(X, Y * 1 + (X[:, 1] > 2), family="multinomial", alphas=5)
    line = plot.path(result, ax=ax).artists["lines"]["2:x1"]
    assert line.get_ydata().tolist() == result.coef[:, 2, 2].tolist()


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda fit: plot.boundary(glmkit.svm(X, Y)), "keep no rows"),
        (lambda fit: plot.boundary(glmkit.svm(X, Y), X), "pass y"),
        (lambda fit: plot.boundary(glmkit.svm(X, Y), X, Y * 2), "not one of the classes"),
        (lambda fit: plot.boundary(fit, variables=["b", "g"]), "two numeric"),
        (lambda fit: plot.boundary(fit, variables=["b", "c"]), "unknown variable"),
        (lambda fit: plot.boundary([fit, glmkit.svm(X, Y)]), "classes differ"),
        (lambda fit: plot.boundary(glmkit.fit(X, Y, family="poisson")), "no classes"),
        (lambda fit: plot.calibration(glmkit.svm(X, Y)), "probabilities"),
        (lambda fit: plot.calibration(fit, bins=0), "bins"),
        (lambda fit: plot.effect(fit, "c"), "unknown variable"),
        (lambda fit: plot.cv(fit), "the result of cv"),
    ],
)
def test_what_cannot_be_drawn_is_refused(fit, draw, message):
    with pytest.raises(glmkit.InputError, match=message):
        draw(fit)


def test_a_qq_plot_counts_repeated_rows():
    values, counts = np.unique(
        np.random.default_rng(0).normal(size=500).round(1), return_counts=True
    )
    grouped = glmkit.fit("y ~ 1", {"y": values}, family="gaussian", frequency=counts)
    spelt = glmkit.fit("y ~ 1", {"y": values.repeat(counts)}, family="gaussian")
    points = [glmkit.plot.qq(fit).artists["points"].get_offsets() for fit in (grouped, spelt)]
    np.testing.assert_allclose(*points, atol=1e-9)
