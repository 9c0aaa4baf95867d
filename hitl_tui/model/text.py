"""Text in and out: everything shown passes `visible`, and everything typed passes `parse_json`."""

import json
import math
import re
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path
from typing import Any

from hitl_tui.model.errors import Refused

MAX_TYPED_BYTES = 16 * 1024 * 1024
MAX_TYPED_DEPTH = 100
compact_json = json.JSONEncoder(ensure_ascii=False).encode
UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}

# Controls, and whatever Unicode lets draw as nothing or reorder its neighbours. U+FE0F is
# left alone after a symbol, where it only asks for the emoji form.
_HIDDEN = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\xad\u034f\u0600-\u0605\u061c\u06dd\u070f\u115f\u1160\u17b4\u17b5"
    "\u180b-\u180f\u200b-\u200f\u2028-\u202e\u2060-\u206f\u2800\u3164\ud800-\udfff\ufe00-\ufe0e"
    "\ufeff\uffa0\ufff0-\ufffb\U00013430-\U0001343f\U0001bca0-\U0001bca3\U0001d173-\U0001d17a"
    "\U000e0000-\U000e0fff]|(?<![\u2100-\u2bff\U0001f000-\U0001faff])\ufe0f"
)


def _escape(match: re.Match[str]) -> str:
    return "\\u007f" if match[0] == "\x7f" else json.dumps(match[0])[1:-1]


def visible(text: str, keep_tabs: bool = False) -> str:
    """The text with every control or invisible character spelled as its JSON escape."""
    text = _HIDDEN.sub(_escape, text)
    return text if keep_tabs else text.replace("\t", "    ")


def one_line(text: str, limit: int = 400) -> str:
    shown = visible(text[:limit]).replace("\n", " ⏎ ")
    return shown + "…" if len(text) > limit else shown


def to_json(value: Any, indent: int | None = None) -> str:
    """JSON that is safe to print, and parses back to the same value."""
    text = json.dumps(value, ensure_ascii=False, indent=indent)
    if text.isascii() and "\x7f" not in text:
        return text
    return _HIDDEN.sub(_escape, text)


def brief(value: Any, limit: int = 400) -> str:
    """A value on one line, at a cost that does not grow with its size."""
    text = ""
    for piece in json.JSONEncoder(ensure_ascii=False).iterencode(value):
        text += piece[: limit + 1]
        if len(text) > limit:
            break
    return one_line(text, limit)


def parse_json(text: str, what: str = "The value") -> Any:
    """Typed JSON. Whatever could not reach the graph exactly as typed is refused."""
    if len(text) > MAX_TYPED_BYTES:
        raise Refused(f"{what} is larger than the limit of {MAX_TYPED_BYTES >> 20} MB.")
    try:
        value = json.loads(text, object_pairs_hook=_without_repeats, parse_float=_exact)
        check_value(value)
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise Refused(f"{what} is not JSON: {_explain(error)} ({place}).") from None
    except RecursionError:
        raise Refused(f"{what} is nested more than {MAX_TYPED_DEPTH} levels deep.") from None
    except ValueError as error:
        raise Refused(f"{what} cannot be sent: {error}.") from None
    return value


def _explain(error: json.JSONDecodeError) -> str:
    before, rest = error.doc[: error.pos].rstrip(), error.doc[error.pos :]
    for python, spelling in (("True", "true"), ("False", "false"), ("None", "null")):
        if rest.startswith(python):
            return f"write {spelling}, not {python}"
    if not error.doc.strip():
        return "it is empty"
    if rest.startswith(("//", "/*", "#", "```")):
        return "remove the code fence" if rest[0] == "`" else "JSON has no comments"
    if before.endswith(",") and rest[:1] in ("}", "]"):
        return "remove the comma before the closing bracket"
    if rest[:1] in ("'", "“", "‘") or (not before and rest[:1].isalpha()):
        return 'text needs straight double quotes, as in "yes"'
    return error.msg[0].lower() + error.msg[1:].removesuffix(" at")


def _exact(digits: str) -> float:
    number = float(digits)
    if len(digits) > 15 and Decimal(repr(number)) != Decimal(digits):
        how = "For a Decimal, put it in quotes"
        raise ValueError(f"{one_line(digits, 40)} would be rounded to {number}. {how}")
    return number


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    result: dict[str, Any] = {}
    for key, value in pairs:
        if key in result:
            raise ValueError(f"the key {brief(key)} is there twice")
        result[key] = value
    return result


def check_value(value: Any, depth: int = 0) -> None:
    """Raise for what a checkpoint cannot store: LangGraph finds out only after the node has run."""
    if depth > MAX_TYPED_DEPTH:
        raise RecursionError
    if isinstance(value, dict | list | tuple):
        if isinstance(value, dict) and not all(isinstance(key, str) for key in value):
            raise ValueError("the keys of a JSON object are texts")
        for item in (*value, *value.values()) if isinstance(value, dict) else value:
            check_value(item, depth + 1)
    elif not isinstance(value, str | int | float | None):
        raise ValueError(f"a {type(value).__name__} is not JSON")
    elif isinstance(value, float) and not math.isfinite(value):
        raise ValueError("JSON has no NaN or infinity")
    elif isinstance(value, int) and not -(2**63) <= value < 2**64:
        raise ValueError("a whole number must fit in 64 bits")
    elif isinstance(value, str) and not value.isascii() and re.search("[\ud800-\udfff]", value):
        raise ValueError("it holds text that is not valid Unicode")


def path_of(typed: str) -> Path:
    try:
        path = Path(typed).expanduser()
        path.resolve()
    except (OSError, RuntimeError, ValueError) as error:
        raise Refused(f"{typed} cannot be used as a path: {error}") from None
    return path


def seconds_of(text: str) -> float:
    match = re.fullmatch(r"(\d{1,6}(?:\.\d+)?)([smhdw])", text)
    if not match:
        raise ValueError(f'"{text}" is not a length of time, such as 90s, 15m, 4h or 2d')
    return float(match[1]) * UNITS[match[2]]


def span(seconds: float) -> str:
    for unit in "dhm":
        if seconds >= UNITS[unit]:
            return f"{int(seconds // UNITS[unit])}{unit}"
    return f"{max(int(seconds), 0)}s"


def age(since: datetime) -> str:
    return span((datetime.now(UTC) - since).total_seconds())


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def local_time(moment: datetime, with_zone: bool = False) -> str:
    return moment.astimezone().isoformat(" ", "seconds")[: None if with_zone else 19]
