"""The exceptions and warnings that glmkit raises."""


class InputError(ValueError):
    """An argument cannot be used. The message names it, and the first bad row and value."""


class ConvergenceError(RuntimeError):
    """The solver could not reach the optimum, so there is no fit to return."""


class DataChangedError(RuntimeError):
    """A result needs its data again, and the data has been edited or is no longer attached."""


class GlmkitWarning(UserWarning):
    """The base of glmkit's warnings."""


class AliasingWarning(GlmkitWarning):
    """Some columns are combinations of earlier ones, and have no coefficient."""


class SeparationWarning(GlmkitWarning):
    """The likelihood has no finite maximum, and the fit is its limit."""


class BoundaryWarning(GlmkitWarning):
    """The optimum lies on the edge of the valid range."""
