"""Newton's step from a factorised Hessian, kept useful between Hessians by BFGS updates."""

from dataclasses import dataclass, field

import numpy as np
from scipy.linalg import lapack

from glmkit.aliases import Floats

# Rounding in XᵀWX is magnified by its condition number. Below this, standard errors keep 7 digits.
WORST_CONDITION = 1e8
# Ridges to try on a Hessian that cannot be factorised, relative to its diagonal.
RIDGES = (1e-12, 1e-8, 1e-4, 1.0)
MEMORY = 20  # BFGS updates kept


@dataclass(slots=True)
class Factor:
    """H = (U / scale)ᵀ (U / scale), where scaling gives H a unit diagonal."""

    upper: Floats
    scale: Floats
    definite: bool  # False if a ridge had to be added
    well_conditioned: bool
    updates: list[tuple[Floats, Floats, float]] = field(default_factory=list)

    def solve(self, vector: Floats) -> Floats:
        """H⁻¹ vector, with the updates applied by the two-loop recursion."""
        if not len(vector):
            return vector
        shares = []
        for step, change, product in reversed(self.updates):
            shares.append(step @ vector / product)
            vector = vector - shares[-1] * change
        result = lapack.dpotrs(self.upper, vector * self.scale)[0] * self.scale
        for step, change, product in self.updates:
            result += (shares.pop() - change @ result / product) * step
        return result

    def step(self, coef: Floats, gradient: Floats) -> tuple[Floats, float]:
        ascent = self.solve(gradient)
        return -ascent, max(float(gradient.dot(ascent)), 0.0)

    def learn(self, step: Floats, change: Floats) -> None:
        if (product := float(step @ change)) > 0:
            self.updates = [*self.updates[1 - MEMORY :], (step, change, product)]

    def log_determinant(self) -> float:
        return 2 * float(np.log(self.upper.diagonal() / self.scale).sum())

    def inverse_root(self) -> Floats:
        """R, with H⁻¹ = R Rᵀ."""
        return lapack.dtrtri(self.upper)[0] * self.scale[:, None] if len(self.scale) else self.upper


def factorise(hessian: Floats) -> Factor | None:
    """The Cholesky factor, or None if the matrix is not positive definite."""
    diagonal = hessian.diagonal()
    if not len(diagonal):  # A limiting model can have nothing left to estimate.
        return Factor(hessian, diagonal, True, True)
    if np.count_nonzero(diagonal > 0) < len(diagonal):
        return None
    scale = diagonal**-0.5
    scaled = hessian * scale
    scaled *= scale[:, None]
    # It is symmetric, and LAPACK takes Fortran's order without a copy.
    upper, failed = lapack.dpotrf(scaled if scaled.flags.fortran else scaled.T, overwrite_a=1)
    # Scaling leaves ‖U‖ near 1, so the norm of its inverse is what matters.
    reciprocal = 0.0 if failed else lapack.dpocon(upper, 1.0)[0]
    return Factor(upper, scale, True, reciprocal * WORST_CONDITION > 1) if reciprocal > 0 else None


def factorise_with_ridge(hessian: Floats) -> Factor:
    """A factor that gives a descent direction, for a semidefinite matrix."""
    diagonal = np.abs(np.nan_to_num(hessian.diagonal(), posinf=0.0))
    diagonal[diagonal == 0] = diagonal.max() or 1.0
    for ridge in RIDGES:
        if factor := factorise(hessian + np.diag(ridge * diagonal)):
            return Factor(factor.upper, factor.scale, False, False)
    return Factor(np.eye(len(diagonal)), diagonal**-0.5, False, False)
