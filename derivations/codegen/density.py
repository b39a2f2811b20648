"""The functions of a family that no link affects: T(y) and the log density."""

import sympy as sp

from derivations.algebra import expand_logs
from derivations.codegen import emit
from derivations.codegen.printing import log1p, source, stirling_error
from derivations.codegen.rewrite import in_gamma
from derivations.codegen.subject import STATISTIC, Subject
from derivations.domain import Domain, ends, sign
from derivations.form import SCALE, ExponentialForm, exponential_form

Y = sp.Symbol("y", real=True)
_ANY = sp.Wild("any")
PRECISION = sp.Symbol("precision", positive=True)


def as_written(expression: sp.Expr) -> str:
    """Source for an expression, changed only to use the functions that kernels have."""
    expression = in_gamma(expression.rewrite(sp.KroneckerDelta, sp.Piecewise))
    expression = expression.replace(sp.log(sp.gamma(_ANY)), sp.loggamma(_ANY))
    return source(expression.rewrite((sp.sinh, sp.cosh, sp.tanh), sp.exp))


def _text(subject: Subject, expression: sp.Expr) -> str:
    """Source for a function of y and the constants, as it stands."""
    return as_written(expression.xreplace({subject.form.y: Y, **subject.constants}))


def _arguments(subject: Subject, *leading: str) -> list[str]:
    return [*leading, *map(str, subject.constants.values())]


def _excess_over_one(t: sp.Expr) -> sp.Expr | None:
    """exp(t) − 1, factored, if t is made of logarithms that would cancel where it is near 0."""
    if not any(call.args[0].is_Add for call in t.atoms(sp.log)):
        return None
    product = sp.Mul(*map(sp.exp, sp.Add.make_args(t)))
    rational = all(power.exp.is_Integer for power in product.atoms(sp.Pow))
    return sp.factor(product - 1) if rational and not product.has(sp.log) else None


def statistic(subject: Subject) -> str:
    """The function that gives T(y)."""
    t = subject.form.sufficient_statistic
    texts = {"t": _text(subject, t)}
    if (excess := _excess_over_one(t)) is not None:
        near_zero = _text(subject, log1p(excess))
        texts["t"] = f"{near_zero} if abs({_text(subject, excess)}) < 0.5 else {texts['t']}"
    arguments = _arguments(subject, "eta", "y")
    return emit.function("statistic", arguments, "The sufficient statistic.", texts, "(t,)")


def _weighted_form(subject: Subject) -> tuple[ExponentialForm, dict[sp.Symbol, sp.Expr]]:
    """The form with its trials or dispersion, and how to write that in the precision."""
    if subject.trials:
        form = exponential_form(subject.entry)
        return form, {subject.trials: PRECISION, form.y: PRECISION * form.y}
    form, dispersion = subject.form, subject.entry.dispersion
    if dispersion is None:
        return form, {}
    return form, {dispersion: sp.S(form.dispersion_of_scale).subs(SCALE, 1 / PRECISION)}


def _log_base(subject: Subject) -> sp.Expr:
    """The log density plus precision times the kernels' loss."""
    form, precision = _weighted_form(subject)
    shift = sp.Add(*(term.weight * term.loss for term in subject.terms(sp.S.Zero, sp.S.Zero)))
    if subject.is_quadratic:
        derived = form.log_partition - form.natural_parameter * STATISTIC
        shift = sp.expand((form.mean - STATISTIC) ** 2 / (2 * form.variance) - derived)
    shift = shift.xreplace({STATISTIC: form.sufficient_statistic})
    log_base = expand_logs(in_gamma(form.log_base_measure), form.domain).xreplace(precision)
    return log_base + shift * (PRECISION if precision else 1)


def log_base(subject: Subject) -> str:
    """The function that turns the loss into a log density."""
    summary = "The log density plus precision times the loss, which leaves it free of eta."
    texts = {"total": _text(subject, _log_base(subject))}
    return emit.function(
        "log_base", _arguments(subject, "precision", "y"), summary, texts, "(total,)"
    )


def saturated_loglik(subject: Subject) -> str:
    """The log density at the saturated fit. Stirling's formula lets its large terms cancel."""
    form, precision = _weighted_form(subject)
    t = form.sufficient_statistic
    fitted = (form.natural_parameter * t - form.log_partition) / form.scale
    fitted = fitted.xreplace({form.parameter: sp.S(form.parameter_of_mean).xreplace({form.mu: t})})
    domain = _interior(form)
    total = expand_logs(in_gamma(fitted + form.log_base_measure), domain)
    total = total.replace(sp.log(sp.gamma(_ANY)), lambda any: _stirling(any, domain))
    total = sp.expand_mul(expand_logs(total, domain))
    total = sp.Add(*(sp.cancel(c) * term for term, c in sorted(_by_call(total).items(), key=str)))
    text = _text(subject, total.xreplace(precision))
    statistic = subject.form.sufficient_statistic
    edges = [f"{_text(subject, statistic)} == {_text(subject, a)}" for a in subject.anchors]
    if edges and not subject.is_quadratic:
        text = f"{_text(subject, _log_base(subject))} if {' or '.join(edges)} else {text}"
    summary = "The log density where the mean equals the observation."
    arguments = _arguments(subject, "precision", "y")
    return emit.function("saturated_loglik", arguments, summary, {"total": text}, "(total,)")


def _interior(form: ExponentialForm) -> Domain:
    """The domain with y strictly inside its support, where signs are settled."""
    low, high = ends(form.distribution.support)
    return {**form.domain, form.y: sp.Interval.open(low, high)}


def _stirling(x: sp.Expr, domain: Domain) -> sp.Expr:
    """log Γ(x), with a factorial first reduced so that its logarithm meets the density's."""
    if x.as_coeff_Add()[0] == 1 and sign(x - 1, domain) > 0:
        return sp.log(x - 1) + _stirling(x - 1, domain)
    return (x - sp.S.Half) * sp.log(x) - x + sp.log(2 * sp.pi) / 2 + stirling_error(x)


def _by_call(total: sp.Expr) -> dict[sp.Expr, sp.Expr]:
    """The coefficient of each logarithm or other call in a sum."""
    coefficients: dict[sp.Expr, sp.Expr] = {}
    for term in sp.Add.make_args(total):
        call = sp.Mul(*(factor for factor in sp.Mul.make_args(term) if factor.is_Function))
        coefficients[call] = coefficients.get(call, 0) + term / call
    return coefficients
