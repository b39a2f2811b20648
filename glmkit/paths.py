"""`path`: penalised fits along a sequence of alphas."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import numpy as np

from glmkit import labelling, progress
from glmkit.aliases import Floats, Indices
from glmkit.data import arrays, feeds
from glmkit.data.inputs import Call
from glmkit.dataset import Dataset, gather
from glmkit.errors import DataChangedError, InputError
from glmkit.families import resolve
from glmkit.fitting import report
from glmkit.model import Training
from glmkit.observations import Choices
from glmkit.penalties import Settings
from glmkit.results import Fit
from glmkit.solve.penalised import conclusion, screening
from glmkit.solve.penalised.setup import Setup, prepare
from glmkit.solve.penalised.walker import Stop
from glmkit.threads import serial_blas

MOST_ALPHAS = 10_000
# How far an automatic grid falls, with more rows than columns and with fewer.
TALL_RATIO, WIDE_RATIO = 1e-4, 1e-2
# A ridge never reaches 0, so its grid starts where that of this l1_ratio would.
LEAST_L1_RATIO = 1e-3


class Path:
    """Penalised fits along a sequence of alphas, as `glmkit.path` returns them.

    Attributes
    ----------
    alphas, deviance, nonzero : array
        For each fit: its alpha, its deviance, and how many penalised coefficients are not 0.
    l1_ratio : float
    names : tuple of str
        The columns, intercept first.
    """

    def __init__(self, dataset: Dataset, setup: Setup, stops: list[Stop]) -> None:
        self._dataset, self._setup, self._stops = dataset, setup, stops
        self._checksum = conclusion.checksum(setup)
        self.alphas, self.l1_ratio = np.array([stop.alpha for stop in stops]), setup.terms.l1_ratio
        self.deviance = np.array([stop.deviance for stop in stops])

    @cached_property
    def nonzero(self) -> Indices:
        penalised = self._setup.terms.factor > 0
        return np.array([np.count_nonzero(s.coef[:, penalised[s.columns]]) for s in self._stops])

    def __repr__(self) -> str:
        return (
            f"<Path: {len(self.alphas)} alphas from {self.alphas[0]:.4g} to {self.alphas[-1]:.4g}>"
        )

    def __reduce__(self) -> Any:
        raise TypeError("a path refers to its training rows: pickle its .coef, or one .fit(alpha)")

    @property
    def names(self) -> tuple[str, ...]:
        return self._dataset.layout.coding.names

    @property
    def classes(self) -> tuple[Any, ...] | None:
        """The labels of a categorical response."""
        return self._dataset.layout.classes

    @cached_property
    def coef(self) -> Any:
        """A row for each alpha, in the caller's units.

        For a multinomial model, an array has the classes along a third axis, and a DataFrame has
        columns named ``class:column``.
        """
        values = conclusion.coefficients(self._setup, self._stops)
        if not self._dataset.layout.coding.labelled:
            return values[:, 0] if values.shape[1] == 1 else values.transpose(0, 2, 1)
        prefixes = [""] if values.shape[1] == 1 else [f"{label}:" for label in self.classes or ()]
        names = [prefix + name for prefix in prefixes for name in self.names]
        table = labelling.frame(values.reshape(len(values), -1), self.alphas)
        return table.set_axis(names, axis=1).rename_axis("alpha")

    def fit(self, alpha: float) -> Fit:
        """The fit at any alpha, as `glmkit.fit` would give it."""
        if not 0 < alpha < np.inf:
            raise InputError(f"alpha must be positive, not {alpha!r}")
        if conclusion.checksum(self._setup) != self._checksum:
            raise DataChangedError("the data has been edited since the path was fitted")
        with serial_blas(self._dataset.feed.size):
            training = Training(self._dataset, conclusion.solution(self._setup, alpha))
            return report(training, None, False, {"alpha": float(alpha), "l1_ratio": self.l1_ratio})


def path(
    X: Any,
    y: Any = None,
    *,
    family: Any,
    link: Any = None,
    data: Any = None,
    alphas: Any = 100,
    l1_ratio: float = 1.0,
    standardize: bool = True,
    penalty_factor: Any = None,
    groups: Any = None,
    bounds: Any = None,
    intercept: bool = True,
    weights: Any = None,
    frequency: Any = None,
    offset: Any = None,
    trials: Any = None,
    context: Mapping[str, Any] | None = None,
) -> Path:
    """Fit a penalised model at many alphas, each within 1e-6 of its optimal objective.

    `alphas` is a list, or how many to space evenly in the logarithm, downwards from the alpha at
    which the first coefficient enters. The other arguments are those of `fit`.

    Examples
    --------
    >>> X = [[1, 0], [2, 1], [3, 0], [4, 1], [5, 0], [6, 1]]
    >>> path(X, [1.1, 1.9, 3.2, 3.9, 5.1, 5.8], family="gaussian", alphas=4).nonzero
    array([0, 2, 2, 2])
    """
    settings = Settings(l1_ratio, standardize, penalty_factor, groups, bounds)
    extras = {"weights": weights, "frequency": frequency, "offset": offset, "trials": trials}
    chosen_family = resolve(family, link)
    feed = feeds.read(Call.of(X, y, data, intercept, extras, context), chosen_family.response)
    with working(feed) as bar:
        dataset = gather(feed, chosen_family, Choices(every_class=True))
        setup = prepare(dataset.problem, settings.terms(dataset.layout.coding))
        chosen = grid(setup, alphas)
        bar.total = len(chosen)
        return Path(dataset, setup, trace(setup, chosen, bar))


@contextmanager
def working(feed: feeds.Feed) -> Iterator[Any]:
    """The conditions that a path runs under. It gives a progress bar."""
    with np.errstate(all="ignore"), serial_blas(feed.size), progress.bar("fit") as bar:
        yield bar


def grid(setup: Setup, alphas: Any) -> Floats:
    if np.ndim(alphas):
        chosen = arrays.finite("alphas", alphas, len(alphas))
        arrays.require("alphas", chosen > 0, chosen, "must be positive")
    elif not isinstance(alphas, int | np.integer):
        raise InputError(f"alphas must be a list, or how many to choose, not {alphas!r}")
    if not 0 < (count := len(chosen) if np.ndim(alphas) else alphas) <= MOST_ALPHAS:
        raise InputError(f"there must be from 1 to {MOST_ALPHAS:,} alphas, not {count:,}")
    if np.ndim(alphas):
        return chosen
    if not (
        largest := screening.largest_alpha(
            setup.with_l1_ratio(max(setup.terms.l1_ratio, LEAST_L1_RATIO))
        )
    ):
        raise InputError(
            "no penalised column can enter the model, so every alpha gives the same fit"
        )
    problem = setup.problem
    ratio = TALL_RATIO if problem.tally.observations >= problem.design.columns else WIDE_RATIO
    return largest * np.geomspace(1, ratio, count)


def trace(setup: Setup, alphas: Floats, bar: Any) -> list[Stop]:
    """The optimum at each alpha, in the order given."""
    falling, places = np.unique(-alphas, return_inverse=True)
    stops = []
    for stop in screening.walk(setup, (-falling).tolist(), precise=False):
        stops.append(stop)
        bar.update()
    return [stops[place] for place in places]
