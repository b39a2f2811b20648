"""From terms and their values to the named parts of a design, with factors kept as codes."""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, reduce
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from formulaic import Formula
from formulaic.transforms.contrasts import (
    Contrasts,
    CustomContrasts,
    PolyContrasts,
    SumContrasts,
    TreatmentContrasts,
)
from formulaic.utils.sentinels import UNSET
from scipy import sparse

from glmkit.data.columns import Coded, Part
from glmkit.data.formula.evaluation import Numbers, Value
from glmkit.data.formula.expressions import Expression
from glmkit.data.formula.functions import Factor
from glmkit.data.formula.labels import Level, as_level
from glmkit.data.formula.parsing import Side
from glmkit.errors import InputError, listing

# Each cell of a term gets a name and a coefficient, whether or not any row falls in it.
MAX_CELLS = 100_000
# Choosing a term's columns for full rank takes time exponential in its number of factors.
MAX_ORDER = 8
# Helmert and difference contrasts are dense, so their size is the square of the levels.
MAX_CONTRAST_ENTRIES = 4_000_000
# Orthogonal polynomials of higher degree lose their orthogonality to rounding.
MAX_POLYNOMIAL_LEVELS = 30
# In formulaic's order, bs(x):g needs a part, and so a pass over the rows, for every column. Past
# this many, its columns come in the order of g:bs(x), which needs one for each spline.
_MAX_RUNS = 64

# One block of a term's columns: which factors it multiplies, and whether each loses a column.
Block: TypeAlias = tuple[tuple[int, bool], ...]


@dataclass(frozen=True)
class Layout:
    """The names of one side's columns, and the positions among them of each term's columns."""

    names: tuple[str, ...]
    terms: Mapping[str, tuple[int, ...]]


@dataclass(frozen=True)
class _Piece:
    """One factor of a block: its column names, and numbers or codes with their contrast."""

    names: Sequence[str]
    values: Any
    contrast: sparse.csr_array | None = None


def build(side: Side, values: Mapping[Expression, Value]) -> tuple[list[Part], Layout]:
    """Return the parts of a side, without its intercept, and the names of its columns."""
    factors = [(factor.label, values[factor]) for factor in side.factors]
    position = {factor: at for at, factor in enumerate(side.factors)}
    terms = tuple(tuple(position[factor] for factor in term) for term in side.terms)
    labels = [":".join(factor.label for factor in term) for term in side.terms]
    for label, term in zip(labels, terms, strict=True):
        _check_cells(label, [factors[at][1] for at in term])
    spanning = tuple(isinstance(value, Factor) or value.spans_intercept for _, value in factors)
    parts: list[Part] = []
    names = ["Intercept"] if side.intercept else []
    positions = {}
    for label, blocks in zip(labels, _blocks(side.intercept, terms, spanning), strict=True):
        start = len(names)
        for block in blocks:
            more, called = _multiply(label, [_piece(*factors[at], cut) for at, cut in block])
            parts += more
            names += called
        positions[label] = tuple(range(start, len(names)))
    if len(set(names)) < len(names):
        twice = pd.Index(names)[pd.Index(names).duplicated()][0]
        raise InputError(f"two columns of the model would both be named {twice!r}: rename one")
    return parts, Layout(tuple(names), positions)


def _check_cells(label: str, values: Sequence[Value]) -> None:
    sizes = [
        len(value.labels.levels) if isinstance(value, Factor) else len(value.fields or "1")
        for value in values
    ]
    if sum(size > 1 for size in sizes) > MAX_ORDER:
        raise InputError(f"the term {label} multiplies more than {MAX_ORDER} factors and bases")
    if math.prod(sizes) > MAX_CELLS:
        raise InputError(
            f"the term {label} has {' × '.join(f'{size:,}' for size in sizes)} levels, and the "
            f"limit is {MAX_CELLS:,}. Merge levels, or leave the term out"
        )


