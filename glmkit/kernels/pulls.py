"""The losses of the margin and their derivatives, for the perceptron and the SVM.

Generated from derivations/margins.py. Do not edit: run `python -m glmkit.regenerate`.
"""

from glmkit.kernels.jit import inline

CORNER = 1.0  # the margin beyond which a row costs the SVM nothing


@inline
def perceptron_pull(margin: float) -> float:
    """Minus the slope of the perceptron's loss."""
    return 1.0 if margin <= 0 else 0.0


@inline
def hinge(shortfall: float) -> float:
    """The SVM's loss, for a margin this far short of the corner."""
    return max(0.0, shortfall)


@inline
def rounded_pull(shortfall: float, width: float) -> float:
    """The slope of the rounded hinge."""
    return 0.0 if shortfall <= 0 else shortfall / width if shortfall < width else 1.0


@inline
def rounded_curvature(shortfall: float, width: float) -> float:
    """Its second derivative."""
    return 0.0 if shortfall <= 0 else 1 / width if shortfall < width else 0.0
