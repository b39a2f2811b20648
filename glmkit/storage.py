"""The saved form of a model: one JSON file, which holds no rows and no code."""

import json
import os
import uuid
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from glmkit import families
from glmkit.data.coding import ArrayCoding, Coding, SecondMatrix, TableCoding
from glmkit.errors import InputError
from glmkit.families.shape import is_categorical, is_paired
from glmkit.layout import Layout
from glmkit.model import Model, Theta
from glmkit.solve.solution import Estimate

FORMAT, VERSION = "glmkit model", 1

_PLAIN: dict[str, Any] = {
    "cov_kind": str | None,
    "firth": bool,
    "penalty": dict | None,
    "n": int | float,
    "dropped": int,
    "df_resid": int | float,
}
_MEASURES = ("null_deviance", "loglik")
_MATRICES = ("finite", "shown", "alias_probe", "direction", "limit_probe")
# Where a family's kernels are compared with those it had when it was saved.
_PROBES = np.array([0.3, 0.7, 1.9])


def _state(model: Model, measures: Mapping[str, float]) -> dict[str, Any]:
    family, estimate = model.family, model.estimate
    return {
        "format": FORMAT,
        "version": VERSION,
        "family": {
            "name": family.name,
            "link": family.link,
            "constants": dict(family.constants),
            "builtin": family.builtin,
            "paired": is_paired(family),
            "signature": None if family.builtin else _dump(_signature(family)),
        },
        "coding": _dump_coding(model.coding),
        "second": model.layout.second and asdict(model.layout.second),
        "classes": model.classes,
        "theta": _dump(model.theta),
        **{name: getattr(model, name) for name in _PLAIN},
        "deviance": _dump(model.deviance),
        "dispersion": _dump(model.dispersion),
        **{name: _dump(measures[name]) for name in _MEASURES},
        "gaps": _dump(model.gaps),
        "status": estimate.status,
        "rank": estimate.rank,
        "fitted": estimate.fitted.tolist(),
        "aliased": np.flatnonzero(estimate.aliased).tolist(),
        **{name: _dump(getattr(estimate, name)) for name in _MATRICES},
        "cov_root": _dump(model.cov_root),
    }


def write(path: str | os.PathLike[str], model: Model, measures: Mapping[str, float]) -> None:
    """Replace the file in one step, so that a failure leaves the old one whole."""
    text = json.dumps(_state(model, measures), allow_nan=False, separators=(",", ":"))
    target = Path(path).resolve()
    draft = target.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("x", encoding="utf-8") as file:
            file.write(text + "\n")
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            draft.chmod(target.stat().st_mode)
        draft.replace(target)
    except OSError as error:
        raise type(error)(error.errno, error.strerror, str(path)) from None
    finally:
        draft.unlink(missing_ok=True)


def read(
    path: str | os.PathLike[str],
    family: Any,
    link: Any,
    trusted: bool,
    context: Mapping[str, Any] | None,
) -> tuple[Model, dict[str, float]]:
    try:
        state = json.loads(Path(path).read_bytes())
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is cut short, damaged, or not a saved model: {error}") from None
    if not isinstance(state, dict) or state.get("format") != FORMAT:
        raise InputError(f"{path} is not a model saved by glmkit")
    if state.get("version") != VERSION:
        raise InputError(
            f"{path} has format version {state.get('version')!r}, and this glmkit reads up to "
            f"{VERSION}: upgrade to a newer glmkit"
        )
    try:
        coding = _coding(state["coding"], trusted, context)
        if state["theta"] and float(state["theta"][0]) == np.inf:  # The family is the Poisson.
            family, link = None, Theta.link_in_limit(link)
        model = _model(state, _family(state["family"], family, link), coding)
        return model, {name: float(state[name]) for name in _MEASURES}
    except InputError:
        raise
    except (KeyError, TypeError, ValueError, IndexError, AttributeError) as error:
        raise InputError(f"{path} is damaged: {error!r}") from error


