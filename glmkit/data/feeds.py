"""A call's rows as a source of blocks: one in memory, or the batches of larger data."""

import numbers
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from glmkit.data import arrays, inputs, response
from glmkit.data.coding import TableCoding
from glmkit.data.inputs import Call, Inputs
from glmkit.data.sample import Sample, first_rows
from glmkit.data.sources import Batch, Batches, Place, Source, opening
from glmkit.data.weights import Tally, combined
from glmkit.errors import InputError, naming_rows


@dataclass(frozen=True, eq=False)
class Batched:
    """What is known of data that is read in batches."""

    tally: Tally
    responses: Source[Inputs]  # the same rows without their predictors, which are cheaper to read
    row_name: Callable[[int], str]  # for the rows of the sample
    whole: Call | None = None  # the call, if it can also be read as one block


@dataclass(eq=False, slots=True)
class Feed:
    inputs: Source[Inputs]
    batched: Batched | None = None

    @property
    def sample(self) -> Inputs:
        return self.inputs.sample

    @property
    def size(self) -> int:
        """The entries of the design."""
        design = self.sample.rows.design
        return max(self.inputs.rows, design.rows) * design.columns

    @property
    def dropped(self) -> int:
        """How many rows were incomplete."""
        if self.batched is not None:
            return self.inputs.rows - self.batched.tally.rows
        kept = self.sample.rows.kept
        return 0 if kept is None else int(np.count_nonzero(~kept))


def read(call: Call, kind: str) -> Feed:
    """`kind` is a family's `response`, which says whether its different values must all be met."""
    X, y, classes = call.X, call.y, kind not in ("number", "proportion")
    if opening.is_batched_array(X):
        return _read_arrays(call, classes)
    table = y if isinstance(X, str) else X
    if not isinstance(table, np.ndarray) and (batches := opening.open_table(table)):
        return _read_table(call, batches, classes)
    return Feed(Source(inputs.read(call)))


def _read_table(call: Call, batches: Batches, classes: bool) -> Feed:
    from glmkit.data.formula import learning
    from glmkit.data.formula.batches import learn_batches

    is_formula, y, extras = isinstance(call.X, str), call.y, dict(call.extras)
    if not (is_formula or isinstance(y, str)):
        batches, y = batches.attach("y", y)
    for name, given in extras.items():
        if not isinstance(given, str | numbers.Real):
            batches, extras[name] = batches.attach(name, given)
    call = replace(call, y=y, extras=extras)
    if not isinstance(call.dispersion, str | None):
        raise InputError("dispersion must be a formula when the data is read in batches")
    if is_formula:
        model = learning.parsed(call.X, call.second, batches.names, call.extras)
    else:
        model = learning.frame_model(call.y, batches.names, call.intercept, call.extras)
    learnt = learn_batches(model, batches, call.extras, call.context, classes)
    sample = call.completed(inputs.of_encoded(TableCoding(learnt.encoder), learnt.sample))

    def source(reader: Any) -> Source[Inputs]:
        steps = (reader, ()), (_of_encoded, (sample.coding, sample.second))
        return Source(sample, batches.select(reader.names), learnt.rows, steps)

    responses = source(replace(learnt.reader, with_terms=False))
    return Feed(source(learnt.reader), Batched(learnt.tally, responses, learnt.row_name))


def _of_encoded(encoded: Any, coding: TableCoding, second: Any) -> Inputs:
    return replace(inputs.of_encoded(coding, encoded), second=second)


def _read_arrays(call: Call, classes: bool) -> Feed:
    arrays.require_aligned({"y": call.y, **call.extras})
    given = {"X": call.X, "y": call.y, **call.extras, "dispersion": call.dispersion}
    batches, others = opening.open_arrays(given)
    blank = Call(None, None, call.intercept, dict.fromkeys(call.extras))
    rows, found = batches.run(partial(_survey, blank, others, classes, batches.count))
    if not rows:
        raise InputError("X has no rows")
    tally, drawn = found[0], found[1].thinned()
    with naming_rows(drawn.row_name):
        sample = _of_arrays(
            Batch(columns := drawn.columns(), columns["X"].shape[0], Place(0, 0)), blank, others
        )

    def source(names: list[str]) -> Source[Inputs]:
        return Source(sample, batches.select(names), rows, ((_of_arrays, (blank, others)),))

    responses = source([name for name in batches.names if name not in ("X", "cluster")])
    whole = None if opening.is_dask(call.X) else call
    return Feed(source(list(batches.names)), Batched(tally, responses, drawn.row_name, whole))


def _of_arrays(batch: Batch, blank: Call, others: Mapping[str, Any]) -> Inputs:
    values = {"X": np.empty((batch.rows, 0)), **others, **batch.columns}
    extras = {name: values[name] for name in blank.extras if name != "cluster"}
    call = replace(
        blank, X=values["X"], y=values["y"], extras=extras, dispersion=values["dispersion"]
    )
    read = call.completed(inputs.of_arrays(call))
    if "cluster" not in values:
        return read
    keys = inputs.group_codes("cluster", values["cluster"], batch.rows, across_batches=True)
    return replace(read, extras={**read.extras, "cluster": keys})


def _survey(
    blank: Call, others: Mapping[str, Any], classes: bool, batches: int, batch: Batch
) -> tuple[Tally, Sample]:
    read = _of_arrays(batch, blank, others)
    weights, y = combined(read.extras), read.y
    weighty = None if weights is None else np.flatnonzero(weights)
    firsts = {"a row with weight": dict(enumerate([0] if weighty is None else weighty[:1]))}
    if isinstance(y, response.Categories):
        found = first_rows(y.codes, weighty, response.MOST_CLASSES + 1)
        firsts["y"] = {y.levels[code]: row for code, row in found.items()}
    elif classes:
        firsts["y"] = first_rows(y, weighty, response.MOST_CLASSES + 1)
    columns = {name: _indexable(name, one) for name, one in batch.columns.items()}
    if "cluster" in columns:
        columns["cluster"] = read.extras["cluster"]
    most = 2 * response.MOST_CLASSES
    sample = Sample.of(batch.place, columns, np.arange(batch.rows), firsts, batches, most)
    return Tally.of(batch.rows, weights, read.extras.get("frequency")), sample


def _indexable(name: str, values: Any) -> Any:
    if hasattr(values, "tocsr"):
        return values.tocsr()
    if isinstance(values, np.ndarray) or len(getattr(values, "shape", ())) > 1:
        return np.asarray(values)
    from glmkit.data.formula.table import as_column

    return as_column(name, values)
