"""`perceptron`: move the hyperplane towards each row that it gets wrong."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from glmkit.aliases import Floats, Indices
from glmkit.classifiers import base
from glmkit.data import arrays
from glmkit.data.columns import Coded, Sparse
from glmkit.data.design import Design
from glmkit.errors import GlmkitWarning, InputError, warn
from glmkit.kernels import blocks
from glmkit.kernels.classifiers import perceptron_epoch, spare_rows
from glmkit.threads import serial_blas

# By default, as many epochs as visit this many rows, within these limits.
VISITS, FEWEST_EPOCHS, MOST_EPOCHS = 10**7, 20, 5000
# A column whose spread is this small beside its mean is a constant, give or take rounding.
CONSTANT = 1e-11


class NotSeparatedWarning(GlmkitWarning):
    """The perceptron found no hyperplane that separates the classes, and kept its best."""


@dataclass(frozen=True, eq=False)
class Perceptron(base.Classifier):
    """The result of `glmkit.perceptron`.

    Attributes
    ----------
    status : {"separated", "not separated"}
    error : float
        The share of the training weight that is not strictly on its own side.
    epochs : int
    mistakes : array
        The number of updates in each epoch.
    """

    error: float
    epochs: int
    mistakes: NDArray[np.int64] = field(repr=False)


def perceptron(
    X: Any,
    y: Any = None,
    *,
    data: Any = None,
    epochs: int | None = None,
    seed: int = 0,
    standardize: bool = True,
    intercept: bool = True,
    weights: Any = None,
    frequency: Any = None,
    context: Mapping[str, Any] | None = None,
) -> Perceptron:
    """Run the perceptron until it separates two classes, or else return its best weights.

    Those are the ones with the fewest training errors, among the last and the average weights of
    each epoch. They come with a `NotSeparatedWarning`.

    Parameters
    ----------
    X, y, data, intercept, weights, frequency, context
        As for `glmkit.fit`. A row's weight multiplies its updates and its errors.
    epochs : int, optional
        The most passes over the rows. By default 5,000, falling to 20 as the rows grow.
    seed : int
        For the order of the rows.
    standardize : bool
        Update as if each dense column had mean 0 and standard deviation 1, so that its units do
        not matter. The coefficients are in the original units either way.

    Examples
    --------
    >>> result = perceptron([1.0, 2.0, 4.0, 5.0], ["no", "no", "yes", "yes"])
    >>> result.status, result.classify([0.0, 6.0]).tolist()
    ('separated', ['no', 'yes'])
    """
    if epochs is not None and not (isinstance(epochs, int | np.integer) and epochs >= 1):
        raise InputError(f"epochs must be a whole number, at least 1, not {epochs!r}")
    extras = {"weights": weights, "frequency": frequency}
    examples = base.read(X, y, data, intercept, extras, context)
    design, order = _without_factors(examples.design)
    epochs = epochs or min(max(VISITS // design.rows, FEWEST_EPOCHS), MOST_EPOCHS)

    with serial_blas(design.rows * design.columns):
        if standardize:
            design = _standardised(design, examples.shares)
        else:
            arrays.require_finite(design)
        signed = examples.signs * (examples.shares / examples.shares.max())
        best, error, mistakes = _train(design, signed, epochs, arrays.generator(seed))
    if error:
        warn(
            f"The perceptron did not separate the classes in {epochs:,} epochs. These are its best "
            f"weights, which get {100 * error:.3g}% of the training data wrong. If the classes "
            "overlap, use svm or a bernoulli fit; if not, raise epochs.",
            NotSeparatedWarning,
        )
    coef = base.in_original_units(design, best)[np.argsort(order)]
    status = "not separated" if error else "separated"
    return Perceptron(
        examples.coding, coef, examples.classes, status, error, len(mistakes), np.array(mistakes)
    )


def _without_factors(design: Design) -> tuple[Design, Indices]:
    """The dense columns and then the coded ones, as sparse ones; and which columns those are.

    An update adds a row of contrasts to the coefficients, so it must see that row itself.
    """
    order = np.argsort(~design.is_dense, kind="stable")
    if coded := [part for part in design.parts if isinstance(part, Coded)]:
        from scipy.sparse import csr_array

        entries = csr_array(Design.of(coded, design.rows, False).formed()).sorted_indices()
        dense = (part for part in design.parts if not isinstance(part, Coded))
        design = replace(design, parts=(*dense, Sparse(entries)))
    return design, order


def _standardised(design: Design, shares: Floats) -> Design:
    design = base.centred(design, shares)
    assert design.shift is not None
    spread = np.sqrt(design.moments(shares[None])[1][0])
    if not np.isfinite(spread).all():
        raise InputError("the squares of X's values overflow: rescale its columns")
    varies = spread > CONSTANT * np.abs(design.shift)
    scale = np.divide(1.0, spread, out=np.zeros(len(spread)), where=varies)
    return replace(design, scale=np.where(design.is_dense, scale, 1.0))


def _train(
    design: Design, signed: Floats, epochs: int, random: np.random.Generator
) -> tuple[Floats, float, list[int]]:
    """The best weights, their error, and each epoch's mistakes.

    Shuffling whole blocks, and the rows within a block, reads memory in order. An epoch's last and
    average weights are scored during the next, which saves a pass.
    """
    storage, total = design.storage, np.abs(signed).sum()
    firsts, places = np.arange(0, design.rows, storage.height), np.arange(storage.height)
    coef, rivals, order = np.zeros(design.columns), np.zeros((2, design.columns)), np.arange(2)
    memory = blocks.workspace(storage, spare_rows(storage, len(rivals)))
    best, least, mistakes = rivals[0], np.inf, []
    for epoch in range(epochs + 1):
        random.shuffle(firsts)
        random.shuffle(places)
        visited = places if epoch < epochs else places[:0]  # The last pass only scores.
        lag, errors = np.zeros(design.columns), np.zeros(len(rivals))
        count = perceptron_epoch(
            storage, memory, signed, firsts, visited, coef, lag, rivals, order, errors
        )
        if errors.min() < least:
            best, least = rivals[errors.argmin()], errors.min()
        if not least or epoch == epochs:
            break
        mistakes.append(count)
        rivals = np.array([coef, coef - lag])
    if not np.isfinite(coef).all():
        raise InputError("the perceptron's weights overflowed: rescale the columns of X")
    return best, float(least / total), mistakes
