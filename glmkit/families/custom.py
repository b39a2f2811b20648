"""Families whose kernels are not shipped: generated from a density now, or exported earlier."""

import functools
import hashlib
import inspect
import linecache
from collections.abc import Mapping
from types import ModuleType
from typing import Any

from glmkit.aliases import Floats
from glmkit.errors import InputError
from glmkit.families import symbolic
from glmkit.families.base import Family
from glmkit.families.pair import pair_family
from glmkit.families.scalar import scalar_family
from glmkit.kernels.records import FamilyCode, PairCode

Constants = tuple[tuple[str, float], ...]

# Families kept ready. A search over a constant makes a new one at every step.
REMEMBERED = 256


def generate(family: Any, link: Any, constants: Constants, second: bool) -> Family:
    """Generate, compile and check the kernels of a derivation, or of a built-in's new link."""
    if isinstance(link, Mapping):
        link = tuple(link.items())
    try:
        hash(link)
    except TypeError:
        raise InputError(f"link must be a name, an inverse link or a dict; got {link!r}") from None
    return _generate(family, link, tuple(sorted(constants)), second)


@functools.lru_cache(maxsize=REMEMBERED)
def _generate(family: Any, link: Any, constants: Constants, second: bool) -> Family:
    if isinstance(family, str):
        entry, form = symbolic.load("catalog").CATALOG[family], None
    else:
        entry, form = family.distribution, family.form
    choice = dict(link) if isinstance(link, tuple) else link
    generator = symbolic.load("codegen.family")
    make = generator.generate_pair if second else generator.generate
    generated = make(entry, choice, dict(constants), form)
    built = from_source(generated.source, family, choice)

    def evaluate(eta: Floats, y: Floats) -> dict[str, Floats]:
        kernels = (built.score, built.observed, built.expected)
        score, observed, expected = (built.evaluate(kernel, eta, y) for kernel in kernels)
        return {"loss": score[0], "gradient": score[1:], "observed": observed, "expected": expected}

    generated.check(evaluate)
    return built


@functools.cache
def _execute(source: str) -> FamilyCode | PairCode:
    filename = f"<glmkit family {hashlib.sha1(source.encode()).hexdigest()[:12]}>"
    linecache.cache[filename] = (len(source), None, source.splitlines(keepends=True), filename)
    names: dict[str, Any] = {"__name__": __name__}
    exec(compile(source, filename, "exec"), names)
    return names["FAMILY"]


def from_source(source: str, origin: Any = None, link: Any = None) -> Family:
    """The family of a generated module's text. `origin` is its derivation, or a built-in's name."""
    from glmkit.families.lookup import single_of

    builtin = isinstance(origin, str)
    return _family(
        _execute(source),
        single_of(origin, link) if builtin else None,
        builtin=builtin,
        recipe=(from_source, (source, origin, link)),
        own_derivation=None if builtin else origin,
    )


def _family(code: FamilyCode | PairCode, single: Any, **origin: Any) -> Family:
    link = next(iter(code.links))
    if isinstance(code, PairCode):
        return pair_family(code, link, single, **origin)
    return scalar_family(code, link, code.fixed, **origin)


@functools.cache
def _exported(code: FamilyCode | PairCode, module: ModuleType) -> Family:
    recipe = (from_source, (inspect.getsource(module),))
    return _family(code, None, builtin=False, recipe=recipe, own_derivation=None)


def from_module(module: ModuleType) -> Family:
    """The family of an exported module. It pickles as its source, so it needs no import to load."""
    return _exported(module.FAMILY, module)
