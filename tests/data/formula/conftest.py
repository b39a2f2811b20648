import numpy as np
import pandas as pd
import pytest

from glmkit.data.columns import Coded


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    n = 120
    return pd.DataFrame(
        {
            "y": rng.poisson(3, n).astype(float),
            "x": rng.normal(size=n),
            "z": rng.uniform(1, 5, n),
            "k": rng.integers(1, 5, n),
            "a": rng.choice(["north", "east", "south"], n),
            "b": rng.choice(["lo", "hi"], n),
            "c": rng.choice(list("pqrs"), n),
            "flag": rng.random(n) < 0.5,
        }
    )


@pytest.fixture
def dense():
    """Multiply out the parts of a design."""

    def expand(part):
        if not isinstance(part, Coded):
            return part
        assert part.codes.dtype == np.int32
        assert (part.codes >= 0).all()
        columns = part.contrast.toarray()[part.codes]
        return columns if part.values is None else columns * part.values[:, None]

    def dense(encoder, encoded):
        ones = np.ones((encoded.rows, int(encoder.has_intercept)))
        return np.column_stack([ones, *map(expand, encoded.parts)])

    return dense
