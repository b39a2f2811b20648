"""One module for each built-in family, and one for the inverse links.

Generated from the catalogue. Do not edit: run `python -m glmkit.regenerate`.
"""

NAMES = (
    "bernoulli",
    "binomial",
    "multinomial",
    "ordinal",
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
    "beta",
)
# The module with two predictors.
PAIRS = {
    "gaussian": "gaussian_pair",
    "gamma": "gamma_pair",
    "inverse_gaussian": "inverse_gaussian_pair",
    "negative_binomial": "negative_binomial_pair",
    "beta": "beta",
}
