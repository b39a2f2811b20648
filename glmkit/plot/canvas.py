"""What every plot shares: its axes, its colours, and text that stays as it was written."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from glmkit.errors import InputError

# Okabe and Ito's colours, which stay apart under the common kinds of colour blindness.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999")
DASHES = ("-", "--", "-.", ":", (0, (6, 1, 1, 1, 1, 1)))
MARKERS = "o^sDvPX"
INK, FAINT = "#222222", "#999999"
SIZE = (6.4, 4.4)  # inches
MOST_NAME = 40  # characters
PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}


@dataclass(frozen=True, eq=False)
class Drawing:
    """What a plot drew: its axes, and its matplotlib artists by name."""

    ax: Any
    artists: Mapping[Any, Any]

    @property
    def figure(self) -> Any:
        return self.ax.get_figure(root=True)

    def __repr__(self) -> str:
        return f"<Drawing: {', '.join(map(str, self.artists))}>"


def axes(ax: Any, height: float = SIZE[1]) -> Any:
    """The caller's axes, or new ones."""
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(figsize=(SIZE[0], height), layout="constrained")[1]
        ax.spines[["top", "right"]].set_visible(False)
    return ax


def colour(k: int) -> str:
    return COLOURS[k % len(COLOURS)]


def line(k: int) -> dict[str, Any]:
    """The style of the k-th line. Lines differ in more than their colour."""
    return {"color": colour(k), "linestyle": DASHES[k % len(DASHES)], "linewidth": 2}


def marker(k: int) -> str:
    return MARKERS[k % len(MARKERS)]


def guide(ax: Any, *, x: float | None = None, y: float | None = None) -> Any:
    """A faint reference line."""
    draw, at = (ax.axhline, y) if x is None else (ax.axvline, x)
    return draw(at, color=FAINT, linewidth=0.8, zorder=1)


def label(ax: Any, x: str, y: str, note: str = "") -> None:
    ax.set_xlabel(x, **PLAIN)
    ax.set_ylabel(y, **PLAIN)
    if note:
        ax.set_title(note, loc="right", fontsize="small", color="#555555", **PLAIN)


def name_ticks(axis: Any, names: Iterable[Any]) -> None:
    shown = [shortened(name) for name in names]
    axis.set_ticks(range(len(shown)), shown, **PLAIN)


def legend(ax: Any, entries: Mapping[Any, Any], **options: Any) -> None:
    """A legend of artists by name."""
    options = {"fontsize": "small", "framealpha": 0.9, "edgecolor": "none"} | options
    made = ax.legend(list(entries.values()), [shortened(name) for name in entries], **options)
    made.get_title().set_fontsize("small")
    for text in (*made.get_texts(), made.get_title()):
        text.set(**PLAIN)


def shortened(name: Any) -> str:
    """A long name loses its middle, since the levels of one term differ only at the end."""
    text, half = str(name), MOST_NAME // 2
    return text if len(text) <= MOST_NAME else f"{text[: half - 1]}…{text[-half:]}"


def require(value: Any, kind: Any, wanted: str) -> None:
    if not isinstance(value, kind):
        raise InputError(f"this plot takes {wanted}, not {type(value).__name__}")
