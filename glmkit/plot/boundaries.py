"""Decision boundaries in the plane of two variables."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
from matplotlib.colors import LinearSegmentedColormap, to_rgb
from matplotlib.lines import Line2D

from glmkit.aliases import Floats
from glmkit.classifiers import SVM
from glmkit.errors import GlmkitWarning, InputError
from glmkit.kernels.pulls import CORNER
from glmkit.plot import canvas, rows
from glmkit.plot.canvas import Drawing
from glmkit.results import Fit

GRID = 400  # cells a side: enough to hide the steps in a separated fit's boundary
PADDING = 0.06  # of the data's range
MOST_POINTS, FEWEST_OF_A_CLASS = 2000, 50
MOST_CLASSES = 20
LEGEND_WIDTH = 80  # characters
TINT = 0.42  # how much of a class's colour shades the region where it is certain


@dataclass(frozen=True, eq=False)
class _Plane:
    """A grid over two variables."""

    sample: rows.Sample
    names: Sequence[str]
    x: Floats
    y: Floats

    def evaluate(self, model: rows.Model, method: str) -> Floats:
        """A model's method on the grid: (GRID, GRID), and a last axis if it has several values."""
        cells = (side.ravel() for side in np.meshgrid(self.x, self.y))
        values = rows.answer(model, method, self.sample, dict(zip(self.names, cells, strict=True)))
        return values.reshape(GRID, GRID, *values.shape[1:])

    def contour(self, ax: Any, values: Floats, levels: Sequence[float], **style: Any) -> Any:
        values = np.where(np.isinf(values), np.sign(values), values)
        return ax.contour(self.x, self.y, values, levels, colors=canvas.INK, zorder=3, **style)

    def image(self, ax: Any, values: Floats, **options: Any) -> Any:
        extent = (self.x[0], self.x[-1], self.y[0], self.y[-1])
        return ax.imshow(values, origin="lower", extent=extent, aspect="auto", zorder=0, **options)


def boundary(
    models: Any,
    X: Any = None,
    y: Any = None,
    *,
    variables: Sequence[str | int] | None = None,
    shade: bool = True,
    ax: Any = None,
) -> Drawing:
    """Draw where classifiers change their answer, over the rows and the probabilities.

    Parameters
    ----------
    models : model, list or dict
        Results of `fit`, `perceptron` or `svm`, with the same classes. A dict's keys name them.
    X, y : optional
        The rows to show, as arrays or a table. A table that holds the response needs no `y`.
        By default, the training rows of the first `Fit`.
    variables : two names or positions, optional
        By default, the first two numeric variables. Others are held at typical values.
    shade : bool
        Shade by the probabilities of the first model that has any.

    Returns
    -------
    Drawing
        Its artists are "shading", "points" (by class), "boundaries" and "margins" (by model).
    """
    named = rows.named(models, rows.kind)
    listed = _comparable(list(named.values()))
    classes, sample = listed[0].classes or (), rows.sample(listed, X, y)
    plane = _plane(sample, listed, variables)
    ax, artists = canvas.axes(ax), dict[str, Any]()
    if shade and (fits := [model for model in listed if isinstance(model, Fit)]):
        artists["shading"] = _shade(ax, plane, fits[0])
    if (sample.y % 1 > 0).any():
        classes = ("mostly failures", "mostly successes")
    artists["points"], notes = _points(ax, plane, classes)

    artists["boundaries"], artists["margins"], keys = {}, {}, {}
    for k, (name, model) in enumerate(named.items()):
        dashes = canvas.line(k)["linestyle"]
        decisions = _decisions(plane, model)
        artists["boundaries"][name] = [
            plane.contour(ax, values, [0], linestyles=[dashes], linewidths=1.6)
            for values in decisions
        ]
        keys[name] = Line2D([], [], color=canvas.INK, linestyle=dashes, linewidth=1.6)
        if isinstance(model, SVM):
            artists["margins"][name] = plane.contour(
                ax, decisions[0], [-CORNER, CORNER], linestyles="-", linewidths=0.5, alpha=0.5
            )
            keys[f"{name} margin"] = Line2D([], [], color=canvas.INK, linewidth=0.5, alpha=0.5)
        if not any((values > 0).any() and (values < 0).any() for values in decisions):
            notes.append(f"no {name} boundary in view")
    ax.set(xlim=plane.x[[0, -1]], ylim=plane.y[[0, -1]])
    if set(rows.coding(listed[0]).variables) - set(plane.names):
        notes.append("other variables at typical values")
    canvas.label(ax, *plane.names)
    if notes:
        style = {"ha": "right", "va": "bottom", "fontsize": "x-small", **canvas.PLAIN}
        ax.text(0.99, 0.01, "\n".join(notes), transform=ax.transAxes, **style)
    _legend(ax, listed[0], artists["points"], keys if len(keys) > 1 else {})
    return Drawing(ax, artists)


def _comparable(models: list[Any]) -> list[rows.Model]:
    for model in models:
        if rows.kind(model) and model.classes is None:
            raise InputError(f"the {model.family} family has no classes: use plot.effect")
        if len(model.classes) > MOST_CLASSES:
            raise InputError(f"at most {MOST_CLASSES} classes can be told apart in a plot")
        if model.classes != models[0].classes:
            raise InputError(f"the models' classes differ: {models[0].classes}, {model.classes}")
        if rows.coding(model).labelled != rows.coding(models[0]).labelled:
            raise InputError("the models must all be fitted to arrays, or all to tables")
    return models


