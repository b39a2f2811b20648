"""Lay out Python source: functions whose repeated calls are computed once, and whole modules."""

import ast
import math
import re
import textwrap
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence

import sympy as sp

from derivations.codegen.grid import Grid
from derivations.domain import ends, is_discrete

WIDTH = 100
INDENT = "    "

# Where generated code imports each name from.
_PROVIDERS = {
    "math": "acos asin cos gamma inf nan pi sin sqrt tan",
    "glmkit.kernels.bessel": "ive",
    "glmkit.kernels.coefficients": "GAUSS",
    "glmkit.kernels.cuts": "own_cuts spread_curvature spread_score",
    "glmkit.kernels.generated": "bernoulli",
    "glmkit.kernels.elementary": "arccot atan exp expm1 log log1p",
    "glmkit.kernels.jit": "inline",
    "glmkit.kernels.records": (
        "ClassesCode FamilyCode LinkCode OrderedCode OrderedLinkCode PairCode PairLinkCode Range"
    ),
    "glmkit.kernels.special": (
        "digamma erf erfcx loggamma polygamma stirling_bend stirling_bend_rest "
        "stirling_bend_split stirling_error stirling_slope trigamma zeta"
    ),
    "glmkit.kernels.stable": (
        "comparable complement exp_integral exp_product exprel finite_or_zero "
        "log_gap log_ratio minus_log polynomial power_difference power_integral quotient raised "
        "scratch short_rise softmax tail weighted"
    ),
}
RUNTIME = {name: module for module, names in _PROVIDERS.items() for name in names.split()}


def function(
    name: str,
    arguments: Sequence[str],
    summary: str,
    assignments: Mapping[str, str],
    result: str,
    preamble: Sequence[str] = (),
) -> str:
    """A compiled function. Coefficients of polynomials are lifted out into tables above it."""
    trees = {target: ast.parse(text, mode="eval").body for target, text in assignments.items()}
    tables: dict[str, str] = {}
    body = list(preamble)
    for target, tree in _share_calls(trees):
        body += _assignment(target, _LiftTables(name.upper(), tables).visit(tree))
    body += _wrapped("return ", result)
    header = f'@inline\ndef {name}({", ".join(arguments)}):\n{INDENT}"""{summary}"""\n'
    definition = header + textwrap.indent("\n".join(body), INDENT)
    return "\n\n\n".join([*(_table(*table) for table in tables.items()), definition])


def _share_calls(trees: Mapping[str, ast.expr]) -> Iterator[tuple[str, ast.expr]]:
    """Name each call that is made more than once. No operation moves, so no rounding changes."""
    counts: Counter[str] = Counter()

    def count(node: ast.AST) -> None:
        text = ast.unparse(node) if isinstance(node, ast.Call) else ""
        counts[text] += 1
        for child in ast.iter_child_nodes(node) if not text or counts[text] == 1 else ():
            count(child)

    names: dict[str, str] = {}
    pending: list[tuple[str, ast.expr]] = []

    class Share(ast.NodeTransformer):
        def visit_Call(self, node: ast.Call) -> ast.expr:
            text, called = ast.unparse(node), ast.unparse(node.func)
            if text not in names:
                self.generic_visit(node)
                if counts[text] == 1 or called in ("abs", "weighted") or _is_constant(node):
                    return node
                earlier = sum(name.rpartition("_")[0] == called for name in names.values())
                names[text] = f"{called}_{earlier + 1}"
                pending.append((names[text], node))
            return ast.Name(names[text])

    for tree in trees.values():
        count(tree)
    for target, tree in trees.items():
        pending.append((target, Share().visit(tree)))
    yield from pending


def _is_constant(tree: ast.expr) -> bool:
    return all(node.id in RUNTIME for node in ast.walk(tree) if isinstance(node, ast.Name))


class _LiftTables(ast.NodeTransformer):
    def __init__(self, prefix: str, tables: dict[str, str]) -> None:
        self.prefix, self.tables = prefix, tables

    def visit_Tuple(self, node: ast.Tuple) -> ast.expr:
        name = f"{self.prefix}_{len(self.tables) + 1}"
        self.tables[name] = ast.unparse(node)[1:-1]
        return ast.Name(name)


def _table(name: str, numbers: str) -> str:
    rows = textwrap.fill(numbers + ",", WIDTH, initial_indent=INDENT, subsequent_indent=INDENT)
    return f"{name} = (\n{rows}\n)"


