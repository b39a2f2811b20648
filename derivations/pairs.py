"""The steps for a density with two parameters: its vector form, its moments and its regression."""

from collections.abc import Iterator, Sequence

import sympy as sp

from derivations.algebra import log_of, tidy
from derivations.catalog import Distribution
from derivations.domain import fresh
from derivations.errors import DerivationError
from derivations.evaluate import DIGITS
from derivations.exponential import base_measure, density_step
from derivations.form import ExponentialForm, domain_of
from derivations.likelihood import ROW_LOGLIK, X, chain_rule, column, rows
from derivations.links import ETA, Link
from derivations.notation import call, expectation, in_order, notation, partial
from derivations.separate import GRID, interaction_rank
from derivations.steps import Step, Verdict, equal, positive, say
from derivations.vector import VectorForm

TRIANGLE = ((0, 0), (0, 1), (1, 1))
Z = sp.MatrixSymbol("Z", rows, sp.Symbol("e", integer=True, positive=True))


def vector_steps(form: VectorForm, links: Sequence[Link]) -> Iterator[Step]:
    """Every step, from the density to the derivatives under these links."""
    yield density_step(form.distribution)
    yield _exponential_form(form)
    if form.parameters_of_eta is not None:
        yield _inversion(form)
    yield _mean(form)
    yield _information(form)
    yield _regression(form, links)


def _entry(name: str, *indices: int) -> sp.Expr:
    subscript = "".join(str(index + 1) for index in indices)
    return notation(f"{name}_{{{subscript}}}", f"{name}_{subscript}")


def _statistic(form: VectorForm, k: int) -> sp.Expr:
    return call(f"T_{k + 1}", form.distribution.y)


def _exponent(form: VectorForm) -> sp.Expr:
    products = zip(form.natural_parameter, form.sufficient_statistic, strict=True)
    return sp.Add(*(eta * statistic for eta, statistic in products)) - form.log_partition


def _exponential_form(form: VectorForm) -> Step:
    y, base = form.distribution.y, base_measure(form)
    products = [eta * _statistic(form, k) for k, eta in enumerate(form.eta)]
    shape = sp.exp(in_order(*products, -sp.Symbol("A")), evaluate=False)
    return Step(
        "Exponential form",
        say(
            "Take the logarithm, and sort its terms by whether they hold {}, the parameters or "
            "both. Two functions of {} meet the parameters, so two statistics are sufficient, "
            "each with its own natural parameter.",
            y,
            y,
        ),
        [(call("p", y), notation(r"@\,@", "@·@", call("h", y), shape)), (call("h", y), base)],
        equal(
            form.domain,
            log_of(form.distribution.density, form.domain),
            _exponent(form) + form.log_base_measure,
            claim="the parts rebuild the log density",
        ),
        [
            *((_statistic(form, k), t) for k, t in enumerate(form.sufficient_statistic)),
            *form.natural.items(),
            (sp.Symbol("A"), form.log_partition),
        ],
    )


def _back(form: VectorForm, *exprs: sp.Expr) -> Verdict:
    """That each expression is unchanged by writing it in η and substituting back."""
    claim = "substituting back returns the starting point"
    first, *others = (
        equal(form.domain, form.in_eta(expr).xreplace(form.natural), expr, claim=claim)
        for expr in exprs
    )
    for other in others:
        first &= other
    return first


def _inversion(form: VectorForm) -> Step:
    return Step(
        "Invert the natural parameters",
        say(
            "Solve the two equations for {} and {}, and substitute the solution into {}.",
            *form.parameters,
            sp.Symbol("A"),
        ),
        [(theta, form.in_eta(theta)) for theta in form.parameters],
        _back(form, *form.parameters, form.log_partition),
        [(call("A", *form.eta), form.in_eta(form.log_partition))],
    )


def _is_gradient(form: VectorForm, function: sp.Expr, gradient: Sequence[sp.Expr]) -> Verdict:
    """That `gradient` holds the slopes in η of a function of the density's parameters."""
    first, second = (
        equal(
            form.domain,
            function.diff(theta),
            sp.Matrix(gradient).dot(form.jacobian[:, k]),
            claim="the chain rule gives these derivatives",
        )
        for k, theta in enumerate(form.parameters)
    )
    return first & second


def _mean(form: VectorForm) -> Step:
    partition = sp.Symbol("A")
    return Step(
        "The mean vector",
        say(
            "The log-partition function keeps the total probability at one. Differentiating that "
            "total shows that the gradient of {} is the mean of the statistics.",
            partition,
        ),
        [
            (
                expectation(_statistic(form, k)),
                partial(partition, eta),
                *dict.fromkeys([form.in_eta(mean), mean]),
            )
            for k, (eta, mean) in enumerate(zip(form.eta, form.mean, strict=True))
        ],
        _is_gradient(form, form.log_partition, form.mean) & _back(form, *form.mean),
    )


