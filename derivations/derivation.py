"""A finished derivation, and the two ways to get one."""

from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import sympy as sp

from derivations import links, multinomial, render
from derivations.catalog import CATALOG, DISPERSED, PAIRS, Categorical, Distribution, Entry, Ordered
from derivations.deviance import unit_deviance
from derivations.errors import DerivationError, explained
from derivations.exponential import base_measure, exponential_steps, in_eta
from derivations.form import ExponentialForm, exponential_form
from derivations.likelihood import regression_steps
from derivations.links import Link
from derivations.ordinal import ordinal_steps
from derivations.pairs import freed_constant_steps, vector_steps
from derivations.specify import Ranges, distribution
from derivations.steps import Step
from derivations.sums import reduced
from derivations.timeout import patient, within
from derivations.vector import Vector, VectorForm, vector_form

# A derivation takes a second or two. Past this, SymPy is not going to return.
DERIVATION_SECONDS = 30.0
# The built-ins' proofs all end, and their pages must come out the same on a slow machine.
BUILTIN_PATIENCE = 30.0


@dataclass(frozen=True, eq=False, repr=False)
class Derivation:
    """A family's exponential form, with the checked steps that lead to it.

    `log_partition`, `mean` and `variance` (those of T(y), at unit dispersion) are in `eta`, or in
    the density's parameter where that has no closed form in `eta`. `natural_parameter` and the
    unit `deviance` are in the density's parameter. With two parameters, vectors are tuples,
    `variance` is a tuple of rows, and there is no `deviance`. The multinomial's vectors are given
    by their entry at an index i, and it has no `form`; the ordinal family has the multinomial's.
    """

    distribution: Entry
    form: ExponentialForm | VectorForm | None
    steps: tuple[Step, ...]
    eta: sp.Expr | Vector
    natural_parameter: sp.Expr | Vector
    sufficient_statistic: sp.Expr | Vector
    base_measure: sp.Expr | None
    log_partition: sp.Expr
    mean: sp.Expr | Vector
    variance: sp.Expr | tuple[Vector, ...]
    deviance: sp.Expr | None
    link: Link | None = None
    kernel: str = ""

    @property
    def name(self) -> str:
        """The family's name."""
        return self.distribution.name

    @property
    def title(self) -> str:
        """The heading of the page."""
        linked = f" with the {self.link.name.replace('_', ' ')} link" if self.link else ""
        is_freed = self.name in DISPERSED and self.distribution == PAIRS[self.name]
        both = ", in both parameters" if is_freed else ""
        return f"The {self.distribution.title or self.name} family{linked}{both}"

    def with_link(self, link: str | sp.Expr | Link) -> "Derivation":
        """The same family, with its regression derived under a link on E[y]."""
        return _derivation(self.distribution, links.link(link))

    def with_kernel(self, source: str) -> "Derivation":
        """The same derivation, ending with a listing such as a kernel's generated source."""
        return replace(self, kernel=source)

    def text(self) -> str:
        """The derivation as plain text, for a terminal."""
        return render.text(self._page())

    def markdown(self) -> str:
        """The derivation as a Markdown page."""
        return render.markdown(self._page())

    def latex(self) -> str:
        """The derivation as a whole LaTeX document."""
        return render.latex(self._page())

    def save(self, path: str | Path) -> None:
        """Write a .tex, .md, .txt or .pdf file. PDF needs an installed LaTeX."""
        render.save(self._page(), Path(path))

    def _page(self) -> render.Page:
        return render.Page(self.title, self.steps, self.kernel)

    def _repr_markdown_(self) -> str:
        return self.markdown()

    def __str__(self) -> str:
        return self.text()

    def __repr__(self) -> str:
        return f"<Derivation of {self.name}: {len(self.steps)} steps>"


def derive(
    density: sp.Expr,
    y: sp.Symbol | None = None,
    *,
    support: sp.Set | None = None,
    params: Ranges,
    constants: Ranges | None = None,
    dispersion: sp.Symbol | None = None,
    name: str = "custom",
) -> Derivation:
    """Derive an exponential family from its density or mass function.

    Parameters
    ----------
    density : sympy.Expr
        The density of `y`, or a `sympy.stats` variable, which brings its own `y` and `support`.
    y, support : sympy.Symbol, sympy.Set
        The response and its possible values.
    params : dict
        The one or two parameters that a regression estimates, with their ranges.
    constants : dict, optional
        Symbols that are given a value later, with their ranges.
    dispersion : sympy.Symbol, optional
        A positive symbol to factor out, as the Gaussian's σ.
    name : str
        The family's name, for pages and summaries.

    Raises
    ------
    NotExponentialFamily
        If the density is not an exponential family in the parameter.
    DerivationError
        If it is not normalised, or a step fails or cannot be decided.

    Examples
    --------
    >>> y, rate = sp.symbols("y rate")
    >>> positive = sp.Interval.open(0, sp.oo)
    >>> family = derive(rate * sp.exp(-rate * y), y, support=positive, params={rate: positive})
    >>> family.natural_parameter, family.mean
    (-rate, -1/eta)
    """
    entry = distribution(density, y, support, params, constants or {}, dispersion, name)
    return _derivation(entry, None)


