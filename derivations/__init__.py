"""Checked derivations of exponential families, and the code generated from them."""

from derivations.derivation import Derivation, builtin, derive
from derivations.errors import DerivationError, NotExponentialFamily
from derivations.links import Link, Phi, link
from derivations.site import pages
from derivations.steps import Step

__all__ = [
    "Derivation",
    "DerivationError",
    "Link",
    "NotExponentialFamily",
    "Phi",
    "Step",
    "builtin",
    "derive",
    "link",
    "pages",
]
