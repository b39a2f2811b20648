"""The steps from an exponential family to a regression: likelihood, derivatives and updates."""

from collections.abc import Iterator

import sympy as sp

from derivations.algebra import tidy
from derivations.domain import Domain, agree, sign
from derivations.errors import DerivationError
from derivations.exponential import in_eta
from derivations.form import ExponentialForm
from derivations.links import Link, Phi
from derivations.notation import (
    LOGLIK,
    PREDICTOR,
    bracketed,
    call,
    expectation,
    in_order,
    notation,
    partial,
)
from derivations.steps import Step, Verdict, equal, positive, say
from derivations.sums import reduced, same

rows, columns, i, a, b = sp.symbols("n d i a b", integer=True, positive=True)
X = sp.MatrixSymbol("X", rows, columns)
W = sp.MatrixSymbol("W", rows, rows)
w = sp.MatrixSymbol("w", columns, 1)
GRADIENT = notation(r"\nabla\ell", "∇ℓ")
HESSIAN = notation(r"\nabla^2\ell", "∇²ℓ")
ROW_LOGLIK = notation(r"\ell_i", "ℓ_i")


def regression_steps(form: ExponentialForm, link: Link | None) -> Iterator[Step]:
    """The regression under a link on E[y], or under the canonical link for None."""
    if link is not None:
        mean = form.expected_response
        if mean is None or mean.has(sp.oo):
            raise DerivationError("a link on E[y] needs a finite E[y] in closed form")
        trials = getattr(form.distribution, "trials", None) or sp.S.One
        inverse = link.inverse.subs(link.eta, form.natural_parameter)
        if not agree(inverse, mean / trials, form.domain):
            yield from _linked_steps(form, link, mean, trials)
            return
    if form.distribution.support == sp.FiniteSet(0, 1) and form.parameter_of_eta is not None:
        probability = in_eta(form, form.expected_response)
        yield _hyperplane(probability, form.eta, form.domain_with(form.eta, form.natural_range))
    yield from _canonical_steps(form)


def _hyperplane(probability: sp.Expr, eta: sp.Symbol, domain: Domain) -> Step:
    half = sp.S.Half
    roots = [] if probability.has(Phi) else sp.solve(probability - half, eta)
    threshold = roots[0] if roots else sp.S.Zero
    rising = sign(probability.diff(eta), domain)
    chance = notation(r"P(y = 1 \mid x)", "P(y = 1 | x)")
    side = sp.Gt if rising > 0 else sp.Lt
    at_threshold = probability.subs(eta, threshold).rewrite(sp.erfc)
    return Step(
        "The decision boundary is a hyperplane",
        say(
            "Let {}. The probability of a one is monotone in {} and passes one half at {}. So "
            "the boundary is the hyperplane {}: the classifier is linear, although the "
            "probability is not.",
            sp.Eq(eta, PREDICTOR, evaluate=False),
            eta,
            threshold,
            sp.Eq(PREDICTOR, threshold, evaluate=False),
        ),
        [(chance, probability.subs(eta, PREDICTOR))],
        equal({}, at_threshold, half, claim="the probability there is one half")
        & positive(domain, rising * probability.diff(eta), "its slope keeps one sign"),
        [
            (
                notation(
                    r"@ \iff @",
                    "@  ⇔  @",
                    sp.Gt(chance, half, evaluate=False),
                    side(PREDICTOR, threshold, evaluate=False),
                ),
            )
        ],
    )


def _over_rows(term: sp.Expr, *symbols: sp.Symbol) -> sp.Expr:
    """The sum of a term over the rows, with a row index on each of `symbols`."""
    indexed = {symbol: sp.Indexed(symbol.name, i) for symbol in symbols}
    return notation(r"\sum_i \left[@\right]", "Σ_i [@]", term.xreplace(indexed))


