"""The built-in families: their densities or variance functions, and nothing derived from them."""

from dataclasses import dataclass, field, replace

import sympy as sp


@dataclass(frozen=True)
class Distribution:
    """A density or mass function, as its author wrote it.

    `params` are what a regression estimates, and `constants` are given values later; both map
    symbols to their ranges. `dispersion` is a positive symbol to factor out. `links` names the
    links that make sense, the default first; without any, the default is the canonical link.
    `trials` is the constant that counts trials, where a fit takes the proportion y/trials
    weighted by it. `title` is the name in running text.
    """

    name: str
    density: sp.Expr
    y: sp.Symbol
    support: sp.Set
    params: dict[sp.Symbol, sp.Set]
    constants: dict[sp.Symbol, sp.Set] = field(default_factory=dict)
    dispersion: sp.Symbol | None = None
    links: tuple[str, ...] = ()
    trials: sp.Symbol | None = None
    title: str = ""


@dataclass(frozen=True)
class VarianceFamily:
    """A family known by Var[y] = dispersion · variance, whose one parameter is the mean."""

    name: str
    variance: sp.Expr
    y: sp.Symbol
    support: sp.Set
    params: dict[sp.Symbol, sp.Set]
    constants: dict[sp.Symbol, sp.Set] = field(default_factory=dict)
    dispersion: sp.Symbol | None = None
    links: tuple[str, ...] = ()
    title: str = ""


@dataclass(frozen=True)
class Categorical:
    """A mass function over the classes 1, …, `classes`, whose `probability` entries sum to 1."""

    name: str
    density: sp.Expr
    y: sp.Symbol
    probability: sp.IndexedBase
    classes: sp.Symbol
    links: tuple[str, ...] = ()
    title: str = ""


@dataclass(frozen=True)
class Ordered:
    """The classes of `unordered` in order, with a link on the probability of a class or lower."""

    name: str
    unordered: Categorical
    links: tuple[str, ...] = ()
    title: str = ""


ScalarEntry = Distribution | VarianceFamily
Entry = Distribution | VarianceFamily | Categorical | Ordered

y, mu, lam, phi, theta, power, n, sigma = sp.symbols("y mu lam phi theta power n sigma")
K, j = sp.symbols("K j", integer=True, positive=True)
probability = sp.IndexedBase("phi", positive=True)

POSITIVE = sp.Interval.open(0, sp.oo)
NONNEGATIVE = sp.Interval(0, sp.oo)
UNIT = sp.Interval.open(0, 1)

PROBABILITY_LINKS = ("logit", "probit", "cloglog", "cauchit", "log", "identity")
POSITIVE_LINKS = ("log", "identity", "sqrt", "inverse")

_MULTINOMIAL = Categorical(
    "multinomial",
    sp.Product(probability[j] ** sp.KroneckerDelta(y, j), (j, 1, K)),
    y,
    probability,
    K,
    links=("logit",),
)

