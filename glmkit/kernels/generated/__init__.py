"""One module for each built-in family.

Generated from the catalogue. Do not edit: run `python -m glmkit.regenerate`.
"""

NAMES = (
    "bernoulli",
    "binomial",
    "multinomial",
    "gaussian",
    "poisson",
    "gamma",
    "inverse_gaussian",
    "negative_binomial",
    "tweedie",
    "quasipoisson",
    "quasibinomial",
    "exponential",
    "geometric",
    "zero_truncated_poisson",
)
