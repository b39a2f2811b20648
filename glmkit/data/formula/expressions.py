"""Analyse one Python expression of a formula, without running any of it."""

import ast
from collections.abc import Container, Mapping
from dataclasses import dataclass

from glmkit.data.formula.functions import FUNCTIONS, NAMESPACES
from glmkit.errors import InputError

_PLAIN_SYNTAX = (
    *(ast.Constant, ast.List, ast.Tuple, ast.Dict, ast.Load),
    *(ast.BinOp, ast.UnaryOp, ast.Compare, ast.operator, ast.unaryop, ast.cmpop),
)
_ARITHMETIC = (ast.Add, ast.Sub, ast.Mult, ast.USub)


@dataclass(frozen=True)
class Expression:
    """A column, or Python code on columns.

    `source` reads its columns as ``_value(i)``, or ``_column(i)`` directly inside C(), its other
    names as ``_name(text)``, and makes each call through ``_call(text, function, ...)``.
    """

    label: str
    columns: tuple[str, ...]
    source: str | None = None  # None for a bare column.
    names: tuple[str, ...] = ()  # Functions and constants.
    unlisted: tuple[str, ...] = ()  # Calls and syntax outside the exact list.
    subject: str | None = None  # The column, if this is one or C() of one.
    is_offset: bool = False
    calls: tuple[tuple[str, str], ...] = ()  # The text and function of each call on columns.


def column_expression(name: str) -> Expression:
    """Return the expression that is just a column."""
    return Expression(name, (name,), subject=name)


def python_expression(code: str, quoted: Mapping[str, str], columns: Container[str]) -> Expression:
    """Analyse `code`, in which the keys of `quoted` stand for names that were in backticks."""
    rewriter = _Rewriter(quoted, columns)
    tree = ast.parse(code, mode="eval").body
    label = rewriter.text(tree)
    function = ast.unparse(tree.func) if isinstance(tree, ast.Call) else None
    inner = tree.args[0] if isinstance(tree, ast.Call) and function == "C" and tree.args else tree
    subject = rewriter.column_name(inner)
    rewriter.bound = {_bound_name(node) for node in ast.walk(tree)}
    source = ast.unparse(rewriter.visit(tree))
    return Expression(
        label,
        tuple(rewriter.used),
        source,
        tuple(dict.fromkeys(rewriter.names)),
        tuple(rewriter.unlisted),
        subject,
        is_offset=function == "offset",
        calls=tuple(rewriter.calls),
    )


def _bound_name(node: ast.AST) -> str | None:
    """Return the name that a lambda or a comprehension introduces here."""
    if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
        return node.id
    return node.arg if isinstance(node, ast.arg) else None


def _hook(name: str, *arguments: ast.expr) -> ast.Call:
    return ast.Call(ast.Name(name), list(arguments), [])


class _Rewriter(ast.NodeTransformer):
    """Route names and calls through hooks, and note all that is not on the exact list."""

    def __init__(self, quoted: Mapping[str, str], columns: Container[str]) -> None:
        self.quoted, self.columns = quoted, columns
        self.bound: set[str | None] = set()
        self.used: dict[str, int] = {}
        self.names: list[str] = []
        self.unlisted: list[str] = []
        self.calls: list[tuple[str, str]] = []

    def text(self, node: ast.AST) -> str:
        """Spell a node as formulaic does in column names."""
        text = ast.unparse(node)
        for alias, name in self.quoted.items():
            text = text.replace(alias, name if name.isidentifier() else f"`{name}`")
        return text

    def column_name(self, node: ast.AST) -> str | None:
        """Return the column that a node names: x, `x y`, Q("x y"), or R's x.y."""
        match node:
            case ast.Call(ast.Name("Q"), [ast.Constant(str(name))], []):
                return name
            case ast.Name(name) if name in self.quoted:
                return self.quoted[name]
            case ast.Name() | ast.Attribute():
                name = ast.unparse(node)
                return name if name in self.columns and name not in self.bound else None
        return None

    def read(self, hook: str, name: str) -> ast.expr:
        return _hook(hook, ast.Constant(self.used.setdefault(name, len(self.used))))

    def look_up(self, name: str) -> ast.expr:
        self.names.append(name)
        return _hook("_name", ast.Constant(name))

    def visit(self, node: ast.AST) -> ast.expr:
        name = self.column_name(node)
        return super().visit(node) if name is None else self.read("_value", name)

    def generic_visit(self, node: ast.AST) -> ast.AST:
        if not isinstance(node, _PLAIN_SYNTAX):
            self.unlisted.append(self.text(node) or type(node).__name__)
        return super().generic_visit(node)

    def visit_Name(self, node: ast.Name) -> ast.expr:
        if node.id in NAMESPACES:
            self.unlisted.append(node.id)
        return node if node.id in self.bound else self.look_up(node.id)

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        name = ast.unparse(node)
        return self.look_up(name) if name in FUNCTIONS else self.generic_visit(node)

    def visit_Call(self, node: ast.Call) -> ast.AST:
        text, name = self.text(node), ast.unparse(node.func)
        if name not in FUNCTIONS:
            self.unlisted.append(self.text(node.func))
        if any(isinstance(one, ast.Name) and one.id in self.bound for one in ast.walk(node)):
            return self.generic_visit(node)  # It may run many times, so it has no one memory.
        callee = node.func if isinstance(node.func, ast.Name) else None
        if any(self.column_name(one) for one in ast.walk(node) if one is not callee):
            self.calls.append((text, name))
        # A column may be called C or exp without hiding the function.
        is_name = isinstance(node.func, ast.Name)
        function = self.visit_Name(ast.Name(name)) if is_name else self.visit(node.func)
        subject = self.column_name(node.args[0]) if name == "C" and node.args else None
        arguments = [] if subject is None else [self.read("_column", subject)]
        arguments += [self.visit(argument) for argument in node.args[len(arguments) :]]
        call = _hook("_call", ast.Constant(text), function, *arguments)
        for keyword in node.keywords:
            if keyword.arg is None or keyword.arg.startswith("_"):
                self.unlisted.append(self.text(keyword))
            call.keywords.append(ast.keyword(keyword.arg, self.visit(keyword.value)))
        return call

    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        if isinstance(node.op, ast.BitXor):
            raise InputError(f"in {self.text(node)}, ^ is not a power in Python: write **")
        if isinstance(node.op, ast.LShift):
            self.unlisted.append(self.text(node))
        left, right = self.visit(node.left), self.visit(node.right)
        if isinstance(node.op, _ARITHMETIC):  # NumPy would add booleans as "or".
            left, right = _hook("_number", left), _hook("_number", right)
        elif isinstance(node.op, ast.Pow):  # Python would take for ever over 9**9**9.
            left = ast.BinOp(left, ast.Mult(), ast.Constant(1.0))
        return ast.BinOp(left, node.op, right)

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.expr:
        operand = self.visit(node.operand)
        is_arithmetic = isinstance(node.op, _ARITHMETIC)
        return ast.UnaryOp(node.op, _hook("_number", operand) if is_arithmetic else operand)
