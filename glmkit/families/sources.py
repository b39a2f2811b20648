"""A family's generated code, to read or to keep."""

import inspect
import os
from pathlib import Path
from typing import Any

from glmkit.errors import InputError
from glmkit.families import custom
from glmkit.families.lookup import code_of, has_two_predictors, link_name, resolve, specification
from glmkit.kernels.records import FamilyCode


def kernel_source(family: Any, link: Any = None) -> str:
    """The Python source of a family's loss, gradient and curvature.

    Examples
    --------
    >>> print(kernel_source("poisson").splitlines()[1])
    def log_score(eta, y):
    """
    spec = specification(family)
    link = link_name(spec.link if link is None else link)
    code = code_of(spec.family, has_two_predictors(spec, asked=False))
    links = code.links if isinstance(code, FamilyCode) else {}
    if links and (link is None or (isinstance(link, str) and link in links)):
        code = links[link or next(iter(links))]  # This needs no values for the constants.
        functions = [code.score, code.observed, code.expected]
    else:
        resolved = resolve(spec, link)
        functions = [
            each.function for each in (resolved.score, resolved.observed, resolved.expected)
        ]
    return "\n\n".join(inspect.getsource(each.py_func) for each in dict.fromkeys(functions))


def export(family: Any, path: str | os.PathLike[str], link: Any = None) -> Path:
    """Write a family's kernels as a Python module.

    Once imported, the module is itself accepted as `family=`, and needs no SymPy. Its link and the
    values of its constants are fixed.

    Parameters
    ----------
    family : str, Derivation or FamilySpec
        As for `glmkit.fit`.
    path : path
        The file to write, ending in ``.py``.
    link : optional
        As for `glmkit.fit`.
    """
    path = Path(path)
    if path.suffix != ".py":
        raise InputError(f"a family is exported to a file that ends in .py; got {str(path)!r}")
    resolved = resolve(family, link)
    if resolved.response in ("classes", "ordered"):
        raise InputError(f"a family of classes, such as {resolved.name}, cannot be exported")
    if resolved.recipe[0] is not custom.from_source:
        spec = specification(family)
        constants, second = tuple(spec.constants.items()), resolved.predictors == 2
        resolved = custom.generate(spec.family, resolved.link, constants, second)
    path.write_text(resolved.recipe[1][0], encoding="utf-8")
    return path
