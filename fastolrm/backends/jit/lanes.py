"""Short vectors of floats that live in registers, and prefetching: what numba's loop vectoriser cannot express.

LLVM maps these onto whatever vector instructions the processor has. A width is given as a tuple of that length,
which makes it part of the type.
"""

import math
import operator
from collections.abc import Callable
from decimal import Context, Decimal
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

EIGHT, SIXTEEN = (0,) * 8, (0,) * 16
intrinsic: Any = extending.intrinsic  # callers omit the first parameter, the typing context
MANTISSA_BITS, EXPONENT_BIAS = 52, 1023
ROUNDER = 1.5 * 2.0**MANTISSA_BITS  # adding it rounds to a whole number, which is then in the lowest bits
LOG_2_HIGH = math.floor(math.log(2) * 2**32) / 2**32  # its products with an exponent are exact
LOG_2_LOW = float(Decimal(2).ln(Context(prec=40)) - Decimal(LOG_2_HIGH))
EXPM1_SERIES = [1 / math.factorial(power) for power in range(2, 14)]  # (exp(r) − 1 − r) / r², for |r| ≤ log(2) / 2
ATANH_SERIES = [2 / power for power in range(3, 23, 2)]  # (2 atanh(s) − 2s) / s³ in powers of s², for |s| ≤ 0.172
_INT, _LONG = ir.IntType(32), ir.IntType(64)


class Lanes(types.Type):
    def __init__(self, width: int) -> None:
        self.width = width
        super().__init__(f"Lanes{width}")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        super().__init__(manager, lanes, ir.VectorType(ir.DoubleType(), lanes.width))


def _repeat(builder: Any, value: Any, width: int) -> Any:
    if isinstance(value.type, ir.VectorType):
        return value
    first = builder.insert_element(ir.Constant(ir.VectorType(value.type, width), None), value, _INT(0))
    return builder.shuffle_vector(first, first, ir.Constant(ir.VectorType(_INT, width), None))


def _count_up(kind: Any, width: int) -> Any:
    return ir.Constant(ir.VectorType(kind, width), [kind(lane) for lane in range(width)])


def _lanes_where(builder: Any, comparison: str, index: Any, width: int) -> Any:
    return builder.icmp_signed(comparison, _count_up(_INT, width), _repeat(builder, builder.trunc(index, _INT), width))


def _address(context: Any, builder: Any, kind: Any, array: Any, index: Any) -> Any:
    return builder.gep(context.make_array(kind)(context, builder, array).data, [index])


def _call(builder: Any, name: str, result: Any, arguments: list[Any]) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


def _arithmetic(operation: Callable[..., Any], instruction: str) -> None:
    @type_callable(operation)
    def result_type(_: Any) -> Any:
        return lambda left, right: next((kind for kind in (left, right) if isinstance(kind, Lanes)), None)

    def lower(_: Any, builder: Any, signature: Any, values: Any) -> Any:
        return getattr(builder, instruction)(*(_repeat(builder, v, signature.return_type.width) for v in values))

    for operands in ((Lanes, Lanes), (Lanes, types.float64), (types.float64, Lanes)):
        lower_builtin(operation, *operands)(lower)


_arithmetic(operator.add, "fadd")
_arithmetic(operator.sub, "fsub")
_arithmetic(operator.mul, "fmul")
_arithmetic(operator.truediv, "fdiv")


@intrinsic
def zeros(_: Any, width: Any) -> Any:
    return Lanes(len(width))(width), lambda *_: ir.Constant(ir.VectorType(ir.DoubleType(), len(width)), None)


@intrinsic
def load(_: Any, array: Any, start: Any, count: Any, width: Any) -> Any:
    """array[start:start + count], then zeros. No memory past those entries is touched."""

    def lower(context: Any, builder: Any, _: Any, values: Any) -> Any:
        vector = ir.VectorType(ir.DoubleType(), len(width))
        address = builder.bitcast(_address(context, builder, array, *values[:2]), vector.as_pointer())
        arguments = [address, _INT(8), _lanes_where(builder, "<", values[2], len(width)), ir.Constant(vector, None)]
        return _call(builder, f"llvm.masked.load.v{len(width)}f64.p0", vector, arguments)

    return Lanes(len(width))(array, types.intp, types.intp, width), lower


@intrinsic
def store(_: Any, array: Any, start: Any, count: Any, lanes: Any) -> Any:
    """Write the first `count` lanes from array[start] on."""

    def lower(context: Any, builder: Any, _: Any, values: Any) -> Any:
        address = builder.bitcast(_address(context, builder, array, *values[:2]), values[3].type.as_pointer())
        arguments = [values[3], address, _INT(8), _lanes_where(builder, "<", values[2], lanes.width)]
        _call(builder, f"llvm.masked.store.v{lanes.width}f64.p0", ir.VoidType(), arguments)
        return context.get_dummy_value()

    return types.none(array, types.intp, types.intp, lanes), lower


