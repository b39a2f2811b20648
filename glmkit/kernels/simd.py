"""What numba cannot say: raw addresses, prefetches, and register tiles in LLVM's vector types.

Each intrinsic returns the function that emits its instructions. The Python loops in those functions
run at compile time, so they are unrolled. LLVM splits the vectors to suit the CPU.
"""

from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic as _intrinsic

intrinsic: Any = _intrinsic  # Its type stubs do not know that callers omit the first argument.

LANES = 8  # doubles in a vector, and the side of a transposed tile
TILE = 4  # the side of a tile of inner products
STRIP = TILE * LANES  # a block's rows are a multiple of this

_DOUBLE, _INT32, _INT64 = ir.DoubleType(), ir.IntType(32), ir.IntType(64)
_POINTER = ir.PointerType(_DOUBLE)
_Emitter = tuple[Any, Callable[..., Any]]


def _pointer_to(element: Any) -> Any:
    @intrinsic
    def pointer(typing: Any, address: Any) -> _Emitter:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return builder.inttoptr(args[0], context.get_value_type(signature.return_type))

        return types.CPointer(element)(types.int64), emit

    return pointer


doubles = _pointer_to(types.float64)
singles = _pointer_to(types.float32)
uint32s = _pointer_to(types.uint32)
words = _pointer_to(types.uint64)


@intrinsic
def carve(typing: Any, address: Any, rows: Any, width: Any) -> _Emitter:
    """A two-dimensional array of doubles at an address, and the address after it."""
    array, size = types.Array(types.float64, 2, "C"), _INT64(8)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        view = context.make_array(array)(context, builder)
        data, step = builder.inttoptr(args[0], _POINTER), builder.mul(args[2], size)
        context.populate_array(
            view, data=data, shape=args[1:], strides=[step, size], itemsize=size, meminfo=None
        )
        end = builder.add(args[0], builder.mul(args[1], step))
        return context.make_tuple(builder, signature.return_type, [view._getvalue(), end])

    return types.Tuple([array, types.int64])(types.int64, types.int64, types.int64), emit


@intrinsic
def advance(typing: Any, pointer: Any, items: Any) -> _Emitter:
    """A pointer moved on by a number of items."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.gep(args[0], [args[1]])

    return pointer(pointer, types.int64), emit


@intrinsic
def address_of(typing: Any, array: Any) -> _Emitter:
    """The address of an array's first element."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.ptrtoint(context.make_array(array)(context, builder, args[0]).data, _INT64)

    return types.int64(array), emit


@intrinsic
def prefetch(typing: Any, address: Any) -> _Emitter:
    """Start bringing a cache line into the second-level cache. Any address is safe."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        kind = ir.FunctionType(ir.VoidType(), [_POINTER, _INT32, _INT32, _INT32])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        read, second_level, data = _INT32(0), _INT32(2), _INT32(1)
        builder.call(function, [builder.inttoptr(args[0], _POINTER), read, second_level, data])

    return types.void(types.int64), emit


@intrinsic
def call_kernel(typing: Any, address: Any, eta: Any, y: Any, constants: Any, out: Any) -> _Emitter:
    """Call the family kernel at `address` on eta (predictors, rows), to fill `out`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        arrays = [
            context.make_array(kind)(context, builder, value)
            for kind, value in zip(signature.args[1:], args[1:], strict=True)
        ]
        predictors, rows = cgutils.unpack_tuple(builder, arrays[0].shape)
        kind = ir.FunctionType(ir.VoidType(), [_INT64, _INT64, *[_POINTER] * 4])
        function = builder.inttoptr(args[0], ir.PointerType(kind))
        builder.call(function, [rows, predictors, *(array.data for array in arrays)])

    return types.void(types.int64, eta, y, constants, out), emit


class _Vectors:
    """Emits arithmetic on vectors of `lanes` doubles."""

    def __init__(self, context: Any, builder: Any, lanes: int = LANES) -> None:
        self.context, self.builder, self.lanes = context, builder, lanes
        self.type = ir.VectorType(_DOUBLE, lanes)

    def rows(self, kind: Any, value: Any, first: Any, count: int) -> list[Any]:
        """Pointers to `count` successive rows of a two-dimensional array."""
        array = self.context.make_array(kind)(self.context, self.builder, value)
        width = self.builder.extract_value(array.shape, 1)
        starts = (self.builder.mul(self.builder.add(first, _INT64(k)), width) for k in range(count))
        return [self.builder.gep(array.data, [start]) for start in starts]

    def load(self, pointer: Any, index: Any, kind: Any = None) -> Any:
        at = self.builder.gep(pointer, [index])
        return self.builder.load(
            self.builder.bitcast(at, (kind or self.type).as_pointer()), align=1
        )

    def store(self, value: Any, pointer: Any, index: Any) -> None:
        at = self.builder.gep(pointer, [index])
        self.builder.store(value, self.builder.bitcast(at, value.type.as_pointer()), align=1)

    def pick(self, a: Any, b: Any, lanes: Sequence[int]) -> Any:
        mask = ir.Constant(ir.VectorType(_INT32, len(lanes)), list(lanes))
        return self.builder.shuffle_vector(a, b, mask)

    def broadcast(self, pointer: Any, index: Any) -> Any:
        scalar = self.builder.load(self.builder.gep(pointer, [index]))
        vector = self.builder.insert_element(self.type(None), scalar, _INT32(0))
        return self.pick(vector, vector, [0] * self.lanes)

    def multiply_add(self, a: Any, b: Any, c: Any) -> Any:
        product = self.builder.fmul(a, b, flags=["contract"])
        return self.builder.fadd(product, c, flags=["contract"])

    def accumulate(self, total: Any, a: Any, b: Any) -> None:
        self.builder.store(self.multiply_add(a, b, self.builder.load(total)), total)

    def deal(self, a: Any, b: Any) -> tuple[Any, Any]:
        """The even lanes and the odd lanes of two vectors laid end to end."""
        end = 2 * a.type.count
        return self.pick(a, b, range(0, end, 2)), self.pick(a, b, range(1, end, 2))

    def totals(self, vectors: list[Any]) -> Any:
        """One vector holding the sum of each of `vectors`, added pairwise."""
        count = len(vectors)
        while len(vectors) > 1:
            pairs = zip(vectors[::2], vectors[1::2], strict=True)
            vectors = [self.builder.fadd(*self.deal(a, b)) for a, b in pairs]
        vector = vectors[0]
        while (end := vector.type.count) > count:
            even, odd = (self.pick(vector, vector, range(first, end, 2)) for first in (0, 1))
            vector = self.builder.fadd(even, odd)
        return vector


