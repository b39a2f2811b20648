"""A formula over a table that is read in batches.

Transforms learn first, from passes over their own columns. A survey then counts the complete rows
and samples them. The formula is learnt from that sample, and encodes the batches of later passes.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from glmkit.aliases import Indices
from glmkit.data import sample as samples
from glmkit.data.formula import learning
from glmkit.data.formula.encoder import Context, Encoded, Encoder, assemble
from glmkit.data.formula.evaluation import (
    NoCompleteRowError,
    Numbers,
    Undefined,
    Value,
    content,
    differs,
    evaluate,
    warn_of_undefined,
)
from glmkit.data.formula.expressions import Expression
from glmkit.data.formula.functions import Factor
from glmkit.data.formula.labels import Labels
from glmkit.data.formula.parsing import Model, columns_of
from glmkit.data.formula.running import NotYetLearnt, Scope
from glmkit.data.formula.summaries import RULES, Lesson, refusal
from glmkit.data.formula.table import Column, Table, find_gaps, kind_of, open_table
from glmkit.data.formula.terms import MAX_CELLS
from glmkit.data.formula.variables import HOLDS
from glmkit.data.response import MOST_CLASSES
from glmkit.data.sample import Sample
from glmkit.data.sources import Batch, Batches, Place
from glmkit.data.weights import Tally, combined
from glmkit.errors import InputError, naming_rows

_IN_BATCH = "the values of "  # begins the name of an expression's own column in the sample


@dataclass(frozen=True)
class _Kind:
    """What a column holds, and the first batch that shows it."""

    name: str
    kind: str
    place: Place

    def __add__(self, other: "_Kind") -> "_Kind":
        if other.kind != self.kind:
            raise InputError(
                f"column {self.name!r} holds {HOLDS[self.kind]} in {self.place.row(0)}, but "
                f"{HOLDS[other.kind]} in {other.place.row(0)}: give it one type throughout"
            )
        return self


class _Survey(NamedTuple):
    kinds: Mapping[str, _Kind]
    gaps: Mapping[str, int]  # the labels of the expressions that are missing in some row
    undefined: Mapping[str, Undefined]
    tally: Tally | None = None
    sample: Sample | None = None


@dataclass(frozen=True, eq=False)
class Reader:
    """Encodes the complete rows of a batch, with their response and extras."""

    encoder: Encoder
    extras: Mapping[str, Any]  # column names, or one number for all rows
    gaps: frozenset[str]
    with_terms: bool = True

    @property
    def _model(self) -> Model:
        model = self.encoder.model
        bare = tuple(replace(side, terms=()) for side in model.sides)
        return model if self.with_terms else replace(model, sides=bare)

    @property
    def _expressions(self) -> tuple[Expression, ...]:
        """Even without the terms, those with gaps decide which rows are complete."""
        wanted = {*learning.expressions_of(self._model)}
        every = learning.expressions_of(self.encoder.model)
        return tuple(one for one in every if one in wanted or one.label in self.gaps)

    @property
    def names(self) -> tuple[str, ...]:
        return _names(self._expressions, self.extras)

    def __call__(self, batch: Batch) -> Encoded | None:
        encoder, table, model = self.encoder, open_table(batch.columns), self._model
        columns = table.read(columns_of(self._expressions))
        for name in columns.keys() & encoder.variables.keys():
            columns[name] = encoder.variables[name].conform(name, columns[name])
        scope = Scope(encoder.context, encoder.memory, "batch")
        try:
            beside, kept = learning.read_extras(self.extras, table)
            values, kept = evaluate(self._expressions, columns, kept, scope)
        except NoCompleteRowError:
            return None
        response = learning.settle(model.response, values[model.response], kept)
        values, kept = encoder.matched({one: values[one] for one in model.expressions}, kept)
        encoded = assemble(model, table, {}, values, kept)[0]
        return learning.finish(encoded, encoder, response, beside, in_batches=True)


class Learnt(NamedTuple):
    encoder: Encoder
    reader: Reader
    sample: Encoded
    row_name: Callable[[int], str]  # of the sample's rows
    rows: int  # complete or not
    tally: Tally


def learn_batches(
    model: Model,
    batches: Batches,
    extras: Mapping[str, Any],
    context: Mapping[str, Any],
    classes: bool,
) -> Learnt:
    """Settle the levels and transforms over all the rows, and the response's `classes` if asked."""
    expressions = learning.expressions_of(learning.with_named_offset(model, extras))
    context = Context(learning.resolve(expressions, batches.names, None, context))
    scope = Scope(context, {}, "batch")
    _teach(expressions, batches, scope)
    names = _names(expressions, extras)
    learning.require_columns(names, batches.names)
    chosen = batches.select(names)
    rows, survey = chosen.run(partial(_survey, expressions, extras, scope, classes, chosen.count))
    if not rows:
        raise InputError("the data has no rows")
    if survey.sample is None:
        blank = [repr(name) for name in names if name not in survey.kinds]
        raise InputError("no row is complete" + f": {', '.join(blank)} has no values" * bool(blank))
    sample = survey.sample.thinned()
    columns = sample.columns()
    with naming_rows(sample.row_name, quiet=True), np.errstate(all="ignore"):
        # A value that depends on no other row is the same in the sample as it was in its batch.
        for one in filter(scope.is_opaque, expressions):
            if differs(one, columns, columns[_IN_BATCH + one.label], scope):
                raise refusal(one.label, "")
    warn_of_undefined(survey.undefined, rows)
    with naming_rows(sample.row_name):
        table = open_table(columns)
        encoder, encoded = learning.learn_model(model, table, extras, context, scope.memory)
    for label in encoder.not_rowwise:
        raise refusal(label, "")
    # The response may use names that prediction has no need of.
    reader = Reader(replace(encoder, context=context), extras, frozenset(survey.gaps))
    return Learnt(encoder, reader, encoded, sample.row_name, rows, survey.tally)


