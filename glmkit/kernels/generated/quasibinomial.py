"""Kernels of the quasi-binomial family.

Generated from the catalogue. Do not edit: run `python -m glmkit.regenerate`.
"""

from glmkit.kernels.generated.bernoulli import CAUCHIT, CLOGLOG, IDENTITY, LOG, LOGIT, PROBIT
from glmkit.kernels.records import FamilyCode, Range

# mypy: allow-untyped-defs
# fmt: off


FAMILY = FamilyCode(
    name='quasibinomial',
    parameter='mu',
    response='proportion',
    support=Range(0.0, 1.0, closed=(True, True)),
    constants={},
    has_dispersion=True,
    closed_deviance=True,
    edges=(0.0, 1.0),
    links={
        'logit': LOGIT,
        'probit': PROBIT,
        'cloglog': CLOGLOG,
        'cauchit': CAUCHIT,
        'log': LOG,
        'identity': IDENTITY,
    },
)
