"""Made-up data of the benchmarks' shapes."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import signal, sparse, special

CORRELATION = 0.6  # between neighbouring columns
FACTOR_LEVELS = (600, 250, 80, 30, 20, 10, 6, 4)
FACTORS = " + ".join(f"f{k}" for k in range(len(FACTOR_LEVELS)))
CLAIMS = f"claims ~ {FACTORS} + offset(log(years))"  # the model of `policies`


def features(random: np.random.Generator, rows: int, columns: int) -> Any:
    noise = random.standard_normal((rows, columns))
    noise[:, 1:] *= (1 - CORRELATION**2) ** 0.5
    return np.ascontiguousarray(signal.lfilter([1], [1, -CORRELATION], noise, axis=1))


def words(random: np.random.Generator, rows: int, columns: int, entries: int) -> Any:
    """A sparse matrix whose columns are used as unevenly as words are."""
    shares = 1 / np.arange(10, columns + 10)
    chosen = random.choice(columns, rows * entries, p=shares / shares.sum()).astype(np.int32)
    starts = np.arange(0, len(chosen) + 1, entries, dtype=np.int32)
    X = sparse.csr_array((random.exponential(0.3, len(chosen)), chosen, starts), (rows, columns))
    X.sum_duplicates()
    return X


def predictor(random: np.random.Generator, X: Any, spread: float, used: int | None = None) -> Any:
    """A linear predictor with this standard deviation, from `used` of the columns."""
    coef = random.standard_normal(X.shape[1])
    coef[random.permutation(X.shape[1])[used or X.shape[1] :]] = 0
    eta = X @ coef
    return eta * spread / eta.std()


def binary(random: np.random.Generator, X: Any, used: int | None = None) -> Any:
    return 1.0 * (random.random(X.shape[0]) < special.expit(predictor(random, X, 1.5, used) - 0.5))


def classes(random: np.random.Generator, X: Any, count: int) -> Any:
    eta = np.column_stack([predictor(random, X, 1.0) for _ in range(count)])
    return (eta + random.gumbel(size=eta.shape)).argmax(axis=1)


def amounts(random: np.random.Generator, X: Any, power: float) -> Any:
    """Poisson counts, gamma amounts, or sums of a Poisson number of gamma amounts."""
    mean = np.exp(predictor(random, X, 0.6) + 0.3)
    if power == 2:
        return random.gamma(2.0, mean / 2)
    counts = random.poisson(mean).astype(float)
    return counts if power == 1 else random.gamma(2 * counts, 0.5)


def policies(random: np.random.Generator, rows: int) -> pd.DataFrame:
    """Claim counts, exposures, and factors whose levels are far from equally common."""
    years = random.uniform(0.1, 1.0, rows)
    columns, eta = {}, np.log(0.2 * years)
    for k, levels in enumerate(FACTOR_LEVELS):
        shares = 1 / np.arange(5, levels + 5)
        codes = random.choice(levels, rows, p=shares / shares.sum())
        eta += random.normal(0, 0.2, levels)[codes]
        columns[f"f{k}"] = pd.Categorical.from_codes(codes, [f"L{j:03}" for j in range(levels)])
    return pd.DataFrame({**columns, "years": years, "claims": random.poisson(np.exp(eta))})
