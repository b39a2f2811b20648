"""One stint of Newton's method, in columns chosen to suit the rows' current weights."""

from collections.abc import Sequence
from dataclasses import dataclass

from glmkit.aliases import Floats
from glmkit.solve import basis as bases
from glmkit.solve.basis import Basis
from glmkit.solve.newton import Goal, Run
from glmkit.solve.objective import Objective
from glmkit.solve.starts import descend


@dataclass(slots=True)
class Stint:
    """A run, and the basis that leads from its columns to the caller's."""

    basis: Basis
    run: Run
    on_boundary: bool = False

    @property
    def coef(self) -> Floats:
        return self.basis.original(self.basis.problem.matrix(self.run.coef))

    @property
    def settled(self) -> bool:
        """Whether it converged, in columns that were as good as they can be made."""
        run = self.run
        return run.converged and (run.model.metric.well_conditioned or len(run.losses) <= 2)


def advance(
    base: Basis, starts: Sequence[Floats], goal: Goal, objective: type[Objective] = Objective
) -> Stint:
    """Run from the first valid one of `starts`. The last must be valid, if there are any."""
    basis = bases.reweighted(base, starts[-1]) if starts else bases.unchanged(base)
    return Stint(basis, descend(objective(basis.problem), goal, [basis.working(c) for c in starts]))
