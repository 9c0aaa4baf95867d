"""A state's messages, as a conversation."""

from collections.abc import Iterator
from typing import Any

from rich.text import Text

from hitl_tui.model.text import one_line
from hitl_tui.render.lines import BLANK, Line, indented, say
from hitl_tui.render.values import outline

ROLES = {"human": "user", "ai": "assistant", "aimessagechunk": "assistant"}
STYLES = {"user": "cyan", "assistant": "blue", "tool": "yellow", "system": "magenta"}


def _role(message: Any) -> str | None:
    if not isinstance(message, dict) or "content" not in message:
        return None
    role = message.get("role") or message.get("type") or getattr(message, "type_name", "")
    role = str(role).lower().removesuffix("message")
    return ROLES.get(role, role) or None


def find_messages(values: dict[str, Any], depth: int = 2) -> list[Any]:
    """The list called `messages`, else the first list that looks like one."""
    for value in (values.get("messages"), *values.values()):
        if isinstance(value, list) and value and _role(value[-1]):
            return value
        if depth and isinstance(value, dict) and (found := find_messages(value, depth - 1)):
            return found
    return []


def conversation(messages: list[Any]) -> Iterator[Line]:
    for number, message in enumerate(messages):
        if number:
            yield BLANK
        role = _role(message)
        if role is None:
            yield from outline(message)
            continue
        style = STYLES.get(role, "default")
        title = Text(one_line(role), f"bold {style}")
        if message.get("name"):
            title.append(f"  {one_line(str(message['name']))}", "not bold dim")
        if message.get("status") == "error":
            title.append("  ✗ error", "red")
        yield Line(title)
        yield from indented(_content(message), Text("│ ", style))


def _content(message: dict[str, Any]) -> Iterator[Line]:
    content, calls = message["content"], message.get("tool_calls")
    for block in content if isinstance(content, list) else [content]:
        if isinstance(block, dict) and block.get("type") == "text":
            block = block.get("text")
        if block and not (calls and isinstance(block, dict) and block.get("type") == "tool_use"):
            yield from say(block.rstrip("\n")) if isinstance(block, str) else outline(block)
    for call in calls if isinstance(calls, list) else ():
        is_call = isinstance(call, dict) and "name" in call
        yield Line(Text(f"→ {one_line(str(call['name'])) if is_call else 'call'}", "bold"))
        yield from indented(outline(call.get("args") if is_call else call))
