"""A vector of 16 or 32 floats for numba, and the few operations that the kernels need.

LLVM's auto-vectoriser does badly on rows of 8 to 64 numbers: it spends more on alias checks and remainders than on
arithmetic. An explicit vector type avoids both and stays portable, because LLVM splits it into whatever registers
the machine has (for 16 floats, one with AVX-512, two with AVX2, four with NEON).
Arithmetic operators work on vectors, a scalar operand is broadcast, and `a * b + c` becomes one fused instruction.

Addresses are a pointer and an offset in elements. A pointer's type says how many lanes its vectors have, so one
kernel compiles for either width. Nothing here checks bounds: `lrnn_kernels.checks` has done that.
"""

import math
import operator
from collections.abc import Callable, Iterable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

_I32, _I64 = ir.IntType(32), ir.IntType(64)
_CONTRACT = ("contract",)


class VectorPointer(types.CPointer):
    def __init__(self, dtype: Any, lanes: int) -> None:
        super().__init__(dtype)
        self.lanes, self.name = lanes, f"{dtype}x{lanes}*"

    @property
    def key(self) -> Any:
        return self.dtype, self.lanes


register_model(VectorPointer)(models.PointerModel)


class Vector(types.Type):
    def __init__(self, pointer: VectorPointer) -> None:
        self.dtype, self.lanes = pointer.dtype, pointer.lanes
        super().__init__(f"{self.dtype}x{self.lanes}")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Vector) -> None:
        super().__init__(manager, kind, ir.VectorType(manager.lookup(kind.dtype).get_value_type(), kind.lanes))


def _indices(values: Iterable[int]) -> Any:
    values = list(values)
    return ir.Constant(ir.VectorType(_I32, len(values)), values)


def _broadcast(builder: Any, scalar: Any, lanes: int) -> Any:
    empty = ir.Constant(ir.VectorType(scalar.type, lanes), ir.Undefined)
    return builder.shuffle_vector(builder.insert_element(empty, scalar, _I32(0)), empty, _indices([0] * lanes))


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


def _address(builder: Any, pointer: Any, offset: Any, vector: Any) -> Any:
    return builder.bitcast(builder.gep(pointer, [offset]), vector.as_pointer())


def _first(builder: Any, count: Any, lanes: int) -> Any:
    """The mask of the first `count` lanes."""
    return builder.icmp_signed("<", _indices(range(lanes)), _broadcast(builder, builder.trunc(count, _I32), lanes))


@intrinsic
def width(_: Any, pointer: Any) -> Any:
    """How many lanes this pointer's vectors have: a constant to the compiler."""
    return types.int64(pointer), lambda *_: _I64(pointer.lanes)


@intrinsic
def absent(_: Any, pointer: Any) -> Any:
    return types.boolean(pointer), lambda context, builder, signature, args: cgutils.is_null(builder, args[0])


@intrinsic
def null(_: Any, pointer: Any) -> Any:
    """A pointer of this type that is `absent`."""
    return pointer(pointer), lambda context, builder, signature, args: ir.Constant(args[0].type, None)


@intrinsic
def shift(_: Any, pointer: Any, offset: Any) -> Any:
    """The pointer `offset` elements further on."""
    return pointer(pointer, types.int64), lambda context, builder, signature, args: builder.gep(args[0], [args[1]])


def _recast(pointer: VectorPointer, kind: VectorPointer) -> Any:
    return kind(pointer), lambda context, builder, s, args: builder.bitcast(args[0], context.get_value_type(kind))


@intrinsic
def doubles(_: Any, pointer: Any) -> Any:
    """The same memory, to be used for float64 numbers."""
    return _recast(pointer, VectorPointer(types.float64, pointer.lanes))


