"""Two sign-offs side by side, inside a subgraph. hitl.toml says what their yes and no are."""

from typing import TypedDict

from langgraph.graph import END, START, StateGraph
from langgraph.types import interrupt
from scratch_folder import append


class Version(TypedDict):
    version: str


class Release(Version, total=False):
    legal: dict
    security: dict


def sign_off(team: str):
    def node(state: Release) -> dict:
        question = f"Does {team} sign off release {state['version']}?"
        return {team: interrupt({"question": question, "version": state["version"]})}

    return node


def all_signed(state: Release) -> bool:
    return state["legal"]["signed"] and state["security"]["signed"]


def ship(state: Release) -> None:
    append("releases.txt", state["version"])


sign_offs = StateGraph(Release)
for team in ("legal", "security"):
    sign_offs.add_node(team, sign_off(team)).add_edge(START, team)

builder = StateGraph(Release, input_schema=Version)
builder.add_node("sign_offs", sign_offs.compile()).add_node(ship).add_edge(START, "sign_offs")
builder.add_conditional_edges("sign_offs", all_signed, {True: "ship", False: END})
graph = builder.compile()
