"""Kernels of the exponential family.

Generated from the catalogue. Do not edit: run `python -m glmkit.regenerate`.
"""

from math import inf

from glmkit.kernels.elementary import log
from glmkit.kernels.generated.gamma import IDENTITY, INVERSE, LOG, SQRT
from glmkit.kernels.jit import inline
from glmkit.kernels.records import FamilyCode, Range

# mypy: allow-untyped-defs
# fmt: off


@inline
def saturated_loglik(precision, y):
    """The log density where the mean equals the observation."""
    total = 0 if y == 0 else -log(y) - 1
    return (total,)


FAMILY = FamilyCode(
    name='exponential',
    parameter='mu',
    response='number',
    support=Range(0.0, inf, closed=(True, False)),
    constants={},
    has_dispersion=False,
    closed_deviance=True,
    edges=(0.0,),
    saturated_loglik=saturated_loglik,
    links={
        'log': LOG,
        'identity': IDENTITY,
        'sqrt': SQRT,
        'inverse': INVERSE,
    },
)
