"""The exponential form of a density with two parameters.

    log f(y) = natural_parameter · sufficient_statistic − log_partition + log_base_measure

As with one parameter, everything is written in the density's own parameters.
"""

from dataclasses import dataclass
from functools import cached_property

import sympy as sp

from derivations.algebra import SEARCH_SECONDS, tidy
from derivations.catalog import Distribution
from derivations.domain import Domain, agree, ends, fresh, sign
from derivations.errors import DerivationError
from derivations.form import check_support, domain_of
from derivations.separate import log_density, separate_vector
from derivations.timeout import attempt

Vector = tuple[sp.Expr, ...]


@dataclass(frozen=True)
class VectorForm:
    """An exponential family with a vector of natural parameters. Moments are those of T(y)."""

    distribution: Distribution
    sufficient_statistic: Vector
    natural_parameter: Vector
    log_partition: sp.Expr
    log_base_measure: sp.Expr

    @property
    def parameters(self) -> tuple[sp.Symbol, ...]:
        """The density's own parameters."""
        return tuple(self.distribution.params)

    @property
    def domain(self) -> Domain:
        """The ranges of the constants, the parameters and y."""
        return domain_of(self.distribution)

    @property
    def eta(self) -> tuple[sp.Symbol, ...]:
        """The symbols for the natural parameters."""
        return tuple(fresh(f"eta{k + 1}", self.domain, real=True) for k in range(2))

    @cached_property
    def jacobian(self) -> sp.Matrix:
        """The slope of each natural parameter (a row) in each of the density's (a column)."""
        return sp.Matrix(self.natural_parameter).jacobian(self.parameters)

    @cached_property
    def mean(self) -> Vector:
        """E[T], which is the gradient of A."""
        return self._by_eta(self.log_partition)

    @cached_property
    def variance(self) -> tuple[Vector, ...]:
        """The covariance of T, which is the Hessian of A and the information about η."""
        return tuple(map(self._by_eta, self.mean))

    @cached_property
    def information(self) -> sp.Matrix:
        """The information about the density's own parameters."""
        slopes = sp.Matrix(self.mean).jacobian(self.parameters)
        return (self.jacobian.T * slopes).applyfunc(self._tidy)

    @cached_property
    def parameters_of_eta(self) -> dict[sp.Symbol, sp.Expr] | None:
        """Each parameter in `eta`, or None if there is no closed form."""
        if sp.Tuple(*self.natural_parameter).has(sp.sin, sp.cos, sp.polygamma, sp.besseli):
            return None
        bare = {symbol: sp.Symbol(f"bare{k}") for k, symbol in enumerate([*self.domain, *self.eta])}
        equations = [(value - eta).xreplace(bare) for eta, value in self.natural.items()]
        unknowns, back = [bare[p] for p in self.parameters], {b: s for s, b in bare.items()}
        roots = attempt(
            SEARCH_SECONDS, lambda: sp.solve(equations, unknowns, check=False, dict=True)
        )
        for root in roots or []:
            found = {back[unknown]: value.xreplace(back) for unknown, value in root.items()}
            returned = (found.get(p, sp.nan).xreplace(self.natural) for p in self.parameters)
            if all(map(agree, returned, self.parameters, [self.domain] * 2)):
                return found
        return None

    def in_eta(self, expr: sp.Expr) -> sp.Expr:
        """An expression in the parameters rewritten in η; unchanged if that has no closed form."""
        if self.parameters_of_eta is None:
            return expr
        written = expr.xreplace(self.parameters_of_eta)
        inside = written.replace(
            lambda e: isinstance(e, sp.Function), lambda e: e.func(*map(sp.factor, e.args))
        )
        return sp.Add(*map(sp.factor, sp.Add.make_args(inside)))

    @property
    def natural(self) -> dict[sp.Symbol, sp.Expr]:
        """Each of `eta`, in the density's parameters."""
        return dict(zip(self.eta, self.natural_parameter, strict=True))

    @cached_property
    def response_moments(self) -> tuple[sp.Expr, sp.Expr] | None:
        """E[y] and Var[y], if y or log y is one of the statistics; ∞ where they diverge."""
        y, statistics = self.distribution.y, self.sufficient_statistic
        if y in statistics:
            k = statistics.index(y)
            return self.mean[k], self.variance[k][k]
        if sp.log(y) not in statistics or self.parameters_of_eta is None:
            return None
        eta = self.eta[statistics.index(sp.log(y))]
        (first, has_mean), (second, has_variance) = (
            self._log_moment(self.parameters_of_eta, eta, order) for order in (1, 2)
        )
        mean, ratio = (_exponential(gain) for gain in (first, second - 2 * first))
        excess = sp.factor(ratio - 1) if ratio.is_rational_function() else ratio - 1
        return (
            sp.Piecewise((mean, has_mean), (sp.oo, True)),
            sp.Piecewise((mean**2 * excess, has_variance), (sp.oo, True)),
        )

    def _log_moment(
        self, inverse: dict[sp.Symbol, sp.Expr], eta: sp.Symbol, order: int
    ) -> tuple[sp.Expr, sp.Basic]:
        """log E[yᵏ] = A(η + k) − A(η), where η multiplies log y; and where that is finite."""
        raised = self.natural | {eta: self.natural[eta] + order}
        moved = {p: self._tidy(sp.factor(value.xreplace(raised))) for p, value in inverse.items()}
        gain = self.log_partition.xreplace(moved) - self.log_partition
        # A range may be narrower than the density needs, so only its own functions set limits.
        arguments = {call.args[0] for call in self.log_partition.atoms(sp.gamma, sp.log)}
        needs = [x.xreplace(moved) for x in arguments if not x.has(sp.Function)]
        corner = {p: ends(values)[0] for p, values in self.distribution.params.items()}
        doubtful = (x for x in needs if sign(x, self.domain) <= 0 or x.subs(corner).is_negative)
        return gain, sp.And(*(sp.factor(x) > 0 for x in doubtful))

    def _by_eta(self, expr: sp.Expr) -> Vector:
        """The gradient in η of an expression in the density's parameters."""
        slopes = sp.Matrix([[expr.diff(p) for p in self.parameters]]) * self.jacobian.adjugate()
        determinant = self._tidy(self.jacobian.det())
        return tuple(self._tidy(slope / determinant) for slope in slopes)

    def _tidy(self, expr: sp.Expr) -> sp.Expr:
        expr = expr.replace(sp.polygamma, lambda n, x: sp.polygamma(n, sp.factor(x)))
        for cosine in sorted(expr.atoms(sp.cos), key=str):
            square = {cosine**2: 1 - sp.sin(*cosine.args) ** 2}
            expr = min(expr, sp.expand(sp.expand(expr).subs(square)), key=_trigonometry)
        return tidy(expr, self.domain)


