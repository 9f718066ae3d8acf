"""Python to CUDA C++, for the few constructs that `kernel` and `rules` are written in.

Every function becomes a template, so the C++ compiler infers the types as Numba does on the CPU.
"""

import ast
import inspect
import math
from collections.abc import Iterator
from types import FunctionType
from typing import Any

_OPERATORS: dict[type, str] = {
    ast.Add: "+",
    ast.Sub: "-",
    ast.Mult: "*",
    ast.FloorDiv: "/",  # As with %, the operands are never negative.
    ast.Mod: "%",
    ast.BitAnd: "&",
    ast.BitOr: "|",
    ast.BitXor: "^",
    ast.And: "&&",
    ast.Not: "!",
    ast.Invert: "~",
    ast.USub: "-",
    ast.Lt: "<",
    ast.LtE: "<=",
    ast.Gt: ">",
    ast.Eq: "==",
    ast.NotEq: "!=",
}


def translate(entry: str, names: dict[str, Any]) -> str:
    """Return the function of the given name, after those that it calls. `names` also holds the constants."""
    translator = _Translator(names)
    translator.define(entry)
    return "\n\n".join(translator.definitions.values())


class _Translator:
    def __init__(self, names: dict[str, Any]) -> None:
        self.names = names
        self.definitions: dict[str, str] = {}

    def define(self, name: str) -> None:
        if name in self.definitions or not isinstance(self.names.get(name), FunctionType):
            return
        function = ast.parse(inspect.getsource(self.names[name])).body[0]
        assert isinstance(function, ast.FunctionDef)
        parameters = [parameter.arg for parameter in function.args.args]
        types = ", ".join(f"class {parameter}_t" for parameter in parameters)
        signature = ", ".join(f"const {parameter}_t& {parameter}" for parameter in parameters)
        head = f"template <{types}>\n__device__ __forceinline__ auto {name}({signature})"
        self.definitions[name] = "\n".join(self.block(head, function.body, set(parameters)))

    def block(self, head: str, body: list[ast.stmt], declared: set[str]) -> Iterator[str]:
        declared = set(declared)
        yield head + " {"
        for statement in body:
            yield from ("    " + line for line in self.statement(statement, declared))
        yield "}"

    def statement(self, node: ast.stmt, declared: set[str]) -> Iterator[str]:
        match node:
            case ast.Expr(ast.Constant(str())):
                pass  # A docstring.
            case ast.Expr(value):
                yield f"{self.expression(value)};"
            case ast.Assign([ast.Name(name)], value):
                yield f"{'' if name in declared else 'auto '}{name} = {self.expression(value)};"
                declared.add(name)
            case ast.Return(ast.expr() as value):
                yield f"return {self.expression(value)};"
            case ast.Break() | ast.Continue():
                yield f"{ast.unparse(node)};"
            case ast.If(test, body, []):
                yield from self.block(f"if ({self.expression(test)})", body, declared)
            case ast.While(test, body, []):
                yield from self.block(f"while ({self.expression(test)})", body, declared)
            case ast.For(ast.Name(name), ast.Call(ast.Name("range"), [start, stop]), body, []):
                head = (
                    f"long long {name} = {self.expression(start)}; {name} < {self.expression(stop)}; ++{name}"
                )
                yield from self.block(f"for ({head})", body, declared | {name})
            case _:
                raise NotImplementedError(f"no CUDA form of: {ast.unparse(node)}")

    def expression(self, node: ast.expr) -> str:
        match node:
            case ast.Constant(int() | float() as value):
                return _literal(value)
            case ast.Name(name):
                return _literal(self.names[name]) if name.isupper() else name
            case ast.Attribute(value, field):
                return f"{self.expression(value)}.{field}"
            case ast.Subscript(value, index):
                return f"{self.expression(value)}[{self.expression(index)}]"
            case ast.Call(ast.Name(name), arguments, []):
                self.define(name)
                return f"{name}({', '.join(map(self.expression, arguments))})"
            case ast.UnaryOp(operator, operand):
                return f"({_OPERATORS[type(operator)]}{self.expression(operand)})"
            case ast.BinOp(a, operator, b) | ast.Compare(a, [operator], [b]) | ast.BoolOp(operator, [a, b]):
                return f"({self.expression(a)} {_OPERATORS[type(operator)]} {self.expression(b)})"
            case ast.IfExp(test, then, otherwise):
                return f"({self.expression(test)} ? {self.expression(then)} : {self.expression(otherwise)})"
        raise NotImplementedError(f"no CUDA form of: {ast.unparse(node)}")


def _literal(value: float) -> str:
    if isinstance(value, int):
        return str(int(value))
    # A bare C++ literal would drag float32 arithmetic up to float64.
    return "infinity()" if math.isinf(value) else f"real({value!r})"