@lru_cache(maxsize=256)
def _blocks(
    intercept: bool, terms: tuple[tuple[int, ...], ...], spanning: tuple[bool, ...]
) -> list[list[Block]]:
    """Ask formulaic which factors must lose a column, on two stand-in rows."""
    numeric = {term: frozenset(at for at in term if not spanning[at]) for term in terms}
    # A term can only overlap with one that has the same numeric factors.
    shared = {numeric[term] for term in terms if len(numeric[term]) < len(term)}
    asked = [term for term in terms if numeric[term] in shared]
    blocks: dict[Any, list[Block]] = {term: [tuple((at, False) for at in term)] for term in terms}
    if asked:
        used = set(itertools.chain(*asked))
        rows = {f"v{at}": pd.Categorical([0, 1]) if spanning[at] else [0.0, 1.0] for at in used}
        texts = ["1"] * intercept + [":".join(f"v{at}" for at in term) for term in asked]
        formula: Any = Formula(texts, _ordering="none")
        spec = formula.get_model_matrix(pd.DataFrame(rows), output="numpy").model_spec
        for term, structure in zip(asked, spec.structure[intercept:], strict=True):
            blocks[term] = [
                tuple((int(one.factor.expr[1:]), one.reduced) for one in scoped.factors)
                for scoped in structure.scoped_terms
            ]
    return [blocks[term] for term in terms]


def _piece(label: str, value: Value, reduced: bool) -> _Piece:
    if isinstance(value, Numbers):
        if value.fields is None:
            return _Piece([label], value.values)
        names = [f"{label}[{field}]" for field in value.fields]
        return _Piece(names[reduced:], value.values[:, reduced:])
    codes, levels = value.labels.codes, value.labels.levels
    if reduced and len(levels) < 2:
        raise InputError(
            f"{label!r} has only the level {levels[0]!r} in the complete rows, so it has no "
            "effect to estimate: leave it out"
        )
    if reduced and value.contrasts is not None:
        return _contrasted(label, value)
    prefix = "T." if reduced else ""
    names = [f"{label}[{prefix}{level}]" for level in levels[reduced:]]
    return _Piece(names, codes, _indicators(len(levels), reduced))


@lru_cache(maxsize=256)
def _indicators(levels: int, reduced: bool) -> sparse.csr_array:
    return sparse.eye_array(levels, levels - reduced, k=-int(reduced), format="csr")


def _contrasted(label: str, factor: Factor) -> _Piece:
    levels = list(factor.labels.levels)
    contrasts = _contrasts(label, factor)
    is_sparse = isinstance(contrasts, TreatmentContrasts | SumContrasts | CustomContrasts)
    limit = MAX_CELLS if is_sparse else math.isqrt(MAX_CONTRAST_ENTRIES)
    if len(levels) > (MAX_POLYNOMIAL_LEVELS if isinstance(contrasts, PolyContrasts) else limit):
        raise InputError(f"{label} has {len(levels):,} levels, too many for these contrasts")
    try:
        matrix = contrasts.get_coding_matrix(levels, True, sparse=is_sparse)
        matrix = sparse.csr_array(matrix, dtype=np.float64)
    except (ValueError, TypeError) as error:
        raise InputError(f"cannot use the contrasts in {label}: {error}") from error
    if matrix.shape[0] != len(levels) or not np.isfinite(matrix.data).all():
        raise InputError(
            f"the contrasts in {label} must have a row of finite numbers for each of its "
            f"{len(levels)} levels"
        )
    spelling = contrasts.get_factor_format(levels, True)
    fields = contrasts.get_coding_column_names(levels, True)
    names = [spelling.format(name=label, field=field) for field in fields]
    return _Piece(names, factor.labels.codes, matrix)


def _contrasts(label: str, factor: Factor) -> Contrasts:
    given = factor.contrasts
    try:
        contrasts = given() if callable(given) else given
        if not isinstance(contrasts, Contrasts):
            contrasts = CustomContrasts(contrasts)
    except (ValueError, TypeError, IndexError) as error:
        raise InputError(f"cannot use the contrasts in {label}: {error}") from error
    if isinstance(contrasts, TreatmentContrasts) and contrasts.base is not UNSET:
        return replace(contrasts, base=_find_level(label, contrasts.base, factor.labels.levels))
    return contrasts