def _names(expressions: Sequence[Expression], extras: Mapping[str, Any]) -> tuple[str, ...]:
    return tuple(dict.fromkeys((*columns_of(expressions), *learning.named(extras))))


def _teach(expressions: Sequence[Expression], batches: Batches, scope: Scope) -> None:
    """Fill the scope's memory. A pass teaches each expression one call, from the inside out."""

    def waiting(expression: Expression) -> bool:
        learns = (t for t, name in expression.calls if name in RULES and name not in scope.context)
        return any(text not in scope.memory for text in learns)

    while pupils := list(filter(waiting, expressions)):
        learning.require_columns(names := columns_of(pupils), batches.names)
        lessons = batches.select(names).run(partial(_lessons, pupils, scope))[1]
        if not lessons:
            raise InputError(f"no row is complete: {pupils[0].label} has no values")
        scope.memory.update({text: lesson.state() for text, lesson in lessons.items()})


def _lessons(expressions: Sequence[Expression], scope: Scope, batch: Batch) -> dict[str, Lesson]:
    table, lessons = open_table(batch.columns), dict[str, Lesson]()
    for expression in expressions:
        try:
            evaluate([expression], table.read(expression.columns), None, scope)
        except NoCompleteRowError:
            continue
        except NotYetLearnt as call:
            if call.lesson is not None:
                lessons.setdefault(call.lesson.text, call.lesson)
    return lessons


def _survey(
    expressions: Sequence[Expression],
    extras: Mapping[str, Any],
    scope: Scope,
    classes: bool,
    batches: int,
    batch: Batch,
) -> _Survey:
    table, scope = open_table(batch.columns), replace(scope, undefined={})
    columns = table.read(_names(expressions, extras))
    kinds = dict(_kinds(columns, batch.place))
    used = {name: columns[name] for name in columns_of(expressions)}
    try:
        beside, kept = learning.read_extras(extras, _known(table, columns))
        values, kept = evaluate(expressions, used, kept, scope)
    except NoCompleteRowError:
        return _Survey(kinds, {one.label: 1 for one in expressions}, scope.undefined)
    gaps = {one.label: 1 for one in expressions if kept is not None and _has_gaps(values[one])}
    rows = np.arange(batch.rows) if kept is None else np.flatnonzero(kept)
    counted = {n: learning.finish_extra(n, c, kept) for n, c in beside.items() if n != "cluster"}
    weights = combined(counted, kept)
    weighty = rows if weights is None else rows[weights > 0]

    firsts: dict[str, Mapping[Any, int]] = {"a row with weight": dict(enumerate(weighty[:1]))}
    for name, column in used.items():
        if isinstance(column, Labels):
            firsts[f"column {name!r}"] = _firsts(column, rows)
    for expression in expressions:
        value = values[expression]
        if isinstance(value, Factor) and expression.source is not None:
            firsts[expression.label] = _firsts(value.labels, rows)
    if classes and not (isinstance(y := values[expressions[0]], Numbers) and y.fields):
        firsts["the response"] = _firsts(content(y), weighty, MOST_CLASSES + 1)

    # The sample has no use for the clusters, whose labels can be as many as the rows.
    needed = _names(expressions, {**extras, "cluster": None})
    columns = {n: c if n in needed else np.zeros(batch.rows) for n, c in columns.items()}
    columns |= {_IN_BATCH + e.label: content(values[e]) for e in filter(scope.is_opaque, values)}
    sample = Sample.of(batch.place, columns, rows, firsts, batches, MAX_CELLS)
    tally = Tally.of(len(rows), weights, counted.get("frequency"))
    return _Survey(kinds, gaps, scope.undefined, tally, sample)


def _known(table: Table, columns: Mapping[str, Column]) -> Table:
    """The table, with some columns that have been read already."""
    return replace(table, fetch=lambda at: columns[table.names[at]])


def _kinds(columns: Mapping[str, Column], place: Place) -> Iterator[tuple[str, _Kind]]:
    """Blanks have no real type."""
    for name, column in columns.items():
        if not _has_gaps(column[:1]):
            yield name, _Kind(name, kind_of(column), place)
        elif (gaps := find_gaps(column)) is not None and not gaps.all():
            first = place._replace(first=place.first + int(gaps.argmin()))
            yield name, _Kind(name, kind_of(column), first)


def _has_gaps(value: Value | Column) -> bool:
    gaps = find_gaps(content(value) if isinstance(value, Numbers | Factor) else value)
    return gaps is not None and bool(gaps.any())


def _firsts(column: Column, rows: Indices, most: int | None = None) -> dict[Any, int]:
    """The first of these rows with each value."""
    among = None if len(rows) == len(column) else rows
    if not isinstance(column, Labels):
        return samples.first_rows(column, among, most)
    found = samples.first_rows(column.codes, among, most)
    return {column.levels[code]: row for code, row in found.items()}
