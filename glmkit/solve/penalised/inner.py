"""Newton's step under a penalty: the minimum of a quadratic model plus that penalty."""

from collections import deque
from dataclasses import dataclass, field

import numpy as np

from glmkit.aliases import Floats
from glmkit.kernels.descent import ENOUGH, MOST_ROUNDS
from glmkit.solve.cholesky import MEMORY
from glmkit.solve.penalised.hessians import Bend, Formed, Implicit
from glmkit.solve.penalised.penalty import Penalty

SHORTER_STEPS = (1.0, 0.5, 0.1)


@dataclass
class ProximalMetric:
    """See `objective.Metric`. A fall of the model below `accuracy` is not worth having."""

    hessian: Formed | Implicit
    penalty: Penalty
    accuracy: float = 0.0
    guess: Floats | None = None
    well_conditioned: bool = True
    lessons: deque[tuple[Floats, Floats]] = field(default_factory=lambda: deque(maxlen=MEMORY))

    def learn(self, step: Floats, change: Floats) -> None:
        self.hessian.learn(step, change)
        self.lessons.append((step, change))

    def step(self, coef: Floats, gradient: Floats) -> tuple[Floats, float]:
        penalty, z, slope = self.penalty, coef.copy(), gradient.copy()
        if penalty.smooth:
            z += self._newton_move(z, slope)
        else:
            if self.guess is not None:
                self._try(z, slope, self.guess)
                self.guess = None
            if not self.hessian.settle(z, slope, penalty):
                self._alternate(coef, gradient, z, slope)
        step = z - coef
        return step, max(-float(gradient @ step) - penalty.change(coef, step), 0.0)

    def _alternate(self, coef: Floats, gradient: Floats, z: Floats, slope: Floats) -> None:
        """Move z towards the minimum, by sorting out the support and solving on it in turn."""
        penalty, fallen = self.penalty, 0.0
        for _ in range(MOST_ROUNDS):
            if self.hessian.sort_out(z, slope, penalty, self.accuracy) and self.accuracy:
                break
            # Each solve that is cut short shrinks the support, and the next goes on from there.
            whole = any(self._solve_support(z, slope) for _ in range(self.hessian.solves_in_a_row))
            before, step = fallen, z - coef
            fallen = -float((gradient + slope) @ step) / 2 - penalty.change(coef, step)
            if whole and fallen - before <= max(ENOUGH * fallen, self.accuracy):
                break

    def _newton_move(self, z: Floats, slope: Floats) -> Floats:
        """Newton's step over the coefficients that are neither held at 0 nor at a bound."""
        penalty, norms = self.penalty, self.penalty.norms(z)
        chosen = np.flatnonzero(penalty.support(z))
        norms = np.where(norms > 0, norms, 1.0)
        tension = penalty.lasso / norms
        bend = Bend(penalty.ridge + tension, np.sqrt(tension) * z / norms, penalty)
        move = np.zeros(len(z))
        move[chosen] = self.hessian.solve(chosen, bend, -(slope + bend.diagonal * z))
        return move

    def _solve_support(self, z: Floats, slope: Floats) -> bool:
        """Take as much of that step as lowers the model. False if the support was in its way."""
        penalty, move = self.penalty, self._newton_move(z, slope)
        # How much of the step each coefficient can take before it turns round or meets a bound.
        inward = -penalty.group_sums(z * move)
        to_zero = np.where(
            (penalty.lasso > 0) & (inward > 0), penalty.group_sums(z * z) / inward, np.inf
        )
        to_bound = np.where(
            move != 0, (np.where(move > 0, penalty.upper, penalty.lower) - z) / move, np.inf
        )
        nearest = min(to_zero.min(initial=1.0), to_bound.min(initial=1.0))
        for length in [
            *(s for s in SHORTER_STEPS if s > nearest),
            *(nearest * s for s in SHORTER_STEPS),
        ]:
            target = np.clip(
                np.where(to_zero <= length, 0.0, z + length * move), penalty.lower, penalty.upper
            )
            if self._try(z, slope, target):
                return nearest == 1
        return True

    def _try(self, z: Floats, slope: Floats, target: Floats) -> bool:
        """Move to the target if the model is lower there."""
        move = target - z
        change = self.hessian.times(move)
        if lower := bool((slope + change / 2) @ move + self.penalty.change(z, move) < 0):
            z[:] = target
            slope += change
        return lower
