"""Choose, for each stretch of η, the cheapest formula that is accurate there.

In: a function of η, as a SymPy expression. Out: Python text, branching on η where it must.
Errors are measured in ulp of |f| + (1 + |η|)·|f′|, which is what rounding η alone would cost.
"""

import ast
import functools
import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import sympy as sp

from derivations.codegen.approximate import approximations
from derivations.codegen.arithmetic import LARGEST, Rounded, exact
from derivations.codegen.emit import RUNTIME
from derivations.codegen.grid import Grid
from derivations.codegen.printing import source
from derivations.codegen.rewrite import rewrites, with_exact_exponents
from derivations.evaluate import ULP

# Bounds are worst cases, so errors seen in practice are about half of these. They are not round
# numbers, so that no bound sits on a threshold, where machines might decide differently.
GOOD_ULPS = 6.1
TOLERATED_ULPS = 12.3
UNKNOWN_ULPS = 3e8
# Results smaller than this are judged against it, since their intermediates may be subnormal.
UNDERFLOW_FLOOR = 2.0**-1022 / ULP
# Costs, in arithmetic operations. A penalty is per point, and per doubling of the error.
CALL_COST, BRANCH_COST = 8, 6
CORE_PENALTY, FAR_PENALTY, MOST_DOUBLINGS = 4.0, 0.125, 30


@dataclass(frozen=True)
class Formula:
    """Python text for a function, and its error in ulp at each point of the grid."""

    text: str
    ulps: Any


@dataclass(frozen=True)
class Choices:
    """The formulas for one function, and its value on the grid: NaN where none is trusted."""

    formulas: tuple[Formula, ...]
    values: Any


@functools.lru_cache(maxsize=1024)
def choices(expression: sp.Expr, grid: Grid, tolerance: float = TOLERATED_ULPS) -> Choices:
    """Rewrite an expression in many ways, and fit polynomials where none is within `tolerance`."""
    trials = {}
    both = np.concatenate([grid.points, grid.points + grid.steps])
    for rewritten in dict.fromkeys(rewrites(expression, grid.variable)):
        if len(grid.settings) > 1:
            rewritten = with_exact_exponents(rewritten, grid.variable)
        if (text := source(rewritten)) not in trials:
            trials[text] = grid.evaluate(text, both)
    found = _judge(trials, grid)
    if len(grid.settings) > 1:
        return found
    allowed = {text: _is_compilable(text, grid) for text in trials}
    for low, high, reference in _gaps(found.formulas, grid, tolerance):
        function = functools.partial(_exact_value, reference, expression, grid)
        for start, end, text in approximations(function, low, high, grid):
            fitted = grid.evaluate(text, both)
            allowed[text] = (grid.points >= start) & (grid.points <= end) | allowed.get(text, False)
            errors = np.where(np.tile(allowed[text], 2), fitted.error, np.inf)
            trials[text] = Rounded(fitted.value, errors)
    found = _judge(trials, grid) if len(trials) > len(found.formulas) else found
    formulas = [Formula(f.text, np.where(allowed[f.text], f.ulps, np.nan)) for f in found.formulas]
    # Where every formula is far off, NaN makes the solver step back, and a wrong number would not.
    unknown = Formula("nan", np.where(grid.core, UNKNOWN_ULPS, np.inf))
    return Choices((*formulas, unknown), found.values)


def _is_compilable(text: str, grid: Grid) -> bool:
    names = {node.id for node in ast.walk(ast.parse(text)) if isinstance(node, ast.Name)}
    return names <= {*RUNTIME, "abs", grid.variable.name, *dict(grid.settings[0])}


def _exact_value(text: str, expression: sp.Expr, grid: Grid, point: Any) -> Any:
    calls = expression.atoms(sp.Function)
    implicit = {call.func.__name__: call.func._imp_ for call in calls if hasattr(call, "_imp_")}
    return exact(text, {grid.variable.name: point, **dict(grid.settings[0])}, implicit)


def _judge(trials: dict[str, Rounded], grid: Grid) -> Choices:
    """Put all errors on one scale, which is taken from the best formula at each point."""
    values, errors = (
        np.array([getattr(t, a) for t in trials.values()]) for a in ("value", "error")
    )
    best = np.argmin(errors, axis=0)[None]
    here, there = np.split(np.take_along_axis(values, best, 0)[0], 2, axis=-1)
    error, error_there = np.split(errors.min(axis=0), 2, axis=-1)
    with np.errstate(all="ignore"):
        change = np.fmax(np.abs(there - here) - error - error_there, 0.0)
        reach = np.abs(grid.points) + np.minimum(grid.room, 1.0)
        size = np.fmax(np.abs(here) - error, 0.0) + np.fmax(change * (reach / grid.steps), 0.0)
        unit = np.clip(size, UNDERFLOW_FLOOR, LARGEST) * ULP
        ulps = (errors[..., : grid.points.size] / unit).max(axis=1)
        trusted = np.where(error / unit < 2.0**MOST_DOUBLINGS, here, np.nan)
    return Choices(tuple(map(Formula, trials, ulps)), trusted)