@intrinsic
def halved(_: Any, pointer: Any) -> Any:
    """The same numbers, in vectors of half as many lanes."""
    return _recast(pointer, VectorPointer(pointer.dtype, pointer.lanes // 2))


@intrinsic
def doubled(_: Any, pointer: Any) -> Any:
    """The same numbers, in vectors of twice as many lanes."""
    return _recast(pointer, VectorPointer(pointer.dtype, pointer.lanes * 2))


@intrinsic
def convert(_: Any, pointer: Any, vector: Any) -> Any:
    """`vector` in the precision of `pointer`."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        if pointer.dtype == vector.dtype:
            return args[1]
        change = builder.fpext if pointer.dtype == types.float64 else builder.fptrunc
        return change(args[1], context.get_value_type(signature.return_type))

    return Vector(pointer)(pointer, vector), build


@intrinsic
def splat(_: Any, pointer: Any, value: Any) -> Any:
    """`value` in every lane, in the precision of `pointer`."""
    return Vector(pointer)(pointer, pointer.dtype), lambda c, builder, s, args: _broadcast(
        builder, args[1], pointer.lanes
    )


@intrinsic
def load(_: Any, pointer: Any, offset: Any, count: Any) -> Any:
    """`count` elements, or a whole vector if `count` is larger; the remaining lanes are zero."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = context.get_value_type(signature.return_type)
        address = _address(builder, args[0], args[1], vector)
        result = cgutils.alloca_once(builder, vector)
        with builder.if_else(builder.icmp_signed(">=", args[2], _I64(pointer.lanes)), likely=True) as (whole, part):
            with whole:
                builder.store(builder.load(address, align=4), result)
            with part:
                name = f"llvm.masked.load.v{pointer.lanes}f{pointer.dtype.bitwidth}.p0"
                mask, zero = _first(builder, args[2], pointer.lanes), ir.Constant(vector, None)
                builder.store(_call(builder, name, vector, address, _I32(4), mask, zero), result)
        return builder.load(result)

    return Vector(pointer)(pointer, types.int64, types.int64), build


@intrinsic
def store(_: Any, pointer: Any, offset: Any, count: Any, value: Any) -> Any:
    """Write the first `count` lanes, or all of them if `count` is larger."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = _address(builder, args[0], args[1], args[3].type)
        with builder.if_else(builder.icmp_signed(">=", args[2], _I64(pointer.lanes)), likely=True) as (whole, part):
            with whole:
                builder.store(args[3], address, align=4)
            with part:
                name = f"llvm.masked.store.v{pointer.lanes}f{pointer.dtype.bitwidth}.p0"
                _call(builder, name, ir.VoidType(), args[3], address, _I32(4), _first(builder, args[2], pointer.lanes))

    return types.void(pointer, types.int64, types.int64, Vector(pointer)), build


@intrinsic
def transpose_8x8(_: Any, source: Any, source_stride: Any, target: Any, target_stride: Any) -> Any:
    """Three rounds of interleaving row i with row i + 4, all in registers."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        row = ir.VectorType(context.get_value_type(source.dtype), 8)
        rows = [builder.load(_address(builder, args[0], builder.mul(args[1], _I64(i)), row), align=4) for i in range(8)]
        halves = [_indices(start + lane // 2 + lane % 2 * 8 for lane in range(8)) for start in (0, 4)]
        for _round in range(3):
            rows = [builder.shuffle_vector(rows[i], rows[i + 4], half) for i in range(4) for half in halves]
        for i, column in enumerate(rows):
            builder.store(column, _address(builder, args[2], builder.mul(args[3], _I64(i)), row), align=4)

    return types.void(source, types.int64, source, types.int64), build


@intrinsic
def prefetch(_: Any, pointer: Any, offset: Any) -> Any:
    """Ask for a cache line early. The address need not be valid."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = builder.bitcast(builder.gep(args[0], [args[1]]), cgutils.voidptr_t)
        _call(builder, "llvm.prefetch.p0", ir.VoidType(), address, _I32(0), _I32(3), _I32(1))

    return types.void(pointer, types.int64), build


@intrinsic
def total(_: Any, vector: Any) -> Any:
    """The sum of the lanes."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        x, width = args[0], vector.lanes
        while width > 1:
            width //= 2
            low, high = _indices(range(width)), _indices(range(width, 2 * width))
            x = builder.fadd(builder.shuffle_vector(x, x, low), builder.shuffle_vector(x, x, high))
        return builder.extract_element(x, _I32(0))

    return vector.dtype(vector), build


@intrinsic
def complex_product(_: Any, left: Any, right: Any, sign: Any) -> Any:
    """Of vectors of (real, imaginary) pairs. With a sign of -1, `left` is conjugated."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        (x, y, turn), lanes = args, range(left.lanes)
        real, imaginary = (builder.shuffle_vector(x, x, _indices(i // 2 * 2 + part for i in lanes)) for part in (0, 1))
        times_i = builder.shuffle_vector(
            y, builder.fneg(y), _indices(i - 1 if i % 2 else len(lanes) + i + 1 for i in lanes)
        )
        imaginary = builder.fmul(imaginary, _broadcast(builder, turn, left.lanes))
        return builder.fadd(builder.fmul(real, y), builder.fmul(imaginary, times_i))

    return left(left, right, left.dtype), build


def _exp32(builder: Any, x: Any, lanes: int) -> Any:
    """exp(x) = 2^n exp(r) with |r| <= log(2) / 2, and a Taylor series for exp(r). Exactly 1 at 0; 0 below -88."""

    def number(value: float) -> Any:
        return ir.Constant(x.type, [value] * lanes)

    def multiply_add(a: Any, b: Any, c: Any) -> Any:
        return _call(builder, f"llvm.fmuladd.v{lanes}f32", x.type, a, b, c)

    for comparison, bound in (("<", -88.0), (">", 89.0)):  # these give n = -127 and 128, the codes of 0 and infinity
        x = builder.select(builder.fcmp_ordered(comparison, x, number(bound)), number(bound), x)
    rounder = 1.5 * 2**23 + 127  # adding it leaves n + 127, the biased exponent, in the low bits
    biased = multiply_add(x, number(1 / math.log(2)), number(rounder))
    n = builder.fsub(biased, number(rounder))
    log2_head = 355 / 512  # few enough bits that n times it is exact
    r = multiply_add(n, number(log2_head - math.log(2)), multiply_add(n, number(-log2_head), x))
    series = number(1 / math.factorial(7))
    for power in range(6, -1, -1):
        series = multiply_add(series, r, number(1 / math.factorial(power)))
    bits = builder.shl(builder.bitcast(biased, ir.VectorType(_I32, lanes)), _indices([23] * lanes))
    return builder.fmul(series, builder.bitcast(bits, x.type))


@intrinsic
def exp(_: Any, vector: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        if vector.dtype == types.float32:
            return _exp32(builder, args[0], vector.lanes)
        return _call(builder, f"llvm.exp.v{vector.lanes}f64", args[0].type, args[0])

    return vector(vector), build


def _lane_by_lane(name: str, vector: Vector) -> Callable[..., Any]:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _call(builder, f"llvm.{name}.v{vector.lanes}f{vector.dtype.bitwidth}", args[0].type, *args)

    return build


@intrinsic
def sqrt(_: Any, vector: Any) -> Any:
    return vector(vector), _lane_by_lane("sqrt", vector)


@intrinsic
def copysign(_: Any, magnitude: Any, sign: Any) -> Any:
    return magnitude(magnitude, magnitude), _lane_by_lane("copysign", magnitude)


def _define(symbol: Callable[..., Any], instruction: str) -> None:
    @intrinsic
    def apply(_: Any, left: Any, right: Any) -> Any:
        vector = left if isinstance(left, Vector) else right

        def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            x, y = (a if isinstance(a.type, ir.VectorType) else _broadcast(builder, a, vector.lanes) for a in args)
            return getattr(builder, instruction)(x, y, flags=_CONTRACT)

        return vector(*(side if isinstance(side, Vector) else vector.dtype for side in (left, right))), build

    def choose(left, right):  # type: ignore[no-untyped-def]  # numba wants the same signature as the lambda's
        if isinstance(left, Vector) or isinstance(right, Vector):
            return lambda left, right: apply(left, right)
        return None

    overload(symbol, jit_options={"forceinline": True})(choose)


for _symbols, _instruction in (
    ((operator.add, operator.iadd), "fadd"),
    ((operator.sub, operator.isub), "fsub"),
    ((operator.mul, operator.imul), "fmul"),
    ((operator.truediv,), "fdiv"),
):
    for _symbol in _symbols:
        _define(_symbol, _instruction)
