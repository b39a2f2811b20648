"""Plots that check a fit against the data: residuals, their distribution, and calibration."""

from typing import Any

import numpy as np
from matplotlib.colors import LinearSegmentedColormap
from scipy import special

from glmkit.aliases import Floats
from glmkit.errors import InputError
from glmkit.plot import canvas, rows
from glmkit.plot.canvas import Drawing
from glmkit.results import Fit

MOST_POINTS = 3000  # Past this, points hide each other.
HEXAGONS = 70  # across
TREND_BINS, ROWS_PER_BIN = 20, 25
TAIL = 200  # A Q-Q plot keeps every one of this many rows at each end.
LEVEL = 0.95
MOST_BINS = 1000
DENSITY = LinearSegmentedColormap.from_list("density", ["#CFE3F0", canvas.colour(0), "#00263C"])


def residuals(fit: Fit, kind: str = "pearson", *, seed: Any = 0, ax: Any = None) -> Drawing:
    """Draw residuals against fitted means, with their average in bins.

    `kind` and `seed` are those of `Fit.residuals`. Pearson's average 0 under the right model,
    which deviance residuals of counts and labels do not. Many rows are drawn as a density.
    """
    values, fitted, counts = _residuals(fit, kind, seed)
    ax, artists = canvas.axes(ax), {}
    canvas.guide(ax, y=0)
    if len(values) <= MOST_POINTS:
        artists["points"] = ax.scatter(fitted, values, 14, canvas.colour(0), alpha=0.6, lw=0)
    else:
        artists["density"] = ax.hexbin(
            fitted, values, gridsize=HEXAGONS, bins="log", mincnt=1, cmap=DENSITY, linewidths=0.2
        )
        bar = ax.figure.colorbar(artists["density"], ax=ax, label="rows", fraction=0.05, pad=0.02)
        bar.outline.set_visible(False)
    if (count := min(TREND_BINS, len(values) // ROWS_PER_BIN)) > 1:
        bins = _bins(fitted, count)
        means = (_average(bins, v, counts) for v in (fitted, values))
        (artists["trend"],) = ax.plot(*means, color=canvas.colour(1), linewidth=2)
        canvas.legend(ax, {"average in bins": artists["trend"]}, loc="upper right")
    canvas.label(ax, f"fitted {rows.mean_name(fit)}", f"{kind} residual")
    return Drawing(ax, artists)


def qq(fit: Fit, kind: str = "quantile", *, seed: Any = 0, ax: Any = None) -> Drawing:
    """Draw sorted residuals against normal quantiles, with a pointwise 95% band.

    Quantile residuals are standard normal if the model is right, even for counts. Other kinds
    are only roughly so, and are divided by the square root of the dispersion.
    """
    values, _, counts = _residuals(fit, kind, seed)
    order = np.argsort(values)
    values, last_ranks = values[order], counts[order].cumsum()
    count = max(int(last_ranks[-1]), 1) if len(values) else 0
    ranks = np.arange(1, min(count, MOST_POINTS) + 1)
    if kind != "quantile" and fit.dispersion > 0:
        values /= np.sqrt(fit.dispersion)
    if count > MOST_POINTS:  # Evenly spaced along the axis, and all of both tails.
        reach = -special.ndtri(TAIL / count)
        middle = count * special.ndtr(np.linspace(-reach, reach, MOST_POINTS - 2 * TAIL))
        ranks = np.unique(
            np.concatenate([ranks[:TAIL], middle.astype(int), count + 1 - ranks[:TAIL]])
        )
    normal = special.ndtri((ranks - 0.5) / count)
    low, high = (
        special.ndtri(special.betaincinv(ranks, count + 1 - ranks, share))
        for share in ((1 - LEVEL) / 2, (1 + LEVEL) / 2)
    )
    ax = canvas.axes(ax)
    artists = {
        "band": ax.fill_between(normal, low, high, color=canvas.FAINT, alpha=0.25, linewidth=0),
        "diagonal": ax.axline((0, 0), slope=1, color=canvas.FAINT, linewidth=0.8, zorder=1),
        "points": ax.scatter(
            normal,
            values[np.searchsorted(last_ranks[:-1], ranks)],
            12,
            canvas.colour(0),
            linewidths=0,
        ),
    }
    canvas.label(ax, "normal quantile", f"{kind} residual")
    return Drawing(ax, artists)


def calibration(
    fit: Fit, X: Any = None, y: Any = None, *, bins: int = 10, ax: Any = None
) -> Drawing:
    """Draw the observed mean against the predicted one, in bins of rows, with 95% intervals.

    It uses the training rows, unless given others as `X` and `y`, or as a table that holds the
    response. A model of several classes has a line for each.
    """
    canvas.require(fit, Fit, "the result of fit, since only that has probabilities")
    if not (isinstance(bins, int | np.integer) and 1 <= bins <= MOST_BINS):
        raise InputError(f"bins must be a whole number from 1 to {MOST_BINS:,}, not {bins!r}")
    if X is None:
        predicted, (observed, weights, counts) = np.asarray(fit.fitted), rows.response(fit)
    else:
        predicted, observed = np.asarray(fit.predict(X)), rows.sample([fit], X, y).y
        weights = counts = np.ones(len(observed))
    if predicted.ndim == 2:
        series = {c: (predicted[:, k], observed == k) for k, c in enumerate(fit.classes or ())}
    else:
        series = {"bins": (predicted, observed)}
    ax, artists = canvas.axes(ax), {}
    for k, (name, (expected, seen)) in enumerate(series.items()):
        used = (weights > 0) & np.isfinite(expected + observed)
        where, w, seen = _bins(expected[used], bins), weights[used], seen[used]
        mean = _average(where, seen, w)
        if fit.classes is None:
            spread = _average(where, (seen - mean[where]) ** 2, w)
            errors = _normal_errors(spread, np.bincount(where, counts[used]))
        else:
            errors = _wilson_errors(mean, np.bincount(where, w))
        style = canvas.line(k) | {"linewidth": 1.2, "marker": canvas.marker(k), "markersize": 5}
        artists[name] = ax.errorbar(_average(where, expected[used], w), mean, errors, **style)
    if len(series) > 1:
        canvas.legend(ax, artists, loc="upper left")
    low, high = min(ax.get_xlim()[0], ax.get_ylim()[0]), max(ax.get_xlim()[1], ax.get_ylim()[1])
    ax.set(xlim=(low, high), ylim=(low, high))
    artists["diagonal"] = ax.axline((low, low), slope=1, color=canvas.FAINT, lw=0.8, zorder=1)
    observed_name = rows.mean_name(fit).replace("probability", "share", 1)
    canvas.label(ax, f"predicted {rows.mean_name(fit)}", f"observed {observed_name}")
    return Drawing(ax, artists)


def _residuals(fit: Fit, kind: str, seed: Any) -> tuple[Floats, Floats, Floats]:
    """The residuals, fitted means and frequencies of the rows that count."""
    canvas.require(fit, Fit, "the result of fit")
    fitted = np.asarray(fit.fitted)
    if fitted.ndim > 1:
        raise InputError(f"the {fit.family} family has no single residual: use plot.calibration")
    values = np.asarray(fit.residuals(kind, seed=seed))
    _, weights, counts = rows.response(fit)
    used = (weights > 0) & np.isfinite(values) & np.isfinite(fitted)
    return values[used], fitted[used], counts[used]


def _bins(values: Floats, count: int) -> Any:
    """Each row's bin. Bins are about equally full, none is empty, and ties stay together."""
    edges = np.quantile(values, np.arange(1, count) / count)
    common = edges[1:][np.diff(edges) == 0]  # A value that fills a bin has one to itself.
    where = np.searchsorted(np.union1d(edges, np.nextafter(common, -np.inf)), values)
    return (np.cumsum(np.bincount(where) > 0) - 1)[where]


def _average(bins: Any, values: Floats, weights: Floats) -> Floats:
    return np.bincount(bins, weights * values) / np.bincount(bins, weights)


def _normal_errors(spread: Floats, counts: Any) -> Floats:
    return special.ndtri((1 + LEVEL) / 2) * np.sqrt(spread / np.maximum(counts - 1, 1))


def _wilson_errors(share: Floats, trials: Any) -> Floats:
    """How far Wilson's interval reaches below and above. It has width even at 0 and 1."""
    pull = special.ndtri((1 + LEVEL) / 2) ** 2 / trials
    centre = (share + pull / 2) / (1 + pull)
    reach = np.sqrt(pull * share * (1 - share) + pull**2 / 4) / (1 + pull)
    return np.maximum([share - centre + reach, centre + reach - share], 0.0)
