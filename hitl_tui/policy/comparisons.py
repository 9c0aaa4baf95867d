"""Makes a rule's comparisons fail, where CEL's own answer could let an approval through.

To CEL, `"7" == 7` is simply false, though the tool will take "7" for 7. And `amount < 50` is true
of -9000. So each comparison is rewritten to raise in such a case, which leaves it to a person.
"""

import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from hitl_tui.text import brief

_TOKEN = re.compile(
    r"""//[^\n]*
    | [bB]?[rR](?:\"\"\".*?\"\"\"|'''.*?'''|"[^"]*"|'[^']*')
    | [bB]?(?:\"\"\"(?:\\.|.)*?\"\"\"|'''(?:\\.|.)*?'''|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')
    | [=!<>]=|&&|\|\||\w+|\s+|.""",
    re.VERBOSE | re.DOTALL,
)
_CLOSERS = {"(": ")", "[": "]", "{": "}"}
_SEPARATORS = ("&&", "||", "?", ":", ",")  # all that binds more loosely than a comparison
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "==": "==", "!=": "!=", "in": ""}
_NUMBER = re.compile(r"-? ?\d[\d.]*(?:[eE][+-]?\d+)?u?")
_ALWAYS_TEXT = ("graph", "node", "thread_id", "kind", "tool")
_NAMES = {str: "a text", bool: "a boolean", list: "a list", dict: "a map", type(None): "null"}
DOUBT = "in doubt: "  # begins the text of every error raised here


def strict(when: str, approves: bool) -> str:
    """The same expression, to be evaluated with `FUNCTIONS`. It must be valid CEL."""
    tokens = [token for token in _TOKEN.findall(when) if not token.startswith("//")]
    bounded: set[str] = set()

    def note_bound(left: str, operator: str, right: str) -> str:
        if operator in (">", ">=", "<", "<="):
            bounded.add(left if operator[0] == ">" else right)
        return f"{left} {operator} {right}"

    _rewritten(iter(tokens), note_bound)
    return _rewritten(iter(tokens), partial(_comparison, approves, bounded))


def _rewritten(
    tokens: Iterator[str], compare: Callable[[str, str, str], str], end: str = ""
) -> str:
    done, left, operator, operand = "", "", "", ""

    def so_far() -> str:
        return compare(left, operator, operand.strip()) if operator else operand.strip()

    for token in tokens:
        if token == end:
            break
        if token in _CLOSERS:
            operand += token + _rewritten(tokens, compare, _CLOSERS[token]) + _CLOSERS[token]
        elif token in _MIRRORED:
            left, operator, operand = so_far(), token, ""
        elif token in _SEPARATORS:
            done, operator, operand = f"{done}{so_far()} {token} ", "", ""
        else:
            operand += token
    return done + so_far()


def _comparison(approves: bool, bounded: set[str], a: str, operator: str, b: str) -> str:
    plain, flag = f"{a} {operator} {b}", str(approves).lower()
    if "null" in (a, b) or (a in _ALWAYS_TEXT and b.startswith(("'", '"'))):
        return plain
    if operator == "in":
        return f"(({plain}) || is_among({a}, {b}, {flag}))"
    if operator in ("==", "!="):
        # The usual case stays inside CEL, since a call back into Python is slow.
        is_simple = f"type({a}) == type({b}) && !(type({a}) in [list, map])"
        return f"({is_simple} ? {plain} : {'!' * (operator == '!=')}is_equal({a}, {b}, {flag}))"
    small, large = (a, b) if operator[0] == "<" else (b, a)
    is_limit = _NUMBER.fullmatch(large) and not large.startswith("-") and large.strip("0.u")
    if approves and is_limit and small not in bounded:
        plain = f"({small} < 0 ? is_unbounded({small}) : {plain})"
    return f"(type({a}) == type({b}) || are_alike({a}, {b}) ? {plain} : false)"


def _name_of(value: Any) -> str:
    return "a number" if type(value) in (int, float) else _NAMES.get(type(value), "another type")


def _are_alike(a: Any, b: Any) -> bool:
    if _name_of(a) != _name_of(b):
        raise ValueError(f"{DOUBT}it compares {_name_of(a)} with {_name_of(b)}")
    return True


def _is_equal(a: Any, b: Any, approves: bool) -> bool:
    # Nothing turns null or a map into another type, so a rule that does not approve may tell
    # them apart.
    is_distinct = any(side is None or isinstance(side, dict) for side in (a, b))
    if is_distinct and not approves and _name_of(a) != _name_of(b):
        return False
    _are_alike(a, b)
    if isinstance(a, dict):
        return a.keys() == b.keys() and all(_is_equal(a[k], b[k], approves) for k in a)
    if isinstance(a, list):
        return len(a) == len(b) and all(map(partial(_is_equal, approves=approves), a, b))
    return bool(a == b)


def _is_among(item: Any, items: Any, approves: bool) -> bool:
    if not isinstance(items, list | dict):
        raise ValueError(f"{DOUBT}it looks for an item in {_name_of(items)}")
    return any(other is not None and _is_equal(item, other, approves) for other in items)


def _is_unbounded(number: Any) -> bool:
    raise ValueError(f"{DOUBT}{brief(number)} is negative, and the rule sets no lower bound")


FUNCTIONS: dict[str, Callable[..., Any]] = {
    "are_alike": _are_alike,
    "is_equal": _is_equal,
    "is_among": _is_among,
    "is_unbounded": _is_unbounded,
}