def _text(tree: ast.expr) -> str:
    return ast.unparse(tree).replace(" ** ", "**").replace(" + -", " - ")


def statement(target: str, text: str, depth: int) -> list[str]:
    """The lines of an assignment that will be indented `depth` times."""
    return _wrapped(f"{target} = ", _text(ast.parse(text, mode="eval").body), depth)


def assignment(target: str, text: str) -> list[str]:
    """The lines of an assignment in a function's body, which may branch."""
    return _assignment(target, ast.parse(text, mode="eval").body)


def indented(lines: Iterable[str]) -> list[str]:
    """The lines, one level further in."""
    return [INDENT + line for line in lines]


def _assignment(target: str, tree: ast.expr) -> list[str]:
    """One line if it is short and has at most one branch; otherwise an if statement."""
    line = f"{target} = {_text(tree)}"
    if not isinstance(tree, ast.IfExp) or (line.count(" if ") == 1 and len(line) <= WIDTH - 4):
        return _wrapped(f"{target} = ", _text(tree))
    lines: list[str] = []
    while isinstance(tree, ast.IfExp):
        lines.append(f"{'elif' if lines else 'if'} {_text(tree.test)}:")
        lines += _wrapped(f"{INDENT}{target} = ", _text(tree.body))
        tree = tree.orelse
    return [*lines, "else:", *_wrapped(f"{INDENT}{target} = ", _text(tree))]


def _wrapped(start: str, text: str, depth: int = 1) -> list[str]:
    """A statement inside a function, broken before operators if it is too long."""
    width = WIDTH - depth * len(INDENT)
    if len(start + text) <= width:
        return [start + text]
    margin = start[: len(start) - len(start.lstrip())]
    glued = re.sub(r" ([-+*/]) ", r" \1~", text)
    rows = textwrap.wrap(glued, width - len(margin + INDENT), break_on_hyphens=False)
    return [f"{start}(", *(margin + INDENT + row.replace("~", " ") for row in rows), f"{margin})"]


def record(name: str, kind: str, fields: Mapping[str, str]) -> str:
    """The assignment of a dataclass, one field a line."""
    rows = "".join(f"{INDENT}{field}={text},\n" for field, text in fields.items())
    return f"{name} = {kind}(\n{rows})"


def link_table(links: Iterable[str]) -> str:
    """The field of a family's record that names the record of each link."""
    rows = "".join(f"{INDENT * 2}{link!r}: {link.upper()},\n" for link in links)
    return f"{{\n{rows}{INDENT}}}"


def range_of(values: sp.Set) -> str:
    """The `Range` that stands for a set in a record."""
    low, high = map(float, ends(values))
    if isinstance(values, sp.FiniteSet):
        detail = f"points={tuple(sorted(map(float, values)))!r}"
    elif is_discrete(values):
        detail = f"step={abs(int(getattr(values, 'step', 1)))}"
    else:
        detail = f"closed={(not values.left_open, not values.right_open)!r}"
    return f"Range({low!r}, {high!r}, {detail})"


def inside(grid: Grid) -> str:
    """The test that a variable is in its range; empty if every value is."""
    low, high, name = grid.low, grid.high, grid.variable
    if math.isfinite(low):
        return f"{low!r} < {name} < {high!r}" if math.isfinite(high) else f"{name} > {low!r}"
    return f"{name} < {high!r}" if math.isfinite(high) else ""


def module(docstring: str, blocks: Iterable[str], borrowed: Mapping[str, str] | None = None) -> str:
    """A module that imports just what its blocks use. `borrowed` maps more names to modules."""
    body = "\n\n\n".join(blocks)
    used = {node.id for node in ast.walk(ast.parse(body)) if isinstance(node, ast.Name)}
    providers = RUNTIME | dict(borrowed or {})
    standard = ["import math"] * ("math" in used)
    own: list[str] = []
    for provider in sorted({providers[name] for name in used & providers.keys()}):
        names = [name for name in used if providers.get(name) == provider]
        names.sort(key=lambda name: (not name.isupper(), name[0].islower(), name))
        line = f"from {provider} import {', '.join(names)}"
        if len(line) > WIDTH:
            line = f"from {provider} import (\n" + "".join(f"{INDENT}{n},\n" for n in names) + ")"
        (standard if provider == "math" else own).append(line)
    imports = "\n\n".join("\n".join(group) for group in (standard, own) if group)
    return f'"""{docstring}"""\n\n{imports}\n\n# mypy: allow-untyped-defs\n# fmt: off\n\n\n{body}\n'
