"""The graphs of the corpora: a support chat, a trivial approval, and odd shapes."""

import os
import time
from typing import TypedDict

from langchain_core.messages import AIMessage
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.types import Send, interrupt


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


class Odd(TypedDict, total=False):
    payload: object
    questions: int


def ask(state):
    interrupt({"question": "Ship it?", "payload": state.get("payload")}, response_schema=bool)


fanned = StateGraph(Odd).add_node(ask)
fanned.add_conditional_edges(
    START,
    lambda state: [
        Send("ask", {"payload": state.get("payload", i)}) for i in range(state["questions"])
    ],
)


def nested(depth):
    node = nested(depth - 1).compile() if depth else ask
    return StateGraph(Odd).add_node("ask", node).add_edge(START, "ask")


def nested_3():
    return nested(3)


def nested_30():
    return nested(30)
