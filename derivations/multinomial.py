"""The steps from the multinomial mass function to the softmax, for a symbolic number of classes."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import sympy as sp
from sympy.matrices.expressions.matexpr import MatrixElement

from derivations.catalog import Categorical
from derivations.likelihood import X, chain_rule, column, updates
from derivations.notation import LOGLIK, call, evaluated, expectation, in_order, notation, partial
from derivations.steps import Step, Verdict, say
from derivations.sums import reduced, same

eta = sp.IndexedBase("eta", real=True)
i, m = sp.symbols("i m", integer=True, positive=True)


@dataclass(frozen=True)
class Softmax:
    """The multinomial's exponential form with the last class as reference, computed line by line.

    Vectors are given by their entry at the index `i`, which runs from 1 to K − 1.
    """

    entry: Categorical

    @property
    def j(self) -> sp.Symbol:
        """The index of summation, which is never `i`."""
        return self.entry.density.variables[0]

    @property
    def last(self) -> sp.Indexed:
        """The reference class's probability."""
        return self.entry.probability[self.entry.classes]

    def over(self, term: sp.Expr, *, every: bool = False) -> sp.Expr:
        """Sum a term in `i` over the classes before the last, or over every class."""
        return sp.Sum(term.subs(i, self.j), (self.j, 1, self.entry.classes - int(not every)))

    def prove(self, claim: str, *forms: sp.Expr) -> Verdict:
        """Prove that `forms` are equal for every number of classes."""
        return same(self.j, *forms, claim=claim, last=self.entry.classes)

    @cached_property
    def log_term(self) -> sp.Expr:
        """The logarithm of one factor of the mass function."""
        base, exponent = self.entry.density.function.subs(self.j, i).as_base_exp()
        return exponent * sp.log(base)

    @cached_property
    def statistic(self) -> sp.Expr:
        """T(y)."""
        return self.log_term.as_independent(self.entry.y)[1]

    @cached_property
    def natural(self) -> sp.Expr:
        """η in the probabilities: what a class's indicator gains over the last one's."""
        own = self.log_term / self.statistic
        return sp.logcombine(own - own.subs(i, self.entry.classes))

    @cached_property
    def reference(self) -> sp.Expr:
        """The last probability in η, from the constraint that the probabilities sum to 1."""
        unknown, total = sp.Dummy(), sp.Dummy()
        summed = reduced(self.over(self.scaled), self.j)
        equation = summed.xreplace({self.over(sp.exp(eta[i])): total}) + self.last - 1
        (root,) = sp.solve(equation.xreplace({self.last: unknown}), unknown)
        return root.xreplace({total: self.over(sp.exp(eta[i]))})

    @cached_property
    def scaled(self) -> sp.Expr:
        """A class's probability in η and the last probability."""
        own, unknown = self.entry.probability[i], sp.Dummy()
        (root,) = sp.solve(
            (sp.exp(self.natural) - sp.exp(eta[i])).xreplace({own: unknown}), unknown
        )
        return root

    @cached_property
    def mean(self) -> sp.Expr:
        """A class's probability in η alone."""
        return self.scaled.xreplace({self.last: self.reference})

    @cached_property
    def log_partition(self) -> sp.Expr:
        """A(η)."""
        return sp.log(1 / self.reference)

    @cached_property
    def covariance(self) -> sp.Expr:
        """The covariance of the indicators at `i` and `m`."""
        other = self.mean.subs(i, m)
        return sp.KroneckerDelta(i, m) * self.mean - self.mean * other

    @cached_property
    def symmetric(self) -> sp.Expr:
        """A class's probability with a predictor for every class."""
        return self.mean.xreplace({1 / self.reference: self.over(sp.exp(eta[i]), every=True)})


def multinomial_steps(model: Softmax) -> Iterator[Step]:
    """Every step, from the mass function to the update rules."""
    yield mass_step(model)
    yield _form(model)
    yield from _inversion(model)
    yield from _symmetry(model)
    yield from _derivatives(model)


def mass_step(model: Softmax) -> Step:
    """The mass function of one draw from any number of classes."""
    entry, over = model.entry, model.over
    y, classes, phi = entry.y, entry.classes, entry.probability
    log_mass = over(model.log_term, every=True)
    return Step(
        "The mass function",
        say(
            "The response {} is one of {} classes, with probabilities that sum to one. The "
            "indicator {} is 1 if that class was observed and 0 if not, so the product picks out "
            "one probability.",
            y,
            classes,
            model.statistic.subs(i, model.j),
        ),
        [(call("p", y), entry.density, phi[y]), (over(phi[i], every=True), sp.S.One)],
        model.prove("the indicators collapse the product", log_mass, sp.log(phi[y])),
    )


