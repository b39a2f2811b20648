"""Generalized linear models, fitted with kernels derived from their densities."""

import importlib
from typing import Any

from glmkit.classifiers import SVM, NotSeparatedWarning, Perceptron, perceptron, svm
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
    "SVM",
    "AliasingWarning",
    "BoundaryWarning",
    "ConvergenceError",
    "CrossValidation",
    "DataChangedError",
    "Fit",
    "GlmkitWarning",
    "InputError",
    "ModelTooLargeError",
    "NotSeparatedWarning",
    "Path",
    "Perceptron",
    "SeparationWarning",
    "compare",
    "cv",
    "export",
    "family",
    "fit",
    "get_threads",
    "load",
    "path",
    "perceptron",
    "set_threads",
    "svm",
]


def __getattr__(name: str) -> Any:
    """Load `glmkit.plot`, and so matplotlib, only when it is used."""
    if name != "plot":
        raise AttributeError(f"module 'glmkit' has no attribute {name!r}")
    return importlib.import_module("glmkit.plot")
