"""Plots of models, on matplotlib. Each takes `ax=`, and returns a `Drawing`."""

from importlib.util import find_spec

if find_spec("matplotlib") is None:
    raise ImportError("glmkit.plot needs matplotlib: pip install matplotlib")

from glmkit.plot.boundaries import boundary
from glmkit.plot.canvas import Drawing
from glmkit.plot.checks import calibration, qq, residuals
from glmkit.plot.curves import convergence, links, losses, pulls
from glmkit.plot.estimates import effect, forest
from glmkit.plot.penalties import cv, path

__all__ = [
    "Drawing",
    "boundary",
    "calibration",
    "convergence",
    "cv",
    "effect",
    "forest",
    "links",
    "losses",
    "path",
    "pulls",
    "qq",
    "residuals",
]
