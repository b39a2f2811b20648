import numpy as np
import pytest
from numpy.testing import assert_allclose

from glmkit.data.formula import learn
from glmkit.errors import GlmkitWarning, InputError

# The second row lacks y, and still counts towards means and knots, as it does in R.
DATA = {
    "x": [1, 2, 4, None, 7, 11, 16, 22],
    "full": [1, 2, 4, 5, 7, 11, 16, 22],
    "y": [1, None, 3, 4, 5, 6, 7, 8],
}
# From R's model.matrix(lm(y ~ term)): the row with x = 4, and a new row with x = 25.
FROM_R = {
    "scale(x)": ([-0.641940738766369], [2.05421036405238]),
    "poly(full, 2)": (
        [-0.231455024943138, -0.0214641445965755],
        [0.848668424791506, 1.19231218906074],
    ),
    "bs(x, df=4, extrapolation='extend')": (
        [0.706632653061224, 0.158163265306122, 0.0102040816326531, 0],
        [-0.00408163265306125, 0.0995918367346939, -0.823510204081633, 1.728],
    ),
    "ns(x, df=3)": (
        [-0.134594855270357, 0.467827995063408, -0.290375996935909],
        [-0.482892690513219, 0.454898911353033, 1.02799377916019],
    ),
    "ns(x, knots=[10, 5])": (
        [-0.160768600810464, 0.474833642434811, -0.278350755910062],
        [-0.485086342229199, 0.422291993720565, 1.06279434850863],
    ),
}


@pytest.mark.parametrize("term", FROM_R)
def test_transforms_agree_with_r(term, dense):
    encoder, encoded = learn(f"y ~ 0 + {term}", DATA)
    new = encoder.encode({"x": 25, "full": 25})
    assert_allclose([dense(encoder, encoded)[1], dense(encoder, new)[0]], FROM_R[term], atol=1e-13)


def test_b_splines_warn_when_extrapolated_but_not_for_a_derivative_at_the_edge():
    encoder, _ = learn("y ~ bs(x, df=4)", DATA)
    assert encoder.encode({"x": 22 + 1e-4}).parts[0][0, -1] == pytest.approx(1, abs=1e-4)
    with pytest.warns(GlmkitWarning, match="extrapolated to 25, outside its range 1 to 22"):
        assert encoder.encode({"x": 25}).parts[0][0, -1] == pytest.approx(1.728)
    with pytest.raises(InputError, match="beyond"):
        learn("y ~ bs(x, df=4, extrapolation='raise')", DATA)[0].encode({"x": 25})


def test_logarithms_and_powers_of_ten():
    parts = learn("y ~ log(x, 2) + log(x, base=4) + exp10(x)", {"y": [1, 2], "x": [2, 4]})[1].parts
    assert_allclose(parts, np.array([[1, 2], [0.5, 1], [100, 10_000]]))
