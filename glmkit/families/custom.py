"""Families whose kernels are not shipped: generated from a density now, or exported earlier."""

import functools
import hashlib
import inspect
import linecache
from collections.abc import Mapping
from types import ModuleType
from typing import Any

import numpy as np

from glmkit.families import symbolic
from glmkit.families.base import Family
from glmkit.families.scalar import scalar_family
from glmkit.kernels.kernel import Floats
from glmkit.kernels.records import FamilyCode

Constants = tuple[tuple[str, float], ...]

_generated: dict[tuple[Any, ...], Family] = {}


def generate(family: Any, link: Any, constants: Constants) -> Family:
    """Generate, compile and check the kernels of a derivation, or of a built-in under a new link."""
    entry = entry_of(family)
    key = (repr(entry), tuple(link.items()) if isinstance(link, Mapping) else link, constants)
    key = (*map(repr, key), entry.density if hasattr(entry, "density") else None)
    if key not in _generated:
        if link is None and isinstance(family, str):
            link = entry.links[0] if entry.links else None
        made = symbolic.load("codegen.family").generate(entry, link, dict(constants))
        built = from_source(made.source, family)
        _check(built, entry, made.parameter)
        _generated[key] = built
    return _generated[key]


def entry_of(family: Any) -> Any:
    """The density behind a built-in's name or a derivation."""
    return (
        symbolic.load("catalog").CATALOG[family] if isinstance(family, str) else family.distribution
    )


def _check(family: Family, entry: Any, parameter: Any) -> None:
    """Compare the compiled kernels with the density as it was written."""

    def evaluate(eta: Floats, y: Floats) -> dict[str, Floats]:
        kernels = (family.score, family.observed, family.expected)
        rows = np.vstack([family.evaluate(kernel, eta, y) for kernel in kernels])
        return dict(zip(("loss", "gradient", "observed", "expected"), rows, strict=True))

    symbolic.load("codegen.check").check(
        entry, parameter, family.constants, family.eta_range, evaluate
    )


@functools.cache
def _execute(source: str) -> FamilyCode:
    filename = f"<glmkit family {hashlib.sha1(source.encode()).hexdigest()[:12]}>"
    linecache.cache[filename] = (len(source), None, source.splitlines(keepends=True), filename)
    names: dict[str, Any] = {"__name__": __name__}
    exec(compile(source, filename, "exec"), names)
    return names["FAMILY"]


def from_source(source: str, origin: Any = None) -> Family:
    """The family of a generated module's text. `origin` is its derivation, or a built-in's name."""
    code, builtin = _execute(source), isinstance(origin, str)
    return scalar_family(
        code,
        next(iter(code.links)),
        code.fixed,
        builtin=builtin,
        recipe=(from_source, (source, origin)),
        own_derivation=None if builtin else origin,
    )


@functools.cache
def _exported(code: FamilyCode, module: ModuleType) -> Family:
    recipe = (from_source, (inspect.getsource(module),))
    origin = {"builtin": False, "recipe": recipe, "own_derivation": None}
    return scalar_family(code, next(iter(code.links)), code.fixed, **origin)


def from_module(module: ModuleType) -> Family:
    """The family of an exported module. It pickles as its source, so it needs no import to load."""
    return _exported(module.FAMILY, module)
