"""Kernels for ordered classes, where a class's probability is F(b) − F(a) between its two cuts.

That difference cancels in the tails, and between close cuts. So it is written in two other ways,
and each is differentiated:

- F(b)·(1 − F(a))·(1 − exp(u(a) − u(b))), where u is the logit of F. The first two factors are
  Bernoulli probabilities, whose stable kernels are borrowed.
- The integral of F′, by Gauss's rule, for close cuts. The logit link has u(b) − u(a) = b − a
  exactly, and does without.
"""

import functools
import itertools
import math
import textwrap
from collections.abc import Mapping
from typing import Any

import sympy as sp

from derivations.catalog import Ordered
from derivations.codegen import emit
from derivations.codegen.grid import Grid
from derivations.codegen.printing import expm1, source
from derivations.codegen.rewrite import plain
from derivations.codegen.stabilize import choices, stabilize
from derivations.links import ETA, LINKS

# The predictor, and the cuts below and above the observed class.
ARGUMENTS = PREDICTOR, LOW, HIGH = sp.symbols("eta low high", real=True)
MIDDLE, WIDTH, NODE = sp.symbols("middle width node", real=True)
DERIVATIVES = {
    "score": {"loss": (), **{f"by_{x}": (x,) for x in ARGUMENTS}},
    "curvature": {
        f"by_{x}_{z}": (x, z) for k, x in enumerate(ARGUMENTS) for z in ARGUMENTS[: k + 1]
    },
}
SUMMARIES = {"score": "The loss and its gradient", "curvature": "The loss's second derivatives"}
# Gauss's rule is exact to rounding up to this width, and this change in the log density across it.
NARROW, GENTLE = 0.5, 3.0
# exp(−x) is zero from here on, where an infinite x might give NaN.
APART = 1000.0
# Past TAIL the two cuts' values of u, and of its slope, are large or alike. Their differences are
# then taken from the density's, for as long as exp(−difference) is a float.
TAIL, VISIBLE = 1.0, 700.0
# A tail's remainder is differenced between two cuts, which magnifies its error about tenfold.
REMAINDER_ULPS = 2.1
_TILT = sp.Symbol("high_1") - sp.Symbol("low_1")
TILTS = {_TILT: sp.Symbol("tilt"), -_TILT: -sp.Symbol("tilt")}

BLOCK = '''@inline
def {link}_{name}(rows, predictors, eta, y, out):
    """{summary}."""
    cuts = own_cuts(rows, predictors, eta, y)
    values = scratch({count} * rows)
    for row in range(rows):
        found = {link}_row_{name}(eta[row], cuts[row], cuts[rows + row])
        for k in range({count}):
            values[k * rows + row] = found[k]
    spread_{name}(rows, predictors, y, values, out)'''

MISFIT = '''@inline
def {link}_misfit(rows, predictors, eta, y, out):
    """The deviance and Pearson's statistic."""
    cuts = own_cuts(rows, predictors, eta, y)
    for row in range(rows):
        loss = {link}_row_score(eta[row], cuts[row], cuts[rows + row])[0]
        out[row] = 2 * loss
        out[rows + row] = expm1(loss)'''


@functools.cache
def _jet(name: str, *orders: int) -> Any:
    """An opaque function whose derivatives are more such functions, named by their orders."""

    def fdiff(self: sp.Expr, argindex: int = 1) -> sp.Expr:
        raised = (order + (k + 1 == argindex) for k, order in enumerate(orders))
        return _jet(name, *raised)(*self.args)

    return type(f"{name}_{''.join(map(str, orders))}", (sp.Function,), {"fdiff": fdiff})


def _derivatives(loss: sp.Expr, name: str) -> dict[str, sp.Expr]:
    """The derivatives that one kernel returns, with a symbol for each opaque function."""
    found = {}
    for target, variables in DERIVATIVES[name].items():
        derivative = loss.diff(*variables) if variables else loss
        calls = derivative.atoms(sp.Function) - derivative.atoms(sp.log)
        found[target] = derivative.xreplace({c: sp.Symbol(c.func.__name__) for c in calls})
    return found