def _dump(values: Any) -> Any:
    """Numbers as nested lists. JSON has no NaN or infinity, so those are spelt as text."""
    if values is None:
        return None
    array = np.asarray(values, np.float64)
    if not (odd := ~np.isfinite(array)).any():
        return array.tolist()
    plain = array.astype(object)
    plain[odd] = array[odd].astype(str)
    return plain.tolist()


def _dump_coding(coding: Coding) -> dict[str, Any]:
    return (
        asdict(coding) if isinstance(coding, ArrayCoding) else {"table": coding.encoder.to_dict()}
    )


def _coding(state: Mapping[str, Any], trusted: bool, context: Mapping[str, Any] | None) -> Coding:
    if "table" not in state:
        return ArrayCoding(
            int(state["columns"]), bool(state["intercept"]), bool(state["needs_offset"])
        )
    from glmkit.data.formula import Encoder

    return TableCoding(Encoder.from_dict(state["table"], trusted=trusted, context=context))


def _signature(family: families.Family) -> Any:
    """A few values that tell one family and link from another."""
    low, high = family.eta_range
    inside = (
        _PROBES if high == np.inf else -_PROBES if low == -np.inf else (high - low) * _PROBES / 2
    )
    eta = (inside + (low if low > -np.inf else high if high < np.inf else 0.0))[None]
    if is_paired(family):
        eta = np.vstack([eta, _PROBES])
    return np.concatenate(
        [family.mean(eta), family.evaluate(family.expected, eta, family.mean(eta)[0])]
    )


def _family(state: Mapping[str, Any], given: Any, link: Any) -> families.Family:
    name, constants, paired = str(state["name"]), state["constants"], bool(state["paired"])
    if given is None and link is None and state["builtin"]:
        return families.resolve(families.family(name, **constants), str(state["link"]), paired)
    needed = f"the model has your own family or link ({name}, {state['link']} link)"
    if given is None and link is None:
        raise InputError(f"{needed}: pass family= and link= as you did to fit it")
    spec = families.family(name if given is None else given, **constants)
    family = families.resolve(spec, link, paired)
    if state["builtin"]:
        same = family.builtin and (family.name, family.link) == (name, state["link"])
        needed = f"the model has the {name} family and the {state['link']} link"
    else:
        now, saved = _signature(family), np.array(state["signature"], float)
        same = now.shape == saved.shape and np.allclose(now, saved, 1e-6, 0, True)
    if not same:
        raise InputError(f"{needed}, and the ones given differ: pass them as you did to fit it")
    return family


def _model(state: Mapping[str, Any], family: families.Family, coding: Coding) -> Model:
    classes = None if state["classes"] is None else tuple(state["classes"])
    if is_categorical(family):
        family = family.with_classes(len(state["classes"]))
    fitted = np.arange(family.predictors)[state["fitted"]]
    columns = len(state["finite"][0])
    second = state["second"] and SecondMatrix(
        tuple(map(str, state["second"]["columns"])), bool(state["second"]["intercept"])
    )
    layout = Layout(family, coding, classes, fitted, second)
    if columns != layout.columns or len(state["shown"]) != len(fitted):
        raise ValueError("the coefficients do not match the columns")
    for name, kind in _PLAIN.items():
        if not isinstance(state[name], kind):
            raise TypeError(f"{name} is {state[name]!r}")

    def matrix(name: str, *shape: int) -> Any:
        return None if state[name] is None else np.array(state[name], np.float64).reshape(shape)

    listed = set(state["aliased"])
    aliased = np.array([column in listed for column in range(columns)], bool)
    estimate = Estimate(
        status=str(state["status"]),
        fitted=fitted,
        aliased=aliased,
        rank=int(state["rank"]),
        **{
            name: matrix(
                name, 1 if name == "alias_probe" and layout.free is None else len(fitted), columns
            )
            for name in _MATRICES
        },
    )
    return Model(
        layout=layout,
        estimate=estimate,
        cov_root=matrix("cov_root", len(fitted) * columns, len((state["cov_root"] or [()])[0])),
        **{name: state[name] for name in _PLAIN},
        gaps=tuple(map(float, state["gaps"])),
        deviance=float(state["deviance"]),
        dispersion=float(state["dispersion"]),
        theta=state["theta"] and Theta(*map(float, state["theta"])),
    )
