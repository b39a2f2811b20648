"""The kernels of a family with one predictor against the oracle, at random and aimed points."""

import functools
import math

import numpy as np

from derivations.evaluate import ULP
from derivations.oracle import accuracy
from derivations.oracle.accuracy import Error, Evaluate
from derivations.oracle.scalar import HUGE, Oracle
from glmkit.families import Family

# A float64 scan is a thousand times cheaper than the oracle, so it goes first and picks suspects.
SCAN_POINTS = 20_000
# Over this share of η, a smooth function's second difference is far below its rounding.
SCAN_STEP = 2.0**-34
# The deviance cancels most where the mean is about this share away from y.
NEAR_RESPONSE = (1e-8, 1e-3)

_EXPONENT = math.log(HUGE)
# Where exp(η), exp(2η), exp(3η), exp(η²/2) and exp(exp(η)) leave the range of float64.
THRESHOLDS = (*(_EXPONENT / k for k in (1, 2, 3)), math.sqrt(2 * _EXPONENT), math.log(_EXPONENT))


def computed(
    family: Family, eta: np.ndarray, y: np.ndarray, mean: bool = True
) -> dict[str, np.ndarray]:
    """What the family's kernels give, under the oracle's names."""
    block = eta[np.newaxis]
    loss, gradient = family.evaluate(family.score, block, y)
    deviance, pearson = family.evaluate(family.misfit, block, y)
    values = {"loss": loss, "gradient": gradient}
    values["observed"] = family.evaluate(family.observed, block, y)[0]
    values["expected"] = family.evaluate(family.expected, block, y)[0]
    if mean:
        values["mean"] = family.mean(block)[0]
    if family.deviance_offset(y[:1]) is None:  # Otherwise it is the loss again, less a constant.
        values["deviance"] = deviance
    return values | {"pearson": pearson}


def errors(
    family: Family, oracle: Oracle, reach: float, count: int, generator: np.random.Generator
) -> dict[str, Error]:
    """The worst errors over `count` random η within `reach`, and the places most likely to fail."""
    evaluate = functools.partial(computed, family, mean=oracle.knows_mean)
    ys = responses(family, oracle, generator)
    scan = np.sort(accuracy.sample_etas(family.eta_range, reach, SCAN_POINTS, generator))
    aimed = [*_edges(family, generator), *_near_saturation(family, ys, generator)]
    etas = [
        *accuracy.sample_etas(family.eta_range, reach, count, generator),
        *(eta for eta in aimed if oracle.admits(eta) and scan[0] <= eta <= scan[-1]),
        *_suspects(evaluate, scan, ys, family.eta_range),
        *scan[[0, -1]],
    ]
    return accuracy.worst_errors(oracle, evaluate, np.unique(etas).tolist(), ys)


def responses(family: Family, oracle: Oracle, generator: np.random.Generator) -> list[float]:
    """Responses that a fit accepts, and for built-ins a fraction such as the solver may pass."""
    drawn = accuracy.sample_responses(oracle.support, generator)
    ys = [y for y in drawn if not family.unsupported(np.array([y]))]
    return [*ys, ys[0] + generator.uniform() * (ys[1] - ys[0])] if family.builtin else ys


def _edges(family: Family, generator: np.random.Generator) -> list[float]:
    """Both sides of each number that the kernels may branch on, and points near the thresholds."""
    kernels = (family.score, family.observed, family.expected)
    literals = [x for kernel in kernels for x in kernel.function.py_func.__code__.co_consts]
    numbers = np.unique([0.0, *(x for x in literals if isinstance(x, float))])
    gaps = np.spacing(np.maximum(abs(numbers), 1.0))
    thresholds = np.multiply.outer((1, -1), THRESHOLDS) * generator.uniform(
        1, 1.05, len(THRESHOLDS)
    )
    return [*numbers, *(numbers - gaps), *(numbers + gaps), *thresholds.flat]


def _near_saturation(
    family: Family, ys: list[float], generator: np.random.Generator
) -> list[float]:
    """Predictors whose mean is almost one of the responses."""
    statistics = generator.choice(family.statistic(np.array(ys)), 2, replace=False)
    return [family.start(t * (1 + share)) for t in statistics.tolist() for share in NEAR_RESPONSE]


def _suspects(
    evaluate: Evaluate, scan: np.ndarray, ys: list[float], eta_range: tuple[float, float]
) -> list[float]:
    """For each quantity, the η with the most rounding noise, and where it stops being finite."""
    room = np.minimum(1 + abs(scan), np.min([abs(scan - end) for end in eta_range], axis=0))
    step = np.maximum(2.0 ** np.floor(np.log2(SCAN_STEP * room)), np.spacing(abs(scan)))
    etas, y = np.broadcast_arrays(scan + np.multiply.outer((-1, 0, 1), step)[:, None], np.c_[ys])
    found = set()
    with np.errstate(all="ignore"):
        for values in evaluate(etas.ravel(), y.ravel()).values():
            before, here, after = values.reshape(etas.shape)
            scale = abs(here) + (1 + abs(scan)) * abs(after - before) / (2 * step)
            noise = abs((after - here) - (here - before)) / (ULP * scale + accuracy.UNDERFLOW)
            found.add(np.where(np.isfinite(noise), noise, 0.0).max(axis=0).argmax())
            finite = np.isfinite(here)
            rows, changes = np.nonzero(finite[:, 1:] != finite[:, :-1])
            broken = np.unique(changes + finite[rows, changes])
            if broken.size:
                found |= {broken[0], broken[-1], broken[abs(scan[broken]).argmin()]}
    return scan[sorted(found)].tolist()
