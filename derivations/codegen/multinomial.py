"""Kernels for a family with one predictor per class, for a number of classes given at run time.

The loss is differentiated for a symbolic K. Each result is written in the class probabilities, and
split by whether its indices are equal, which leaves products of p and 1 − p with nothing to cancel.
"""

import textwrap

import sympy as sp

from derivations.catalog import Categorical
from derivations.codegen import emit
from derivations.codegen.printing import source
from derivations.multinomial import Softmax, eta, i
from derivations.sums import reduced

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

MEAN = '''@inline
def mean(rows, classes, eta, y, out):
    """The class probabilities."""
    softmax(rows, classes, eta, out)'''

# Where the probabilities are kept: in memory of their own, or where the gradient will go.
SCRATCH, IN_PLACE = "scratch(classes * rows)", "tail(out, rows, classes * rows)"


def _formulas(entry: Categorical) -> tuple[dict[str, sp.Expr], ...]:
    """What goes into the three templates."""
    model, y = Softmax(entry), entry.y
    total = model.over(sp.exp(eta[i]), every=True)
    observed = reduced(model.over(model.log_term, every=True), model.j)
    loss = -observed.xreplace({entry.probability[y]: model.symmetric.subs(i, y)})
    gradient = reduced(loss.diff(eta[A]), model.j)
    hessian = reduced(gradient.diff(eta[B]), model.j).subs(y, A)

    def cases(derivative: sp.Expr, index: sp.Symbol) -> dict[str, sp.Expr]:
        """A derivative where `index` is the class a, and where it is not."""
        unequal = derivative.subs(sp.KroneckerDelta(A, index), 0)
        return {"own": _stable(derivative.subs(index, A), total), "other": _stable(unequal, total)}

    surprise = _stable(loss.subs(y, A), total).subs(sp.log(P[A]), -sp.Symbol("surprise"))
    slopes = cases(gradient, y)
    # Σ (T − p)²/p over the classes: the other classes' terms are linear in p, and add up to q.
    pearson = slopes["own"] ** 2 / P[A] + sp.cancel(slopes["other"] ** 2 / P[A]).subs(P[A], Q)
    misfit = {"deviance": 2 * surprise, "pearson": _with_complement(pearson.subs(Q, 1 - P[A]))}
    return {"loss": surprise, **slopes}, cases(hessian, B), misfit


def blocks(entry: Categorical) -> list[str]:
    """The functions of the family's module, and then its record."""
    score, curvature, misfit = _formulas(entry)
    names = {"name": entry.name, "parameter": str(entry.probability), "link": entry.links[0]}
    fields = {field: repr(name) for field, name in names.items()}
    fields |= {name: name for name in ("score", "curvature", "misfit", "mean")}
    return [
        _function("score", "The loss and its gradient.", IN_PLACE, SCORE, score),
        _function("curvature", "The Hessian's lower triangle.", SCRATCH, CURVATURE, curvature),
        _function("misfit", "The deviance and Pearson's statistic.", SCRATCH, MISFIT, misfit),
        MEAN,
        emit.record("FAMILY", "ClassesCode", fields),
    ]


def _function(name: str, summary: str, storage: str, body: str, parts: dict[str, sp.Expr]) -> str:
    body = textwrap.indent(body.format(**{k: source(v) for k, v in parts.items()}), emit.INDENT)
    text = FUNCTION.format(name=name, summary=summary, storage=storage, body=body)
    return text if "top[" in body else text.replace("top, odds", "_, odds")


def _stable(expression: sp.Expr, total: sp.Expr) -> sp.Expr:
    """An expression in the η's, as a product of probabilities and their complements."""
    normaliser = sp.Symbol("normaliser", positive=True)
    exponentials = {eta[index]: sp.log(p * normaliser) for index, p in P.items()}
    return _with_complement(expression.xreplace({total: normaliser}).xreplace(exponentials))


def _with_complement(expression: sp.Expr) -> sp.Expr:
    return sp.factor(expression).xreplace({P[A] - 1: -Q})
