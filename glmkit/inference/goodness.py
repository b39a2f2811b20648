"""Deviances and the log-likelihood. Only `misfit` ever depends on X, through the solver's sums."""

from dataclasses import replace
from functools import reduce

import numpy as np

from glmkit.aliases import Floats, Indices
from glmkit.data.design import Design
from glmkit.dataset import Dataset
from glmkit.families import Family
from glmkit.families.shape import is_paired
from glmkit.model import Model, Training
from glmkit.observations import Observations
from glmkit.solve.likelihood import maximise
from glmkit.solve.problem import Block, Problem, deviance_offset
from glmkit.solve.solution import Solution

ENDLESS = 1e150  # an η that stands for infinity, and can still be squared


def misfit(problem: Problem, solution: Solution) -> tuple[float, float]:
    """The deviance and Pearson's statistic.

    With a second predictor there is no saturated model, and the deviance is −2 log-likelihood.
    """
    family, solved = problem.family, solution.problem
    deviance, pearson = solution.misfit
    deviance -= deviance_offset(solved)
    if is_paired(family):
        return deviance, pearson
    if solution.limit is not None and family.predictors == 1:
        rest = solution.limit.blocks.total(_separated_misfit)
        deviance, pearson = deviance + float(rest[0]), pearson + float(rest[1])
    return max(deviance, 0.0), pearson


def _separated_misfit(blocks: tuple[Block, Block]) -> Floats:
    """A row that left the limiting model still has a misfit if no mean can reach its y."""
    block, limit = blocks
    gone = limit.row_weights < block.row_weights
    eta = np.inf * block.family.recession(block.y[gone]).astype(np.float64)[None]
    return unit_misfit(block.family, eta, block.y[gone]) @ block.row_weights[gone]


@np.errstate(all="ignore")
def unit_misfit(family: Family, eta: Floats, y: Floats) -> Floats:
    """Each row's deviance and squared Pearson residual (2, rows), with their limits at η = ±inf."""
    values = family.evaluate(family.misfit, np.clip(eta, -ENDLESS, ENDLESS), y)
    if (offset := family.deviance_offset(y)) is not None:
        values[0] -= offset
    values[np.isinf(eta).any(axis=0) & ~np.isfinite(values)] = 0.0
    return np.maximum(values, 0.0)


def measures(model: Model, training: Training) -> dict[str, float]:
    dataset = training.dataset
    return {"null_deviance": null_deviance(dataset), "loglik": loglik(dataset, model.deviance)}


def refit(problem: Problem) -> tuple[float, int]:
    """The deviance and rank."""
    solution = maximise(problem, information=False)
    return misfit(problem, solution)[0], solution.estimate.rank


def null_deviance(dataset: Dataset) -> float:
    """The deviance with only the offset and each predictor's intercept or cut, if it has one."""
    problem, responses = dataset.problem, dataset.responses.problem
    if not len(ones := np.flatnonzero(problem.design.is_ones)):
        return responses.total(_offset_deviance)
    return refit(responses.map(_only_ones, ones))[0]


def _only_ones(block: Block, ones: Indices) -> Block:
    design = reduce(Design.beside, [Design.of([], len(block.y), intercept=True)] * len(ones))
    free = None if block.free is None else block.free[:, ones]
    return replace(block, design=design, fitted=block.identified, free=free)


def _offset_deviance(block: Block) -> float:
    """The deviance with no coefficients at all."""
    family, eta = block.family, block.offset
    eta = np.zeros((family.predictors, len(block.y))) if eta is None else eta
    if is_paired(family):
        loss = family.evaluate(family.score, eta, block.y)[0]
        return 2 * float(block.weighed(loss - family.log_base(block.y)).sum())
    return float(block.weighed(unit_misfit(family, eta, block.y)[0]).sum())


@np.errstate(all="ignore")
def loglik(dataset: Dataset, deviance: float) -> float:
    """The saturated model's log-likelihood, less half the scaled deviance."""
    family = dataset.problem.family
    if not family.has_likelihood:
        return np.nan
    if family.predictors > 1 or family.response == "binary":
        return -deviance / 2
    dispersion = deviance / dataset.problem.tally.observations if family.has_dispersion else 1.0
    if not dispersion:
        return np.inf
    saturated = dataset.responses.blocks.total(_saturated_loglik, dispersion)
    return float(saturated - deviance / (2 * dispersion))


def _saturated_loglik(observations: Observations, dispersion: float) -> float:
    block, family = observations.problem, observations.problem.family
    present = block.row_weights > 0
    # A row's weight is partly a precision, inside its density, and partly a count of that density.
    inside = np.ones(np.count_nonzero(present))
    if family.has_dispersion:
        inside = block.single_weights[present]
    elif family.response == "proportion":
        inside = observations.trials[present]
    saturated = family.saturated_loglik(block.y[present], inside / dispersion)
    return float((saturated * block.row_weights[present] / inside).sum())
