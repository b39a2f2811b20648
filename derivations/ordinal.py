"""The steps from the multinomial to a cumulative model for ordered classes."""

from collections.abc import Iterator

import sympy as sp

from derivations.catalog import POSITIVE
from derivations.links import ETA, Link
from derivations.multinomial import Softmax, i, mass_step
from derivations.notation import LOGLIK, PREDICTOR, call, in_order, notation, partial
from derivations.steps import Step, Verdict, equal, positive, say
from derivations.sums import reduced

cut = sp.IndexedBase("c", real=True)
# A class's two cuts, less the predictor.
a, b = sp.symbols("a b", real=True)
DOMAIN = {a: sp.S.Reals, b: sp.Interval.open(a, sp.oo)}


def ordinal_steps(model: Softmax, link: Link) -> Iterator[Step]:
    """Every step, from the multinomial's mass function to the derivatives of one row."""
    yield mass_step(model)
    yield _cumulative(model, link)
    yield _likelihood(model)
    yield _derivatives(link)
    yield _concavity(link)
    yield _product(link)


def _inverse(link: Link, x: sp.Expr) -> sp.Expr:
    return link.inverse.xreplace({ETA: x})


def _cumulative(model: Softmax, link: Link) -> Step:
    y, phi = model.entry.y, model.entry.probability
    below = notation(r"P(@ \le @)", "P(@ ≤ @)", y, i)
    upper, lower = (call("F", in_order(cut[k], -ETA)) for k in (i, i - 1))
    limits = [sp.limit(link.inverse.rewrite(sp.erfc), ETA, end) for end in (-sp.oo, sp.oo)]
    claim = "F rises from 0 to 1, so the probabilities are positive and sum to one"
    return Step(
        "Order the classes",
        say(
            "The multinomial gives every class a predictor. When the classes are ordered, one "
            "predictor {} can serve them all: it shifts increasing cuts {}, and the inverse link "
            "{} turns each into the probability of that class or a lower one. The end cuts are "
            "{} and {}.",
            sp.Eq(ETA, PREDICTOR, evaluate=False),
            cut[i],
            sp.Symbol("F"),
            sp.Eq(cut[0], -sp.oo, evaluate=False),
            sp.Eq(cut[model.entry.classes], sp.oo, evaluate=False),
        ),
        [(call("F", a), _inverse(link, a)), (below, upper)],
        positive({ETA: sp.S.Reals}, link.inverse.diff(ETA), claim)
        & equal({}, limits[0], sp.S.Zero, claim=claim)
        & equal({}, limits[1], sp.S.One, claim=claim),
        [(phi[i], in_order(upper, -lower))],
    )


def _likelihood(model: Softmax) -> Step:
    y, log_mass = model.entry.y, model.over(model.log_term, every=True)
    own = reduced(log_mass, model.j)
    return Step(
        "Log-likelihood",
        say(
            "The indicators pick out the observed class, so a row involves only its own two cuts. "
            "Call them, less the predictor, {} and {}.",
            a,
            b,
        ),
        [(a, in_order(cut[y - 1], -ETA)), (b, in_order(cut[y], -ETA)), (LOGLIK, log_mass, own)],
        model.prove("the indicators collapse the sum", log_mass, own),
        [(LOGLIK, sp.log(in_order(call("F", b), -call("F", a)), evaluate=False))],
    )


def _derivatives(link: Link) -> Step:
    inverse = sp.Function("F")
    loglik = sp.log(inverse(b) - inverse(a))
    probability, shown = sp.Symbol("p"), {}
    exact = {probability: _inverse(link, b) - _inverse(link, a)}
    for x in (a, b):
        for order in (2, 1):
            shown[inverse(x).diff(x, order)] = name = call("F" + "'" * order, x)
            exact[name] = _inverse(link, x).diff(x, order)
    claim = "differentiating one row gives these"
    equations, verdict = [], Verdict("proved", claim)
    for by in ((a,), (b,), (a, a), (a, b), (b, b)):
        named = loglik.diff(*by).xreplace(shown).subs(inverse(b) - inverse(a), probability)
        named = sp.expand(named.subs(inverse(a), inverse(b) - probability))
        direct = sp.log(exact[probability]).diff(*by)
        verdict &= equal(DOMAIN, named.xreplace(exact), direct, claim=claim)
        equations.append((partial(LOGLIK, *by), named))
    return Step(
        "Gradient and Hessian",
        say(
            "Write {} for the class's probability. Each cut moves only {} or {}, and the predictor "
            "moves both the other way, which gives the gradient in the coefficients of one row.",
            probability,
            a,
            b,
        ),
        [(call("F'", a), exact[call("F'", a)]), *equations],
        verdict,
        [
            (
                notation(r"\nabla_w\ell", "∇_w ℓ"),
                notation(r"-\left(@ + @\right) x", "−(@ + @)·x", *(e[0] for e in equations[:2])),
            )
        ],
    )


def _concavity(link: Link) -> Step:
    bend = sp.factor(sp.log(_inverse(link, a).diff(a)).diff(a, 2).simplify())
    return Step(
        "One peak",
        say(
            "The density {} is log-concave. By Prékopa's theorem so is its integral from {} to {}, "
            "so the log-likelihood is concave in the coefficients and the cuts together.",
            call("F'", a),
            a,
            b,
        ),
        [(notation(r"(\log F')''(@)", "(log F′)″(@)", a), bend)],
        positive({a: sp.S.Reals}, -bend, "this derivative is negative"),
    )


def _product(link: Link) -> Step:
    low, high = sp.symbols("F_a F_b")
    odds = low / (1 - low) / (high / (1 - high))
    product = high * (1 - low) * (1 - odds)
    at = {low: _inverse(link, a), high: _inverse(link, b)}
    ratio, is_logit = sp.Symbol("R"), link.name == "logit"
    verdict = equal({low: POSITIVE, high: POSITIVE}, product, high - low, claim="it multiplies out")
    if is_logit:
        verdict &= equal(DOMAIN, odds.xreplace(at), sp.exp(a - b), claim="the odds are exponential")
    names = {low: call("F", a), high: call("F", b)}
    factors = (high, in_order(1, -low), in_order(1, -ratio))
    return Step(
        "A form that does not cancel",
        say(
            "In the tails, the difference of two probabilities loses its digits. The kernels use "
            "this product, whose first two factors are Bernoulli probabilities. {} is the ratio of "
            "the odds at the two cuts. "
            + (
                "It is free of the predictor, which is why this is called proportional odds."
                if is_logit
                else "Where the cuts are close, the kernels integrate the density instead."
            ),
            ratio,
        ),
        [
            (sp.Symbol("p"), notation(r"@\,(@)\,(@)", "@·(@)·(@)", *factors).xreplace(names)),
            (ratio, odds.xreplace(names), *[sp.exp(a - b)] * is_logit),
        ],
        verdict,
    )