def _wide(link: str, name: str, is_logit: bool) -> tuple[list[str], dict[str, str]]:
    """The calls to Bernoulli's kernels, and the assignments, for the product of three factors."""
    places, top = {"low": LOW - PREDICTOR, "high": HIGH - PREDICTOR}, 1 + (name == "curvature")
    lines: list[str] = []
    texts: dict[str, str] = {}
    for side, y in (("low", 0), ("high", 1), *(() if is_logit else (("low", 1), ("high", 0)))):
        own, at = f"{side}_{('above', 'below')[y]}", f"({side} - eta, {float(y)})"
        if name == "score" or not is_logit:
            lines.append(f"{own}_0, {own}_1 = bernoulli.{link}_score{at}")
        if name == "curvature":
            lines.append(
                f"({own}_2,) = bernoulli.{link}_{'expected' if is_logit else 'observed'}{at}"
            )
    for side in () if is_logit else places:
        texts |= {f"{side}_{k}": f"{side}_above_{k} - {side}_below_{k}" for k in range(top + 1)}
    logits = {side: x if is_logit else _jet(side, 0)(x) for side, x in places.items()}
    loss = _jet("low_above", 0)(places["low"]) + _jet("high_below", 0)(places["high"])
    loss += _jet("gap", 0)(logits["high"] - logits["low"])
    grid = Grid(sp.Symbol("rise", positive=True), 0.0)
    gap = -sp.log(1 - sp.exp(-grid.variable))
    gaps = stabilize([choices(gap.diff(grid.variable, k), grid) for k in range(top + 1)], grid)
    texts["apart" if is_logit else "roughly"] = "high - low" if is_logit else "high_0 - low_0"
    texts |= {} if is_logit else _in_tails(link)
    texts["rise"] = f"{APART} if apart > {APART} else apart"
    texts |= {f"gap_{k}": text for k, text in enumerate(gaps)}
    for target, derivative in _derivatives(loss, name).items():
        parts = sp.collect(sp.expand(derivative), sp.symbols("gap_1 gap_2"), evaluate=False)
        factored = {k: sp.factor(parts[k]).xreplace(TILTS) for k in sorted(parts, key=str)}
        texts[target] = " + ".join(itertools.starmap(_times, factored.items()))
    texts |= {"loss": f"{texts['loss']} if high > low else inf"} if "loss" in texts else {}
    return lines, texts


def _in_tails(link: str) -> dict[str, str]:
    """u(b) − u(a), and u′(b) − u′(a). In a tail, its probability is the density over a hazard."""
    log_density = _log_density(link)
    names = {MIDDLE: sp.Symbol("z_low"), NODE: 1}
    change, slope_change = (
        _without_cancelling(f.subs(MIDDLE, MIDDLE + NODE * WIDTH) - f).xreplace(names)
        for f in (log_density, log_density.diff(MIDDLE))
    )
    cases = "{} if lower else {} if upper else {}".format
    return {
        "z_low": "low - eta",
        "z_high": "high - eta",
        "lower": f"z_high < {-TAIL} and roughly < {VISIBLE}",
        "upper": f"z_low > {TAIL} and roughly < {VISIBLE}",
        "change": source(change),
        "apart": cases(
            "change + log(low_below_1 / high_below_1) + (high_above_0 - low_above_0)",
            "log(high_above_1 / low_above_1) - change + (low_below_0 - high_below_0)",
            "roughly",
        ),
        "slope_change": source(slope_change),
        "tilt": cases(
            f"{link}_lower(z_high)[0] - {link}_lower(z_low)[0] + slope_change",
            f"{link}_upper(z_high)[0] - {link}_upper(z_low)[0] - slope_change",
            "high_1 - low_1",
        ),
    }


def _remainders(link: str) -> list[str]:
    """For each tail, the function that gives what u′ adds to the slope of the log density."""
    functions = []
    for name, side, span in (("lower", -1, (-math.inf, -TAIL)), ("upper", 1, (TAIL, math.inf))):
        grid = Grid(sp.Symbol("z", real=True, positive=side > 0, negative=side < 0), *span)
        inverse = LINKS[link].inverse.xreplace({ETA: grid.variable})
        logit = plain(sp.log(inverse) - sp.log(1 - inverse), grid.variable)
        remainder = logit + side * _log_density(link).xreplace({MIDDLE: grid.variable})
        (text,) = stabilize([choices(remainder.diff(grid.variable), grid, REMAINDER_ULPS)], grid)
        summary = f"The slope of the logit of F, less the log density's, in the {name} tail."
        functions.append(emit.function(f"{link}_{name}", ["z"], summary, {"rest": text}, "(rest,)"))
    return functions


def _times(weight: sp.Expr, value: sp.Expr) -> str:
    """A product, in which a weight of zero beats a slope that has overflowed."""
    is_safe = weight == 1 or value.is_Number
    return source(weight * value) if is_safe else f"weighted({weight}, {source(value)})"


def _log_density(link: str) -> sp.Expr:
    """log F′ at the middle of the class."""
    slope = sp.log(LINKS[link].inverse.diff(ETA))
    return plain(slope, ETA).xreplace({ETA: MIDDLE})


