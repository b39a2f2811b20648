"""The steps from a density, or a variance function, to its exponential form and moments."""

from collections.abc import Iterator

import sympy as sp

from derivations.algebra import tidy
from derivations.catalog import Distribution, ScalarEntry, VarianceFamily
from derivations.deviance import deviance_step
from derivations.domain import Domain, is_discrete
from derivations.form import ExponentialForm, domain_of
from derivations.moments import normalisation, total
from derivations.notation import (
    bracketed,
    call,
    expectation,
    in_order,
    member,
    notation,
    variance_of,
)
from derivations.steps import Sentence, Step, equal, positive, say
from derivations.vector import VectorForm

# The mean is also summed term by term when y takes no more values than this.
LISTED_VALUES = 4


def exponential_steps(form: ExponentialForm) -> Iterator[Step]:
    """Every step that concerns the distribution itself, before any regression."""
    entry = form.distribution
    if isinstance(entry, Distribution):
        yield from _density_steps(form, entry)
    else:
        yield _quasi_likelihood(form, entry)
    if form.parameter_of_eta is not None:
        yield _inversion(form, form.parameter_of_eta)
    yield _moments(form)
    if isinstance(entry.support, sp.FiniteSet) and len(entry.support) <= LISTED_VALUES:
        yield _direct_mean(form)
    if form.parameter_of_mean is not None and not form.parameter_of_mean.has(sp.LambertW):
        yield _variance_function(form, form.parameter_of_mean)
    yield deviance_step(form)


def in_eta(form: ExponentialForm, expr: sp.Expr) -> sp.Expr:
    """An expression in θ rewritten in η; unchanged if θ(η) has no closed form."""
    if form.parameter_of_eta is None:
        return expr
    written = tidy(expr.subs(form.parameter, form.parameter_of_eta), _eta_domain(form))
    top, bottom = sp.fraction(written)
    if isinstance(top, sp.exp) and bottom.is_Add:
        return 1 / sp.expand(bottom / top)
    return written


def combined(expr: sp.Expr) -> sp.Expr:
    """Turn log a − log b into log(a/b), for display."""
    terms = sp.Add.make_args(expr)
    if len(terms) == 2 and all(isinstance(t, sp.log) or isinstance(-t, sp.log) for t in terms):
        return sp.log(sp.Mul(*map(sp.exp, terms)))
    return expr.func(*map(combined, expr.args)) if expr.is_Mul else expr


def _eta_domain(form: ExponentialForm) -> Domain:
    return form.domain_with(form.eta, form.natural_range)


def _fixed_symbols(entry: ScalarEntry, scale: sp.Expr) -> Sentence:
    """Introduce the constants and the dispersion."""
    sentence: Sentence = ()
    for constant, values in entry.constants.items():
        sentence += say(" The constant {} is held fixed.", member(constant, values))
    if entry.dispersion is not None:
        sentence += say(" The dispersion is {}.", scale)
    return sentence


def density_step(entry: Distribution, scale: sp.Expr = sp.S.One) -> Step:
    """The formula itself, and the check that it is a distribution."""
    y, p, discrete = entry.y, call("p", entry.y), is_discrete(entry.support)
    whole = (
        notation(r"\sum_{@} @", "Σ_@ @", y, p)
        if discrete
        else notation(r"\int @\,d@", "∫ @ d@", p, y)
    )
    return Step(
        "The mass function" if discrete else "The density",
        say(
            "Everything below follows from this one formula, for "
            f"{'{}, ' * (len(entry.params) - 1)}"
            f"{{}} and {{}}. It {'sums' if discrete else 'integrates'} to one, as it must.",
            member(y, entry.support),
            *(member(theta, values) for theta, values in entry.params.items()),
        )
        + _fixed_symbols(entry, scale),
        [(p, entry.density), (whole, sp.S.One)],
        normalisation(entry, domain_of(entry)),
    )


def _density_steps(form: ExponentialForm, entry: Distribution) -> Iterator[Step]:
    y, eta, theta, statistic = form.y, form.eta, form.parameter, form.sufficient_statistic
    p = call("p", y)
    yield density_step(entry, form.scale)
    natural, partition = combined(form.natural_parameter), combined(form.log_partition)
    base = sp.exp(form.log_base_measure)
    exponent = in_order(statistic * natural, -partition) / form.scale
    held = sp.exp(exponent, evaluate=False)
    h = call("h", y)
    shape = in_order(eta * call("T", y), -call("A", eta)) / form.scale
    yield Step(
        "Exponential form",
        say(
            "Take the logarithm, sort its terms by whether they hold {}, {} or both, and "
            "exponentiate again. The result has the shape {} of an exponential family.",
            y,
            theta,
            notation(r"@\,@", "@·@", h, sp.exp(shape, evaluate=False)),
        ),
        [(p, held if base == 1 else notation(r"@\,@", "@·@", h, held))]
        + ([] if base == 1 else [(h, base_measure(form))]),
        equal(
            form.domain,
            entry.density,
            base_measure(form) * held,
            claim="this equals the formula above",
        ),
    )
    yield Step(
        "Read off the parts",
        say(
            "The factor in {} is the sufficient statistic, the factor beside it is the natural "
            "parameter, and what remains is the log-partition function. As a function of the "
            "mean, the natural parameter is the canonical link.",
            y,
        ),
        [],
        equal(
            form.domain,
            exponent * form.scale,
            form.row_loglik,
            claim="the parts rebuild the exponent",
        ),
        [(call("T", y), statistic), (eta, natural), (sp.Symbol("A"), partition)]
        + ([(h, base)] if base == 1 else []),
    )


