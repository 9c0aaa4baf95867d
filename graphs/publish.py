"""A draft that waits at a static breakpoint. Its state can be edited before it goes out."""

from typing import TypedDict

from langgraph.graph import START, StateGraph
from scratch_folder import append


class Topic(TypedDict):
    topic: str


class Post(Topic, total=False):
    draft: str


def write(state: Post) -> dict:
    return {"draft": f"# {state['topic']}\n\nIt is live for every customer, starting today."}


def publish(state: Post) -> None:
    append("blog.md", state["draft"])


builder = StateGraph(Post, input_schema=Topic).add_sequence([write, publish])
graph = builder.add_edge(START, "write").compile(interrupt_before=["publish"])
