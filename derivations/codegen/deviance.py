"""The unit deviance, in closed form and stable where the mean is close to the response.

It is twice the loss at the mean less the loss at T(y). Far apart, the two are simply subtracted.
Close together, each piece of the loss is differenced symbolically, which brings out the residual
as a factor.
"""

import numpy as np
import sympy as sp

from derivations.codegen import emit
from derivations.codegen.operations import Operations
from derivations.codegen.predictor import Predictor
from derivations.codegen.printing import power_integral, source
from derivations.codegen.subject import Subject

log_ratio = sp.Function("log_ratio")
power_difference = sp.Function("power_difference")
MEAN, RESIDUAL = sp.symbols("mean residual", real=True)


def unit_deviance(subject: Subject, by_mean: Predictor) -> str:
    """The function of the loss, the mean's gaps to the ends of its range, and T(y)."""
    saturated = Operations(subject, by_mean, "")
    texts = saturated.mixtures({"saturated": [term.loss for term in saturated.regular_terms]})
    if subject.form.log_base_measure is not None and not _finite_at_edges(saturated, texts):
        texts["saturated"] = f"finite_or_zero({texts['saturated']})"
    if subject.centre:
        texts["shift"] = source(subject.centre.shift)
    summary = "Twice the loss in excess of the saturated fit's."
    arguments = ["loss", *subject.gaps(MEAN), *saturated.arguments[1:]]
    arguments[arguments.index("y")] = saturated.statistic_name
    result = f"2 * (loss{' + shift' * bool(subject.centre)} - saturated)"
    return emit.function("unit_deviance", arguments, summary, texts, result, _nearby(saturated))


def _finite_at_edges(saturated: Operations, texts: dict[str, str]) -> bool:
    subject, grid = saturated.subject, saturated.predictor.grid
    values = (
        grid.evaluate(texts.get(f"saturated_{term.label}", "0"), subject.number(term.anchor)).value
        for term in saturated.terms
        if term.anchor in subject.anchors
    )
    return all(np.isfinite(value).all() for value in values)


def _nearby(saturated: Operations) -> list[str]:
    """The lines that return early if the mean is comparable with T(y)."""
    subject, t = saturated.subject, saturated.eta
    gaps = {sp.Symbol(name): gap for name, gap in subject.gaps(MEAN).items()}
    differences = [_difference(term.loss, t) for term in saturated.regular_terms]
    if not gaps or None in differences:
        return []
    own = {name: gap.subs(MEAN, t) for name, gap in gaps.items()}
    (first, gap), *others = gaps.items()
    residual = (first - own[first]) * gap.diff(MEAN)
    for second in dict(others):
        residual = (first * own[second] - second * own[first]) / (own[first] + own[second])
    named = {RESIDUAL: MEAN - t, **gaps}
    lines = [f"residual = {source(residual)}"]
    parts = []
    for term, difference in zip(saturated.terms, differences, strict=True):
        text = source(_in_terms_of(difference, named).subs(MEAN, sp.solve(gap - first, MEAN)[0]))
        lines += emit.statement(f"excess_{term.label}", text, depth=2)
        weight = saturated.in_statistic(term.weight)
        parts.append(f"({weight}) * " * (weight != "1") + f"excess_{term.label}")
    lines += emit.statement("excess", " + ".join(parts), depth=2)
    condition = " and ".join(f"comparable({name}, {source(own[name])})" for name in gaps)
    return [f"if {condition}:", *emit.indented([*lines, "return 2 * abs(excess)"])]


def _difference(piece: sp.Expr, t: sp.Symbol) -> sp.Expr | None:
    """piece(mean) − piece(t), if the piece is made of rational functions, their logs and powers."""
    rational, total = sp.S.Zero, sp.S.Zero
    ratios: dict[sp.Expr, sp.Expr] = {}
    for term in sp.Add.make_args(sp.expand_mul(piece, deep=False)):
        factor, varying = term.as_independent(t, as_Add=False)
        if isinstance(varying, sp.log) and varying.args[0].is_rational_function(t):
            multiple, unit = factor.as_coeff_Mul()
            ratio = varying.args[0].subs(t, MEAN) / varying.args[0]
            key, power = (unit, multiple) if multiple.is_Integer else (factor, 1)
            ratios[key] = ratios.get(key, 1) * ratio**power
        elif varying.func == power_integral and varying.args[0] == t:
            total += factor * power_difference(t, _log(MEAN / t), varying.args[1])
        elif varying.is_rational_function(t):
            rational += term
        else:
            return None
    total += sum(factor * _log(ratio) for factor, ratio in ratios.items())
    return total + sp.factor(rational.subs(t, MEAN) - rational)


def _log(ratio: sp.Expr) -> sp.Expr:
    return log_ratio(sp.factor(ratio - 1), sp.factor(1 / ratio - 1))


def _in_terms_of(expression: sp.Expr, named: dict[sp.Symbol, sp.Expr]) -> sp.Expr:
    """Replace each sum that is a multiple of a named one."""

    def renamed(*terms: sp.Expr) -> sp.Expr:
        for name, definition in named.items():
            if (multiple := sp.cancel(sp.Add(*terms) / definition)).is_Number:
                return multiple * name
        return sp.Add(*terms)

    return expression.replace(sp.Add, renamed)
