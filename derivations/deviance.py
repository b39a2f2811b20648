"""The unit deviance in closed form, written as a textbook would, and its step on the page."""

import sympy as sp

from derivations.algebra import expand_logs
from derivations.domain import Domain, fresh
from derivations.form import ExponentialForm
from derivations.notation import (
    call,
    in_order,
    notation,
)
from derivations.steps import Step, equal, say


def unit_deviance(form: ExponentialForm) -> sp.Expr | None:
    """The unit deviance in y and θ, or None if the saturated fit has no closed form."""
    if form.parameter_of_mean is None:
        return None
    t, deviance, _ = _deviance_in_statistic(form, form.parameter_of_mean)
    return deviance.subs(t, form.sufficient_statistic)


def deviance_step(form: ExponentialForm) -> Step:
    """The deviance, and the check that it is the log-likelihood lost."""
    theta, inverse, statistic = form.parameter, form.parameter_of_mean, form.sufficient_statistic
    reason = (
        "The deviance is twice the log-likelihood lost against the saturated fit, whose mean is "
        "the observed {}. At an end of the range of means, take the limit."
    )
    name = call("d", form.y, theta)
    if inverse is None or inverse.has(sp.LambertW):
        slope = form.natural_parameter.diff(theta) * (statistic - form.mean)
        best = notation(r"\max_{@} @", "max_@ @", theta, call("L", theta))
        return Step(
            "Deviance",
            say(
                reason + " That fit has no elementary form, so it is found numerically.", statistic
            ),
            [(call("L", theta), form.row_loglik), (name, 2 * in_order(best, -call("L", theta)))],
            equal(
                form.domain,
                form.row_loglik.diff(theta),
                slope,
                claim="the maximum lies at that mean",
            ),
        )
    t, deviance, domain = _deviance_in_statistic(form, inverse)
    slope = 2 * (form.mean - t) * form.natural_parameter.diff(theta)
    return Step(
        "Deviance",
        say(reason, statistic),
        [(name, deviance.subs(t, statistic))],
        equal(
            domain, deviance.subs(t, form.mean), sp.S.Zero, claim="it is zero at the saturated fit"
        )
        & equal(domain, deviance.diff(theta), slope, claim="its slope is minus twice the score"),
    )


def _deviance_in_statistic(
    form: ExponentialForm, inverse: sp.Expr
) -> tuple[sp.Symbol, sp.Expr, Domain]:
    """The deviance with a symbol t for T(y), which ranges over the possible means."""
    t = fresh("t", form.domain)
    domain = {**form.parameter_domain, t: form.mean_range}
    loglik = form.natural_parameter * t - form.log_partition
    lost = expand_logs(loglik.subs(form.parameter, inverse.subs(form.mu, t)) - loglik, domain)
    return t, _by_logarithm(2 * lost, t, form.parameter), domain


def _by_logarithm(expr: sp.Expr, t: sp.Symbol, theta: sp.Symbol) -> sp.Expr:
    """Merge the logarithms that share a coefficient, with t on top, and factor what is left."""
    logs = sorted(expr.atoms(sp.log), key=sp.default_sort_key)
    coefficients = sp.collect(sp.expand(expr, log=False), logs, evaluate=False)
    rest = _gathered(coefficients.pop(sp.S.One, sp.S.Zero), t, theta)
    arguments: dict[sp.Expr, sp.Expr] = {}
    for key, coefficient in coefficients.items():
        if isinstance(key, sp.log):
            exponent = -1 if coefficient.could_extract_minus_sign() else 1
            shared = exponent * coefficient
            arguments[shared] = arguments.get(shared, sp.S.One) * key.args[0] ** exponent
        else:
            rest += coefficient * key
    for coefficient, argument in arguments.items():
        turn = 1 if sp.numer(argument).has(t) else -1
        rest += sp.factor_terms(turn * coefficient) * sp.log(argument**turn)
    return rest


def _gathered(expr: sp.Expr, *symbols: sp.Symbol) -> sp.Expr:
    """Factor a rational function; in any other sum, gather the terms alike in `symbols`."""
    if expr.is_rational_function(*symbols):
        return sp.factor(expr)
    alike: dict[sp.Expr, sp.Expr] = {}
    for term in sp.Add.make_args(expr):
        constant, varying = sp.factor(term).as_independent(*symbols, as_Add=False)
        key = sp.powsimp(varying)
        alike[key] = alike.get(key, sp.S.Zero) + constant
    return sp.Add(*(key * sp.factor(constant) for key, constant in alike.items()))