@intrinsic
def gather(_: Any, array: Any, indices: Any) -> Any:
    def lower(context: Any, builder: Any, _: Any, values: Any) -> Any:
        lanes, whole = values[1], builder.fptosi(values[1], ir.VectorType(_INT, indices.width))
        for lane in map(_INT, range(indices.width)):
            address = _address(context, builder, array, values[0], builder.extract_element(whole, lane))
            lanes = builder.insert_element(lanes, builder.load(address), lane)
        return lanes

    return indices(array, indices), lower


@intrinsic
def put(_: Any, lanes: Any, index: Any, value: Any) -> Any:
    """The lanes, with one replaced."""

    def lower(_: Any, builder: Any, __: Any, values: Any) -> Any:
        chosen = _lanes_where(builder, "==", values[1], lanes.width)
        return builder.select(chosen, _repeat(builder, values[2], lanes.width), values[0])

    return lanes(lanes, types.intp, types.float64), lower


@intrinsic
def lane_at(_: Any, lanes: Any, index: Any) -> Any:
    return types.float64(lanes, types.intp), lambda _, builder, __, values: builder.extract_element(*values)


def _shifter(direction: int) -> Any:
    def shift(_: Any, lanes: Any, distance: Any) -> Any:
        sources = [min(max(lane + direction * len(distance), 0), lanes.width - 1) for lane in range(lanes.width)]
        mask = ir.Constant(ir.VectorType(_INT, lanes.width), list(map(_INT, sources)))
        return lanes(lanes, distance), lambda _, builder, __, values: builder.shuffle_vector(values[0], values[0], mask)

    return intrinsic(shift)


from_below, from_above = _shifter(-1), _shifter(1)


def _selector(comparison: str) -> Any:
    def select(_: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
        lanes = next(kind for kind in (left, right) if isinstance(kind, Lanes))

        def lower(_: Any, builder: Any, __: Any, values: Any) -> Any:
            a, b, yes, no = (_repeat(builder, value, lanes.width) for value in values)
            return builder.select(builder.fcmp_ordered(comparison, a, b), yes, no)

        return lanes(left, right, then, otherwise), lower

    return intrinsic(select)


if_less, if_equal = _selector("<"), _selector("==")


@intrinsic
def made_distinct(_: Any, lanes: Any) -> Any:
    """Each lane's number replaces its lowest bits, which breaks every tie and moves no value by more than 15 ulp."""

    def lower(_: Any, builder: Any, __: Any, values: Any) -> Any:
        bits = builder.bitcast(values[0], ir.VectorType(_LONG, lanes.width))
        cleared = builder.and_(bits, _repeat(builder, _LONG(-lanes.width), lanes.width))
        return builder.bitcast(builder.or_(cleared, _count_up(_LONG, lanes.width)), values[0].type)

    return lanes(lanes), lower


@intrinsic
def lane_number(_: Any, value: Any, width: Any) -> Any:
    """The lane that a value of `made_distinct` came from."""

    def lower(_: Any, builder: Any, __: Any, values: Any) -> Any:
        return builder.and_(builder.bitcast(values[0], _LONG), _LONG(len(width) - 1))

    return types.intp(types.float64, width), lower


def _reduce(builder: Any, vector: Any, combine: Callable[[Any, Any], Any]) -> Any:
    while half := vector.type.count // 2:
        parts = [ir.Constant(ir.VectorType(_INT, half), [_INT(k + i) for i in range(half)]) for k in (0, half)]
        vector = combine(*(builder.shuffle_vector(vector, vector, part) for part in parts))
    return builder.extract_element(vector, _INT(0))


@intrinsic
def lane_sum(_: Any, lanes: Any) -> Any:
    return types.float64(lanes), lambda _, builder, __, values: _reduce(builder, values[0], builder.fadd)


@intrinsic
def lane_max(_: Any, lanes: Any, count: Any) -> Any:
    """The largest of the first `count` lanes."""

    def lower(_: Any, builder: Any, __: Any, values: Any) -> Any:
        lowest = _repeat(builder, ir.DoubleType()(float("-inf")), lanes.width)
        vector = builder.select(_lanes_where(builder, "<", values[1], lanes.width), values[0], lowest)
        return _reduce(builder, vector, lambda a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))

    return types.float64(lanes, types.intp), lower