def _inner_products(height: int) -> Any:
    @intrinsic
    def tile(typing: Any, a: Any, i: Any, b: Any, j: Any, out: Any, at: Any) -> _Emitter:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
            # Sixteen sums of eight lanes need AVX-512's registers. Elsewhere, take half the
            # rows at a time, with half the lanes.
            wide = "+avx512f" in context.codegen().magic_tuple()[2]
            vectors = _Vectors(context, builder, LANES if wide else LANES // 2)
            group = height if wide else min(height, TILE // 2)
            left = vectors.rows(a, args[0], args[1], height)
            right = vectors.rows(b, args[2], args[3], TILE)
            targets = vectors.rows(out, args[4], args[5], height)
            shape = context.make_array(a)(context, builder, args[0]).shape
            bounds = _INT64(0), builder.extract_value(shape, 1), _INT64(vectors.lanes)
            for first in range(0, height, group):
                rows = range(first, first + group)
                zero = vectors.type(None)
                sums = {r: [cgutils.alloca_once_value(builder, zero) for _ in right] for r in rows}
                with cgutils.for_range_slice(builder, *bounds) as (t, _):
                    columns = [vectors.load(pointer, t) for pointer in right]
                    for r in rows:
                        row = vectors.load(left[r], t)
                        for total, column in zip(sums[r], columns, strict=True):
                            vectors.accumulate(total, row, column)
                for r in rows:
                    new = vectors.totals([builder.load(total) for total in sums[r]])
                    old = vectors.load(targets[r], args[3], new.type)
                    vectors.store(builder.fadd(old, new), targets[r], args[3])

        return types.void(a, types.int64, b, types.int64, out, types.int64), emit

    return tile


# (a, i, b, j, out, at): out[at + r, j + c] += a[i + r] · b[j + c] for c < TILE, and for r < TILE
# or r = 0. The rows of b may be longer than those of a.
add_square_tile = _inner_products(TILE)
add_row_tile = _inner_products(1)


@intrinsic
def add_strip(
    typing: Any, coef: Any, k: Any, x: Any, n: Any, out: Any, at: Any, t: Any
) -> _Emitter:
    """out[at, t : t + STRIP] += coef[k, :n] @ x[:n, t : t + STRIP]."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        vectors = _Vectors(context, builder)
        (weights,) = vectors.rows(coef, args[0], args[1], 1)
        (target,) = vectors.rows(out, args[4], args[5], 1)
        starts = [builder.add(args[6], _INT64(start)) for start in range(0, STRIP, LANES)]
        sums = [cgutils.alloca_once_value(builder, vectors.load(target, s)) for s in starts]
        with cgutils.for_range(builder, args[3]) as loop:
            (column,) = vectors.rows(x, args[2], loop.index, 1)
            weight = vectors.broadcast(weights, loop.index)
            for total, start in zip(sums, starts, strict=True):
                vectors.accumulate(total, weight, vectors.load(column, start))
        for total, start in zip(sums, starts, strict=True):
            vectors.store(builder.load(total), target, start)

    index = types.int64
    return types.void(coef, index, x, index, out, index, index), emit


@intrinsic
def transpose_tile(typing: Any, source: Any, step: Any, affine: Any, x: Any, j: Any, t: Any) -> Any:
    """x[j + c, t + r] = source[r * step + c], scaled and shifted, for r and c below LANES."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        vectors = _Vectors(context, builder)
        stored = ir.VectorType(context.get_value_type(source.dtype), LANES)
        scale, shift = (
            vectors.load(p, args[4]) for p in vectors.rows(affine, args[2], _INT64(0), 2)
        )
        tile = [
            vectors.load(args[0], builder.mul(args[1], _INT64(r)), stored) for r in range(LANES)
        ]
        if stored != vectors.type:
            tile = [builder.fpext(row, vectors.type) for row in tile]
        tile = [vectors.multiply_add(row, scale, shift) for row in tile]
        for _ in range(LANES.bit_length() - 1):  # Dealing log2(LANES) times transposes.
            dealt = [vectors.deal(a, b) for a, b in zip(tile[::2], tile[1::2], strict=True)]
            tile = [even for even, _ in dealt] + [odd for _, odd in dealt]
        for column, target in zip(tile, vectors.rows(x, args[3], args[4], LANES), strict=True):
            vectors.store(column, target, args[5])

    return types.void(source, types.int64, affine, x, types.int64, types.int64), emit