def _form(model: Softmax) -> Step:
    over, last, y, classes = model.over, model.last, model.entry.y, model.entry.classes
    log_mass, others = over(model.log_term, every=True), over(model.statistic)
    split = in_order(over(model.log_term), (1 - others) * sp.log(last))
    collected = in_order(over(model.statistic * model.natural), sp.log(last))
    return Step(
        "Exponential form",
        say(
            "Take the logarithm. Exactly one indicator is 1, so the last is one minus the others, "
            "and only {} of them are needed. Collecting terms gives the shape of an exponential "
            "family, with {}.",
            classes - 1,
            sp.Eq(call("h", y), 1, evaluate=False),
        ),
        [(notation(r"\log @", "log @", call("p", y)), log_mass, split, collected)],
        model.prove("the three lines are equal for every K", log_mass, split, collected),
        [
            (notation("T_i(@)", "T_i(@)", y), model.statistic),
            (eta[i], model.natural),
            (sp.Symbol("A"), -sp.log(last)),
        ],
    )


def _inversion(model: Softmax) -> Iterator[Step]:
    over, last, phi = model.over, model.last, model.entry.probability
    summed = reduced(over(model.scaled), model.j)
    natural = {eta[i]: model.natural}
    yield Step(
        "Exponentiate and sum",
        say(
            "Exponentiating gives each probability as a multiple of the last. Now add over the "
            "first {} classes, whose probabilities make up all but the last. The index {} runs "
            "over classes, while {} stays fixed.",
            model.entry.classes - 1,
            model.j,
            i,
        ),
        [(phi[i], model.scaled), (summed, over(phi[i]), 1 - last)],
        model.prove(
            "substituting back returns the probability", model.scaled.xreplace(natural), phi[i]
        )
        & model.prove("the common factor leaves the sum", summed, over(model.scaled)),
    )
    yield Step(
        "Solve for the probabilities",
        say("That equation is linear in {}. Solve it, and substitute into the others.", last),
        [(last, model.reference), (call("A", sp.Symbol("eta")), model.log_partition)],
        model.prove(
            "the solution satisfies the equation",
            (summed + last).xreplace({last: model.reference}),
            sp.S.One,
        )
        & model.prove(
            "the ratios are the exponentials", model.mean / model.reference, sp.exp(eta[i])
        ),
        [(phi[i], model.mean)],
    )


def _symmetry(model: Softmax) -> Iterator[Step]:
    classes, phi, softmax = model.entry.classes, model.entry.probability, model.symmetric
    pinned = sp.exp(eta[i]) / (model.over(sp.exp(eta[i])) + sp.exp(eta[classes]))
    claim = "it equals the previous step for every K"
    yield Step(
        "The softmax",
        say(
            "Define {}. The 1 in the denominator is then the last term of the sum, and one "
            "formula serves every class. Mind the upper limit: it was {}, and is now {}.",
            sp.Eq(eta[classes], model.natural.subs(i, classes), evaluate=False),
            classes - 1,
            classes,
        ),
        [],
        model.prove(claim, softmax, pinned)
        & model.prove(claim, pinned.xreplace({eta[classes]: 0}), model.mean),
        [(phi[i], softmax)],
    )
    c = sp.Symbol("c", real=True)
    shifted = softmax.xreplace({eta[k]: eta[k] + c for k in (i, model.j)})
    yield Step(
        "Why one class is the reference",
        say(
            "Adding the same {} to every predictor multiplies the top and the bottom alike. The "
            "data can only determine differences, so one predictor is fixed at zero.",
            c,
        ),
        [(shifted, softmax)],
        model.prove(
            "the common factor cancels for every K",
            shifted.replace(sp.exp, lambda x: sp.exp(x).expand()),
            softmax,
        ),
    )
    two = model.mean.subs(classes, 2).doit().subs(i, 1)
    sigmoid = 1 / sp.expand(1 / two)
    yield Step(
        "Two classes give the sigmoid",
        say("With {} the sum has one term, and this is logistic regression.", sp.Eq(classes, 2)),
        [(phi[1], two, sigmoid)],
        model.prove("the two fractions are equal", two, sigmoid),
    )


