"""A form that asks two questions in one node. Each arrives in the inbox in its turn."""

from typing import Literal, TypedDict

from langgraph.graph import START, StateGraph
from langgraph.types import interrupt
from scratch_folder import append


class Customer(TypedDict):
    company: str


class Account(Customer, total=False):
    plan: str
    owner: str


def ask(state: Account) -> dict:
    plans = Literal["starter", "team", "enterprise"]
    plan = interrupt(f"Which plan is {state['company']} on?", response_schema=plans)
    owner = interrupt(f"Who looks after {state['company']}?", response_schema=str)
    return {"plan": plan, "owner": owner}


def save(state: Account) -> None:
    append("accounts.txt", f"{state['company']}: {state['plan']}, {state['owner']}")


builder = StateGraph(Account, input_schema=Customer).add_sequence([ask, save])
graph = builder.add_edge(START, "ask").compile()
