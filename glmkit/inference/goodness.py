"""Deviances and the log-likelihood. Only `misfit` ever depends on X, through the solver's sums."""

from dataclasses import replace
from functools import reduce

import numpy as np

from glmkit.data.columns import Floats
from glmkit.data.design import Design
from glmkit.families import Family
from glmkit.families.shape import is_paired
from glmkit.observations import Observations
from glmkit.solve.likelihood import maximise
from glmkit.solve.problem import Problem
from glmkit.solve.solution import Solution

ENDLESS = 1e150  # an η that stands for infinity, and can still be squared


@np.errstate(all="ignore")
def misfit(problem: Problem, solution: Solution) -> tuple[float, float]:
    """The deviance and Pearson's statistic.

    With a second predictor there is no saturated model, and the deviance is −2 log-likelihood.
    """
    family, solved = problem.family, solution.problem
    deviance, pearson = solution.misfit
    if is_paired(family):
        return deviance - 2 * float(solved.weighed(family.log_base(solved.y)).sum()), pearson
    if (offset := family.deviance_offset(solved.y)) is not None:
        deviance -= float(solved.weighed(offset).sum())
    if solution.estimate.status == "separated" and family.predictors == 1:
        # A row that left the limiting model still has a misfit if no mean can reach its y.
        gone = solved.row_weights < problem.row_weights
        y = problem.y[gone]
        limit = np.inf * family.recession(y).astype(np.float64)[None]
        rest = unit_misfit(family, limit, y) @ problem.row_weights[gone]
        deviance, pearson = deviance + float(rest[0]), pearson + float(rest[1])
    return max(deviance, 0.0), pearson


@np.errstate(all="ignore")
def unit_misfit(family: Family, eta: Floats, y: Floats) -> Floats:
    """Each row's deviance and squared Pearson residual (2, rows), with their limits at η = ±inf."""
    values = family.evaluate(family.misfit, np.clip(eta, -ENDLESS, ENDLESS), y)
    if (offset := family.deviance_offset(y)) is not None:
        values[0] -= offset
    values[np.isinf(eta).any(axis=0) & ~np.isfinite(values)] = 0.0
    return np.maximum(values, 0.0)


def null_deviance(problem: Problem) -> float:
    """The deviance with only the intercept, if there is one, and the offset."""
    if problem.free is not None:  # Each predictor keeps its own intercept, and cuts stay.
        if not problem.design.is_ones.any():
            return offset_deviance(problem)
        kept = np.flatnonzero(problem.design.is_ones)
        ones = [Design.of([], len(problem.y), intercept=True)] * len(kept)
        null = replace(problem, design=reduce(Design.beside, ones), free=problem.free[:, kept])
        return misfit(null, maximise(null, information=False))[0]
    if problem.design.intercept:
        design = Design.of([], len(problem.y), intercept=True)
        null = replace(problem, design=design, fitted=problem.identified, free=None)
        return misfit(null, maximise(null, information=False))[0]
    return offset_deviance(problem)


def offset_deviance(problem: Problem) -> float:
    """The deviance with no coefficients at all."""
    family, eta = problem.family, problem.offset
    eta = np.zeros((family.predictors, len(problem.y))) if eta is None else eta
    if is_paired(family):
        loss = family.evaluate(family.score, eta, problem.y)[0]
        return 2 * float(problem.weighed(loss - family.log_base(problem.y)).sum())
    return float(problem.weighed(unit_misfit(family, eta, problem.y)[0]).sum())


@np.errstate(all="ignore")
def loglik(observations: Observations, deviance: float) -> float:
    """The saturated model's log-likelihood, less half the scaled deviance."""
    problem, family = observations.problem, observations.problem.family
    if not family.has_likelihood:
        return np.nan
    if family.predictors > 1:
        return -deviance / 2
    dispersion = deviance / problem.observations if family.has_dispersion else 1.0
    if not dispersion:
        return np.inf
    present = problem.row_weights > 0
    # A row's weight is partly a precision, inside its density, and partly a count of that density.
    if family.has_dispersion:
        inside = observations.single_weights[present]
    else:
        inside = (
            observations.trials[present]
            if family.response == "proportion"
            else np.ones(present.sum())
        )
    saturated = family.saturated_loglik(problem.y[present], inside / dispersion)
    return float(
        (saturated * problem.row_weights[present] / inside).sum() - deviance / (2 * dispersion)
    )
