"""Kernels of the binomial family.

Generated from the catalogue. Do not edit: run `python -m glmkit.regenerate`.
"""

from math import pi

from glmkit.kernels.elementary import log
from glmkit.kernels.generated.bernoulli import CAUCHIT, CLOGLOG, IDENTITY, LOG, LOGIT, PROBIT
from glmkit.kernels.jit import inline
from glmkit.kernels.records import FamilyCode, Range
from glmkit.kernels.special import loggamma, stirling_error

# mypy: allow-untyped-defs
# fmt: off


@inline
def saturated_loglik(precision, y):
    """The log density where the mean equals the observation."""
    if y == 0 or y == 1:
        total = (
            loggamma(precision + 1) - loggamma(precision * y + 1) - loggamma(-precision * y
            + precision + 1)
        )
    else:
        total = (
            stirling_error(precision) - stirling_error(precision * y) - stirling_error(-precision
            * y + precision) + log(precision) / 2 - log(precision * y) / 2 - log(-precision * y
            + precision) / 2 - log(pi) / 2 - log(2) / 2
        )
    return (total,)


FAMILY = FamilyCode(
    name='binomial',
    parameter='phi',
    response='proportion',
    support=Range(0.0, 1.0, closed=(True, True)),
    constants={},
    has_dispersion=False,
    closed_deviance=True,
    edges=(0.0, 1.0),
    saturated_loglik=saturated_loglik,
    links={
        'logit': LOGIT,
        'probit': PROBIT,
        'cloglog': CLOGLOG,
        'cauchit': CAUCHIT,
        'log': LOG,
        'identity': IDENTITY,
    },
)
