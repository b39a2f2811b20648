"""The source of the pulls that the perceptron and the SVM run on."""

import sympy as sp

from derivations.margins import LOSSES, PERCEPTRON, SVM, m, rounded_hinge, t, width

HEADER = '''\
"""The losses of the margin and their derivatives, for the perceptron and the SVM.

Generated from derivations/margins.py. Do not edit: run `python -m glmkit.regenerate`.
"""

from glmkit.kernels.jit import inline

CORNER = {corner}  # the margin beyond which a row costs the SVM nothing
'''
FUNCTION = '''

@inline
def {name}({arguments}) -> float:
    """{purpose}"""
    return {value}
'''
NAMES = {m: sp.Symbol("margin"), t: sp.Symbol("shortfall"), width: sp.Symbol("width")}


def source() -> str:
    """The text of glmkit/kernels/pulls.py."""
    # A row on the perceptron's corner is a mistake, or weights of zero would never move.
    mistake = sp.Piecewise((PERCEPTRON.pull, m <= PERCEPTRON.corner), (0, True))
    hinge = LOSSES[SVM.name].subs(m, SVM.corner - t)
    rounded = rounded_hinge()
    functions = (
        ("perceptron_pull", "Minus the slope of the perceptron's loss.", mistake, [m]),
        ("hinge", "The SVM's loss, for a margin this far short of the corner.", hinge, [t]),
        ("rounded_pull", "The slope of the rounded hinge.", rounded.diff(t), [t, width]),
        ("rounded_curvature", "Its second derivative.", rounded.diff(t, 2), [t, width]),
    )
    return HEADER.format(corner=float(SVM.corner)) + "".join(
        FUNCTION.format(
            name=name,
            arguments=", ".join(f"{NAMES[symbol]}: float" for symbol in symbols),
            purpose=purpose,
            value=_python(value.xreplace(NAMES)),
        )
        for name, purpose, value, symbols in functions
    )


def _python(expr: sp.Expr) -> str:
    if isinstance(expr, sp.Piecewise):
        *pieces, (otherwise, _) = expr.args
        cases = (f"{_python(value)} if {condition} else " for value, condition in pieces)
        return "".join(cases) + _python(otherwise)
    if isinstance(expr, sp.Max):
        return f"max({', '.join(map(_python, expr.args))})"
    return str(float(expr)) if expr.is_number else str(expr).replace("/", " / ")
