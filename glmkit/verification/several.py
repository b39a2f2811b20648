"""The kernels of a family with two parameters, or with cuts, against the joint oracle."""

import functools

import numpy as np
import sympy as sp

from derivations.oracle import accuracy, joint
from derivations.oracle.accuracy import Error
from derivations.oracle.joint import PairOracle
from glmkit.families import Family

# Where an ordered class lies, from the middle of its link to the end of float64 for the logit.
DISTANCES = (1.0, 3.0, 8.0, 38.0, 700.0)
# The width of a class is 10 to a power between these.
WIDTHS = ((-12, -3), (-3, -0.5), (-0.5, 0), (0, 1.5))


def computed(family: Family, eta: np.ndarray, y: np.ndarray) -> dict[str, np.ndarray]:
    """What the family's kernels give, under the oracle's names."""
    score = family.evaluate(family.score, eta, y)
    return {
        "loss": score[0],
        "gradient": score[1:],
        "observed": family.evaluate(family.observed, eta, y),
        "expected": family.evaluate(family.expected, eta, y),
        "deviance": family.evaluate(family.misfit, eta, y)[0],
    }


def pair_errors(
    family: Family, oracle: PairOracle, reach: float, count: int, generator: np.random.Generator
) -> dict[str, Error]:
    """The worst errors over `count` random pairs of η, and where the mean is almost a response."""
    drawn = accuracy.sample_responses(oracle.entry.support, generator)
    ys = [y for y in drawn if not family.unsupported(np.array([y]))]
    etas = oracle.sample(reach, count, generator)
    if family.builtin:
        near = zip(np.resize(ys, count // 2), etas, strict=False)
        shares = 1 - 10 ** generator.uniform(-8, -1, count)
        etas += [
            [family.eta_of_mean(y * share), second]  # type: ignore[attr-defined]
            for (y, (_, second)), share in zip(near, shares, strict=False)
        ]
    return oracle.errors(functools.partial(computed, family), etas, ys)


def ordered_errors(
    family: Family, inverse: sp.Expr, count: int, generator: np.random.Generator
) -> dict[str, Error]:
    """The worst errors of three classes, in both tails and for cuts from close to far apart."""
    found = []
    for k in range(count):
        predictor, place = generator.uniform(-1, 1, 2) * DISTANCES[k % len(DISTANCES)]
        predictor = predictor if generator.integers(2) else -place
        width = 10 ** generator.uniform(*WIDTHS[k % len(WIDTHS)])
        eta = [float(x) for x in (predictor, predictor + place, predictor + place + width)]
        found += [each for y in range(3) for each in ordered_row(family, inverse, eta, y).items()]
    return accuracy.worst(found)


def ordered_row(family: Family, inverse: sp.Expr, eta: list[float], y: int) -> dict[str, Error]:
    """The worst errors in one row. Entries that concern another class's cut must be zero."""
    cuts = [None, *eta[1:], None]
    exact = joint.between_cuts(inverse, eta[0], cuts[y], cuts[y + 1])
    own = [0, *(j for j in (y, y + 1) if cuts[j] is not None)]
    triangle = [a * (a + 1) // 2 + b for a in own for b in own if b <= a]
    family, block = family.with_classes(len(eta)), np.c_[eta]
    values = computed(family, block, np.array([float(y)])) | {"mean": family.mean(block)[y]}
    for name, rows in (("gradient", own), ("observed", triangle)):
        whole = np.zeros((2, *values[name].shape), object)
        whole[:, rows] = exact[name]
        exact[name] = (whole[0], whole[1])
    exact["expected"] = exact["observed"]
    return accuracy.worst(joint.compare(exact, values, eta, [y]))
