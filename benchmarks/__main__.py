"""Print the tables of docs/speed.md."""

import argparse
import platform
from collections.abc import Callable
from functools import partial
from importlib.metadata import version

import numpy as np

import glmkit
from benchmarks import classifiers, contest, fits, memory, penalised, several

PACKAGES = ("glmkit", "numba", "numpy", "scikit-learn", "statsmodels", "glum", "adelie")
TALL = {"rows": 1_000_000, "columns": 50}
LOG_LINK = {"rows": 1_000_000, "columns": 20}
SEVERAL = {"rows": 200_000, "columns": 20}

# By name: a description, the ratio to reach, and the contest for a random generator.
WORKLOADS: dict[str, tuple[str, int, Callable[..., contest.Contest]]] = {
    "tall": ("Logistic, 1M × 50", 8, partial(fits.logistic, **TALL)),
    "fortran": ("The same, Fortran order", 8, partial(fits.logistic, **TALL, order="F")),
    "errors": ("The same, with standard errors", 5, partial(fits.logistic, **TALL, cov="model")),
    "broad": ("Logistic, 100k × 500", 4, partial(fits.logistic, rows=100_000, columns=500)),
    "softmax": (
        "Softmax, 200k × 50, 10 classes",
        5,
        partial(fits.softmax, rows=200_000, columns=50, count=10),
    ),
    "poisson": ("Poisson, 1M × 20", 6, partial(fits.log_link, **LOG_LINK, power=1)),
    "gamma": ("Gamma, 1M × 20", 6, partial(fits.log_link, **LOG_LINK, power=2)),
    "tweedie": ("Tweedie, 1M × 20", 6, partial(fits.log_link, **LOG_LINK, power=1.5)),
    "claims": (
        "Claim counts from a formula, 1M rows, 1,000 levels",
        5,
        partial(fits.claims, rows=1_000_000),
    ),
    "sparse": (
        "Sparse ridge logistic, 200k × 50k",
        3,
        partial(penalised.sparse_ridge, rows=200_000, columns=50_000, entries=50),
    ),
    "path-tall": (
        "Logistic lasso path, 50k × 300",
        2,
        partial(penalised.lasso_path, rows=50_000, columns=300),
    ),
    "path-wide": (
        "Logistic lasso path, 1k × 20k",
        2,
        partial(penalised.lasso_path, rows=1_000, columns=20_000),
    ),
    "gaussian-tall": (
        "Gaussian lasso path, 50k × 300",
        2,
        partial(penalised.lasso_path, rows=50_000, columns=300, family="gaussian"),
    ),
    "gaussian-wide": (
        "Gaussian lasso path, 1k × 20k",
        2,
        partial(penalised.lasso_path, rows=1_000, columns=20_000, family="gaussian"),
    ),
    "theta": (
        "Negative binomial, θ estimated, 200k × 20",
        5,
        partial(several.negative_binomial, **SEVERAL),
    ),
    "beta": ("Beta, 200k × 20", 5, partial(several.beta, **SEVERAL)),
    "ordinal": ("Ordinal, 200k × 20, 5 levels", 5, partial(several.ordinal, **SEVERAL, count=5)),
    "perceptron": (
        "Perceptron, 10 epochs, 200k × 50",
        2,
        partial(classifiers.perceptron, rows=200_000, columns=50),
    ),
    "svm": ("Linear SVM to 1e-3, 200k × 50", 2, partial(classifiers.svm, rows=200_000, columns=50)),
    "medium": ("Logistic, 10k × 20", 3, partial(fits.logistic, rows=10_000, columns=20)),
    "small": ("Logistic, 200 × 5", 2, partial(fits.small_logistic, rows=200, columns=5)),
    "summary": ("Formula to printed summary, 200 rows", 2, partial(fits.formula_summary, rows=200)),
    "startup": (
        "New process: import and a small fit",
        1,
        partial(fits.new_process, rows=200, columns=5),
    ),
}


def main() -> None:
    names = [*WORKLOADS, "memory"]
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", help=f"any of {', '.join(names)}; by default, all")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    if strange := set(arguments.names) - set(names):
        parser.error(f"unknown workloads: {', '.join(sorted(strange))}")
    chosen = arguments.names or names

    packages = ", ".join(f"{name} {version(name)}" for name in PACKAGES)
    print(f"{glmkit.get_threads()} threads, Python {platform.python_version()}, {packages}\n")
    print("| Workload | glmkit (ms) | Fastest peer | Peer (ms) | Ratio | Target |")
    print("|---|--:|---|--:|--:|--:|")
    for name, (description, target, build) in WORKLOADS.items():
        if name in chosen:
            outcome = contest.run(build(np.random.default_rng(arguments.seed)))
            ours, theirs = (
                f"{t * 1e3:,.{2 if t < 0.01 else 0}f}" for t in (outcome.ours, outcome.theirs)
            )
            ratio = f"{outcome.theirs / outcome.ours:.1f}×"
            print(
                f"| {description} | {ours} | {outcome.peer} | {theirs} | {ratio} | {target}× |",
                flush=True,
            )
    if "memory" in chosen:
        print("", *memory.report(np.random.default_rng(arguments.seed)), sep="\n")


if __name__ == "__main__":
    main()
