"""Plain data as an outline, with code highlighted and changes as diffs."""

import difflib
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

from rich.cells import cell_len
from rich.text import Text

from hitl_tui.model import State
from hitl_tui.model.diff import ABSENT, Change
from hitl_tui.model.text import brief, one_line, to_json, visible
from hitl_tui.render.lines import CHUNK, Line, heading, indented, say

BAR = Text("│ ", "dim")
KEY = "cyan"
WIDEST_KEY, MOST_HIGHLIGHTED, MOST_COMPARED = 18, 20_000, 2000
LANGUAGES = {"command": "bash", "cmd": "bash", "script": "bash", "sql": "sql", "code": "python"}
LANGUAGES |= {"diff": "diff", "patch": "diff"}
SQL = re.compile(r"\s*(select|insert|update|delete|create|drop|alter|truncate|with)\s", re.I)
OLD_AND_NEW = [(f"old{e}", f"new{e}") for e in ("_string", "_str", "_text", "Text", "_content")]


def style_of(value: Any) -> str:
    if isinstance(value, str):
        return "green"
    return "" if isinstance(value, dict | list) else "magenta"


def scalar(value: Any) -> Text:
    text = Text(to_json(value), style_of(value))
    return text.append(type_note(value), "not bold dim default")


def type_note(value: Any) -> str:
    name = getattr(value, "type_name", "")
    return f"  {one_line(name)}" if name else ""


def outline(value: Any) -> Iterator[Line]:
    if isinstance(value, dict) and value:
        yield from _fields(value)
    elif isinstance(value, list) and value:
        for index, item in enumerate(value):
            yield from _field(str(index), item, len(str(len(value) - 1)), None, "dim")
    elif isinstance(value, str) and _is_long(value):
        yield from say(value, gutter=BAR)
    else:
        yield Line(scalar(value))


def _is_long(text: str) -> bool:
    return len(text) > CHUNK or "\n" in text


def _fields(fields: dict[str, Any]) -> Iterator[Line]:
    pair = next((p for p in OLD_AND_NEW if all(isinstance(fields.get(k), str) for k in p)), None)
    width = min(max(map(len, fields)), WIDEST_KEY)
    for key, value in fields.items():
        if pair is None or key not in pair:
            yield from _field(key, value, width, _language(key, value, fields), KEY)
    if pair:
        yield Line(Text(" → ".join(pair), KEY))
        yield from indented(text_diff(fields[pair[0]], fields[pair[1]]))


def _field(key: str, value: Any, width: int, language: str | None, style: str) -> Iterator[Line]:
    name = one_line(key, CHUNK)
    is_block = language or (_is_long(value) if isinstance(value, str) else not _is_flat(value))
    if is_block or len(name) > WIDEST_KEY:
        yield Line(Text(name, style).append(type_note(value), "dim default"))
        yield from indented(code(value, language) if language else outline(value))
    else:
        yield Line(scalar(value), lead=Text(name + " " * (width - cell_len(name) + 2), style))


def _is_flat(value: Any) -> bool:
    if isinstance(value, list):
        return len(value) < 20 and len(brief(value, 61)) <= 60
    return not (isinstance(value, dict) and value)


def _language(key: str, value: Any, beside: dict[str, Any]) -> str | None:
    if not isinstance(value, str) or not value:
        return None
    if key in ("query", "statement") and SQL.match(value):
        return "sql"
    path = beside.get("path") or beside.get("file_path")
    if key in ("content", "file_text") and isinstance(path, str):
        return path.rpartition(".")[2][:20] or "text"
    return LANGUAGES.get(key) if key != "code" or " " in value else None


def code(source: str, language: str) -> Iterator[Line]:
    if len(source) > MOST_HIGHLIGHTED:
        yield from say(source, gutter=BAR)
        return
    from rich.syntax import Syntax

    shown = visible(source.removesuffix("\n"))
    text = Syntax("", language, theme="ansi_dark").highlight(shown)
    text.style = ""
    for line in text.split("\n", allow_blank=True)[: shown.count("\n") + 1]:
        yield Line(line, gutter=BAR)


def text_diff(old: str, new: str) -> Iterator[Line]:
    """Every line of both texts; none is left out as context."""
    before, after = old.split("\n"), new.split("\n")
    blocks: Iterable[tuple[str, int, int, int, int]] = [("replace", 0, len(before), 0, len(after))]
    if len(before) + len(after) < MOST_COMPARED:
        blocks = difflib.SequenceMatcher(None, before, after).get_opcodes()
    for kind, a, b, c, d in blocks:
        parts = [("- ", "red", before[a:b]), ("+ ", "green", after[c:d])]
        for sign, style, lines in [("  ", "", before[a:b])] if kind == "equal" else parts:
            yield from chain.from_iterable(say(line, style, Text(sign, style)) for line in lines)


def change_lines(changes: Iterable[Change]) -> Iterator[Line]:
    for change in changes:
        old, new = change.old, change.new
        yield Line(Text(one_line(change.field) if change.path else "the whole value", KEY))
        if isinstance(old, str) and isinstance(new, str) and "\n" in old + new:
            yield from indented(text_diff(old, new))
            continue
        for sign, style, value in (("  - ", "red", old), ("  + ", "green", new)):
            if value is not ABSENT:
                is_plain = not isinstance(value, dict | list)
                lines = say(to_json(value), style) if is_plain else outline(value)
                yield from indented(lines, Text(sign, style))


def missing_lines(state: State) -> Iterator[Line]:
    for name, why in state.missing.items():
        yield from say(why if name == "*" else f"{one_line(name)} is not shown. {why}", "yellow")


def state_lines(state: State, inputs: dict[str, Any] | None = None) -> Iterator[Line]:
    for name, value in (inputs or {}).items():
        yield from heading(name[0].upper() + name[1:])
        yield from outline(value)
    yield from heading("State")
    yield from missing_lines(state)
    if state.values or not state.missing:
        yield from outline(state.values)
