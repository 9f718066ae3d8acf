"""Python to CUDA C++, for the few constructs that `kernel` and `rules` are written in.

Every function becomes a template, so the C++ compiler infers the types as Numba does on the CPU. Whatever
would mean something else in C++ is refused, which makes the kernel write:

- `x = x + y` for `x += y`, `x * 0.5` for `x / 2`, and nested conditions for `else` and `or`;
- a variable's first value in the type of its later ones, as C++ keeps that type. So a sum starts from its first
  term, and an empty set of lanes is `lanes & ~lanes`, not 0;
- a copy of any parameter that is to change, and a variable before the block if it is read after it.
"""

import ast
import inspect
import math
from collections.abc import Iterator
from pathlib import Path
from types import FunctionType
from typing import Any, NoReturn, get_args

from . import intrinsics
from .job import Job

_OPERATORS: dict[type, str] = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.BitAnd: "&", ast.BitOr: "|"}
_OPERATORS |= {ast.BitXor: "^", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.Eq: "==", ast.NotEq: "!="}
_ON_INTEGERS: dict[type, str] = {ast.FloorDiv: "floor_divide", ast.Mod: "floor_remainder"}
_SUPPLIED = {*intrinsics.__annotations__, "abs", "asin", "exp", "maximum", "minimum", "sqrt"}

Scope = dict[str, bool]
"""The variables that exist, and whether each is known to be an integer."""


class TranslationError(Exception):
    """The source has no faithful CUDA form."""


def translate(entry: str, names: dict[str, Any]) -> str:
    """Return the function of the given name, after those that it calls. `names` also holds the constants."""
    definitions: dict[str, str] = {}
    _Function(entry, names, definitions)
    return "\n\n".join(definitions.values())


