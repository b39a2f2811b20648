"""Kernels of the multinomial family.

Generated from the catalogue. Do not edit: run `python -m glmkit.regenerate`.
"""

from glmkit.kernels.jit import inline
from glmkit.kernels.records import ClassesCode
from glmkit.kernels.stable import complement, minus_log, scratch, softmax, tail

# mypy: allow-untyped-defs
# fmt: off


@inline
def score(rows, classes, eta, y, out):
    """The loss and its gradient."""
    probability = tail(out, rows, classes * rows)
    top, odds = softmax(rows, classes, eta, probability)
    for row in range(rows):
        surprise = minus_log(eta[int(y[row]) * rows + row], top[row], odds[row])
        out[row] = surprise
    for a in range(classes):
        for row in range(rows):
            p_a = probability[a * rows + row]
            q_a = complement(p_a, odds[row])
            probability[a * rows + row] = -q_a if y[row] == a else p_a


@inline
def curvature(rows, classes, eta, y, out):
    """The Hessian's lower triangle."""
    probability = scratch(classes * rows)
    _, odds = softmax(rows, classes, eta, probability)
    for a in range(classes):
        first = a * (a + 1) // 2
        for b in range(a):
            for row in range(rows):
                p_a, p_b = probability[a * rows + row], probability[b * rows + row]
                out[(first + b) * rows + row] = -p_a*p_b
        for row in range(rows):
            p_a = probability[a * rows + row]
            q_a = complement(p_a, odds[row])
            out[(first + a) * rows + row] = p_a*q_a


@inline
def misfit(rows, classes, eta, y, out):
    """The deviance and Pearson's statistic."""
    probability = scratch(classes * rows)
    top, odds = softmax(rows, classes, eta, probability)
    for row in range(rows):
        surprise = minus_log(eta[int(y[row]) * rows + row], top[row], odds[row])
        p_a = probability[int(y[row]) * rows + row]
        q_a = complement(p_a, odds[row])
        out[row] = 2*surprise
        out[rows + row] = q_a/p_a


@inline
def mean(rows, classes, eta, y, out):
    """The class probabilities."""
    softmax(rows, classes, eta, out)


FAMILY = ClassesCode(
    name='multinomial',
    parameter='phi',
    link='logit',
    score=score,
    curvature=curvature,
    misfit=misfit,
    mean=mean,
)
