"""A refund that asks only above a threshold, and lets the reviewer change the amount."""

from typing import TypedDict

from langgraph.graph import END, START, StateGraph
from langgraph.types import interrupt
from pydantic import BaseModel, Field
from scratch_folder import append

THRESHOLD = 100


class Request(TypedDict):
    customer: str
    amount: float
    reason: str


class Refund(Request, total=False):
    status: str


def assess(state: Refund) -> dict:
    return {"status": "needs review" if state["amount"] > THRESHOLD else "approved"}


def review(state: Refund) -> dict:
    # A schema with a boolean `approved` says what yes and no are, so both take one key.
    class Review(BaseModel):
        approved: bool
        amount: float = Field(default=state["amount"], gt=0, le=state["amount"])
        reason: str = ""

    question = f"Refund {state['amount']:g} EUR to {state['customer']}?"
    # On resume this node runs again from its top, so the payment is in a node of its own.
    answer = interrupt(
        {"question": question, "amount": state["amount"], "reason": state["reason"]},
        response_schema=Review,
    )
    if not answer.approved:
        return {"status": f"declined: {answer.reason}"}
    return {"status": "approved", "amount": answer.amount}


def pay(state: Refund) -> dict:
    append("refunds.txt", f"{state['amount']:g} EUR to {state['customer']}")
    return {"status": "paid"}


def is_approved(state: Refund) -> bool:
    return state["status"] == "approved"


builder = StateGraph(Refund, input_schema=Request)
builder.add_node(assess).add_node(review).add_node(pay)
builder.add_edge(START, "assess")
builder.add_conditional_edges("assess", is_approved, {True: "pay", False: "review"})
builder.add_conditional_edges("review", is_approved, {True: "pay", False: END})
graph = builder.compile()
