"""Makes a rule's comparisons fail, where CEL's own answer could let an approval through.

To CEL, `"7" == 7` is simply false, though the tool will take "7" for 7. `"1000.00" < "50.00"` is
true, though both are Decimals to the graph. And `amount < 50` is true of -9000. So each comparison
is rewritten to raise in such a case, which leaves it to a person.
"""

import math
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import datetime
from decimal import Decimal
from functools import partial
from operator import add, eq, ge, gt, le, lt, mul, sub, truediv
from typing import Any

from hitl_tui.model.text import brief

_TOKEN = re.compile(
    r"""//[^\n]*
    | [bB]?[rR](?:\"\"\".*?\"\"\"|'''.*?'''|"[^"]*"|'[^']*')
    | [bB]?(?:\"\"\"(?:\\.|.)*?\"\"\"|'''(?:\\.|.)*?'''|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')
    | \d+(?:\.\d+)?[eE][+-]\d+|[=!<>]=|&&|\|\||\w+|\s+|.""",
    re.VERBOSE | re.DOTALL,
)
_CLOSERS = {"(": ")", "[": "]", "{": "}"}
_SEPARATORS = ("&&", "||", "?", ":", ",")  # These bind more loosely than a comparison.
_ORDERS = {"<": lt, "<=": le, ">": gt, ">=": ge}
_ARITHMETIC = {"+": add, "-": sub, "*": mul, "/": truediv}
_COMPARISONS = (*_ORDERS, "==", "!=", "in")
_NUMBER = re.compile(r"[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d{1,9})?")
_TEXT = re.compile(r"""(["'])([^\\"']*)\1""")
_ALWAYS_TEXT = ("graph", "node", "thread_id", "kind", "tool")
_NAMES = {str: "a text", bool: "a boolean", list: "a list", dict: "a map", type(None): "null"}
AMBIGUOUS = "ambiguous: "  # The text of every error that is raised here begins with this.


def _ambiguous(why: str) -> ValueError:
    return ValueError(AMBIGUOUS + why)


def strict(when: str, approves: bool) -> str:
    """The same expression, to be evaluated with `Comparisons`. It must be valid CEL."""
    tokens = [token for token in _TOKEN.findall(when) if not token.startswith("//")]
    return _rewritten(iter(tokens), approves)


def _rewritten(tokens: Iterator[str], approves: bool, end: str = "") -> str:
    done, left, operator = "", "", ""
    terms = [""]  # The operand so far, as values with arithmetic signs between them.

    def so_far() -> str:
        operand = _arithmetic(terms)
        return _comparison(approves, left, operator, operand) if operator else operand

    for token in tokens:
        if token == end:
            break
        if token in _CLOSERS:
            terms[-1] += token + _rewritten(tokens, approves, _CLOSERS[token]) + _CLOSERS[token]
        elif token in _COMPARISONS:
            left, operator, terms = so_far(), token, [""]
        elif token in _SEPARATORS:
            done, operator, terms = f"{done}{so_far()} {token} ", "", [""]
        elif token in (*_ARITHMETIC, "%") and terms[-1].strip(" \t\n-"):  # Else it is a minus sign.
            terms += [token, ""]
        else:
            terms[-1] += token
    return done + so_far()


def _arithmetic(terms: list[str]) -> str:
    for signs in ("+-", "*/%"):  # The last of the weakest signs is the last to be worked out.
        for place in range(len(terms) - 2, 0, -2):
            if (sign := terms[place]) in signs:
                a, b = _arithmetic(terms[:place]), _arithmetic(terms[place + 1 :])
                return f"({a} % {b})" if sign == "%" else f'calculated({a}, "{sign}", {b})'
    return terms[0].strip()


def _comparison(approves: bool, a: str, operator: str, b: str) -> str:
    """The usual case of each stays inside CEL, since a call back into Python is slow."""
    plain, flag = f"{a} {operator} {b}", str(approves).lower()
    if "null" in (a, b) or (a in _ALWAYS_TEXT and b.startswith(("'", '"'))):
        return plain
    if operator == "in":
        return f"(({plain}) || is_among({a}, {b}, {flag}))"
    if operator in ("==", "!="):
        is_simple = _is_plainly_comparable(a, b) or _is_plainly_comparable(b, a)
        is_simple = is_simple or f"type({a}) == type({b}) && !(type({a}) in [list, map, string])"
        return f"({is_simple} ? {plain} : {'!' * (operator == '!=')}is_equal({a}, {b}, {flag}))"
    unknown = [side for side in (a, b) if not _NUMBER.fullmatch(side)]
    # A rule that compares with zero or less was written with negative numbers in mind.
    expects_negatives = any(float(side) <= 0 for side in (a, b) if side not in unknown)
    tests = [*map(_is_number, unknown)]
    # Any comparison with NaN is false, so both of these tests send it to Python.
    tests += [f"{side} >= 0" if approves else f"{side} == {side}" for side in unknown]
    notes = str(approves and not expects_negatives).lower()
    is_simple = " && ".join(tests) or "true"
    # A bound that is written out, as in `x >= -5`, must stay where it is when x is lowered.
    movable = str([side in unknown for side in (a, b)]).lower()
    return f'({is_simple} ? {plain} : is_ordered({a}, "{operator}", {b}, {movable}, {notes}))'


