"""Generalized linear models, fitted with kernels derived from their densities."""

from glmkit.crossvalidation import CrossValidation, cv
from glmkit.errors import (
    AliasingWarning,
    BoundaryWarning,
    ConvergenceError,
    DataChangedError,
    GlmkitWarning,
    InputError,
    ModelTooLargeError,
    SeparationWarning,
)
from glmkit.families import export, family
from glmkit.fitting import fit
from glmkit.paths import Path, path
from glmkit.results import Fit, compare, load
from glmkit.threads import get_threads, set_threads

__version__ = "0.1.0"

__all__ = [
    "AliasingWarning",
    "BoundaryWarning",
    "ConvergenceError",
    "CrossValidation",
    "DataChangedError",
    "Fit",
    "GlmkitWarning",
    "InputError",
    "ModelTooLargeError",
    "Path",
    "SeparationWarning",
    "compare",
    "cv",
    "export",
    "family",
    "fit",
    "get_threads",
    "load",
    "path",
    "set_threads",
]
