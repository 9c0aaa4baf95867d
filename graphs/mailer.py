"""An email that a person approves or rewrites, asked with hitl-tui's own helper."""

from typing import TypedDict

from langgraph.graph import START, StateGraph
from scratch_folder import append

from hitl_tui import request_approval


class Email(TypedDict):
    to: str
    body: str


def send(state: Email) -> dict:
    # It returns the body as approved. After a rejection, the lines below it never run.
    body = request_approval(f"Send this to {state['to']}?", state["body"])
    append("outbox.txt", f"To {state['to']}: {body}")
    return {"body": body}


graph = StateGraph(Email).add_node(send).add_edge(START, "send").compile()