def _canonical_steps(form: ExponentialForm) -> Iterator[Step]:
    y, eta, theta, statistic = form.y, form.eta, form.parameter, form.sufficient_statistic
    row = in_order(statistic * eta, -in_eta(form, form.log_partition))
    row_predictor = notation(r"w^\top x_i", "wᵀx_i")
    forms = [_over_rows(row.subs(eta, row_predictor), y, theta)]
    reason = (
        "A generalized linear model assumes that {} given {} is in this family, predicts {}, and "
        "sets {}. Rows are independent, so their logarithms add"
    )
    verdict = equal(
        form.domain,
        row.subs(eta, form.natural_parameter),
        form.row_loglik,
        claim="each term is the exponent above",
    )
    if form.distribution.support == sp.FiniteSet(0, 1) and form.log_base_measure == 0:
        entropy = in_order(
            *(weight * form.row_loglik.subs(y, v).expand() for v, weight in ((1, y), (0, 1 - y)))
        )
        forms.append(_over_rows(entropy, y, theta))
        verdict &= equal(form.domain, entropy, form.row_loglik, claim="the two sums are equal")
        reason += ". The second sum is minus the cross-entropy."
    else:
        reason += " (at unit dispersion, and leaving out terms free of the coefficients)."
    target = notation(r"\mathrm{E}[@ \mid x]", "E[@ | x]", call("T", y))
    assumption = sp.Eq(eta, PREDICTOR, evaluate=False)
    yield Step(
        "Log-likelihood",
        say(reason, y, sp.Symbol("x"), target, assumption),
        [(notation("@(@)", "@(@)", LOGLIK, w), *forms)],
        verdict,
    )

    slope = form.natural_parameter.diff(theta)
    score = in_order(statistic, -form.mean)
    claim = "differentiating one row gives these"
    verdict = equal(form.domain, form.row_loglik.diff(theta) / slope, score, claim=claim)
    verdict &= equal(form.domain, form.mean.diff(theta) / slope, form.variance, claim=claim)
    plain_residual = statistic == y and form.mean.is_Symbol
    residual = column(y) - column(form.mean) if plain_residual else column(sp.Symbol("r"))
    yield Step(
        "Gradient and Hessian",
        say(
            "A row's slope in its own {} is its residual {}, and its curvature is minus its "
            "variance. The chain rule brings in the matrix {}, whose rows are the inputs. Every "
            "variance is positive, so the log-likelihood is concave: any peak is the highest.",
            eta,
            score if plain_residual else sp.Symbol("r"),
            X,
        ),
        [(partial(ROW_LOGLIK, eta), score), (partial(ROW_LOGLIK, eta, eta), -form.variance)],
        verdict
        & chain_rule(residual)
        & positive(form.domain, form.variance, "the variance is positive"),
        [(GRADIENT, X.T * residual), (HESSIAN, -X.T * W * X), (W, _diagonal(form.variance, theta))],
    )
    yield updates("Newton's method", X.T * residual)


def column(symbol: sp.Symbol) -> sp.MatrixSymbol:
    """The vector of a quantity over the rows."""
    return sp.MatrixSymbol(symbol.name, rows, 1)


def _diagonal(entry: sp.Expr, *symbols: sp.Symbol) -> sp.Expr:
    indexed = entry.xreplace({symbol: sp.Indexed(symbol.name, i) for symbol in symbols})
    return notation(r"\mathrm{diag}\left(@\right)", "diag(@)", indexed)