def _without_cancelling(expression: sp.Expr) -> sp.Expr:
    """A difference across part of a class, with exp(x) − 1 as expm1(x)."""
    growth = sp.exp(NODE * WIDTH)
    expanded = sp.expand(sp.expand(expression).subs(growth, 1 + expm1(NODE * WIDTH)))
    return sp.factor_terms(expanded)


def _narrow(link: str, name: str) -> str:
    """The function for close cuts: the density at the middle, times a sum that is near one."""
    log_density = _log_density(link)
    change = log_density.subs(MIDDLE, MIDDLE + NODE * WIDTH) - log_density
    at = ((LOW + HIGH) / 2 - PREDICTOR, HIGH - LOW)
    loss = -sp.log(at[1]) - _jet("density", 0)(at[0]) - _jet("mass", 0, 0)(*at)
    top = 1 + (name == "curvature")
    orders = [(i, j) for i in range(top + 1) for j in range(top + 1 - i)]
    sums = {order: sp.Symbol("sum_{}{}".format(*order)) for order in orders}
    lines = [" = ".join([*map(str, sums.values()), "0.0"]), "for node, weight in GAUSS:"]
    known = {}
    for i, j in orders:
        known[_jet("change", i, j)(MIDDLE, WIDTH)] = symbol = sp.Symbol(f"change_{i}{j}")
        text = source(_without_cancelling(change.diff((MIDDLE, i), (WIDTH, j))))
        lines.append(f"{emit.INDENT}{symbol} = {text}")
    lines.append(f"{emit.INDENT}term = weight * exp(change_00)")
    texts = {f"density_{k}": source(log_density.diff(MIDDLE, k)) for k in range(top + 1)}
    changes, totals = (_jet(label, 0, 0)(MIDDLE, WIDTH) for label in ("change", "sum"))
    named = {_jet("sum", *order)(MIDDLE, WIDTH): symbol for order, symbol in sums.items()}
    for (i, j), total in sums.items():
        variables = ((MIDDLE, i), (WIDTH, j))
        factor = sp.expand(sp.exp(changes).diff(*variables) / sp.exp(changes)).xreplace(known)
        text = source(sp.Symbol("term") * factor)
        lines.append(f"{emit.INDENT}{total} += {text}")
        texts[f"mass_{i}{j}"] = source(sp.log(totals).diff(*variables).xreplace(named))
    texts |= {k: source(v.subs(HIGH - LOW, WIDTH)) for k, v in _derivatives(loss, name).items()}
    summary = f"{SUMMARIES[name]}, for close cuts."
    return _function(f"{link}_narrow_{name}", ("middle", "width"), summary, texts, name, lines)


def _function(
    title: str, arguments: Any, summary: str, texts: Mapping[str, str], name: str, lines: list[str]
) -> str:
    """A function of one row, less the assignments that its results do not need."""
    result = ", ".join(DERIVATIVES[name])
    needed = result
    kept: dict[str, str] = {}
    for target in reversed(list(texts)):
        if target in needed:
            needed, kept = f"{needed} {texts[target]}", {target: texts[target], **kept}
    return emit.function(title, list(map(str, arguments)), summary, kept, result, lines)


def _link(link: str) -> list[str]:
    is_logit = link == "logit"
    found = [] if is_logit else _remainders(link)
    for name, summary in SUMMARIES.items():
        lines, texts = _wide(link, name, is_logit)
        if not is_logit:
            found.append(_narrow(link, name))
            slope = source(_log_density(link).diff(MIDDLE))
            lines[:0] = [
                "middle, width = ((low - eta) + (high - eta)) / 2, high - low",
                f"if 0 < width < {NARROW} and width * abs({slope}) < {GENTLE}:",
                textwrap.indent(f"return {link}_narrow_{name}(middle, width)", emit.INDENT),
            ]
        own = f"{summary}, in the predictor and the class's own cuts."
        found.append(_function(f"{link}_row_{name}", ARGUMENTS, own, texts, name, lines))
        parts = {"name": name, "count": len(DERIVATIVES[name])}
        found.append(BLOCK.format(link=link, summary=summary, **parts))
    fields = {name: f"{link}_{name}" for name in (*SUMMARIES, "misfit")}
    return [*found, MISFIT.format(link=link), emit.record(link.upper(), "OrderedLinkCode", fields)]


def blocks(entry: Ordered) -> list[str]:
    """The functions of the family's module, and then its record."""
    fields = {"name": repr(entry.name), "parameter": repr(str(entry.unordered.probability))}
    fields["links"] = emit.link_table(entry.links)
    functions = [block for link in entry.links for block in _link(link)]
    return [*functions, emit.record("FAMILY", "OrderedCode", fields)]
