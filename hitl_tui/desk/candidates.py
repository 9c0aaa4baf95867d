"""Values that might mean yes or no at a question, for a person to pick from."""

import ast
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from hitl_tui.model.text import to_json

OPTION_FIELDS = ("options", "choices", "actions", "allowed_actions")
SAME_TEXT = ("lower", "upper", "casefold", "strip")  # A value that passes the test survives these.
Path = tuple[str, ...]  # The keys that lead from the answer to a part of it.


def candidates(payload: Any, answers: list[tuple[str, int]], code: str) -> dict[str, str]:
    """Each value as JSON, with where it comes from. None of them is known to be right."""
    found = {to_json(value): "the code tests it" for value in values_tested_by(code)}
    for text, _ in answers:
        found.setdefault(text, "it was sent before")
    for field in OPTION_FIELDS if isinstance(payload, dict) else ():
        for option in payload[field] if isinstance(payload.get(field), list) else ():
            value = option.get("value", option) if isinstance(option, dict) else option
            found.setdefault(to_json(value), "the request offers it")
    return found


def values_tested_by(code: str) -> Iterator[Any]:
    with suppress(SyntaxError):  # It may be JavaScript, or a line that holds a lambda.
        for function in ast.parse(code).body:
            yield from _Tests(function).values()


class _Tests:
    """Finds what one function compares the result of `interrupt()` with."""

    def __init__(self, function: ast.AST) -> None:
        self._nodes = sorted(ast.walk(function), key=lambda node: getattr(node, "lineno", 0))
        self._variables: dict[str, Path] = {}

    def values(self) -> Iterator[Any]:
        for node in self._nodes:
            match node:
                case (
                    ast.Assign(targets=[ast.Name(id=name)], value=value)
                    | ast.AnnAssign(target=ast.Name(id=name), value=ast.expr() as value)
                    | ast.NamedExpr(target=ast.Name(id=name), value=value)
                ) if (path := self._path_of(value)) is not None:
                    self._variables[name] = path
                case ast.Compare(left=left, ops=[op], comparators=[right]):
                    with suppress(ValueError, TypeError):  # The other side is not a literal.
                        literal = ast.literal_eval(right)
                        is_any_of = isinstance(op, ast.In | ast.NotIn)
                        if is_any_of and isinstance(literal, list | tuple | set):
                            yield from self._answers(left, *sorted(literal, key=str))
                        elif isinstance(op, ast.Eq | ast.NotEq | ast.Is | ast.IsNot):
                            yield from self._answers(left, literal)
                case ast.If(test=test) | ast.IfExp(test=test):
                    tested = test.operand if isinstance(test, ast.UnaryOp) else test
                    yield from self._answers(tested, True, False)
                case ast.Match(subject=subject, cases=cases):
                    patterns = (part for case in cases for part in ast.walk(case.pattern))
                    if not any(isinstance(case.pattern, ast.MatchMapping) for case in cases):
                        constants = (p.value for p in patterns if isinstance(p, ast.Constant))
                        yield from self._answers(subject, *constants)

    def _answers(self, tested: ast.expr, *values: Any) -> Iterator[Any]:
        """The answers for which this expression would have these values."""
        path = self._path_of(tested)
        for value in values if path is not None else ():
            if isinstance(value, str | int | float):
                answer: Any = value
                for key in reversed(path or ()):
                    answer = {key: answer}
                yield answer

    def _path_of(self, node: ast.expr) -> Path | None:
        """None if this is no part of the answer."""
        match node:
            case ast.Call(func=ast.Name(id="interrupt") | ast.Attribute(attr="interrupt")):
                return ()
            case ast.Name(id=name):
                return self._variables.get(name)
            case ast.Call(func=ast.Attribute(value=inner, attr=method)) if method in SAME_TEXT:
                return self._path_of(inner)
            case ast.Call(func=ast.Name(id="str"), args=[inner]) | ast.NamedExpr(value=inner):
                return self._path_of(inner)
            case (
                ast.Subscript(value=inner, slice=ast.Constant(value=str(key)))
                | ast.Call(
                    func=ast.Attribute(value=inner, attr="get"),
                    args=[ast.Constant(value=str(key)), *_],
                )
            ):
                path = self._path_of(inner)
                return None if path is None else (*path, key)
        return None
