"""For graph authors: an `interrupt()` that says what its yes and no are."""

from typing import TypeVar, cast

from langchain_core.tools import ToolException
from langgraph import types
from langgraph.prebuilt.tool_node import ToolInvocationError

from hitl_tui.conventions.approval import ANSWER_SCHEMA, TYPE

T = TypeVar("T")


class Rejected(ToolInvocationError):
    """This is the one kind of error that a ToolNode hands to the model by default."""

    def __init__(self, message: str) -> None:
        self.message = "The user rejected this" + (f": {message}" if message else ".")
        ToolException.__init__(self, self.message)


def request_approval(question: str, value: T) -> T:
    """Pause until someone decides, and return `value`, or what they changed it to.

    It does not return from a rejection. In a node, hitl-tui stops the thread with the message;
    inside a tool, the model gets the message as the call's result. Any other client can reject by
    resuming with `{"approved": false, "message": ...}`, which raises Rejected.
    """
    request = {"type": TYPE, "question": question, "value": value}
    answer = types.interrupt(request, response_schema=ANSWER_SCHEMA)
    if not isinstance(answer, dict) or answer.get("approved") is not True:
        raise Rejected(str(answer.get("message", "")) if isinstance(answer, dict) else "")
    return cast(T, answer.get("value", value))
