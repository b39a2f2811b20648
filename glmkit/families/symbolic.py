"""The one way into `derivations`, which is loaded only when a family needs SymPy."""

import importlib
import importlib.util
from types import ModuleType


def load(module: str = "") -> ModuleType:
    """The `derivations` package, or one of its modules."""
    package = importlib.util.find_spec("derivations")
    if package is not None and not (
        package.submodule_search_locations and importlib.util.find_spec("derivations.codegen")
    ):
        place = package.origin or next(iter(package.submodule_search_locations or ()), "")
        raise ImportError(
            f"{place} hides the `derivations` package that comes with glmkit: rename it"
        )
    return importlib.import_module(f"derivations.{module}" if module else "derivations")
