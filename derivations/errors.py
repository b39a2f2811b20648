"""The exceptions that a derivation raises."""

from collections.abc import Iterator
from contextlib import contextmanager


class DerivationError(ValueError):
    """A density cannot be used, or a step of its derivation failed or could not be decided."""


class NotExponentialFamily(DerivationError):
    """The density is not an exponential family in the parameter given."""


@contextmanager
def explained(failure: str, advice: str = "") -> Iterator[None]:
    """Turn a failure of SymPy or mpmath, which may be any exception, into a `DerivationError`."""
    try:
        yield
    except (DerivationError, MemoryError):
        raise
    except Exception as error:
        cause = " ".join(str(error).split())
        cause = cause if isinstance(error, TimeoutError) else f"{type(error).__name__}: {cause}"
        raise DerivationError(f"{failure}: {cause}" + f". {advice}" * bool(advice)) from error