def _find_level(label: str, wanted: Any, levels: Sequence[Level]) -> Level:
    for level in levels:
        if str(level) == str(as_level(wanted)):
            return level
    raise InputError(
        f"the reference {wanted!r} in {label} is not a level in the complete rows, which have "
        f"{listing(levels)}"
    )


def reference_code(label: str, factor: Factor) -> int:
    """Return the code of the reference level: the first, unless the contrasts choose another."""
    levels = list(factor.labels.levels)
    contrasts = None if factor.contrasts is None else _contrasts(label, factor)
    if isinstance(contrasts, TreatmentContrasts):
        return levels.index(contrasts.get_drop_field(levels, reduced_rank=False))
    return 0


def _multiply(label: str, pieces: Sequence[_Piece]) -> tuple[list[Part], Sequence[str]]:
    """Return the products of the pieces' columns, with the first piece varying fastest."""
    if len(pieces) == 1:
        only = pieces[0]
        part = only.values if only.contrast is None else Coded(only.values, only.contrast)
        return [part], only.names
    backwards = itertools.product(*(piece.names for piece in reversed(pieces)))
    names = [":".join(reversed(cell)) for cell in backwards]
    numeric = [piece.values for piece in pieces if piece.contrast is None]
    factors = [(piece.values, piece.contrast) for piece in pieces if piece.contrast is not None]
    columns: Any = reduce(_column_products, numeric) if numeric else None
    if columns is not None and not np.isfinite(columns.sum()) and not np.isfinite(columns).all():
        raise InputError(f"the product {label} overflows: rescale its columns")
    if not factors:
        return [columns], names
    if math.prod(contrast.nnz for _, contrast in factors) > MAX_CONTRAST_ENTRIES:
        raise InputError(f"the term {label} has too many levels for these contrasts")
    codes, contrast = factors[0]
    for outer_codes, outer_contrast in factors[1:]:
        codes = outer_codes * np.int32(contrast.shape[0]) + codes
        contrast = _kronecker(outer_contrast, contrast)
    if columns is None or columns.ndim == 1:
        return [Coded(codes, contrast, columns)], names
    vectors = [np.ascontiguousarray(vector) for vector in columns.T]
    runs = _runs(pieces)
    parts: list[Part] = [Coded(codes, contrast[:, cells], vectors[k]) for k, cells, _ in runs]
    return parts, [names[at] for _, _, positions in runs for at in positions]


def _column_products(first: Any, second: Any) -> Any:
    if first.ndim == second.ndim == 1:
        return np.multiply(first, second, dtype=np.float64)
    pairs = itertools.product(np.atleast_2d(second.T), np.atleast_2d(first.T))
    return np.array([np.multiply(*pair, dtype=np.float64) for pair in pairs]).T


def _kronecker(outer: sparse.csr_array, inner: sparse.csr_array) -> sparse.csr_array:
    return sparse.csr_array(sparse.kron(outer, inner, format="csr"))


def _runs(pieces: Sequence[_Piece]) -> list[tuple[int, Any, Any]]:
    """Split the product of a basis and factors into runs of columns that one part can hold.

    Each run is its numeric column, its columns of the contrast, and its positions in the product.
    """
    sizes = [len(piece.names) for piece in pieces]
    order = np.arange(math.prod(sizes))
    grid = np.unravel_index(order, sizes, order="F")

    def index_among(numeric: bool) -> Any:
        axes = [at for at, piece in enumerate(pieces) if (piece.contrast is None) == numeric]
        return np.ravel_multi_index([grid[a] for a in axes], [sizes[a] for a in axes], order="F")

    column, cell = index_among(numeric=True), index_among(numeric=False)
    if np.count_nonzero(np.diff(column)) >= _MAX_RUNS:
        order = np.argsort(column, kind="stable")
    runs = np.split(order, np.flatnonzero(np.diff(column[order])) + 1)
    return [(column[run[0]], cell[run], run) for run in runs]