def _linked_steps(
    form: ExponentialForm, link: Link, mean: sp.Expr, trials: sp.Expr
) -> Iterator[Step]:
    y, eta, theta = form.y, form.eta, form.parameter
    inverse = link.inverse.subs(link.eta, eta)
    if form.distribution.support == sp.FiniteSet(0, 1) and mean == theta:
        yield _hyperplane(inverse, eta, {eta: sp.S.Reals})
    per_mean = 1 / tidy(mean.diff(theta) / trials / form.natural_parameter.diff(theta), form.domain)
    residual = (form.sufficient_statistic - form.mean) * per_mean
    information = tidy(form.variance * per_mean**2, form.domain)
    by_mean = form.row_loglik.diff(theta) / mean.diff(theta) * trials
    slope, r = call("m'", eta), sp.Symbol("r")
    yield Step(
        f"The {link.name.replace('_', ' ')} link",
        say(
            "From here on {} is the linear predictor {}, not the natural parameter, and the "
            "inverse link {} turns it into the mean. By the chain rule, a row's slope {} is its "
            "residual, divided by its variance and multiplied by the slope of the inverse link.",
            eta,
            PREDICTOR,
            call("m", eta),
            r,
        ),
        [
            (expectation(y / trials), *dict.fromkeys([mean / trials, call("m", eta), inverse])),
            (slope, inverse.diff(eta)),
            (r, partial(ROW_LOGLIK, eta), notation(r"@\;@", "@·@", bracketed(residual), slope)),
        ],
        equal(form.domain, by_mean, residual, claim="differentiating one row gives this"),
    )
    curvature = -by_mean.diff(theta) / mean.diff(theta) * trials
    # The curvature is linear in T(y), so its expectation is its value at the mean.
    expected = sp.expand(curvature).subs(form.sufficient_statistic, form.mean)
    yield Step(
        "Gradient and information",
        say(
            "The chain rule brings in the matrix {}, whose rows are the inputs. The Hessian now "
            "depends on {}, but the residual has mean zero, so its expectation is simple. "
            "Newton's method with that expectation is called Fisher scoring.",
            X,
            y,
        ),
        [],
        equal(form.domain, expected, information, claim="this is the mean of a row's curvature")
        & chain_rule(column(r)),
        [
            (GRADIENT, X.T * column(r)),
            (expectation(HESSIAN), -X.T * W * X),
            (W, _diagonal(information * slope**2, theta, eta)),
        ],
    )
    yield updates("Fisher scoring", X.T * column(r))


def chain_rule(residual: sp.MatrixExpr) -> Verdict:
    """Prove the matrix forms entry by entry, for any number of rows and columns."""
    index = sp.Symbol("k", integer=True)
    predictor = (X * w)[i, 0]
    slope_a, slope_b = (reduced(predictor.diff(w[c, 0]), index) for c in (a, b))
    weights = column(sp.Symbol("v"))
    every_row = (i, 0, rows - 1)
    claim = "the matrix forms hold entry by entry, for any size"
    gradient = sp.Sum(slope_a * residual[i, 0], every_row)
    hessian = sp.Sum(slope_a * weights[i, 0] * slope_b, every_row)
    return same(index, gradient, (X.T * residual)[a, 0], claim=claim) & same(
        index, hessian, (X.T * sp.DiagMatrix(weights) * X)[a, b], claim=claim
    )


def updates(method: str, gradient: sp.MatrixExpr | None = None) -> Step:
    """The two update rules. Without a `gradient` they are in g, and in M for minus the Hessian."""
    rate = sp.Symbol("alpha", positive=True)
    g, information = sp.MatrixSymbol("g", columns, 1), sp.MatrixSymbol("M", columns, columns)
    move = sp.MatrixSymbol("s", columns, 1)
    newton = information.inv() * g
    model_slope = (g.T * move).diff(move) - information * move
    if not model_slope.subs(move, newton).doit().is_ZeroMatrix:
        raise DerivationError("a step failed: the Newton step is not the peak of the quadratic")
    factors, matrix = ((g,), information) if gradient is None else (gradient.args, X.T * W * X)
    multipliers = (rate, newton.args[0].xreplace({information: matrix}))
    return Step(
        "Two ways to climb",
        say(
            "Gradient ascent (first line) steps a small multiple {} of the gradient uphill. "
            f"{method} (second line) jumps to the peak of the quadratic with the same slope and "
            "curvature. Each step costs more, but few are needed.",
            rate,
        ),
        [],
        Verdict("proved", "the quadratic's gradient is zero after the second step"),
        [
            (notation(r"@ \leftarrow @ + @", "@ ← @ + @", w, w, sp.MatMul(multiplier, *factors)),)
            for multiplier in multipliers
        ],
    )
