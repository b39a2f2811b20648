"""What the solver hands back, in the caller's own columns."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from glmkit.aliases import Floats, Mask
from glmkit.data.design import Design
from glmkit.errors import ConvergenceError, DataChangedError
from glmkit.families import Family
from glmkit.families.recession import limit_each, limit_eta
from glmkit.kernels import blocks, review, sweep
from glmkit.solve import separation
from glmkit.solve.basis import Basis
from glmkit.solve.cholesky import Factor, factorise, factorise_with_ridge
from glmkit.solve.margins import ZERO
from glmkit.solve.newton import Goal
from glmkit.solve.objective import Ask, Objective, Point
from glmkit.solve.problem import Block, Problem, linear
from glmkit.solve.stint import Stint
from glmkit.threads import over_rows

# The barrier stops this near the edge, so a coefficient this small beside the others is zero.
BARRIER_REMNANT = 1e-10

_NOTHING = np.empty((0, 0))


@dataclass(eq=False)
class Estimate:
    """Fitted coefficients (fitted predictors, columns), with all that prediction needs.

    `direction` and the probes are scaled so that a product with a row below `ZERO` is rounding.
    """

    status: str
    fitted: NDArray[np.int64]  # the predictors that have coefficients
    finite: Floats
    aliased: Mask  # (columns,)
    rank: int  # the number of coefficients, less the aliased ones
    shown: Floats  # `finite`, with ±inf for what diverges and NaN for what is undetermined
    alias_probe: Floats | None = None  # (1 or fitted, columns): gives 0 to a row that is determined
    direction: Floats | None = None
    limit_probe: Floats | None = None  # likewise, for a row that `direction` gives 0

    def eta(
        self, family: Family, design: Design, offset: Floats | None, apart: bool = False
    ) -> Floats:
        """Every predictor (predictors, rows): ±inf in the limit, and NaN where undetermined.

        `apart` takes the limit of each by itself, rather than as the means need them.
        """

        def product(coef: Floats) -> Floats:
            return linear(design, coef, self.fitted, family.predictors)

        eta = product(self.finite)
        if offset is not None:
            eta += offset
        if self.direction is not None and self.limit_probe is not None:
            drift, loose = product(self.direction), product(self.limit_probe)
            limit = limit_each if apart else partial(limit_eta, family)
            eta = limit(eta, drift, loose, ZERO)
        if self.alias_probe is not None:
            eta = np.where(np.abs(design.times(self.alias_probe)) > ZERO, np.nan, eta)
        return eta


@dataclass(eq=False, slots=True)
class Solution:
    """An estimate, and the well-conditioned problem that it solves, for whatever needs the rows."""

    estimate: Estimate
    problem: Problem  # in working columns, without any separated rows
    coef: Floats  # in working columns
    matrix: Any  # (columns, working columns); None for a penalised fit
    root: Floats | None  # the inverse information in the working coefficients is root @ root.T
    point: Point
    losses: list[float]
    limit: separation.Limit | None = None

    @property
    def misfit(self) -> tuple[float, float]:
        """The weighted sums of the family's two misfit outputs."""
        return self.point.sums[sweep.DEVIANCE], self.point.sums[sweep.PEARSON]

    def lift(self, vectors: Floats) -> Floats:
        """Vectors (free working coefficients, k) as vectors (fitted × columns, k)."""
        problem, count = self.problem, vectors.shape[1]
        if problem.free is None and len(problem.fitted) == 1:
            return self.matrix.dot(vectors)
        lifted = self.matrix @ problem.padded(vectors).reshape(*problem.shape, count)
        lifted = (
            np.moveaxis(problem.released(np.moveaxis(lifted, -1, 0)), 0, -1)
            if problem.anchored
            else lifted
        )
        return lifted.reshape(len(lifted) * len(self.matrix), count)

    def require_unchanged(self) -> None:
        self._require(self.problem.total(_review, review.NO_RESIDUALS, _NOTHING, _NOTHING))

    def residuals(self, wanted: review.Residuals) -> Floats:
        """Residuals (1, rows) of rows in memory, from the pass that checks them for edits."""
        block = self.problem.sample
        found = np.empty((1, block.design.rows))
        self._require(_review(block, wanted, block.design.stored_coef(self.coef), found))
        return found

    def _require(self, checksum: int) -> None:
        if checksum % 2**64 != self.point.checksum:
            raise DataChangedError(
                "the data has been edited since the fit, and this needs it as it was: "
                "fit again, or fit on a copy"
            )