def _trigonometry(expr: sp.Expr) -> int:
    return len(expr.atoms(sp.sin, sp.cos))


def _factors(x: sp.Expr) -> sp.Expr:
    """The factors of a positive number, unless one of them is a minus sign."""
    return x if x.is_Function or sp.factor(x).could_extract_minus_sign() else sp.factor(x)


def _exponential(gain: sp.Expr) -> sp.Expr:
    """exp(gain): a rational function if its gamma functions cancel, and otherwise left whole."""
    gain = gain.replace(sp.gamma, lambda x: sp.gamma(sp.expand(sp.cancel(x))))
    gain = gain.replace(sp.log, lambda x: sp.expand_log(sp.log(_factors(x)), force=True))
    gain = sp.expand(gain, log=False)
    product = sp.factor(sp.expand_func(sp.exp(gain).expand(log=False)))
    whole = gain.xreplace({sp.log(call): sp.loggamma(*call.args) for call in gain.atoms(sp.gamma)})
    return product if product.is_rational_function() else sp.exp(whole)


def vector_form(entry: Distribution) -> VectorForm:
    """Find the exponential form of a density with two parameters.

    Examples
    --------
    >>> from derivations.catalog import PAIRS
    >>> form = vector_form(PAIRS["gaussian"])
    >>> form.sufficient_statistic, form.natural_parameter
    ((y, y**2), (mu/phi, -1/(2*phi)))
    """
    check_support(entry)
    domain = domain_of(entry)
    log_f = log_density(entry.density.rewrite(sp.beta, sp.gamma), entry.y, domain)
    pairs, partition, log_base = separate_vector(log_f, entry.y, tuple(entry.params), domain)
    naturals = tuple(tidy(natural, domain) for natural in pairs.values())
    form = VectorForm(entry, tuple(pairs), naturals, partition, log_base)
    if not sign(form.jacobian.det(), domain):
        names = " and ".join(map(str, entry.params))
        raise DerivationError(
            f"the natural parameters {naturals} do not determine {names}, so the data cannot: "
            "narrow their ranges"
        )
    return form
