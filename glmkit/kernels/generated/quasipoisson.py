"""Kernels of the quasi-Poisson family.

Generated from the catalogue. Do not edit: run `python -m glmkit.regenerate`.
"""

from math import inf

from glmkit.kernels.generated.poisson import IDENTITY, INVERSE, LOG, SQRT
from glmkit.kernels.records import FamilyCode, Range

# mypy: allow-untyped-defs
# fmt: off


FAMILY = FamilyCode(
    name='quasipoisson',
    parameter='mu',
    response='number',
    support=Range(0.0, inf, closed=(True, False)),
    constants={},
    has_dispersion=True,
    closed_deviance=True,
    edges=(0.0,),
    links={
        'log': LOG,
        'identity': IDENTITY,
        'sqrt': SQRT,
        'inverse': INVERSE,
    },
)