def _is_number(side: str) -> str:
    return f"(type({side}) == int || type({side}) == double)"


def _is_plainly_comparable(side: str, literal: str) -> str:
    """A quick test that CEL's own `==` is right. It is empty unless `literal` is a simple one."""
    if _NUMBER.fullmatch(literal):
        return _is_number(side)
    text = _TEXT.fullmatch(literal)
    return f"type({side}) == string" if text and _meaning(text[2]) is None else ""


def _name_of(value: Any) -> str:
    return "a number" if type(value) in (int, float) else _NAMES.get(type(value), "another type")


def _meaning(text: str) -> Decimal | datetime | None:
    """The number or the time that a text may stand for."""
    if _NUMBER.fullmatch(text):
        return Decimal(text)
    with suppress(ValueError):
        return datetime.fromisoformat(text)
    return None


def _compared(a: Any, compare: Callable[[Any, Any], Any], b: Any) -> bool:
    if _name_of(a) != _name_of(b):
        raise _ambiguous(f"it compares {_name_of(a)} with {_name_of(b)}")
    if any(isinstance(side, float) and math.isnan(side) for side in (a, b)):
        raise _ambiguous("it compares NaN")
    result = bool(compare(a, b))
    if isinstance(a, str) and None not in (meant := (_meaning(a), _meaning(b))):
        with suppress(TypeError):  # A number and a time cannot be compared, for example.
            if compare(*meant) != result:
                way = "double()" if isinstance(meant[0], Decimal) else "timestamp()"
                raise _ambiguous(f"it compares {brief(a)} and {brief(b)} as texts: use {way}")
    elif isinstance(a, str) and compare is not eq and _have_unaligned_figures(a, b):
        raise _ambiguous(f"it compares the figures in {brief(a)} and {brief(b)} as texts")
    return result


def _have_unaligned_figures(a: str, b: str) -> bool:
    """As texts, "09:00" and "17:30" are in their true order, and "$1,000" and "$50" are not."""
    one, other = (re.sub(r"\d", "0", text) for text in (a, b))
    return "0" in one and "0" in other and one != other


def _calculated(a: Any, sign: str, b: Any) -> Any:
    """CEL refuses `2 * 0.5`, and gives 0 for `900 / 1000`, so we do the arithmetic."""
    kinds = {_name_of(a), _name_of(b)}
    are_numbers_as_texts = kinds == {"a text"} and _NUMBER.fullmatch(a) and _NUMBER.fullmatch(b)
    if len(kinds) > 1 or kinds == {"a boolean"} or are_numbers_as_texts:
        raise _ambiguous(f"it works out {brief(a, 30)} {sign} {brief(b, 30)}: use double()")
    if sign == "/" and isinstance(a, int) and isinstance(b, int):
        if a % b:
            raise _ambiguous(f"it would drop the remainder of {a} / {b}: use double()")
        return a // b
    return _ARITHMETIC[sign](a, b)


def _is_equal(a: Any, b: Any, approves: bool) -> bool:
    # Nothing turns null or a map into another type, so a rule that does not approve may tell
    # them apart.
    is_distinct = any(side is None or isinstance(side, dict) for side in (a, b))
    if is_distinct and not approves and _name_of(a) != _name_of(b):
        return False
    if isinstance(a, dict) and isinstance(b, dict):
        return a.keys() == b.keys() and all(_is_equal(a[k], b[k], approves) for k in a)
    if isinstance(a, list) and isinstance(b, list):
        return len(a) == len(b) and all(map(partial(_is_equal, approves=approves), a, b))
    return _compared(a, eq, b)


def _is_among(item: Any, items: Any, approves: bool) -> bool:
    if not isinstance(items, list | dict):
        raise _ambiguous(f"it looks for an item in {_name_of(items)}")
    return any(other is not None and _is_equal(item, other, approves) for other in items)


class Comparisons:
    """The functions that a rewritten expression calls, and what they have met."""

    def __init__(self) -> None:
        self._negatives: set[float] = set()
        self._lowered: float | None = None
        own = _calculated, _is_equal, _is_among, self._is_ordered
        self.functions: dict[str, Callable[..., Any]] = {f.__name__[1:]: f for f in own}

    def evaluate(self, run: Callable[[], Any]) -> Any:
        """An approve rule has no lower bound if it would match however low a negative number is."""
        self._negatives, self._lowered = set(), None
        result = run()
        for negative in sorted(self._negatives) if result is True else ():
            self._lowered = negative
            if run() is True:
                raise _ambiguous(f"{brief(negative)} is negative, and the rule sets no lower bound")
        return result

    def _is_ordered(self, a: Any, operator: str, b: Any, movable: list[bool], notes: bool) -> bool:
        result = _compared(a, _ORDERS[operator], b)
        if _name_of(a) != "a number":
            return result
        if notes:
            self._negatives.update(side for side in (a, b) if side < 0)
        sides = zip((a, b), movable, strict=True)
        a, b = (-math.inf if may_move and n == self._lowered else n for n, may_move in sides)
        return bool(_ORDERS[operator](a, b))