@intrinsic
def lane_min(_: Any, lanes: Any) -> Any:
    def lower(_: Any, builder: Any, __: Any, values: Any) -> Any:
        return _reduce(builder, values[0], lambda a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))

    return types.float64(lanes), lower


def _builtin(builder: Any, name: str, *arguments: Any) -> Any:
    """One of LLVM's functions on vectors. The first argument is a vector, and the others may be floats."""
    vector = arguments[0].type
    spread = [ir.Constant(vector, [a] * vector.count) if isinstance(a, float) else a for a in arguments]
    return _call(builder, f"llvm.{name}.v{vector.count}f64", vector, spread)


def _elementwise(name: str) -> Any:
    return intrinsic(lambda _, lanes: (lanes(lanes), lambda _, builder, __, values: _builtin(builder, name, *values)))


absolute, root = _elementwise("fabs"), _elementwise("sqrt")


def _polynomial(builder: Any, x: Any, coefficients: list[Any]) -> Any:
    """Estrin's scheme, whose steps need not wait for each other. The lowest power comes first."""
    terms = [ir.Constant(x.type, [c] * x.type.count) for c in coefficients]
    while len(terms) > 1:
        paired = [_builtin(builder, "fmuladd", x, terms[i + 1], terms[i]) for i in range(0, len(terms) - 1, 2)]
        terms, x = paired + terms[2 * len(paired) :], builder.fmul(x, x)
    return terms[0]


@intrinsic
def exponentials(_: Any, lanes: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        x, words = values[0], ir.VectorType(_LONG, lanes.width)
        rounded = _builtin(builder, "fmuladd", x, 1 / math.log(2), ROUNDER)
        twos = builder.fsub(rounded, ir.Constant(x.type, [ROUNDER] * lanes.width))
        rest = _builtin(builder, "fmuladd", twos, -LOG_2_LOW, _builtin(builder, "fmuladd", twos, -LOG_2_HIGH, x))
        series = _builtin(builder, "fmuladd", builder.fmul(rest, rest), _polynomial(builder, rest, EXPM1_SERIES), rest)
        exponent = builder.add(builder.bitcast(rounded, words), ir.Constant(words, [EXPONENT_BIAS] * lanes.width))
        scale = builder.bitcast(builder.shl(exponent, ir.Constant(words, [MANTISSA_BITS] * lanes.width)), x.type)
        less_one = builder.fsub(scale, ir.Constant(x.type, [1.0] * lanes.width))
        results = [_builtin(builder, "fmuladd", scale, series, base) for base in (scale, less_one)]
        return context.make_tuple(builder, signature.return_type, results)

    return types.UniTuple(lanes, 2)(lanes), lower


@intrinsic
def logarithm(_: Any, lanes: Any, less_one: Any) -> Any:
    def lower(_: Any, builder: Any, __: Any, values: Any) -> Any:
        floats, words = values[0].type, ir.VectorType(_LONG, lanes.width)
        bits, shift = builder.bitcast(values[0], words), ir.Constant(words, [MANTISSA_BITS] * lanes.width)
        # y = 2^twos · (1 + f), with 1 + f between √½ and √2
        twos = builder.ashr(
            builder.sub(bits, builder.bitcast(ir.Constant(floats, [0.5**0.5] * lanes.width), words)), shift
        )
        mantissa = builder.bitcast(builder.sub(bits, builder.shl(twos, shift)), floats)
        f = builder.fsub(mantissa, ir.Constant(floats, [1.0] * lanes.width))
        f = builder.select(builder.icmp_signed("==", twos, ir.Constant(words, None)), values[1], f)
        s = builder.fdiv(f, builder.fadd(f, ir.Constant(floats, [2.0] * lanes.width)))
        square = builder.fmul(s, s)
        series = _builtin(
            builder, "fmuladd", builder.fmul(s, square), _polynomial(builder, square, ATANH_SERIES), builder.fadd(s, s)
        )
        whole = builder.sitofp(builder.trunc(twos, ir.VectorType(_INT, lanes.width)), floats)
        return _builtin(builder, "fmuladd", whole, math.log(2), series)

    return lanes(lanes, less_one), lower


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start to fetch array[index] into the cache. An index out of range is harmless."""

    def lower(context: Any, builder: Any, _: Any, values: Any) -> Any:
        address = builder.bitcast(_address(context, builder, array, *values), cgutils.voidptr_t)
        _call(builder, "llvm.prefetch.p0", ir.VoidType(), [address, _INT(0), _INT(3), _INT(1)])
        return context.get_dummy_value()

    return types.none(array, types.intp), lower