def _information(form: VectorForm) -> Step:
    matrix = sp.Matrix(form.variance)
    entries = [matrix[index] for index in TRIANGLE]
    return Step(
        "The information matrix",
        say(
            "The Hessian of {} is the covariance matrix of the statistics, and the information {} "
            "that one row holds about the natural parameters. It is symmetric and positive "
            "definite, so the log-likelihood is concave in them.",
            sp.Symbol("A"),
            sp.Symbol("I"),
        ),
        [
            (_entry("I", a, b), partial(sp.Symbol("A"), form.eta[a], form.eta[b]), matrix[a, b])
            for a, b in TRIANGLE
        ],
        _is_gradient(form, form.mean[0], form.variance[0])
        & _is_gradient(form, form.mean[1], form.variance[1])
        & _back(form, *entries)
        & positive(form.domain, entries[0], "the first entry is positive")
        & positive(form.domain, entries[0] * entries[2] - entries[1] ** 2, "so is the determinant"),
    )


def _regression(form: VectorForm, links: Sequence[Link]) -> Step:
    thetas, domain = form.parameters, form.domain
    predictors = [fresh(name, domain) for name in ("u", "v")]
    residuals = sp.Matrix(form.sufficient_statistic) - sp.Matrix(form.mean)
    scores = [tidy(score, domain) for score in form.jacobian.T * residuals]
    information = form.jacobian.T * sp.Matrix(form.variance) * form.jacobian
    slopes = [column(sp.Symbol(name)) for name in ("r", "s")]
    verdict = chain_rule(slopes[0])
    for theta, score in zip(thetas, scores, strict=True):
        claim = "differentiating one row gives its slopes"
        verdict &= equal(domain, _exponent(form).diff(theta), score, claim=claim)
    for index in TRIANGLE:
        claim = "their covariance is the matrix above, transformed"
        verdict &= equal(domain, information[index], form.information[index], claim=claim)
    orthogonal = " The mixed entry is zero, so the two estimates are nearly independent."
    remark = orthogonal if form.information[0, 1] == 0 else ""
    return Step(
        "A predictor for each parameter",
        say(
            "Set the parameters by {} and {}. Below are one row's slopes in the parameters, and "
            "their covariance {}. Multiplying each slope by that of its inverse link gives {} and "
            "{}, and the matrices {} and {} of inputs turn those into the gradient." + remark,
            notation(r"@ = w^\top x", "@ = wᵀx", predictors[0]),
            notation(r"@ = c^\top z", "@ = cᵀz", predictors[1]),
            sp.Symbol("J"),
            *slopes,
            X,
            Z,
        ),
        [
            *(
                (theta, link.inverse.xreplace({ETA: predictor}))
                for theta, link, predictor in zip(thetas, links, predictors, strict=True)
            ),
            *((partial(ROW_LOGLIK, t), score) for t, score in zip(thetas, scores, strict=True)),
            *((_entry("J", *index), form.information[index]) for index in TRIANGLE),
        ],
        verdict,
        [
            (notation(r"\nabla_w\ell", "∇_w ℓ"), X.T * slopes[0]),
            (notation(r"\nabla_c\ell", "∇_c ℓ"), Z.T * slopes[1]),
        ],
    )


def freed_constant_steps(form: ExponentialForm, freed: Distribution) -> Iterator[Step]:
    """What changes when the constant of a one-parameter family is estimated too."""
    y, domain = freed.y, domain_of(freed)
    first, second = thetas = tuple(freed.params)
    log_f = log_of(freed.density, domain)
    rank = interaction_rank(log_f, y, thetas, domain)
    if rank <= len(thetas):
        raise DerivationError(f"a step failed: {freed.name} is an exponential family in {thetas}")
    joined = [term for term in sp.Add.make_args(form.log_base_measure) if term.has(y, second)]
    yield Step(
        "Only while the constant is fixed",
        say(
            "This is an exponential family only for fixed {}. The term {} of the log density is no "
            "finite sum of products of a function of {} and a function of {}, so no statistic of "
            "fixed size is sufficient for both parameters.",
            second,
            sp.Add(*(term for term in joined if term.has(y) and term.has(second))),
            y,
            second,
        ),
        [],
        Verdict(
            "checked",
            f"on a {GRID} by {GRID} grid, in {DIGITS}-digit arithmetic, the log density needs more "
            "than two such products",
        ),
    )
    score = _by_function(log_f.diff(second))
    mixed = sp.factor(log_f.diff(first, second))
    yield Step(
        "Estimating the constant",
        say(
            "Maximum likelihood still applies, with a second predictor for {}. The mixed "
            "derivative is a multiple of the residual, so its mean is zero, and standard errors "
            "of the coefficients can hold {} fixed.",
            sp.log(second),
            second,
        ),
        [(partial(ROW_LOGLIK, second), score), (partial(ROW_LOGLIK, first, second), mixed)],
        equal(domain, score, log_f.diff(second), claim="differentiating one row gives these")
        & equal(domain, mixed.subs(y, form.mean), sp.S.Zero, claim="the second has mean zero"),
    )


def _by_function(expr: sp.Expr) -> sp.Expr:
    """A sum with its rational terms gathered into one."""
    terms = sp.Add.make_args(expr)
    rational = sp.Add(*(term for term in terms if term.is_rational_function()))
    return in_order(expr - rational, sp.factor(rational))
