"""Plots of what a fit estimates: a variable's effect, and the coefficients."""

from typing import Any

import numpy as np
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter

from glmkit.errors import InputError
from glmkit.plot import canvas, rows
from glmkit.plot.canvas import Drawing
from glmkit.results import Fit

# Each value on a curve is a pass over the rows, so large data gets fewer.
MOST_VALUES, FEWEST_VALUES, VISITS = 100, 25, 2 * 10**7
MOST_CURVES, MOST_ROWS = 12, 100
DODGE = 0.4  # of the space between two levels
SLANTED_PAST = 60  # characters in all the names under an axis


def effect(
    fit: Fit,
    variable: str,
    *,
    by: str | None = None,
    values: Any = None,
    level: float = 0.95,
    ax: Any = None,
) -> Drawing:
    """Draw the average prediction as one variable changes, with its confidence band.

    These are `Fit.adjusted_predictions`. A factor gets a point and an interval for each level.

    Parameters
    ----------
    by : str, optional
        A second variable, with a curve for each of its levels or quartiles.
    values : array, optional
        The values of `variable` to use. By default, its range or its levels.
    """
    canvas.require(fit, Fit, "the result of fit")
    if by == variable:
        raise InputError("by= must name another variable")
    sample = rows.sample([fit], None, None)
    numeric = sample.is_number(variable)
    if numeric:
        seen = sample.values(variable)[sample.weights > 0]
        numeric = values is not None or not np.isin(seen, (0, 1)).all()
        if numeric and values is None:
            count = min(max(VISITS // len(seen), FEWEST_VALUES), MOST_VALUES)
            values = np.linspace(seen.min(), seen.max(), count)
    table = fit.adjusted_predictions({variable: values} | ({by: None} if by else {}), level=level)
    others = list(range(1, table.index.nlevels))
    curves = {"effect": table}
    if others:
        groups = table.groupby(level=others if len(others) > 1 else 1, sort=False)
        curves = {_curve_name(key): group for key, group in groups}
    if len(curves) > MOST_CURVES:
        raise InputError(
            f"that makes {len(curves):,} curves, and at most {MOST_CURVES} are legible"
        )

    ax, artists = canvas.axes(ax), dict[str, Any](lines={}, bands={})
    for k, (name, curve) in enumerate(curves.items()):
        x, y = curve.index.get_level_values(0), curve["estimate"].to_numpy()
        low, high = curve[["lower", "upper"]].to_numpy().T
        if numeric:
            band = ax.fill_between(x, low, high, color=canvas.colour(k), alpha=0.2, linewidth=0)
            (line,) = ax.plot(x, y, **canvas.line(k))
        else:
            at = np.arange(len(x)) + DODGE * ((k + 0.5) / len(curves) - 0.5)
            band = ax.vlines(at, low, high, color=canvas.colour(k), linewidth=2)
            (line,) = ax.plot(at, y, canvas.marker(k), color=canvas.colour(k))
            _name_levels(ax, x)
        artists["lines"][name], artists["bands"][name] = line, band
    if others:
        canvas.legend(ax, artists["lines"], title=by)
    note = f"{100 * level:g}% confidence" if np.isfinite(table["se"]).any() else ""
    canvas.label(ax, variable, rows.mean_name(fit), note)
    return Drawing(ax, artists)


def _curve_name(key: Any) -> str:
    parts = key if isinstance(key, tuple) else (key,)
    return ", ".join(f"{part:.6g}" if isinstance(part, float) else str(part) for part in parts)


def _name_levels(ax: Any, levels: Any) -> None:
    canvas.name_ticks(ax.xaxis, levels)
    ax.set_xlim(-0.5, len(levels) - 0.5)
    if sum(len(str(level)) + 1 for level in levels) > SLANTED_PAST:
        for text in ax.get_xticklabels():
            text.set(rotation=45, horizontalalignment="right", rotation_mode="anchor")


def forest(
    fit: Fit,
    terms: Any = None,
    *,
    level: float = 0.95,
    exponentiate: bool = False,
    interval: str = "wald",
    ax: Any = None,
) -> Drawing:
    """Draw coefficients with their confidence intervals.

    `terms` names terms or coefficients, and by default is all but the intercepts. The other
    options are those of `Fit.table`. A coefficient with no finite value is labelled instead.
    """
    canvas.require(fit, Fit, "the result of fit")
    table = fit.table(level, exponentiate=exponentiate, interval=interval)
    if terms is not None:
        table = table.iloc[rows.coefficients(fit, [terms] if isinstance(terms, str) else terms)]
    elif not (intercepts := table.index.str.contains(r"(?:^|:)Intercept$")).all():
        table = table[~intercepts]
    if not 0 < len(table) <= MOST_ROWS:
        raise InputError(
            f"choose from 1 to {MOST_ROWS} coefficients with terms=, not {len(table):,}"
        )

    ax, at = canvas.axes(ax, 1.2 + 0.28 * len(table)), np.arange(len(table))
    estimate, low, high = table[["estimate", "lower", "upper"]].to_numpy().T
    least = 0.0 if exponentiate else -np.inf
    finite = (estimate > least) & (estimate < np.inf)
    if exponentiate:
        ax.set_xscale("log")
    canvas.guide(ax, x=float(exponentiate))
    artists = {
        "intervals": ax.hlines(at[finite], low[finite], high[finite], canvas.colour(0), lw=2),
        "points": ax.plot(estimate[finite], at[finite], "o", color=canvas.colour(0))[0],
        "notes": [_note(ax, row, estimate[row], least) for row in at[~finite]],
    }
    if exponentiate:
        _plain_ratios(ax)
    canvas.name_ticks(ax.yaxis, table.index)
    ax.set_ylim(len(table) - 0.5, -0.5)
    ax.tick_params(axis="y", length=0)
    note = f"{100 * level:g}% confidence" if np.isfinite(low).any() else ""
    canvas.label(ax, "exp(estimate)" if exponentiate else "estimate", "", note)
    return Drawing(ax, artists)


def _note(ax: Any, row: int, estimate: float, least: float) -> Any:
    place, side, words = 0.01, "left", "not determined"
    if estimate == np.inf:
        place, side, words = 0.99, "right", "diverges →"
    elif estimate == least:
        words = "← diverges"
    style = {"ha": side, "va": "center", "color": canvas.colour(1), "fontsize": "small"}
    return ax.text(place, row, words, transform=ax.get_yaxis_transform(), **style)


def _plain_ratios(ax: Any) -> None:
    """Label a logarithmic axis 0.5, 1, 2 and so on, not in powers of ten."""
    decades = np.ptp(np.log10(ax.get_xlim()))
    ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if decades < 3 else (1,)))
    if decades < 1:
        ax.xaxis.set_major_locator(LogLocator(subs="all"))
    ax.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
    ax.xaxis.set_minor_formatter(NullFormatter())
