"""Kernels for a family with one predictor per class, for a number of classes given at run time.

The loss is differentiated for a symbolic K. Each result is written in the class probabilities, and
split by whether its indices are equal, which leaves products of p and 1 − p with nothing to cancel.
"""

import textwrap

import sympy as sp

from derivations.catalog import Categorical
from derivations.codegen import emit
from derivations.codegen.printing import source

ETA = sp.IndexedBase("eta", real=True)
A, B = sp.symbols("a b", integer=True)
# The probability of a class, and one minus it.
P = {index: sp.Symbol(f"p_{index}", positive=True) for index in (A, B)}
Q = sp.Symbol("q_a", positive=True)

FUNCTION = '''@inline
def {name}(rows, classes, eta, y, out):
    """{summary}"""
    probability = {storage}
    top, odds = softmax(rows, classes, eta, probability)
{body}'''

SCORE = """\
for row in range(rows):
    surprise = minus_log(eta[int(y[row]) * rows + row], top[row], odds[row])
    out[row] = {loss}
for a in range(classes):
    for row in range(rows):
        p_a = probability[a * rows + row]
        q_a = complement(p_a, odds[row])
        probability[a * rows + row] = {own} if y[row] == a else {other}"""

CURVATURE = """\
for a in range(classes):
    first = a * (a + 1) // 2
    for b in range(a):
        for row in range(rows):
            p_a, p_b = probability[a * rows + row], probability[b * rows + row]
            out[(first + b) * rows + row] = {other}
    for row in range(rows):
        p_a = probability[a * rows + row]
        q_a = complement(p_a, odds[row])
        out[(first + a) * rows + row] = {own}"""

MISFIT = """\
for row in range(rows):
    surprise = minus_log(eta[int(y[row]) * rows + row], top[row], odds[row])
    p_a = probability[int(y[row]) * rows + row]
    q_a = complement(p_a, odds[row])
    out[row] = {deviance}
    out[rows + row] = {pearson}"""

SCRATCH = "scratch(classes * rows)"


def blocks(entry: Categorical) -> list[str]:
    """The functions of the family's module, and then its record."""
    (index,) = entry.density.variables
    total = sp.Sum(sp.exp(ETA[index]), (index, 1, entry.classes))
    mass = _collapse(entry.density, index)
    loss = -sp.log(mass.xreplace({entry.probability[entry.y]: sp.exp(ETA[entry.y]) / total}))
    gradient = _collapse(loss.diff(ETA[A]), index)
    hessian = _collapse(gradient.diff(ETA[B]), index)

    def cases(expression: sp.Expr, other: sp.Symbol) -> dict[str, sp.Expr]:
        """A derivative where `other` is the class a, and where it is not."""
        unequal = expression.replace(sp.KroneckerDelta, lambda *_: sp.S.Zero)
        if other == entry.y:
            return {
                "own": _stable(expression.subs(other, A), total),
                "other": _stable(unequal, total),
            }
        unequal = expression.subs(entry.y, A).subs(sp.KroneckerDelta(A, other), 0)
        own = expression.subs({entry.y: A, other: A})
        return {"own": _stable(own, total), "other": _stable(unequal, total)}

    surprise = _stable(loss.subs(entry.y, A), total).subs(sp.log(P[A]), -sp.Symbol("surprise"))
    slopes = cases(gradient, entry.y)
    # Σ (T − p)²/p over the classes: the other classes' terms are linear in p, and add up to q.
    pearson = slopes["own"] ** 2 / P[A] + sp.cancel(slopes["other"] ** 2 / P[A]).subs(P[A], Q)
    pearson = _with_complement(pearson.subs(Q, 1 - P[A]))
    functions = {
        "score": (
            "The loss and its gradient.",
            "tail(out, rows, classes * rows)",
            SCORE,
            {"loss": surprise, **slopes},
        ),
        "curvature": ("The lower triangle of the Hessian.", SCRATCH, CURVATURE, cases(hessian, B)),
        "misfit": (
            "The unit deviance and the squared Pearson residual.",
            SCRATCH,
            MISFIT,
            {"deviance": 2 * surprise, "pearson": pearson},
        ),
    }
    fields = {
        "name": repr(entry.name),
        "parameter": repr(str(entry.probability)),
        "link": repr(entry.links[0]),
    }
    mean = (
        '@inline\ndef mean(rows, classes, eta, y, out):\n    """The class probabilities."""\n'
        "    softmax(rows, classes, eta, out)"
    )
    return [
        *(_function(name, *parts) for name, parts in functions.items()),
        mean,
        emit.record(
            "FAMILY", "ClassesCode", fields | {name: name for name in (*functions, "mean")}
        ),
    ]


def _function(name: str, summary: str, storage: str, body: str, parts: dict[str, sp.Expr]) -> str:
    body = textwrap.indent(body.format(**{k: source(v) for k, v in parts.items()}), emit.INDENT)
    text = FUNCTION.format(name=name, summary=summary, storage=storage, body=body)
    return text if "top[" in body else text.replace("top, odds", "_, odds")


def _collapse(expression: sp.Expr, index: sp.Symbol) -> sp.Expr:
    """Reduce each sum or product over the classes that a Kronecker delta picks one term of."""

    def picked(series: sp.Expr) -> sp.Expr:
        for delta in series.function.atoms(sp.KroneckerDelta):
            (other,) = set(delta.args) - {index}
            return series.function.subs(index, other)
        return series

    return expression.replace(lambda node: isinstance(node, sp.Sum | sp.Product), picked)


def _stable(expression: sp.Expr, total: sp.Expr) -> sp.Expr:
    """An expression in the η's, as a product of probabilities and their complements."""
    normaliser = sp.Symbol("normaliser", positive=True)
    exponentials = {ETA[index]: sp.log(p * normaliser) for index, p in P.items()}
    return _with_complement(expression.xreplace({total: normaliser}).xreplace(exponentials))


def _with_complement(expression: sp.Expr) -> sp.Expr:
    return sp.factor(expression).xreplace({P[A] - 1: -Q})
