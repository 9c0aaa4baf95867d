"""How each shape of interrupt is read, and which resume value each decision becomes."""

from typing import Any

from hitl_tui.conventions.ag_ui_call import AgUiCall
from hitl_tui.conventions.agent_inbox import AgentInbox
from hitl_tui.conventions.approval import Approval
from hitl_tui.conventions.ask_user import AskUser
from hitl_tui.conventions.base import Call, Convention
from hitl_tui.conventions.middleware import Batched, PerCall
from hitl_tui.conventions.response_schema import ResponseSchema
from hitl_tui.model import Pause
from hitl_tui.text import one_line

# The first that fits wins.
CONVENTIONS: tuple[type[Convention], ...] = (
    Approval,
    AgUiCall,
    Batched,
    PerCall,
    AgentInbox,
    AskUser,
    ResponseSchema,
)


def convention_of(pause: Pause) -> Convention:
    return convention_for(pause.value, pause.response_schema)


def convention_for(value: Any, schema: Any = None) -> Convention:
    try:
        return next((c for c in CONVENTIONS if c.fits(value, schema)), Convention)(value, schema)
    except (TypeError, AttributeError, LookupError):  # it only looked like one
        return Convention(value, schema)


def calls_of(pause: Pause) -> tuple[Call, ...]:
    """The tool calls that a pause proposes, each with its `name` and `args`."""
    return convention_of(pause).calls


def is_about_state(pause: Pause) -> bool:
    """Whether going on approves the state, because the pause asks no question."""
    return not pause.problem and (pause.kind == "breakpoint" or not pause.interrupt_id)


def summary(pause: Pause, convention: Convention | None = None) -> str:
    """One safe line."""
    if pause.problem:
        return one_line(pause.problem)
    kind = pause.kind_in_rows if pause.kind == "unconfirmed" else pause.kind
    if kind == "question" or (kind == "breakpoint" and pause.interrupt_id):
        text = (convention or convention_of(pause)).summary()
    elif kind == "failed":
        text = f"Failed: {one_line(pause.error or '')}"
    elif nodes := one_line(", ".join(dict.fromkeys(pause.path_to(t.node) for t in pause.tasks))):
        text = f"Paused before {nodes}" if kind == "breakpoint" else f"Unfinished, next {nodes}"
    else:
        text = "Paused at its end" if kind == "breakpoint" else "Unfinished: its step was cut short"
    return f"Unconfirmed: {text}" if pause.kind == "unconfirmed" else text


def with_message(value: Any, message: str) -> Any:
    """A configured value, with the message put in wherever a text says `{message}`."""
    if isinstance(value, dict):
        return {key: with_message(item, message) for key, item in value.items()}
    if isinstance(value, list):
        return [with_message(item, message) for item in value]
    return value.replace("{message}", message) if isinstance(value, str) else value