_ENTRIES: tuple[Entry, ...] = (
    Distribution(
        "bernoulli",
        phi**y * (1 - phi) ** (1 - y),
        y,
        sp.FiniteSet(0, 1),
        {phi: UNIT},
        links=PROBABILITY_LINKS,
        title="Bernoulli",
    ),
    Distribution(
        "binomial",
        sp.binomial(n, y) * phi**y * (1 - phi) ** (n - y),
        y,
        sp.Range(0, n + 1),
        {phi: UNIT},
        {n: sp.S.Naturals},
        links=PROBABILITY_LINKS,
        trials=n,
    ),
    _MULTINOMIAL,
    Ordered("ordinal", _MULTINOMIAL, links=("logit", "probit", "cloglog")),
    Distribution(
        "gaussian",
        sp.exp(-((y - mu) ** 2) / (2 * sigma**2)) / (sigma * sp.sqrt(2 * sp.pi)),
        y,
        sp.S.Reals,
        {mu: sp.S.Reals},
        dispersion=sigma,
        links=("identity", "log", "inverse", "sqrt"),
        title="Gaussian",
    ),
    Distribution(
        "poisson",
        lam**y * sp.exp(-lam) / sp.factorial(y),
        y,
        sp.S.Naturals0,
        {lam: POSITIVE},
        links=POSITIVE_LINKS,
        title="Poisson",
    ),
    Distribution(
        "gamma",
        (y / (mu * phi)) ** (1 / phi) * sp.exp(-y / (mu * phi)) / (y * sp.gamma(1 / phi)),
        y,
        POSITIVE,
        {mu: POSITIVE},
        dispersion=phi,
        links=POSITIVE_LINKS,
    ),
    Distribution(
        "inverse_gaussian",
        sp.exp(-((y - mu) ** 2) / (2 * phi * mu**2 * y)) / sp.sqrt(2 * sp.pi * phi * y**3),
        y,
        POSITIVE,
        {mu: POSITIVE},
        dispersion=phi,
        links=(*POSITIVE_LINKS, "inverse_squared"),
        title="inverse Gaussian",
    ),
    Distribution(
        "negative_binomial",
        sp.gamma(y + theta)
        / (sp.gamma(theta) * sp.factorial(y))
        * (theta / (mu + theta)) ** theta
        * (mu / (mu + theta)) ** y,
        y,
        sp.S.Naturals0,
        {mu: POSITIVE},
        {theta: POSITIVE},
        links=POSITIVE_LINKS,
        title="negative binomial",
    ),
    VarianceFamily(
        "tweedie",
        mu**power,
        y,
        NONNEGATIVE,
        {mu: POSITIVE},
        {power: sp.Interval(1, sp.oo)},
        dispersion=phi,
        links=(*POSITIVE_LINKS, "inverse_squared"),
        title="Tweedie",
    ),
    VarianceFamily(
        "quasipoisson",
        mu,
        y,
        NONNEGATIVE,
        {mu: POSITIVE},
        dispersion=phi,
        links=POSITIVE_LINKS,
        title="quasi-Poisson",
    ),
    VarianceFamily(
        "quasibinomial",
        mu * (1 - mu),
        y,
        sp.Interval(0, 1),
        {mu: UNIT},
        dispersion=phi,
        links=PROBABILITY_LINKS,
        title="quasi-binomial",
    ),
    Distribution(
        "exponential",
        sp.exp(-y / mu) / mu,
        y,
        NONNEGATIVE,
        {mu: POSITIVE},
        links=POSITIVE_LINKS,
    ),
    Distribution(
        "geometric",
        phi * (1 - phi) ** y,
        y,
        sp.S.Naturals0,
        {phi: UNIT},
        links=POSITIVE_LINKS,
    ),
    Distribution(
        "zero_truncated_poisson",
        lam**y / (sp.factorial(y) * (sp.exp(lam) - 1)),
        y,
        sp.S.Naturals,
        {lam: POSITIVE},
        title="zero-truncated Poisson",
    ),
    Distribution(
        "beta",
        y ** (mu * phi - 1)
        * (1 - y) ** ((1 - mu) * phi - 1)
        * sp.gamma(phi)
        / (sp.gamma(mu * phi) * sp.gamma((1 - mu) * phi)),
        y,
        UNIT,
        {mu: UNIT, phi: POSITIVE},
        links=PROBABILITY_LINKS[:4],
    ),
)

CATALOG: dict[str, Entry] = {entry.name: entry for entry in _ENTRIES}


def _with_second(name: str) -> Distribution:
    """A built-in density, with its dispersion or its constant as a second parameter."""
    entry = CATALOG[name]
    assert isinstance(entry, Distribution)
    params = {**entry.params, **(entry.constants or {phi: POSITIVE})}
    density = entry.density.subs(sigma, sp.sqrt(phi))
    return replace(entry, density=density, params=params, constants={}, dispersion=None)


# The families whose second parameter can have a predictor too. The Gaussian's φ is its variance.
PAIRS = {
    name: _with_second(name)
    for name in ("gaussian", "gamma", "inverse_gaussian", "negative_binomial", "beta")
}
# Those of them whose second parameter is a dispersion, which a prior weight divides.
DISPERSED = tuple(name for name in PAIRS if getattr(CATALOG[name], "dispersion", None))


def accepts_rates(entry: Entry) -> bool:
    """Whether a family of counts takes any y ≥ 0, since they are often divided by an exposure."""
    is_builtin = entry in (CATALOG.get(entry.name), PAIRS.get(entry.name))
    return is_builtin and entry.name in ("poisson", "negative_binomial")


def pair_key(name: str) -> str:
    """What the module and the page of a family with two parameters are called."""
    return name if PAIRS[name] == CATALOG[name] else f"{name}_pair"
