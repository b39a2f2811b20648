"""Plots against the strength of a penalty: coefficient paths, and the cross-validation curve."""

from typing import Any

import numpy as np
from matplotlib.collections import LineCollection

from glmkit.crossvalidation import CrossValidation
from glmkit.paths import Path
from glmkit.plot import canvas, rows
from glmkit.plot.canvas import Drawing

NAMED = 7
COUNTS = 8  # labels along the top of the cross-validation curve


def path(result: Path | CrossValidation, *, ax: Any = None) -> Drawing:
    """Draw the coefficients of a `glmkit.path` or `glmkit.cv`, in their own units, against alpha.

    The first few to leave zero are coloured and named, and the rest are grey.
    """
    canvas.require(result, Path | CrossValidation, "the result of path or cv")
    fits = result.path if isinstance(result, CrossValidation) else result
    names, coef = rows.slopes(fits)
    descending = np.argsort(-fits.alphas)
    alphas, coef = fits.alphas[descending], coef[descending]
    size = np.abs(np.nan_to_num(coef))
    order = np.lexsort((-size.max(axis=0), (size > 0).argmax(axis=0)))
    order = order[size[:, order].any(axis=0)]

    ax = canvas.axes(ax)
    ax.set_xscale("log")
    canvas.guide(ax, y=0)
    rest = [np.column_stack([alphas, coef[:, j]]) for j in order[NAMED:]]
    others = ax.add_collection(LineCollection(rest, colors=canvas.FAINT, linewidths=0.7, alpha=0.6))
    lines = {
        names[j]: ax.plot(alphas, coef[:, j], **canvas.line(k))[0]
        for k, j in enumerate(order[:NAMED])
    }
    marks = _chosen(ax, result) if isinstance(result, CrossValidation) else {}
    if entries := lines | ({f"{len(rest):,} more": others} if rest else {}) | marks:
        canvas.legend(ax, entries, loc="upper left", bbox_to_anchor=(1, 1))
    canvas.label(ax, "alpha", "coefficient")
    return Drawing(ax, {"lines": lines, "others": others, **marks})


def cv(result: CrossValidation, *, ax: Any = None) -> Drawing:
    """Draw the held-out deviance against alpha, one standard error each way, and the choices."""
    canvas.require(result, CrossValidation, "the result of cv")
    ax, alphas, blue = canvas.axes(ax), result.alphas, canvas.colour(0)
    ax.set_xscale("log")
    low, high = result.deviance - result.se, result.deviance + result.se
    artists = {
        "band": ax.fill_between(alphas, low, high, color=blue, alpha=0.2, linewidth=0),
        "line": ax.plot(alphas, result.deviance, ".-", color=blue, markersize=4)[0],
    }
    marks = _chosen(ax, result)
    canvas.legend(ax, {"± one standard error": artists["band"], **marks})
    at = np.unique(np.linspace(0, len(alphas) - 1, COUNTS).round().astype(int))
    artists["counts"] = top = ax.secondary_xaxis("top")
    top.set_ticks(alphas[at], [f"{count:,}" for count in result.path.nonzero[at]])
    top.minorticks_off()
    top.set_xlabel("coefficients that are not zero")
    canvas.label(ax, "alpha", "mean held-out deviance")
    return Drawing(ax, artists | marks)


def _chosen(ax: Any, result: CrossValidation) -> dict[str, Any]:
    return {
        "alpha": ax.axvline(result.alpha, color=canvas.INK, linestyle="--", linewidth=1),
        "alpha_1se": ax.axvline(result.alpha_1se, color=canvas.INK, linestyle=":", linewidth=1),
    }