def builtin(
    name: str, link: str | sp.Expr | Link | None = None, *, second: bool = False
) -> Derivation:
    """The derivation of a built-in family, under its default link or another.

    With `second`, a dispersion is a parameter like the mean, as in a fit with `dispersion=`.

    Examples
    --------
    >>> builtin("bernoulli").mean
    1/(1 + exp(-eta))
    >>> builtin("gamma", second=True).sufficient_statistic
    (y, log(y))
    """
    if name not in CATALOG:
        raise DerivationError(f"unknown family {name!r}; choose from {', '.join(CATALOG)}")
    if second and name not in PAIRS:
        raise DerivationError(f"{name} has no second parameter; these do: {', '.join(PAIRS)}")
    offered = CATALOG[name].links
    chosen = next(iter(offered), None) if link is None else link
    if isinstance(chosen, str) and offered and chosen not in offered:
        raise DerivationError(f"{name} has no {chosen!r} link; choose from {', '.join(offered)}")
    second = second and name in DISPERSED
    return _builtin(name, None if chosen is None else links.link(chosen), second)


@cache
def _builtin(name: str, link: Link | None, second: bool) -> Derivation:
    with patient(BUILTIN_PATIENCE):
        return _derivation((PAIRS if second else CATALOG)[name], link)


def _derivation(entry: Entry, link: Link | None) -> Derivation:
    if isinstance(entry, Categorical | Ordered):
        return _categorical(entry, link)

    def derived() -> Derivation:
        if isinstance(entry, Distribution) and len(entry.params) == 2:
            return _vector(vector_form(entry), link)
        return _scalar(exponential_form(entry), link)

    with explained(f"SymPy could not derive {entry.name}"):
        return within(DERIVATION_SECONDS, derived)


def _vector(form: VectorForm, link: Link | None) -> Derivation:
    mean = form.response_moments[0] if link and form.response_moments else None
    return Derivation(
        form.distribution,
        form,
        tuple(vector_steps(form, links.links_of(form.distribution, link, mean))),
        form.eta,
        form.natural_parameter,
        form.sufficient_statistic,
        base_measure(form),
        log_partition=form.in_eta(form.log_partition),
        mean=tuple(map(form.in_eta, form.mean)),
        variance=tuple(tuple(map(form.in_eta, row)) for row in form.variance),
        deviance=None,
        link=link,
    )


def _scalar(form: ExponentialForm, link: Link | None) -> Derivation:
    entry, steps = form.distribution, [*exponential_steps(form), *regression_steps(form, link)]
    if CATALOG.get(entry.name) == entry and entry.name in PAIRS and entry.constants:
        steps += freed_constant_steps(form, PAIRS[entry.name])
    return Derivation(
        entry,
        form,
        tuple(steps),
        form.eta,
        form.natural_parameter,
        form.sufficient_statistic,
        base_measure(form),
        log_partition=in_eta(form, form.log_partition),
        mean=in_eta(form, form.mean),
        variance=in_eta(form, form.variance),
        deviance=unit_deviance(form),
        link=link,
    )


def _categorical(entry: Categorical | Ordered, link: Link | None) -> Derivation:
    if link is not None and link.name not in entry.links:
        raise DerivationError(f"the links of {entry.name} are: {', '.join(entry.links)}")
    if isinstance(entry, Ordered):
        model, link = multinomial.Softmax(entry.unordered), link or links.link(entry.links[0])
        steps = ordinal_steps(model, link)
    else:
        model, link = multinomial.Softmax(entry), None
        steps = multinomial.multinomial_steps(model)
    return Derivation(
        entry,
        None,
        tuple(steps),
        multinomial.eta,
        model.natural,
        model.statistic,
        sp.S.One,
        model.log_partition,
        model.mean,
        model.covariance,
        deviance=-2 * reduced(model.over(model.log_term, every=True), model.j),
        link=link,
    )
