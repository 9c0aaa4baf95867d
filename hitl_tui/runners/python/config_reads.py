"""Which keys of a run's config a function reads, found in its source."""

import ast
import functools
import linecache
import re
from collections.abc import Iterator
from types import FunctionType

from hitl_tui.runners.python.reach import WHOLE_FILE

SECTIONS = ("configurable", "metadata", "tags")
ANY_KEY = "*"  # The keys are chosen as the code runs, or by code that we cannot follow.
FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)
# These give a mapping with the same keys, when the section is a part of them.
SAME_KEYS = (ast.BoolOp, ast.BinOp, ast.NamedExpr)


def keys_read_by(function: FunctionType, section: str) -> set[str]:
    code = function.__code__
    source = "".join(linecache.getlines(code.co_filename))
    definitions = (
        [ast.parse(source)]
        if code.co_name == WHOLE_FILE
        else _definitions(source).get(code.co_firstlineno)
    )
    if not definitions:
        return {ANY_KEY}
    return {key for tree in definitions for key in _Reads(tree, function, section).found()}


@functools.cache
def _definitions(source: str) -> dict[int, list[ast.AST]]:
    """The functions of a file, by the line that Python gives as their first."""
    found: dict[int, list[ast.AST]] = {}
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, FUNCTIONS):
            first = [*getattr(node, "decorator_list", ()), node][0]
            found.setdefault(first.lineno, []).append(node)
    return found


def _is_config(node: ast.AST) -> bool:
    """A state or a document may have metadata and tags too, so we go by the variable's name."""
    return bool(re.search("conf|cfg", ast.unparse(node), re.IGNORECASE))


class _Reads:
    """Follows the mapping through one function, from each place where it is taken."""

    def __init__(self, tree: ast.AST, function: FunctionType, section: str) -> None:
        self._section = section
        self._nodes, self._function = list(ast.walk(tree)), function
        self._parents = {child: n for n in self._nodes for child in ast.iter_child_nodes(n)}
        self._followed: set[str] = set()

    def found(self) -> Iterator[str]:
        for node in self._nodes:
            match node:
                case (
                    ast.Subscript(value=owner, slice=ast.Constant(value=key), ctx=ast.Load())
                    | ast.Call(func=ast.Attribute(value=owner), args=[ast.Constant(value=key), *_])
                ) if key == self._section and (key == "configurable" or _is_config(owner)):
                    yield from self._uses(node)

    def _uses(self, mapping: ast.AST) -> Iterator[str]:
        parent = self._parents[mapping]
        if isinstance(parent, ast.NamedExpr):
            yield from self._uses_of_variable(parent.target.id)
        match parent:
            case ast.Subscript(ctx=ast.Load(), slice=key) if parent.value is mapping:
                yield self._text_of(key)
            case ast.Compare(left=key, ops=[ast.In() | ast.NotIn()]) if key is not mapping:
                yield self._text_of(key)
            case ast.Attribute(attr=method) if isinstance(call := self._parents[parent], ast.Call):
                if method in ("get", "pop", "setdefault") and call.args:
                    yield self._text_of(call.args[0])
                elif method != "update":
                    yield from self._uses(call) if method == "copy" else [ANY_KEY]
            case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)):
                yield from self._uses_of_variable(name)
            case ast.Dict(keys=keys, values=values):
                place = next(k for k, v in zip(keys, values, strict=True) if mapping in (k, v))
                if place is None:
                    yield from self._uses(parent)
                elif (
                    self._text_of(place) != self._section
                ):  # Under that key, it goes on to a subgraph.
                    yield ANY_KEY
            case ast.IfExp(test=test) if test is not mapping:
                yield from self._uses(parent)
            case ast.Call(func=ast.Name(id="dict" | "cast")):
                yield from self._uses(parent)
            case _ if isinstance(parent, SAME_KEYS):
                yield from self._uses(parent)
            case ast.keyword(arg=name) if name == self._section:
                pass
            case ast.If() | ast.IfExp() | ast.UnaryOp() | ast.Compare() | ast.Assert():
                pass  # The code only tests whether there is a mapping.
            case ast.Subscript(ctx=ast.Store()) | ast.Call(func=ast.Name(id="isinstance")):
                pass
            case _:
                yield ANY_KEY

    def _uses_of_variable(self, name: str) -> Iterator[str]:
        if name not in self._followed:
            self._followed.add(name)
            for node in self._nodes:
                if isinstance(node, ast.Name) and node.id == name and type(node.ctx) is ast.Load:
                    yield from self._uses(node)

    def _text_of(self, key: ast.AST) -> str:
        """A key that is written out, or is a constant of the module."""
        value = key.value if isinstance(key, ast.Constant) else None
        if isinstance(key, ast.Name) and key.id.isupper():
            value = self._function.__globals__.get(key.id)
        return value if isinstance(value, str) else ANY_KEY
