"""The graphs that the corpora are written with: a support chat, and a trivial approval."""

import os
import time
from typing import TypedDict

from langchain_core.messages import AIMessage
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.types import interrupt


class Support(MessagesState, total=False):
    amount: int
    turns: int
    rows: list


def reply(state):
    text = f"Turn {state.get('turns', 0)}: we have looked into your order. " * 5
    return {"messages": [AIMessage(text)], "turns": state.get("turns", 0) - 1}


def review(state):
    if state["amount"] > 100:
        request = {"question": f"Refund {state['amount']} EUR?", "amount": state["amount"]}
        interrupt(request, response_schema=bool)


support = StateGraph(Support).add_node(reply).add_node(review).add_edge(START, "reply")
support.add_conditional_edges("reply", lambda state: "reply" if state["turns"] > 0 else "review")
support.add_edge("review", END)


class Trivial(TypedDict, total=False):
    wait: float
    approved: bool


def approve(state):
    approved = interrupt("ok?", response_schema=bool)
    if "RAN_AT" in os.environ:
        with open(os.environ["RAN_AT"], "a") as file:  # noqa: PTH123
            print(time.time(), file=file)
    time.sleep(state["wait"])
    return {"approved": approved}


trivial = StateGraph(Trivial).add_node(approve).add_edge(START, "approve")
