"""A model's answers for new rows, in the caller's terms, and lazily for data that is lazy."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from glmkit import hyperplanes, labelling
from glmkit.data.coding import TableCoding
from glmkit.data.sources import opening
from glmkit.errors import InputError
from glmkit.inference import prediction
from glmkit.model import Model


def for_each_row(answer: Callable[..., Any], model: Model, new: Any, **options: Any) -> Any:
    """answer(model, new, **options), a batch at a time if `new` is read in batches."""
    if isinstance(model.coding, TableCoding):
        if (batches := opening.open_table(new)) is None:
            return answer(model, new, **options)
        from glmkit.data.formula.learning import require_columns

        require_columns(names := tuple(model.coding.encoder.variables), batches.names)
        attached = {}
        for name in ("offset", "dispersion"):
            if hasattr(options.get(name), "__len__"):
                batches, attached[name] = batches.attach(name, options.pop(name))
        batches = batches.select((*names, *attached.values()) or batches.names[:1])
        return batches.transform(partial(_on_table, answer, model, options, attached))
    if opening.is_dask(new) and hasattr(new, "to_dask_array"):
        new = new.to_dask_array()
    if not opening.is_batched_array(new):
        return answer(model, new, **options)
    batches, others = opening.open_arrays({"X": new, **options})
    return batches.transform(partial(_on_arrays, answer, model, others))


def _on_table(
    answer: Callable[..., Any], model: Model, options: Any, attached: Any, table: Any
) -> Any:
    return answer(
        model, table, **options, **{name: table[label] for name, label in attached.items()}
    )


def _on_arrays(answer: Callable[..., Any], model: Model, others: Any, arrays: Any) -> Any:
    options = {**others, **arrays}
    return answer(model, options.pop("X"), **options)


def predict(
    model: Model,
    new: Any,
    offset: Any,
    unseen: str,
    dispersion: Any = None,
    scale: str = "response",
    se: bool = False,
    level: float = 0.95,
) -> Any:
    rows = prediction.complete(model, model.coding.encode(new, offset, unseen), dispersion, scale)
    if se:
        return labelling.row_table(model, prediction.with_errors(model, rows, scale, level), rows)
    return labelling.per_row(model, *labelling.padded(prediction.predict(model, rows, scale), rows))


def classify(model: Model, new: Any, offset: Any, unseen: str) -> Any:
    if model.classes is None:
        raise InputError(f"the {model.family_name} family has no classes: use predict")
    rows = model.layout.join(model.coding.encode(new, offset, unseen))
    if hyperplanes.decides(model.family):
        values, rows = labelling.padded(hyperplanes.decision(model, model.eta(rows)), rows)
        best = values[0] > 0
    else:
        values, rows = labelling.padded(prediction.predict(model, rows, "response"), rows)
        best = values.argmax(axis=0) if len(values) > 1 else values[0] > 0.5
    labels = labelling.as_labels(model.classes, best, np.isnan(values[0]))
    return labelling.per_row(model, labels[None], rows)


def decide(model: Model, new: Any, offset: Any, unseen: str) -> Any:
    return hyperplanes.decision(model, predict(model, new, offset, unseen, scale="link"))