def _gaps(
    formulas: Sequence[Formula], grid: Grid, tolerance: float
) -> Iterator[tuple[float, float, str]]:
    """Stretches that no formula serves, each with the formula that cancels least there."""
    least = np.min([formula.ulps for formula in formulas], axis=0)
    core = np.flatnonzero(grid.core)
    good = min(GOOD_ULPS, tolerance)
    for missed, run in itertools.groupby(core, lambda point: least[point] > good):
        points = list(run)
        if missed and least[points].max() > tolerance:
            first, last = points[0], points[-1]
            low = grid.low if first == core[0] else grid.points[first - 1]
            high = grid.high if last == core[-1] else grid.points[last + 1]
            near = slice(max(first - 1, 0), last + 2)
            best = min(formulas, key=lambda f: (_doublings(f.ulps[near]).sum(), len(f.text)))
            yield float(low), float(high), best.text


def _doublings(ulps: Any) -> Any:
    return np.ceil(np.log2(np.clip(ulps / GOOD_ULPS, 1.0, 2.0**MOST_DOUBLINGS)))


def stabilize(functions: Sequence[Choices], grid: Grid) -> list[str]:
    """Text for functions that are computed together, and so should share their calls.

    >>> eta = sp.Symbol("eta", real=True)
    >>> stabilize([choices(sp.log(1 + sp.exp(eta)), Grid(eta))], Grid(eta))
    ['log1p(exp(-abs(eta))) if eta < 0.0 else eta + log1p(exp(-abs(eta)))']
    """
    direct = _together([function.formulas for function in functions], grid)
    if not grid.low < 0 < grid.high:
        return direct
    folded = _together([list(_folded(function.formulas, grid)) for function in functions], grid)
    return min(direct, folded, key=lambda texts: _cost(f"[{', '.join(texts)}]", frozenset()))


def _folded(formulas: Sequence[Formula], grid: Grid) -> Iterator[Formula]:
    """Each formula for either sign of η, with its calls in |η|, for both signs to share."""
    for formula in formulas:
        for side in (-1, 1):
            ulps = np.where(side * grid.points >= 0, formula.ulps, np.nan)
            yield replace(formula, text=_fold(formula.text, grid.variable.name, side), ulps=ulps)


@functools.lru_cache(maxsize=4096)
def _fold(text: str, name: str, side: int) -> str:
    class Fold(ast.NodeTransformer):
        depth = 0

        def visit_Call(self, node: ast.Call) -> ast.AST:
            self.depth += 1
            self.generic_visit(node)
            self.depth -= 1
            return node

        def visit_Name(self, node: ast.Name) -> ast.AST:
            if node.id != name or not self.depth:
                return node
            return ast.parse(f"{'-' * (side < 0)}abs({name})", mode="eval").body

    return ast.unparse(Fold().visit(ast.parse(text))).replace("--", "")


def _together(functions: Sequence[Sequence[Formula]], grid: Grid) -> list[str]:
    texts: list[str] = []
    known: frozenset[str] = frozenset()
    for formulas in functions:
        texts.append(_cover(formulas, grid, functools.partial(_cost, known=known)))
        known |= _work(texts[-1])[0]
    return texts


@functools.lru_cache(maxsize=8192)
def _work(text: str) -> tuple[frozenset[str], int]:
    """The distinct calls in a formula, and the number of its other operations."""
    nodes = list(ast.walk(ast.parse(text)))
    calls = {ast.unparse(node) for node in nodes if isinstance(node, ast.Call)}
    operations = sum(isinstance(node, ast.BinOp | ast.IfExp) for node in nodes)
    costly = frozenset(call for call in calls if not call.startswith("abs("))
    return costly, operations + len(calls - costly)


def _cost(text: str, known: frozenset[str]) -> float:
    calls, operations = _work(text)
    return CALL_COST * len(calls - known) + operations + len(text) / 1024


def _cover(formulas: Sequence[Formula], grid: Grid, cost: Callable[[str], float]) -> str:
    """The cheapest path across the grid, by Viterbi's method. NaN marks a forbidden point."""
    weights = np.where(grid.core, CORE_PENALTY, FAR_PENALTY)
    penalties = np.array([_doublings(formula.ulps) * weights for formula in formulas]).T
    penalties[np.isnan(penalties)] = np.inf
    entry = np.array([cost(formula.text) for formula in formulas])
    totals, origins = entry + penalties[0], []
    for point, penalty in zip(grid.points[1:], penalties[1:], strict=True):
        # A branch point is served by the formulas on both sides, so that they overlap.
        totals = totals + penalty
        best = int(totals.argmin())
        switched = totals[best] + BRANCH_COST + _awkwardness(point) + entry + penalty
        origins.append((point, best, switched < totals))
        totals = np.minimum(totals, switched)
    current = int(totals.argmin())
    text = formulas[current].text
    for point, best, switched in reversed(origins):
        if switched[current]:
            if formulas[best].text != formulas[current].text:
                text = f"{formulas[best].text} if {grid.variable} < {float(point)!r} else {text}"
            current = best
    return text


def _awkwardness(point: float) -> float:
    """A slight preference for branching at zero, and then at small powers of two."""
    fraction, exponent = math.frexp(abs(point))
    return 0.0 if point == 0 else 0.25 + abs(exponent - 1) / 256 + (fraction != 0.5) / 8
