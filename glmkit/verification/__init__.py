"""Compare compiled kernels with the densities that they came from. This is `glmkit verify`."""

from glmkit.verification.report import Row, header
from glmkit.verification.suite import verify

__all__ = ["Row", "header", "verify"]
