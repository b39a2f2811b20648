"""From what a user passes as `family=` and `link=` to a `Family`."""

import functools
import importlib
import math
import numbers
import sys
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from types import ModuleType
from typing import Any

from glmkit.errors import InputError, unknown
from glmkit.families import custom, numerical, symbolic
from glmkit.families.base import Family
from glmkit.families.classes import class_family
from glmkit.families.pair import pair_family
from glmkit.families.scalar import scalar_family
from glmkit.kernels import generated
from glmkit.kernels.records import ClassesCode, FamilyCode, OrderedCode, PairCode


@dataclass(frozen=True)
class FamilySpec:
    """A family with values for its constants, as `family` returns it.

    `link` is the one that a derivation was made under, and is used unless another is given.
    `second` marks the derivation of a built-in family in both of its parameters.
    """

    family: Any
    constants: Mapping[str, float] = field(default_factory=dict)
    link: Any = field(default=None, repr=False)
    second: bool = field(default=False, repr=False)

    def __hash__(self) -> int:
        return hash(tuple(sorted(self.constants.items())))


def family(name_or_derivation: Any, /, **constants: float) -> FamilySpec:
    """Give values to a family's constants.

    Parameters
    ----------
    name_or_derivation : str or Derivation
        A built-in family's name, or the result of `derivations.derive`.
    **constants : float
        For example `theta` for the negative binomial, or `power` for Tweedie.

    Examples
    --------
    >>> family("tweedie", power=1.5)
    FamilySpec(family='tweedie', constants={'power': 1.5})
    """
    spec = specification(name_or_derivation)
    for name, value in constants.items():
        if isinstance(value, bool) or not _is_finite(value):
            raise InputError(f"the constant {name} must be a finite number; got {value!r}")
    values = {name: float(value) for name, value in constants.items()}
    spec = replace(spec, constants={**spec.constants, **values})
    _check_constants(spec, complete=False)
    return spec


def _is_finite(value: Any) -> bool:
    is_number = isinstance(value, numbers.Real) or getattr(value, "is_real", False)
    try:
        return bool(is_number) and math.isfinite(value)
    except TypeError:  # A real SymPy symbol.
        return False


def resolve(family: Any, link: Any = None, second: bool = False) -> Family:
    """The `Family` for a name, a `Derivation`, a `FamilySpec` or an exported module.

    With `second`, the family's second parameter gets a predictor too. It always does in a density
    of two parameters, and in a negative binomial whose theta is not given.

    Examples
    --------
    >>> resolve("bernoulli", "probit")
    ScalarFamily(name='bernoulli', link='probit', constants={})
    >>> resolve("gamma", second=True).parameter_names
    ('mu', 'phi')
    """
    if isinstance(family, Family) and link in (None, family.link):
        return family
    name = family.family if isinstance(family, FamilySpec) and family.link is None else family
    named = isinstance(name, str) and (link is None or isinstance(link, str))
    return (_resolve_names if named else _resolve)(family, link, second)


def _resolve(family: Any, link: Any, second: bool) -> Family:
    spec = specification(family)
    second = has_two_predictors(spec, second)
    constants, link = tuple(spec.constants.items()), link_name(spec.link if link is None else link)
    if isinstance(spec.family, str) and isinstance(link, str | None):
        found = _builtin(spec.family, link, constants, second)
        if found:
            return found
    _check_constants(spec, complete=not (second and isinstance(spec.family, str)))
    code = code_of(spec.family)
    if isinstance(spec.family, ModuleType):
        if link is not None:
            _check_name("link of this exported family", link, code.links)
        return custom.from_module(spec.family)
    if isinstance(code, ClassesCode | OrderedCode):
        offered = f"link{'s' * (len(code.links) > 1)} {', '.join(map(repr, code.links))}"
        raise InputError(f"the {code.name} family has only the {offered}; got {link!r}")
    if isinstance(link, str):
        _check_name("link", link, [*symbolic.load("links").LINKS, "canonical"])
    try:
        return custom.generate(spec.family, link, constants, second)
    except symbolic.load().DerivationError as error:
        if not (isinstance(spec.family, str) and isinstance(link, str)):
            raise
        raise InputError(
            f"the {spec.family} family has no accurate kernels under the {link} link. "
            f"It comes with {', '.join(map(repr, code_of(spec.family, second).links))}"
        ) from error


_resolve_names = functools.lru_cache(custom.REMEMBERED)(_resolve)