def _review(block: Block, wanted: review.Residuals, stored: Floats, residuals: Floats) -> int:
    design, response = block.design, block.response
    storage = design.storage

    def task(start: int, stop: int) -> int:
        memory = blocks.workspace(storage, review.SPARE_ROWS)
        return int(review.review(storage, memory, start, stop, response, wanted, stored, residuals))

    return sum(over_rows(task, design.rows, design.pass_cost(1), storage.height))


def conclude(
    stint: Stint,
    goal: Goal,
    base: Basis | None = None,
    aliases: Floats | None = None,
    limit: separation.Limit | None = None,
) -> Solution:
    """The solution at a settled stint, which ran on `base`'s columns if that is given."""
    problem = stint.basis.problem
    point, coef, root = _last_look(stint, goal)
    matrix = stint.basis.matrix if base is None else base.matrix @ stint.basis.matrix
    finite = problem.released(coef.dot(matrix.T))
    if base is None or aliases is None:
        estimate = Estimate(
            "converged", problem.fitted, finite, np.zeros(len(matrix), bool), problem.size, finite
        )
    else:
        estimate = _qualified(finite, base, aliases, limit, stint.on_boundary)
    return Solution(estimate, problem, coef, matrix, root, point, stint.run.losses, limit)


def _last_look(stint: Stint, goal: Goal) -> tuple[Point, Floats, Floats | None]:
    """The report, coefficients and inverse information, with another pass only if one is needed."""
    problem, run = stint.basis.problem, stint.run
    family, point, flat = problem.family, run.point, run.coef
    canonical = family.expected is family.observed
    # The run's factor serves if it is the information at the end, as a constant one always is.
    reuse = run.model.stride == 1 and canonical and (family.quadratic or point.ask.stride == 1)
    expected = family.expected_is_exact  # Otherwise the information is the observed one.
    informed = reuse or (point.ask.stride == 1 and point.ask.expected == expected)
    if not point.ask.report or (goal.information and not informed):
        ask, objective = Ask(int(goal.information), expected, report=True), Objective(problem)
        point, reuse = objective.evaluate(flat, ask), False
        if not point.valid:  # The last step, too small to matter, crossed the edge.
            point, flat = objective.evaluate(run.point.coef, ask), run.point.coef
    if not point.valid:
        raise ConvergenceError("the optimum could not be evaluated in float64")
    root = None
    if goal.information and reuse and isinstance(run.model.metric, Factor):
        root = run.model.metric.inverse_root()
    elif goal.information and point.hessian is not None:
        root = (factorise(point.hessian) or factorise_with_ridge(point.hessian)).inverse_root()
    return point, problem.matrix(flat), root


def _qualified(
    finite: Floats, base: Basis, aliases: Floats, limit: separation.Limit | None, on_boundary: bool
) -> Estimate:
    """The estimate where columns may be aliased, and the optimum on the edge or at infinity."""
    problem = base.problem

    def original(coef: Floats) -> Floats:
        return problem.released(base.original(coef))

    def unit(coef: Floats) -> Floats:
        return coef / (np.abs(coef) @ base.reach).sum()

    if on_boundary:
        sizes = np.abs(finite) * base.reach
        finite = np.where(sizes > BARRIER_REMNANT * sizes.max(axis=1, keepdims=True), finite, 0.0)
    aliased = ~np.isin(np.arange(finite.shape[1]), base.kept)
    shown = np.where(aliased, np.nan, finite)
    alias_probe = direction = limit_probe = None
    if len(aliases):
        alias_probe = unit(separation.mixture(aliases * base.reach)[None] / base.reach)
        if problem.free is not None:  # A row may be determined in one predictor and not another.
            alias_probe = alias_probe * base.free
    if limit is not None:
        # How far rounding could move a coefficient, for each unit that it moves the margins.
        sensitivity = np.linalg.norm(original(np.moveaxis(limit.orthonormal, -1, 0)), axis=0)
        vectors = original(np.concatenate([limit.direction[None], limit.null]))
        involved = np.abs(vectors) > sensitivity * limit.rounding[:, None, None]
        shown[involved.any(axis=0)] = np.nan
        shown[involved[0]] = np.copysign(np.inf, vectors[0][involved[0]])
        direction, limit_probe = vectors[0], unit(original(separation.mixture(limit.null)))
    status = "boundary" if on_boundary or limit else "converged"
    status = "separated" if limit and not limit.plateau else status
    return Estimate(
        status,
        problem.fitted,
        finite,
        aliased,
        problem.size,
        shown,
        alias_probe,
        direction,
        limit_probe,
    )
