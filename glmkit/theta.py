"""The negative binomial's θ, estimated along with the coefficients.

As in R's glm.nb, the result is then the model with θ fixed at its estimate.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from glmkit.aliases import Floats
from glmkit.dataset import Dataset, gather
from glmkit.families import Family, resolve
from glmkit.families.shape import is_paired
from glmkit.model import Theta, Training
from glmkit.observations import USUAL
from glmkit.solve.likelihood import maximise
from glmkit.solve.problem import Block


def is_estimated(family: Family, dispersion: Any) -> bool:
    return dispersion is None and is_paired(family) and family.name == "negative_binomial"


@np.errstate(all="ignore")
def estimate(both: Dataset, link: Any, information: bool) -> tuple[Training, Theta]:
    """The fit at the best θ, from the observations of the model in which log θ is a predictor."""
    family = both.problem.family
    assert is_paired(family)
    joint = maximise(both.problem, information=False)
    # Counts that are all 0 say nothing of θ, and are as well described by the Poisson limit.
    theta = float(np.exp(np.nan_to_num(joint.estimate.shown[1, -1], nan=np.inf, posinf=np.inf)))
    if theta < np.inf:
        fixed = family.fixed(theta)
    else:
        fixed = resolve("poisson", family.link if family.builtin else Theta.link_in_limit(link))
    dataset = gather(both.feed, fixed, USUAL)
    solution = maximise(dataset.problem, information, guess=joint.estimate.finite[:1, :-1])
    found, se = solution.estimate, np.nan
    if theta < np.inf:
        se = float(theta / np.sqrt(joint.problem.total(_information, joint.coef)))
    elif found.status == "converged":
        found = replace(found, status="boundary")
    solution = replace(solution, estimate=found, losses=joint.losses)
    return Training(dataset, solution), Theta(theta, se)


def _information(block: Block, coef: Floats) -> float:
    """The observed information on log θ with the means held, as glm.nb has it."""
    curvature = block.family.evaluate(block.family.observed, block.eta(coef), block.y)[2]
    return float(block.weighed(curvature).sum())
