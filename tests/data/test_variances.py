import numpy as np
import pytest
from reference import assert_close

import glmkit


@pytest.mark.parametrize("shift", [0, 1e7])
@pytest.mark.parametrize("contrast", ["Treatment", "Sum"])
def test_many_levels_give_the_leverage_of_dense_algebra(contrast, shift):
    random = np.random.default_rng(0)
    g, x = np.arange(600) % 120, random.normal(size=600)
    rows = {"y": random.normal(size=600), "g": g, "x": x + shift}
    result = glmkit.fit(f"y ~ C(g, {contrast}) + x", rows, family="gaussian")
    expected = np.square(np.linalg.qr(np.c_[np.eye(120)[g], x]).Q).sum(axis=1)
    assert_close(result.leverage(), expected)
    assert_close(result.predict(rows, se=True)["se"] ** 2, expected * result.dispersion)
