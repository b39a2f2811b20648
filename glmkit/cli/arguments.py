"""Arguments that several commands take."""

import runpy
from pathlib import Path
from typing import Any

from glmkit.errors import InputError


def family_argument(text: str) -> Any:
    """A built-in family's name; or for FILE.py:VARIABLE, the derivation that the file makes."""
    import derivations

    file, separator, variable = text.rpartition(":")
    if not separator:
        return text
    if not Path(file).is_file():
        raise InputError(f"there is no file {file}")
    variables = runpy.run_path(file)
    if variable not in variables:
        raise InputError(f"{file} defines no variable {variable!r}")
    if not isinstance(variables[variable], derivations.Derivation):
        raise InputError(f"{variable} in {file} is not the result of derivations.derive")
    return variables[variable]
