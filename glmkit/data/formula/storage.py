"""An encoder as plain JSON values. Reading one parses its formula, and evaluates nothing."""

import math
from collections.abc import Mapping
from typing import Any, get_args

import numpy as np

from glmkit.data.formula.encoder import Context, Encoder
from glmkit.data.formula.parsing import Model, columns_of, main_effects, parse, with_offset
from glmkit.data.formula.running import KNOWN_NAMES
from glmkit.data.formula.table import Kind
from glmkit.data.formula.terms import Layout
from glmkit.data.formula.variables import Variable
from glmkit.errors import InputError

_TAGS: dict[str, Any] = {"float": float, "tuple": tuple, "array": np.array, "dict": dict}


def to_dict(encoder: Encoder) -> dict[str, Any]:
    """Return the formula's text and what it learnt. The caller's functions are only named."""
    model = encoder.model
    frame = [encoder.response_name, list(encoder.predictors), encoder.has_intercept]
    constants = {}
    for name, value in encoder.context.items():
        try:
            constants[name] = _dump(value)
        except InputError:
            continue
    return {
        "formula": model.formula,
        "second": model.second,
        "frame": frame if model.is_frame else None,
        "columns": list(columns_of((model.response, *model.expressions))),
        "dot": list(model.dot),
        "extras": dict(encoder.extra_names),
        "layouts": [
            {"names": list(one.names), "terms": [[t, list(at)] for t, at in one.terms.items()]}
            for one in encoder.layouts
        ],
        "variables": [
            [name, one.kind, _dump(list(one.levels)), one.ordered]
            for name, one in encoder.variables.items()
        ],
        "levels": {label: _dump(list(levels)) for label, levels in encoder.levels.items()},
        "memory": {text: _dump(state) for text, state in encoder.memory.items()},
        "not_rowwise": list(encoder.not_rowwise),
        "constants": constants,
        "functions": [name for name in encoder.context if name not in constants],
    }


def from_dict(state: Mapping[str, Any], trusted: bool, context: Mapping[str, Any]) -> Encoder:
    """Rebuild what `to_dict` described."""
    try:
        model = _model(state)
        if not trusted:
            _refuse_unlisted(model)
        encoder = Encoder(
            model=model,
            layouts=tuple(
                Layout(tuple(one["names"]), {term: tuple(at) for term, at in one["terms"]})
                for one in state["layouts"]
            ),
            variables={
                name: Variable(kind, tuple(_load(levels)), ordered)
                for name, kind, levels, ordered in state["variables"]
            },
            levels={label: tuple(_load(levels)) for label, levels in state["levels"].items()},
            memory={text: _load(learnt) for text, learnt in state["memory"].items()},
            context=_context(state, model, context),
            extra_names=dict(state["extras"]),
            not_rowwise=tuple(state["not_rowwise"]),
        )
        _check(encoder)
    except InputError:
        raise
    except (KeyError, TypeError, ValueError, AttributeError, IndexError) as error:
        raise InputError(f"the stored formula is damaged: {error!r}") from error
    return encoder


def _model(state: Mapping[str, Any]) -> Model:
    if state["frame"] is not None:
        model = main_effects(*state["frame"])
    else:
        columns = tuple(dict.fromkeys([*state["dot"], *state["columns"]]))
        reserved = tuple(set(columns).difference(state["dot"]))
        model = parse(state["formula"], state["second"], columns, reserved)
    return with_offset(model, state["extras"].get("offset"))


def _refuse_unlisted(model: Model) -> None:
    """The response is exempt, because nothing evaluates it again."""
    for expression in model.expressions:
        for text in expression.unlisted:
            raise InputError(
                f"the stored formula uses {text}, which is not on the list of safe functions. "
                "If you trust the source of the file, load it with trusted=True"
            )


def _context(state: Mapping[str, Any], model: Model, given: Mapping[str, Any]) -> Context:
    context = Context({name: _load(value) for name, value in state["constants"].items()})
    functions = state["functions"]
    for name in (name for expression in model.expressions for name in expression.names):
        if name in functions or not (name in KNOWN_NAMES or name in context):
            if name not in given:
                raise InputError(f"the stored formula uses your own {name!r}: pass it in context=")
            context[name] = given[name]
    return context


def _check(encoder: Encoder) -> None:
    if set(encoder.variables) != set(columns_of(encoder.model.expressions)):
        raise ValueError("its variables are not those of its formula")
    if len(encoder.layouts) != len(encoder.model.sides):
        raise ValueError("its column names are missing")
    if any(variable.kind not in get_args(Kind) for variable in encoder.variables.values()):
        raise ValueError("a variable is of an unknown kind")


def _dump(value: Any) -> Any:
    """JSON has no arrays, tuples, infinities or integer keys, so those become tagged objects."""
    if isinstance(value, np.number | np.bool_) and value.dtype.kind in "biuf":
        value = value.item()
    if isinstance(value, float) and not math.isfinite(value):
        return {"float": str(value)}
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, list):
        return [_dump(item) for item in value]
    if isinstance(value, tuple):
        return {"tuple": _dump(list(value))}
    if isinstance(value, np.ndarray) and value.dtype.kind in "biufU":
        return {"array": _dump(value.tolist())}
    if isinstance(value, dict):
        return {"dict": [[_dump(key), _dump(item)] for key, item in value.items()]}
    raise InputError(
        f"a transform in the formula keeps a {type(value).__name__}, which is not JSON"
    )


def _load(stored: Any) -> Any:
    if isinstance(stored, list):
        return [_load(item) for item in stored]
    if not isinstance(stored, dict):
        return stored
    ((tag, content),) = stored.items()
    return _TAGS[tag](_load(content))
