"""Plots for learning from: losses, pulls and links from their formulas, and the solvers' paths."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator

from glmkit.errors import InputError
from glmkit.families import symbolic
from glmkit.plot import canvas, rows
from glmkit.plot.canvas import Drawing
from glmkit.results import Fit

POINTS = 601
MARGINS = (-3.0, 3.0)
MOST_MARKED = 60  # iterations
LINEAR_UP_TO = 200  # iterations


def losses(*, ax: Any = None) -> Drawing:
    """Draw the perceptron, SVM and logistic losses against the margin."""
    return _of_margin(symbolic.load("margins").LOSSES, "loss", ax)


def pulls(*, ax: Any = None) -> Drawing:
    """Draw how hard a row pulls on each of the three classifiers, against its margin."""
    return _of_margin(symbolic.load("margins").PULLS, "pull, −d loss / d margin", ax)


def _of_margin(formulas: Mapping[str, Any], quantity: str, ax: Any) -> Drawing:
    ax = canvas.axes(ax)
    canvas.guide(ax, x=0)
    # Logistic regression comes first, as it usually does in a plot of boundaries.
    lines = _curves(ax, dict(reversed(list(formulas.items()))), MARGINS)
    canvas.label(ax, "margin (negative for a mistake)", quantity)
    return Drawing(ax, lines)


def links(
    names: Any = ("logit", "probit", "cloglog", "cauchit"),
    *,
    limits: tuple[float, float] = (-4.0, 4.0),
    ax: Any = None,
) -> Drawing:
    """Draw inverse links: the mean against the linear predictor, between `limits`.

    `names` is a link or a list of them, each a name or a `derivations.Link`.
    """
    lookup = symbolic.load("links").link
    chosen = [lookup(name) for name in (names if isinstance(names, list | tuple) else [names])]
    ax = canvas.axes(ax)
    canvas.guide(ax, x=0)
    lines = _curves(ax, {link.name: link.inverse for link in chosen}, limits)
    canvas.label(ax, "linear predictor η", "mean")
    return Drawing(ax, lines)


def _curves(ax: Any, formulas: Mapping[str, Any], limits: tuple[float, float]) -> dict[str, Any]:
    """Each formula has one symbol, and is evaluated as it was derived."""
    value, x, lines = symbolic.load("domain").value, np.linspace(*limits, POINTS), {}
    for k, (name, formula) in enumerate(formulas.items()):
        (symbol,) = formula.free_symbols
        y = np.array([complex(value(formula, {symbol: at})) for at in x.round(12).tolist()])
        y = np.where(np.isfinite(y) & (y.imag == 0), y.real, np.nan)
        (lines[name],) = ax.plot(x, y, **canvas.line(k))
    ax.set_xlim(limits)
    canvas.legend(ax, lines)
    return lines


def convergence(fits: Any, *, ax: Any = None) -> Drawing:
    """Draw how far each step of a solver was from the maximum of the log-likelihood.

    `fits` is a fit, a list of them, or a dict whose keys name them. A line ends at the last step
    that was measurably short of the maximum.
    """
    named = rows.named(fits, lambda fit: "fit")
    for fit in named.values():
        canvas.require(fit, Fit, "the results of fit")
    gaps = {name: fit.history["gap"].to_numpy() for name, fit in named.items()}
    if not any((gap > 0).any() for gap in gaps.values()):
        raise InputError("the solver started at the maximum, so there are no steps to draw")
    ax, lines = canvas.axes(ax), {}
    for k, (name, gap) in enumerate(gaps.items()):
        marks = {"marker": canvas.marker(k), "markersize": 4} if len(gap) <= MOST_MARKED else {}
        (lines[name],) = ax.plot(np.flatnonzero(gap > 0), gap[gap > 0], **canvas.line(k), **marks)
    ax.set_yscale("log")
    if (longest := max(map(len, gaps.values()))) > LINEAR_UP_TO:
        ax.set_xscale("symlog", linthresh=10)
    else:
        ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set_xlim(-0.5, longest)
    canvas.label(ax, "iteration", "log-likelihood short of its maximum")
    canvas.legend(ax, {f"{name} (steps: {len(gaps[name]) - 1:,})": lines[name] for name in lines})
    return Drawing(ax, lines)
