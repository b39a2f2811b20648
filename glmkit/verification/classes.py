"""The kernels of a family with a predictor for each class, against its mass function."""

import numpy as np

from derivations.catalog import Categorical
from derivations.oracle import accuracy, softmax
from derivations.oracle.accuracy import Error
from glmkit.families import Family

# Predictors from nearly tied to so far apart that all but one class underflows.
SPREADS = (1e-3, 1.0, 30.0, 700.0)


def errors(family: Family, entry: Categorical, generator: np.random.Generator) -> dict[str, Error]:
    """The worst errors at each spread, with y the likeliest class and with y any class."""
    found: list[tuple[str, Error]] = []
    for spread, likeliest in zip(SPREADS * 2, (True, False) * 2 + (False, True) * 2, strict=True):
        centre = generator.uniform(-1, 1) * (max(SPREADS) - spread) * generator.integers(2)
        eta = centre + generator.uniform(-spread, spread, family.predictors)
        y = eta.argmax() if likeliest else generator.integers(family.predictors)
        found += errors_at(family, entry, eta, int(y)).items()
    return accuracy.worst(found)


def errors_at(family: Family, entry: Categorical, eta: np.ndarray, y: int) -> dict[str, Error]:
    """The worst error of each quantity in one row."""
    classes, block, label = len(eta), np.c_[eta], np.array([float(y)])
    exact = np.array(softmax.categorical(entry, eta.tolist(), y))  # Values over slopes.
    loss, gradient, curvature = np.split(exact, [1, 1 + classes], axis=1)
    score = family.evaluate(family.score, block, label)
    pairs = {
        "loss": (score[:1], loss),
        "gradient": (score[1:], gradient),
        "observed": (family.evaluate(family.observed, block, label), curvature),
        # The curvature is free of y, so it is its own expectation.
        "expected": (family.evaluate(family.expected, block, label), curvature),
        "mean": (family.mean(block), np.array(softmax.probabilities(eta.tolist()))),
        "deviance": (family.evaluate(family.misfit, block, label)[:1], 2 * loss),
    }
    worst = {}
    for name, (values, (wanted, slopes)) in pairs.items():
        sizes = list(map(accuracy.ulps, values.ravel().tolist(), wanted, slopes))
        i = int(np.argmax(sizes))
        worst[name] = Error(sizes[i], eta.tolist(), y, float(values[i, 0]), float(wanted[i]))
    return worst
