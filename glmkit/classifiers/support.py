"""`svm`: the linear support vector machine."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

import numpy as np

from glmkit.aliases import Floats, Indices
from glmkit.classifiers import ascent, base, hinge
from glmkit.errors import InputError
from glmkit.threads import serial_blas

TIGHTEST = 1e-12  # A smaller relative gap would be lost in the rounding of the margins.


@dataclass(frozen=True, eq=False)
class SVM(base.Classifier):
    """The result of `glmkit.svm`.

    Attributes
    ----------
    status : "converged"
    alpha, objective : float
    gap : float
        The duality gap, as a share of `objective`. No hyperplane is better by more than this.
    iterations : int
        Newton steps or, for wide sparse data, epochs of dual ascent.
    support : array
        The positions, among the rows given, of the support vectors: the rows that pull.
    pulls : array
        For each of those: 1 inside the margin, and up to 1 on it. These are the dual solution.
    """

    alpha: float
    objective: float
    gap: float
    iterations: int
    support: Indices = field(repr=False)
    pulls: Floats = field(repr=False)


def svm(
    X: Any,
    y: Any = None,
    *,
    data: Any = None,
    alpha: float | None = None,
    tol: float = 1e-9,
    intercept: bool = True,
    weights: Any = None,
    frequency: Any = None,
    context: Mapping[str, Any] | None = None,
) -> SVM:
    """Minimise the mean hinge loss + alpha / 2 · ‖b‖², where b leaves out the intercept.

    Parameters
    ----------
    X, y, data, intercept, weights, frequency, context
        As for `glmkit.fit`. The columns are penalised in their own units.
    alpha : float, optional
        Other libraries' C is 1 / (alpha · Σ weights). The default makes that 1.
    tol : float
        The duality gap to reach, as a share of the objective.

    Raises
    ------
    ConvergenceError
        If that gap cannot be reached.

    Examples
    --------
    >>> result = svm([1.0, 2.0, 4.0, 5.0], ["no", "no", "yes", "yes"], alpha=0.01)
    >>> result.coef.round(6), result.support
    (array([-3.,  1.]), array([1, 2]))
    """
    if alpha is not None and not (isinstance(alpha, Real) and 0 < alpha < np.inf):
        raise InputError(f"alpha must be a positive number, not {alpha!r}")
    if not (isinstance(tol, Real) and TIGHTEST <= tol < 1):
        raise InputError(f"tol must be at least {TIGHTEST:g} and less than 1, not {tol!r}")
    extras = {"weights": weights, "frequency": frequency}
    examples = base.read(X, y, data, intercept, extras, context)
    alpha = 1 / examples.total_weight if alpha is None else float(alpha)

    design = examples.design
    with serial_blas(design.rows * design.columns):
        if (found := ascent.maximise(examples, alpha, tol)) is None:
            design = base.centred(design, examples.shares)
            problem = hinge.Problem(design, examples.signs, examples.shares, alpha)
            found = hinge.minimise(problem, tol)
    support = np.flatnonzero((found.pulls > 0) & (examples.shares > 0))
    return SVM(
        examples.coding,
        base.in_original_units(design, found.coef),
        examples.classes,
        "converged",
        alpha,
        found.objective,
        found.gap,
        found.iterations,
        support if examples.kept is None else np.flatnonzero(examples.kept)[support],
        found.pulls[support],
    )