class _Function:
    """Adds one function, and those that it calls, to the definitions."""

    def __init__(self, name: str, names: dict[str, Any], definitions: dict[str, str]) -> None:
        self.function, self.names, self.definitions = names[name], names, definitions
        node = ast.parse(inspect.getsource(self.function)).body[0]
        assert isinstance(node, ast.FunctionDef)
        parameters = [parameter.arg for parameter in node.args.args]
        if node.args.defaults or len(parameters) != len(inspect.signature(self.function).parameters):
            self.refuse(node, "parameters must be plain, without defaults")
        self.constant = set(parameters)
        types = ", ".join(f"class {parameter}_t" for parameter in parameters)
        signature = ", ".join(f"const {parameter}_t& {parameter}" for parameter in parameters)
        head = f"template <{types}>\n__device__ __forceinline__ auto {name}({signature})"
        scope = {parameter: self.function.__annotations__.get(parameter) is int for parameter in parameters}
        definitions[name] = "\n".join(self.block(head, node.body, scope))

    def block(self, head: str, body: list[ast.stmt], outer: Scope) -> Iterator[str]:
        scope = dict(outer)
        yield head + " {"
        for statement in body:
            yield from ("    " + line for line in self.statement(statement, scope))
        yield "}"

    def statement(self, node: ast.stmt, scope: Scope) -> Iterator[str]:
        match node:
            case ast.Expr(ast.Constant(str())):
                pass  # A docstring.
            case ast.Expr(value):
                yield f"{self.expression(value, scope)};"
            case ast.Assign([ast.Name(name)], value):
                yield from self.assignment(node, name, value, scope)
            case ast.Return(ast.expr() as value):
                yield f"return {self.expression(value, scope)};"
            case ast.Break() | ast.Continue():
                yield f"{ast.unparse(node)};"
            case ast.If(test, body, []):
                yield from self.block(f"if ({self.condition(test, scope)})", body, scope)
            case ast.While(test, body, []):
                yield from self.block(f"while ({self.condition(test, scope)})", body, scope)
            case ast.For(ast.Name(name), ast.Call(ast.Name("range"), [_, _] as ends), body, []) if (
                name not in scope
            ):
                start, stop = (self.expression(end, scope) for end in ends)
                self.constant.add(name)
                head = (
                    f"for (long long {name} = {start}, {name}_stop = {stop}; {name} < {name}_stop; ++{name})"
                )
                yield from self.block(head, body, scope | {name: True})
            case _:
                self.refuse(node, "there is no CUDA form of this statement")

    def assignment(self, node: ast.stmt, name: str, value: ast.expr, scope: Scope) -> Iterator[str]:
        text, is_integer = self.expression(value, scope), self.is_integer(value, scope)
        if name not in scope:
            scope[name] = is_integer
            yield f"{'long long' if text.isdigit() else 'auto'} {name} = {text};"
            return
        if name in self.constant:
            self.refuse(node, f"{name} is a parameter or a loop's counter, and cannot change")
        if scope[name] and not is_integer:
            self.refuse(node, f"{name} began as an integer, and would stay one")
        # Only the compiler knows the types of the arrays.
        message = f"{self.place(node)}: {name} changes type"
        yield f'static_assert(can_hold<decltype({name}), decltype(+{text})>, "{message}");'
        yield f"{name} = {text};"

    def condition(self, node: ast.expr, scope: Scope) -> str:
        """Python's `and` gives one of its operands, so only its truth can be translated."""
        match node:
            case ast.BoolOp(ast.And(), operands):
                return f"({' && '.join(self.condition(x, scope) for x in operands)})"
            case ast.UnaryOp(ast.Not(), operand):
                return f"(!{self.condition(operand, scope)})"
        return self.expression(node, scope)

    def expression(self, node: ast.expr, scope: Scope) -> str:
        def text(*nodes: ast.expr, between: str = ", ") -> str:
            return between.join(self.expression(x, scope) for x in nodes)

        match node:
            case ast.Constant(int() | float() as value):
                return _literal(value)
            case ast.Name(name) if name in scope:
                return name
            case ast.Name(name) if isinstance(self.names.get(name), int | float):
                return _literal(self.names[name])
            case ast.Name(name):
                self.refuse(node, f"{name} is no constant, and has no value in this block")
            case ast.Attribute(value, field) if field in Job._fields:
                return f"{text(value)}.{field}"
            case ast.Subscript(value, index) if not isinstance(index, ast.UnaryOp):
                return f"{text(value)}[{text(index)}]"
            case ast.Call(ast.Name(name), arguments, []) if name in self.names or name in _SUPPLIED:
                if name in self.names and name not in self.definitions:
                    _Function(name, self.names, self.definitions)
                return f"{name}({text(*arguments)})"
            case ast.UnaryOp(ast.USub(), operand):
                return f"(-{text(operand)})"
            case ast.UnaryOp(ast.Invert(), operand) if self.is_integer(operand, scope):
                return f"(~{text(operand)})"
            case ast.BinOp(a, operator, b) if type(operator) in _ON_INTEGERS and self.is_integer(node, scope):
                return f"{_ON_INTEGERS[type(operator)]}({text(a, b)})"
            case ast.BinOp(a, operator, b) | ast.Compare(a, [operator], [b]) if type(operator) in _OPERATORS:
                return f"({text(a, b, between=f' {_OPERATORS[type(operator)]} ')})"
            case ast.IfExp(test, then, otherwise):
                return f"({self.condition(test, scope)} ? {text(then)} : {text(otherwise)})"
        self.refuse(node, "there is no CUDA form of this expression")

    def is_integer(self, node: ast.expr, scope: Scope) -> bool:
        """Whether literals and annotations show that a value is one."""
        match node:
            case ast.Constant(value):
                return isinstance(value, int)
            case ast.Name(name):
                return scope.get(name, isinstance(self.names.get(name), int))
            case ast.Attribute(_, field):
                return Job.__annotations__.get(field) is int
            case ast.Call(ast.Name(name)) if isinstance(self.names.get(name), FunctionType):
                return self.names[name].__annotations__.get("return") is int
            case ast.Call(ast.Name(name)):
                return get_args(intrinsics.__annotations__.get(name))[-1:] == (int,)
            case ast.UnaryOp(_, a):
                return self.is_integer(a, scope)
            case ast.BinOp(a, _, b) | ast.IfExp(_, a, b):
                return self.is_integer(a, scope) and self.is_integer(b, scope)
        return False

    def place(self, node: ast.stmt | ast.expr) -> str:
        code = self.function.__code__
        return (
            f"{Path(code.co_filename).name}, line {code.co_firstlineno + node.lineno - 1}, in {code.co_name}"
        )

    def refuse(self, node: ast.stmt | ast.expr, reason: str) -> NoReturn:
        raise TranslationError(f"{self.place(node)}: `{ast.unparse(node).splitlines()[0]}`: {reason}")


def _literal(value: float) -> str:
    if isinstance(value, int):
        return str(int(value))
    # A bare C++ literal would drag float32 arithmetic up to float64.
    return f"({'-' * (value < 0)}infinity())" if math.isinf(value) else f"real({value!r})"