def _plane(sample: rows.Sample, models: list[rows.Model], chosen: Sequence[Any] | None) -> _Plane:
    own = rows.coding(models[0]).variables
    if chosen is None:
        names = list(islice(filter(sample.is_number, own), 2))
    else:
        at = dict(enumerate(own))
        names = [chosen] if isinstance(chosen, str) else [at.get(name, name) for name in chosen]
    if len(set(names)) != 2 or len(names) != 2 or not all(map(sample.is_number, names)):
        raise InputError(
            f"a boundary needs two numeric variables, not {names}. For one, use plot.effect"
        )
    ends = np.array([[np.nanmin(v), np.nanmax(v)] for v in map(sample.values, names)], float)
    room = [PADDING * (high - low or abs(high) or 1.0) for low, high in ends]
    padded = ends + np.outer(room, [-1, 1])
    if all(_is_defined(model, sample, dict(zip(names, padded, strict=True))) for model in models):
        ends = padded
    return _Plane(sample, names, *np.linspace(ends[:, 0], ends[:, 1], GRID).T)


def _is_defined(model: rows.Model, sample: rows.Sample, values: dict[str, Floats]) -> bool:
    """A formula's splines and logarithms may have no value just beyond the data."""
    with warnings.catch_warnings(action="error", category=GlmkitWarning):
        try:
            rows.answer(model, "classify", sample, values)
        except (InputError, GlmkitWarning):
            return False
    return True


def _decisions(plane: _Plane, model: rows.Model) -> list[Floats]:
    """Surfaces that are 0 on the boundary: one, or one for each class, where it has a rival."""
    if not isinstance(model, Fit) or model.family not in rows.SEVERAL:
        return [plane.evaluate(model, "decision_function")]
    chances = np.moveaxis(plane.evaluate(model, "predict"), -1, 0)
    # Each class is drawn against the later ones only, so that dashes are not drawn over.
    surfaces = []
    for k in range(len(chances) - 1):
        later = chances[k + 1 :].max(axis=0)
        hidden = chances[:k].max(axis=0, initial=0.0) > np.maximum(chances[k], later)
        surfaces.append(np.where(hidden, np.nan, chances[k] - later))
    return surfaces


def _shade(ax: Any, plane: _Plane, fit: Fit) -> Any:
    classes, chances = fit.classes or (), plane.evaluate(fit, "predict")
    tints = 1 - TINT * (1 - np.array([to_rgb(canvas.colour(k)) for k in range(len(classes))]))
    if chances.ndim == 3:  # The likeliest class's colour, fading to white as it loses its lead.
        ranked = np.sort(np.nan_to_num(chances), axis=-1)
        lead = (ranked[..., -1] - ranked[..., -2])[..., None]
        return plane.image(ax, 1 - lead * (1 - tints[chances.argmax(axis=-1)]))
    colours = LinearSegmentedColormap.from_list("chance", [tints[0], "white", tints[1]])
    image = plane.image(ax, chances, cmap=colours, vmin=0, vmax=1)
    bar = ax.figure.colorbar(image, ax=ax, ticks=[0, 0.25, 0.5, 0.75, 1], fraction=0.05, pad=0.02)
    bar.set_label(rows.mean_name(fit), **canvas.PLAIN)
    bar.outline.set_visible(False)
    return image


def _points(ax: Any, plane: _Plane, classes: Sequence[Any]) -> tuple[dict[Any, Any], list[str]]:
    """A random share of each class, but never so few that a rare one disappears."""
    sample, random, drawn, count = plane.sample, np.random.default_rng(0), {}, 0
    present = (sample.weights > 0) & np.isfinite(sample.y)
    x, y, total = *map(sample.values, plane.names), int(present.sum())
    size = float(np.clip(5000 / max(total, 1), 8, 36))
    for k, name in enumerate(classes):
        members = np.flatnonzero(present & (np.round(sample.y) == k))
        allowed = max(len(members) * MOST_POINTS // max(total, 1), FEWEST_OF_A_CLASS)
        if len(members) > allowed:
            members = random.choice(members, allowed, replace=False)
        style = {
            "marker": canvas.marker(k),
            "edgecolors": "white",
            "linewidths": size / 70,
            "clip_on": False,
        }
        drawn[name] = ax.scatter(x[members], y[members], size, canvas.colour(k), zorder=2, **style)
        count += len(members)
    return drawn, [f"{count:,} of {total:,} rows"] * (count < total)


def _legend(ax: Any, model: rows.Model, points: dict[Any, Any], lines: dict[Any, Any]) -> None:
    title = rows.coding(model).response_name
    keys = {
        f"{title} = {name}" if not isinstance(name, str) else name: Line2D(
            [], [], linestyle="", marker=canvas.marker(k), color=canvas.colour(k), markersize=5
        )
        for k, name in enumerate(points)
    }
    entries = keys | lines
    lines_needed = 1 + sum(6 + len(canvas.shortened(name)) for name in entries) // LEGEND_WIDTH
    across = -(-len(entries) // lines_needed)
    spacing = {"borderaxespad": 0.1, "columnspacing": 1.2, "handletextpad": 0.5}
    canvas.legend(ax, entries, loc="lower left", bbox_to_anchor=(0, 1), ncols=across, **spacing)