def has_two_predictors(spec: FamilySpec, asked: bool) -> bool:
    """Whether a second parameter is estimated. It is an error to ask where there is none."""
    code = code_of(spec.family)
    if code is None:
        entry = spec.family.distribution
        always, offered = len(entry.params) == 2, entry.dispersion is not None
    elif isinstance(spec.family, str) and spec.family in generated.PAIRS:
        # A second parameter that is not a dispersion is estimated unless it is given.
        offered = not spec.constants
        always = offered and not getattr(code, "has_dispersion", False)
    else:
        always = offered = isinstance(code, PairCode)
    if asked and not (always or offered):
        given = "".join(f" once {name} is given" for name in spec.constants)
        raise InputError(
            f"the {(code or spec.family).name} family has no second parameter for dispersion= to "
            f"model{given * (spec.family in generated.PAIRS)}. These have one: "
            f"{', '.join(generated.PAIRS)}"
        )
    return always or asked or (spec.second and offered)


def specification(family: Any) -> FamilySpec:
    """Any way of naming a family, as a `FamilySpec`. A built-in's derivation becomes its name."""
    if isinstance(family, FamilySpec):
        return family
    if isinstance(family, str):
        _check_name("family", family, generated.NAMES)
    elif isinstance(family, ModuleType):
        if not isinstance(getattr(family, "FAMILY", None), FamilyCode | PairCode):
            raise InputError(f"the module {family.__name__} was not written by `export`")
    elif _is_a("Derivation", family):
        catalog = symbolic.load("catalog")
        second = catalog.PAIRS.get(family.name) == family.distribution
        builtin = second or catalog.CATALOG.get(family.name) == family.distribution
        return FamilySpec(family.name if builtin else family, link=family.link, second=second)
    else:
        raise InputError(
            "family must be a name such as 'poisson', a Derivation, or glmkit.family(...); "
            f"got {family!r}"
        )
    return FamilySpec(family)


def _is_a(kind: str, value: Any) -> bool:
    """Whether a value is of one of the types of `derivations`, which is not loaded to find out."""
    return isinstance(value, getattr(sys.modules.get("derivations"), kind, ()))


def link_name(link: Any) -> Any:
    """The name of a link that is one of the named ones. Any other is returned as it is."""
    named = _is_a("Link", link) and symbolic.load("links").LINKS.get(link.name) == link
    return link.name if named else link


def code_of(family: Any, second: bool = False) -> Any:
    """The generated record of a name or a module. A derivation has none yet."""
    if isinstance(family, str):
        module = generated.PAIRS[family] if second else family
        family = importlib.import_module(f"{generated.__name__}.{module}")
    return family.FAMILY if isinstance(family, ModuleType) else None


@functools.lru_cache(maxsize=custom.REMEMBERED)
def _builtin(
    name: str, link: str | None, constants: tuple[tuple[str, float], ...], second: bool
) -> Family | None:
    """A built-in family, if its module has this link."""
    spec, code = FamilySpec(name, dict(constants)), code_of(name, second)
    _check_constants(spec, complete=not second)
    if link is None:
        return _builtin(name, next(iter(code.links)), constants, second)
    if link not in code.links:
        return None
    if isinstance(code, ClassesCode | OrderedCode):
        return class_family(code, link, 2)
    origin = {"builtin": True, "recipe": (resolve, (spec, link, second)), "own_derivation": None}
    if second:
        return pair_family(code, link, single_of(name, link), **origin)
    return scalar_family(code, link, spec.constants, **origin)


def single_of(name: str, link: Any) -> Callable[[float], Family] | None:
    """From a value of a built-in family's second parameter to its form with one predictor."""
    code = code_of(name)
    if isinstance(code, PairCode):
        return None
    return lambda value: resolve(FamilySpec(name, dict.fromkeys(code.constants, value)), link)


def _check_constants(spec: FamilySpec, complete: bool) -> None:
    code = code_of(spec.family)
    if code is None:
        name = spec.family.name
        ranges = dict.fromkeys(map(str, spec.family.distribution.constants))
    else:
        name, ranges = code.name, getattr(code, "constants", {})
    fixed = getattr(code, "fixed", {})
    for constant, value in spec.constants.items():
        _check_name(f"constant of the {name} family", constant, ranges)
        if (allowed := ranges[constant]) and not numerical.contains(allowed, value):
            raise InputError(f"{constant} must be {allowed} for the {name} family; got {value:g}")
        if fixed.get(constant, value) != value:
            raise InputError(
                f"this module was exported for {constant}={fixed[constant]:g}; got {value:g}"
            )
    missing = [c for c in ranges if c not in spec.constants and c not in fixed]
    if complete and missing:
        shown = repr(spec.family) if isinstance(spec.family, str) else "derivation"
        example = ", ".join(f"{constant}=..." for constant in missing)
        raise InputError(
            f"the {name} family needs a value for {' and '.join(missing)}: "
            f"pass family=glmkit.family({shown}, {example})"
        )


def _check_name(kind: str, name: Any, known: Collection[str]) -> None:
    if not (isinstance(name, str) and name in known):
        raise unknown(kind, name, known)
