"""Workloads

The fits that have a target, each beside the fastest peer found.
"""

from collections.abc import Callable, Iterator
from functools import partial

from benchmarks import classifiers, contest, fits, penalised, several
from benchmarks.tables import Options, heading, line, milliseconds, ratio

TALL = {"rows": 1_000_000, "columns": 50}
LOG_LINK = {"rows": 1_000_000, "columns": 20}
SEVERAL = {"rows": 200_000, "columns": 20}

# The ratio to reach, and the contest for a random generator.
WORKLOADS: dict[str, tuple[int, Callable[..., contest.Contest]]] = {
    "Logistic, 1M × 50": (8, partial(fits.logistic, **TALL)),
    "Logistic, 1M × 50, Fortran order": (8, partial(fits.logistic, **TALL, order="F")),
    "Logistic, 1M × 50, with standard errors": (5, partial(fits.logistic, **TALL, cov="model")),
    "Logistic, 100k × 500": (4, partial(fits.logistic, rows=100_000, columns=500)),
    "Softmax, 200k × 50, 10 classes": (
        5,
        partial(fits.softmax, rows=200_000, columns=50, count=10),
    ),
    "Poisson, 1M × 20": (6, partial(fits.log_link, **LOG_LINK, power=1)),
    "Gamma, 1M × 20": (6, partial(fits.log_link, **LOG_LINK, power=2)),
    "Tweedie, 1M × 20": (6, partial(fits.log_link, **LOG_LINK, power=1.5)),
    "Claim counts from a formula, 1M rows, 1,000 levels": (5, partial(fits.claims, rows=1_000_000)),
    "Sparse ridge logistic, 200k × 50k": (
        3,
        partial(penalised.sparse_ridge, rows=200_000, columns=50_000, entries=50),
    ),
    "Logistic lasso path, 50k × 300": (2, partial(penalised.lasso_path, rows=50_000, columns=300)),
    "Logistic lasso path, 1k × 20k": (2, partial(penalised.lasso_path, rows=1_000, columns=20_000)),
    "Gaussian lasso path, 50k × 300": (
        2,
        partial(penalised.lasso_path, rows=50_000, columns=300, family="gaussian"),
    ),
    "Gaussian lasso path, 1k × 20k": (
        2,
        partial(penalised.lasso_path, rows=1_000, columns=20_000, family="gaussian"),
    ),
    "Negative binomial, θ estimated, 200k × 20": (5, partial(several.negative_binomial, **SEVERAL)),
    "Beta, 200k × 20": (5, partial(several.beta, **SEVERAL)),
    "Ordinal, 200k × 20, 5 levels": (5, partial(several.ordinal, **SEVERAL, count=5)),
    "Perceptron, 10 epochs, 200k × 50": (
        2,
        partial(classifiers.perceptron, rows=200_000, columns=50),
    ),
    "Linear SVM to 1e-3, 200k × 50": (2, partial(classifiers.svm, rows=200_000, columns=50)),
    "Sparse linear SVM to 1e-3, 50k × 20k": (
        2,
        partial(classifiers.sparse_svm, rows=50_000, columns=20_000),
    ),
    "Logistic, 10k × 20": (3, partial(fits.logistic, rows=10_000, columns=20)),
    "Logistic, 200 × 5": (2, partial(fits.small_logistic, rows=200, columns=5)),
    "Formula to printed summary, 200 rows": (2, partial(fits.formula_summary, rows=200)),
    "New process: import and a small fit": (1, partial(fits.new_process, rows=200, columns=5)),
}


def report(options: Options) -> Iterator[str]:
    yield heading(
        "Workload", "glmkit (ms)", "Fastest peer", "Peer (ms)", "Ratio", "Target", text=(0, 2)
    )
    for name, (target, build) in options.chosen(WORKLOADS).items():
        outcome = contest.run(build(options.random()))
        theirs = "> " * outcome.stopped + milliseconds(outcome.theirs)
        goal = f"{target}×" + ", missed" * (outcome.theirs < target * outcome.ours)
        yield line(name, milliseconds(outcome.ours), outcome.peer, theirs, ratio(outcome), goal)
