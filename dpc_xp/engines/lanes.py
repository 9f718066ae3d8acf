"""A Numba type for 32 values in vector registers, with the operators and intrinsics that `kernel` uses.

LLVM splits such a vector over whatever registers the processor has. Unlike a loop left to its vectoriser,
this is certain to vectorise. A scalar operand is converted to the lanes' type and given to every lane.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from ..geometry.index import BLOCK

_MASK = ir.VectorType(ir.IntType(1), BLOCK)


class Lanes(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Lanes({dtype})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        super().__init__(manager, lanes, ir.VectorType(manager.lookup(lanes.dtype).get_value_type(), BLOCK))


def _common(*operands: Any) -> Lanes | None:
    return next((operand for operand in operands if isinstance(operand, Lanes)), None)


def _spread(context: Any, builder: Any, value: Any, source: Any, lanes: Any) -> Any:
    if isinstance(source, Lanes):
        return value
    blank = ir.Constant(context.get_value_type(lanes), ir.Undefined)
    first = builder.insert_element(
        blank, context.cast(builder, value, source, lanes.dtype), ir.IntType(32)(0)
    )
    return builder.shuffle_vector(first, blank, ir.Constant(ir.VectorType(ir.IntType(32), BLOCK), None))


def _is_float(vector: Any) -> bool:
    return not isinstance(vector.type.element, ir.IntType)


def _llvm(builder: Any, name: str, *vectors: Any, returns: Any = None, flags: tuple[str, ...] = ()) -> Any:
    kind = vectors[0].type
    signature = ir.FunctionType(returns or kind, [vector.type for vector in vectors])
    function = cgutils.get_or_insert_function(
        builder.module, signature, f"llvm.{name}.v{BLOCK}{kind.element.intrinsic_name}"
    )
    return builder.call(function, vectors, fastmath=flags)


def _compare(builder: Any, symbol: str, a: Any, b: Any) -> Any:
    return (builder.fcmp_ordered if _is_float(a) else builder.icmp_signed)(symbol, a, b)


def _define_operator(function: Any, emit: Callable[[Any, Any, Any], Any], compares: bool = False) -> None:
    @type_callable(function)
    def _(context: Any) -> Any:
        return lambda a, b: _common(a, b) and (Lanes(types.boolean) if compares else _common(a, b))

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        lanes = _common(*signature.args)
        operands = zip(values, signature.args, strict=True)
        return emit(builder, *(_spread(context, builder, value, kind, lanes) for value, kind in operands))

    for operands in (Lanes, Lanes), (Lanes, types.Number), (types.Number, Lanes):
        lower_builtin(function, *operands)(lower)


def _arithmetic(name: str) -> Callable[[Any, Any, Any], Any]:
    return lambda builder, a, b: getattr(builder, f"f{name}" if _is_float(a) else name)(a, b)


def _comparison(symbol: str) -> Callable[[Any, Any, Any], Any]:
    return lambda builder, a, b: _compare(builder, symbol, a, b)


for _name in "add", "sub", "mul":
    _define_operator(getattr(operator, _name), _arithmetic(_name))
for _name, _symbol in {"lt": "<", "le": "<=", "gt": ">", "eq": "==", "ne": "!="}.items():
    _define_operator(getattr(operator, _name), _comparison(_symbol), compares=True)
_define_operator(operator.truediv, ir.IRBuilder.fdiv)
_define_operator(operator.and_, ir.IRBuilder.and_)
_define_operator(operator.or_, ir.IRBuilder.or_)
_define_operator(min, lambda builder, a, b: builder.select(_compare(builder, "<", a, b), a, b))
_define_operator(max, lambda builder, a, b: builder.select(_compare(builder, ">", a, b), a, b))


def _unary(emit: Callable[[Any, Any], Any], returns: Callable[[Any], Any] = lambda x: x) -> Any:
    def typer(typing: Any, x: Any) -> Any:
        return returns(x)(x), lambda context, builder, signature, values: emit(builder, values[0])

    return intrinsic(typer)


def _across(how: str) -> Any:
    def emit(builder: Any, x: Any) -> Any:
        name, flags = (f"f{how}", ("nnan",)) if _is_float(x) else (f"s{how}", ())
        return _llvm(builder, f"vector.reduce.{name}", x, returns=x.type.element, flags=flags)

    return _unary(emit, lambda x: x.dtype)


def _truncate(builder: Any, x: Any) -> Any:
    integer = ir.IntType(64)
    return builder.fptosi(x, ir.VectorType(integer, BLOCK) if isinstance(x.type, ir.VectorType) else integer)


def _element(context: Any, builder: Any, signature: Any, array: Any, at: Any) -> Any:
    return builder.gep(context.make_array(signature.args[0])(context, builder, array).data, [at])


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    start = _element(context, builder, signature, values[0], values[1])
    return builder.bitcast(start, context.get_value_type(Lanes(signature.args[0].dtype)).as_pointer())


@intrinsic
def load(typing: Any, array: Any, offset: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values), align=4)

    return Lanes(array.dtype)(array, types.intp), emit


@intrinsic
def store(typing: Any, array: Any, offset: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, signature, values), align=4)

    return types.void(array, types.intp, Lanes(array.dtype)), emit


@intrinsic
def store_where(typing: Any, array: Any, offset: Any, mask: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        start = _element(context, builder, signature, values[0], values[1])
        # A lane outside the mask writes to a spare place, which takes no branch.
        spare = cgutils.alloca_once(builder, values[3].type.element)
        for lane in map(ir.IntType(32), range(BLOCK)):
            at = builder.select(builder.extract_element(values[2], lane), builder.gep(start, [lane]), spare)
            builder.store(builder.extract_element(values[3], lane), at)

    return types.void(array, types.intp, mask, Lanes(array.dtype)), emit


@intrinsic
def gather(typing: Any, array: Any, places: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        lanes = ir.Constant(context.get_value_type(signature.return_type), ir.Undefined)
        for lane in map(ir.IntType(32), range(BLOCK)):
            at = _element(context, builder, signature, values[0], builder.extract_element(values[1], lane))
            lanes = builder.insert_element(lanes, builder.load(at), lane)
        return lanes

    return Lanes(array.dtype)(array, places), emit


@intrinsic
def lower(typing: Any, array: Any, at: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        element = _element(context, builder, signature, values[0], values[1])
        return builder.atomic_rmw("min", element, values[2], "monotonic")

    return array.dtype(array, types.intp, array.dtype), emit


@intrinsic
def lane_at(typing: Any, lanes: Any, lane: Any) -> Any:
    return lanes.dtype(lanes, lane), lambda context, builder, signature, values: builder.extract_element(
        *values
    )


@intrinsic
def where(typing: Any, mask: Any, a: Any, b: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        choices = zip(values[1:], signature.args[1:], strict=True)
        return builder.select(
            values[0], *(_spread(context, builder, *c, signature.return_type) for c in choices)
        )

    return (_common(a, b) or Lanes(a))(mask, a, b), emit


INTRINSICS = {
    "load": load,
    "store": store,
    "store_where": store_where,
    "gather": gather,
    "lower": lower,
    "where": where,
    "lane_at": lane_at,
    "count_lanes": _unary(ir.IRBuilder.ctpop),
    "minimum": min,
    "maximum": max,
    "abs": _unary(lambda builder, x: _llvm(builder, "fabs", x)),
    "sqrt": _unary(lambda builder, x: _llvm(builder, "sqrt", x)),
    "to_integer": _unary(_truncate, lambda x: Lanes(types.int64) if isinstance(x, Lanes) else types.int64),
    "lane_min": _across("min"),
    "lane_max": _across("max"),
    "ballot": _unary(
        lambda builder, x: builder.zext(builder.bitcast(x, ir.IntType(BLOCK)), ir.IntType(64)),
        lambda x: types.int64,
    ),
    "lanes_in": _unary(
        lambda builder, x: builder.bitcast(builder.trunc(x, ir.IntType(BLOCK)), _MASK),
        lambda x: Lanes(types.boolean),
    ),
    "first_lane": _unary(lambda builder, x: builder.cttz(x, ir.IntType(1)(1))),
}