def _derivatives(model: Softmax) -> Iterator[Step]:
    y, phi, softmax, j = model.entry.y, model.entry.probability, model.symmetric, model.j
    partition = sp.log(sp.denom(softmax))
    loglik = in_order(model.over(model.statistic * eta[i], every=True), -partition)
    gradient = reduced(evaluated(loglik).diff(eta[i]), j)
    hessian = reduced(gradient.diff(eta[m]), j)
    named = {sp.exp(eta[k]): phi[k] * sp.denom(softmax) for k in (i, m)}
    short_gradient, short_hessian = (sp.expand(d.xreplace(named)) for d in (gradient, hessian))
    back = {phi[k]: softmax.subs(i, k) for k in (i, m)}
    yield Step(
        "Log-likelihood and gradient",
        say(
            "Give each class a linear predictor {}, and differentiate one row's log-likelihood. "
            "The slope of the log-partition function is {}, so the gradient is observed minus "
            "expected.",
            notation(r"\eta_i = w_i^\top x", "η_i = w_iᵀx"),
            sp.Eq(expectation(notation("T_i(@)", "T_i(@)", y)), phi[i], evaluate=False),
        ),
        [(LOGLIK, loglik), (partial(LOGLIK, eta[i]), gradient, short_gradient)],
        model.prove(
            "this is the logarithm of the observed class's probability",
            loglik,
            eta[y] + sp.log(softmax / sp.exp(eta[i])).replace(sp.log, lambda x: -sp.log(1 / x)),
        )
        & model.prove(
            "the derivative reduces to this for every K", gradient, short_gradient.xreplace(back)
        ),
        [(notation(r"\nabla_\eta\ell", "∇ℓ"), in_order(call("T", y), -sp.Symbol("phi")))],
    )
    vector = sp.MatrixSymbol("phi", model.entry.classes, 1)
    matrix = sp.DiagMatrix(vector) - vector * vector.T
    entries = matrix[i, m].replace(MatrixElement, lambda _, row, column: phi[row])
    covariance = reduced(
        model.over(phi[j] * sp.KroneckerDelta(j, m) * sp.KroneckerDelta(j, y), every=True), j
    )
    covariance = covariance.subs(y, i) - phi[i] * phi[m]
    on_diagonal = {sp.KroneckerDelta(i, m) * phi[m]: sp.KroneckerDelta(i, m) * phi[i]}
    yield Step(
        "Hessian",
        say(
            "Differentiate again, by the predictor of a class {}. The result is minus the "
            "covariance matrix of the indicators, so the log-likelihood is concave.",
            m,
        ),
        [(partial(LOGLIK, eta[i], eta[m]), short_hessian)],
        model.prove(
            "the derivative reduces to this for every K", hessian, short_hessian.xreplace(back)
        )
        & model.prove(
            "the matrix has these entries",
            *(e.subs(on_diagonal) for e in (-short_hessian, entries, covariance)),
        ),
        [(notation(r"\nabla^2_\eta\ell", "∇²ℓ"), notation(r"-\left(@\right)", "−(@)", matrix))],
    )
    yield from _coefficients(model, short_hessian)


def _coefficients(model: Softmax, hessian: sp.Expr) -> Iterator[Step]:
    phi, residual = model.entry.probability, column(sp.Symbol("r_i"))
    yield Step(
        "Gradient in the coefficients",
        say(
            "The chain rule brings in the matrix {}, whose rows are the inputs. Each row gives one "
            "entry of the residuals {} of a class, and one of the diagonal matrix {} of a pair of "
            "classes. Stack the coefficients of every class but the reference into {}, their "
            "gradients into {}, and the blocks {} into {}.",
            X,
            residual,
            weights := notation("W_{im}", "W_im"),
            sp.Symbol("w"),
            sp.Symbol("g"),
            block := notation(r"@^\top @\,@", "@ᵀ·@·@", X, weights, X),
            sp.Symbol("M"),
        ),
        [
            (residual, in_order(model.statistic, -phi[i])),
            (weights, notation(r"\mathrm{diag}\left(@\right)", "diag(@)", -hessian)),
        ],
        chain_rule(residual),
        [
            (notation(r"\nabla_{w_i}\ell", "∇_{w_i} ℓ"), X.T * residual),
            (partial(LOGLIK, sp.Symbol("w_i"), sp.Symbol("w_m")), -block),
        ],
    )
    yield updates("Newton's method")