def base_measure(form: ExponentialForm | VectorForm) -> sp.Expr | None:
    """h(y), or None for a family without a density."""
    if form.log_base_measure is None:
        return None
    terms = sp.Add.make_args(form.log_base_measure)
    split = [
        (term, next((f for f in sp.Mul.make_args(term) if isinstance(f, sp.log)), None))
        for term in terms
    ]
    return sp.Mul(
        *(sp.exp(term) if log is None else log.args[0] ** (term / log) for term, log in split)
    )


def _quasi_likelihood(form: ExponentialForm, entry: VarianceFamily) -> Step:
    y, mean = form.y, form.parameter
    score = (y - mean) / entry.variance
    reason = say(
        "This family has no usable density, so it is derived from its variance function alone: "
        "{} is {}. The quasi-likelihood {} is the function whose slope is the residual over the "
        "variance, and it has the shape of an exponential family.",
        variance_of(y),
        notation(r"@\,@", "@·@", form.scale, call("V", mean)),
        sp.Symbol("Q"),
    ) + _fixed_symbols(entry, form.scale)
    for constant, number in form.special_constants:
        reason += say(" At {} a power below becomes a logarithm.", sp.Eq(constant, number))
    natural = combined(form.natural_parameter)
    shown = in_order(y * natural, -form.log_partition)
    return Step(
        "Quasi-likelihood",
        reason,
        [(call("V", mean), entry.variance), (sp.Symbol("Q"), sp.Integral(score, mean), shown)],
        equal(
            form.domain, form.row_loglik.diff(mean), score, claim="its derivative is the integrand"
        ),
        [(call("T", y), y), (form.eta, natural), (sp.Symbol("A"), form.log_partition)],
    )


def _inversion(form: ExponentialForm, inverse: sp.Expr) -> Step:
    eta, theta = form.eta, form.parameter
    solved, partition = in_eta(form, theta), in_eta(form, form.log_partition)
    named = " The solution is the sigmoid." if solved == 1 / (1 + sp.exp(-eta)) else ""
    natural = combined(form.natural_parameter)
    back = {eta: natural}
    claim = "substituting back returns the starting point"
    return Step(
        "Invert the natural parameter",
        say(
            "Solve for {} in terms of {}, and substitute the solution into {}." + named,
            theta,
            member(eta, form.natural_range),
            sp.Symbol("A"),
        ),
        [(sp.exp(eta), natural.args[0])] if isinstance(natural, sp.log) else [],
        equal(form.domain, solved.subs(back), inverse.subs(back), theta, claim=claim)
        & equal(form.domain, partition.subs(back), form.log_partition, claim=claim),
        [(theta, solved), (call("A", eta), partition)],
    )


def _moments(form: ExponentialForm) -> Step:
    eta, theta, statistic = form.eta, form.parameter, call("T", form.y)
    slope = form.natural_parameter.diff(theta)
    claim = "the chain rule gives both derivatives"
    verdict = (
        equal(form.domain, form.log_partition.diff(theta), form.mean * slope, claim=claim)
        & equal(form.domain, form.mean.diff(theta), form.variance * slope, claim=claim)
        & positive(form.domain, form.variance, "the variance is positive")
    )
    mean = in_eta(form, form.mean)
    verdict &= equal(form.domain, mean.subs(eta, form.natural_parameter), form.mean, claim=claim)
    means = dict.fromkeys([expectation(statistic), call("A'", eta), mean, form.mean])
    return Step(
        "Mean and variance",
        say(
            "The log-partition function keeps the total probability at one. Differentiating that "
            "total by {}, once and then again, shows that its derivatives are the moments of {}."
            if form.log_base_measure is not None
            else "As in any exponential family, the derivatives by {} give the moments of {}.",
            eta,
            statistic,
        ),
        [
            tuple(means),
            (variance_of(statistic), form.scale * call("A''", eta), form.scale * form.variance),
        ],
        verdict,
    )


def _direct_mean(form: ExponentialForm) -> Step:
    entry, y, statistic = form.distribution, form.y, form.sufficient_statistic
    assert isinstance(entry, Distribution)
    terms = [
        notation(r"@ \cdot @", "@·@", statistic.subs(y, v), bracketed(entry.density.subs(y, v)))
        for v in sorted(entry.support, reverse=True)
    ]
    summed = total(statistic * entry.density, y, form.domain)
    return Step(
        "The mean, directly",
        say("Weighting each value by its probability gives the same answer."),
        [(expectation(statistic), in_order(*terms), form.mean)],
        equal(form.domain, summed, form.mean, claim="the sum equals the derivative above"),
    )


def _variance_function(form: ExponentialForm, inverse: sp.Expr) -> Step:
    mu = form.mu
    domain = form.domain_with(mu, form.mean_range)
    variance, link = (
        combined(tidy(expr.subs(form.parameter, inverse), domain))
        for expr in (form.variance, form.natural_parameter)
    )
    claim = "substituting the mean returns the formulas above"
    return Step(
        "Variance function and canonical link",
        say("Write the variance and the natural parameter in terms of the mean {}.", mu),
        [(call("V", mu), variance), (form.eta, link)],
        equal(form.domain, variance.subs(mu, form.mean), form.variance, claim=claim)
        & equal(form.domain, link.subs(mu, form.mean), form.natural_parameter, claim=claim),
    )
