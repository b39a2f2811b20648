"""Deriving and the command line

These take no rows, and have no peer. Each is timed in a new process, imports included, so that
SymPy remembers nothing. Compiled kernels are in the cache.
"""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import glmkit
from benchmarks import contest
from benchmarks.tables import Options, heading, line

DERIVE = """
import sympy as sp, derivations
y, k = sp.symbols("y k")
positive = sp.Interval.open(0, sp.oo)
own = derivations.derive(k * y ** (-k - 1), y, support=sp.Interval(1, sp.oo), params={k: positive})
"""
FIT = "import glmkit; glmkit.fit([0, 1, 2, 3], [1.5, 3, 2, 4], family=own)"
EXPORT = "import glmkit; glmkit.export(own, 'pareto.py')"


def _command(text: str) -> tuple[str, list[str]]:
    return f"`glmkit {text}`", ["-m", "glmkit", *text.split()]


TASKS = dict(
    [
        ("`derive` a Pareto density", ["-c", DERIVE]),
        ("`derive` it and `export` its kernels", ["-c", DERIVE + EXPORT]),
        ("`derive` it, compile it and `fit`", ["-c", DERIVE + FIT]),
        _command("--version"),
        _command("derive bernoulli"),
        _command("derive gamma --second --kernel"),
        _command("verify poisson"),
        _command("demo"),
    ]
)
COMPILING = ("verify", "demo")  # These are run once beforehand, to fill the cache.


def report(options: Options) -> Iterator[str]:
    yield heading("Task", "Seconds")
    with tempfile.TemporaryDirectory() as folder:
        # The commands write into a spare folder, but must still find this copy of glmkit.
        env = os.environ | {"PYTHONPATH": str(Path(glmkit.__file__).parent.parent)}
        run = partial(subprocess.run, check=True, capture_output=True, cwd=folder, env=env)
        for name, arguments in options.chosen(TASKS).items():
            call = partial(run, [sys.executable, *arguments])
            if set(COMPILING) & set(arguments):
                call()
            yield line(name, f"{contest.seconds(call):.1f}")
