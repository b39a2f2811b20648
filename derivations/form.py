"""The exponential form of a catalogue entry: what code generation and the pages both start from.

    log f(y) = (natural_parameter · sufficient_statistic − log_partition) / scale + log_base_measure

Everything is written in the density's own parameter θ, because θ(η) may have no closed form.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import sympy as sp

from derivations.algebra import expand_logs, image, invert, tidy
from derivations.catalog import POSITIVE, Distribution, Entry, ScalarEntry, VarianceFamily
from derivations.domain import Domain, assumed, fresh, sign
from derivations.errors import DerivationError, NotExponentialFamily
from derivations.separate import Separation, log_density, separate


@dataclass(frozen=True)
class ExponentialForm:
    """A one-parameter exponential family. Moments are those of T(y), at unit `scale`.

    `scale` is the dispersion in the GLM's sense, as a function of the density's dispersion symbol
    (σ² for the Gaussian's σ), and 1 without one. `log_base_measure` is None for a family given by
    its variance function. The properties that need a search are computed on first use.
    """

    distribution: ScalarEntry
    sufficient_statistic: sp.Expr
    natural_parameter: sp.Expr
    log_partition: sp.Expr
    log_base_measure: sp.Expr | None
    scale: sp.Expr
    mean: sp.Expr
    variance: sp.Expr

    @property
    def y(self) -> sp.Symbol:
        """The response."""
        return self.distribution.y

    @property
    def parameter(self) -> sp.Symbol:
        """The density's own parameter, θ."""
        return next(iter(self.distribution.params))

    @property
    def parameter_range(self) -> sp.Set:
        """The values that θ can take."""
        return self.distribution.params[self.parameter]

    @property
    def domain(self) -> Domain:
        """The ranges of the constants, the dispersion, θ and y."""
        return domain_of(self.distribution)

    @property
    def parameter_domain(self) -> Domain:
        """The ranges of every symbol but y."""
        return {symbol: values for symbol, values in self.domain.items() if symbol != self.y}

    @property
    def eta(self) -> sp.Symbol:
        """The symbol for the natural parameter."""
        return fresh("eta", self.domain, real=True)

    @property
    def mu(self) -> sp.Symbol:
        """The symbol for the mean of T(y): θ itself, where θ is that mean and is called mu."""
        if self.mean == self.parameter and self.parameter.name == "mu":
            return self.parameter
        return fresh("m" if "mu" in map(str, self.domain) else "mu", self.domain)

    @property
    def row_loglik(self) -> sp.Expr:
        """η·T − A: one row's log-likelihood at unit scale, less its term in y alone."""
        return self.natural_parameter * self.sufficient_statistic - self.log_partition

    @cached_property
    def natural_range(self) -> sp.Interval:
        """The open interval of natural parameters."""
        return image(self.natural_parameter, self.parameter, self.parameter_domain)

    @cached_property
    def mean_range(self) -> sp.Interval:
        """The open interval of means of T(y)."""
        return image(self.mean, self.parameter, self.parameter_domain)

    @cached_property
    def parameter_of_eta(self) -> sp.Expr | None:
        """θ as a function of `eta`, or None if there is no closed form."""
        return self._inverse(self.natural_parameter, self.eta, self.natural_range)

    @cached_property
    def parameter_of_mean(self) -> sp.Expr | None:
        """θ as a function of `mu`, or None if there is no closed form."""
        if self.mean == self.parameter:
            return self.mu
        return self._inverse(self.mean, self.mu, self.mean_range)

    @cached_property
    def expected_response(self) -> sp.Expr | None:
        """E[y] in θ, at unit scale; ∞ where it diverges, and None if there is no closed form."""
        from derivations.moments import expected_response

        return expected_response(self)

    @cached_property
    def dispersion_of_scale(self) -> sp.Expr | None:
        """The density's dispersion symbol as a function of `SCALE`; None without one."""
        dispersion = self.distribution.dispersion
        return dispersion and invert(self.scale, dispersion, SCALE, self.parameter_domain)

    @cached_property
    def special_constants(self) -> tuple[tuple[sp.Symbol, sp.Expr], ...]:
        """Values of a constant at which these formulas divide by zero, as Tweedie's 1 and 2.

        `exponential_form(fix(entry, constant, value))` gives the form there.
        """
        denominator = sp.denom(sp.together(self.natural_parameter + self.y * self.log_partition))
        factors = [f for f, _ in sp.factor_list(denominator.as_independent(self.parameter)[0])[1]]
        return tuple(
            (constant, root)
            for constant, values in self.distribution.constants.items()
            for root in sorted(
                {r for f in factors if f.free_symbols == {constant} for r in sp.solve(f)}
            )
            if values.contains(root) == sp.true
        )

    def domain_with(self, symbol: sp.Symbol, values: sp.Set) -> Domain:
        """The domain with θ replaced by another coordinate."""
        others = {s: v for s, v in self.domain.items() if s not in (self.parameter, self.y)}
        return {**others, symbol: values, self.y: self.distribution.support}

    def _inverse(self, function: sp.Expr, target: sp.Symbol, values: sp.Set) -> sp.Expr | None:
        root = invert(function, self.parameter, target, self.parameter_domain)
        return None if root is None else tidy(root, self.domain_with(target, values))


SCALE = sp.Symbol("scale", positive=True)


def domain_of(entry: ScalarEntry) -> Domain:
    """The range of each of an entry's symbols, in the order that they may depend on each other."""
    dispersion = {entry.dispersion: POSITIVE} if entry.dispersion else {}
    return {**entry.constants, **dispersion, **entry.params, entry.y: entry.support}


def fix(entry: ScalarEntry, constant: sp.Symbol, number: sp.Expr) -> ScalarEntry:
    """An entry with one of its constants set to a number."""
    entry = replace(
        entry,
        support=entry.support.subs(constant, number),
        params={s: values.subs(constant, number) for s, values in entry.params.items()},
        constants={
            s: v.subs(constant, number) for s, v in entry.constants.items() if s != constant
        },
    )
    if isinstance(entry, VarianceFamily):
        return replace(entry, variance=entry.variance.subs(constant, number))
    return replace(entry, density=entry.density.subs(constant, number))


def exponential_form(entry: Entry) -> ExponentialForm:
    """Find the exponential form of a density, or of a variance function's quasi-likelihood.

    Examples
    --------
    >>> from derivations.catalog import CATALOG
    >>> form = exponential_form(CATALOG["poisson"])
    >>> form.natural_parameter, form.log_partition, form.parameter_of_eta
    (log(lam), lam, exp(eta))
    """
    if not isinstance(entry, ScalarEntry) or len(entry.params) != 1:
        raise DerivationError(f"{entry.name} must have exactly one parameter to estimate")
    (theta,) = entry.params
    domain = domain_of(entry)
    if isinstance(entry, Distribution):
        parts, scale = _from_density(entry, theta, domain)
    else:
        parts, scale = _from_variance(entry, theta, domain), entry.dispersion or sp.S.One
    natural, partition = tidy(parts.natural, domain), tidy(parts.partition, domain)
    slope = natural.diff(theta)
    if not sign(slope, domain):
        raise DerivationError(
            f"the natural parameter {natural} is not monotone in {theta}, so the data cannot "
            f"determine {theta}: narrow its range"
        )
    mean = tidy(partition.diff(theta) / slope, domain)
    variance = tidy(mean.diff(theta) / slope, domain)
    log_base = parts.log_base if isinstance(entry, Distribution) else None
    return ExponentialForm(
        entry, parts.statistic, natural, partition, log_base, scale, mean, variance
    )


def _from_variance(entry: VarianceFamily, mean: sp.Symbol, domain: Domain) -> Separation:
    """The quasi-likelihood ∫ (y − μ)/V(μ) dμ is y·∫ 1/V − ∫ μ/V."""
    forward, back = assumed(domain)
    natural, partition = (
        expand_logs(
            sp.integrate(
                sp.powsimp(top / entry.variance).xreplace(forward), forward[mean], conds="none"
            ).xreplace(back),
            domain,
        )
        for top in (1, mean)
    )
    natural, partition = (_generic(part) for part in (natural, partition))
    return Separation(entry.y, natural, partition, sp.S.Zero)


def _generic(expr: sp.Expr) -> sp.Expr:
    """The case of an antiderivative that holds for all but special values of the constants."""
    return expr.replace(sp.Piecewise, lambda *cases: cases[0][0])


def check_support(entry: Distribution) -> None:
    """Refuse a density whose support moves with a parameter."""
    for theta in filter(entry.support.has, entry.params):
        raise NotExponentialFamily(
            f"not an exponential family: the support {entry.support} depends on {theta}"
        )


def _from_density(
    entry: Distribution, theta: sp.Symbol, domain: Domain
) -> tuple[Separation, sp.Expr]:
    """Separate the log density, and factor the dispersion out of η and A."""
    check_support(entry)
    parts = separate(log_density(entry.density, entry.y, domain), entry.y, theta, domain)
    dispersion = entry.dispersion
    if dispersion is None:
        return parts, sp.S.One
    slope = tidy(parts.natural.diff(theta), domain)
    scale = 1 / sp.factor_terms(slope).as_independent(dispersion, as_Add=False)[1]
    free, natural = sp.expand_mul(parts.natural * scale).as_independent(theta, as_Add=True)
    constant, partition = sp.expand_mul(parts.partition * scale).as_independent(theta, as_Add=True)
    mixed = any(part.has(dispersion) for part in (parts.statistic, natural, partition))
    if mixed or scale.has(theta) or not scale.has(dispersion):
        raise DerivationError(
            f"{dispersion} is not a dispersion: no function of it alone divides both the natural "
            f"parameter {parts.natural} and the log-partition {parts.partition}. Write the density "
            f"in terms of its mean, or declare {dispersion} as a constant"
        )
    log_base = parts.log_base + (free * parts.statistic - constant) / scale
    return Separation(parts.statistic, natural, partition, log_base), scale
