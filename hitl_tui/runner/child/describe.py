"""What the desk wants to know of a graph's code."""

import inspect
import sqlite3
import textwrap
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from langgraph.channels import LastValue
from pydantic import TypeAdapter

from hitl_tui.model import Shape
from hitl_tui.runner.child.tools import runs_tools


def _levels(graph: Any, prefix: str = "", depth: int = 0) -> Iterator[tuple[str, Any]]:
    yield prefix, graph
    for name, node in graph.nodes.items() if depth < 20 else ():
        for subgraph in node.subgraphs:
            if hasattr(subgraph, "nodes"):
                yield from _levels(subgraph, f"{prefix}{name}/", depth + 1)


def shape_of(graph: Any) -> Shape:
    shape = Shape(channels=set(graph.channels), own_database=_own_database(graph))
    shape.reducers = {
        k for k, channel in graph.channels.items() if not isinstance(channel, LastValue)
    }
    for prefix, level in _levels(graph):
        for name, node in level.nodes.items():
            if name == "__start__":
                continue
            shape.nodes.add(prefix + name)
            for found, applies in (
                (shape.before, _declares(level.interrupt_before_nodes, name)),
                (shape.after, _declares(level.interrupt_after_nodes, name)),
                (shape.tool_nodes, runs_tools(name, node, level)),
            ):
                if applies:
                    found.add(prefix + name)
    return shape


def _declares(nodes: Any, name: str) -> bool:
    return bool(nodes == "*" or name in nodes)


def _own_database(graph: Any) -> str | None:
    connection = getattr(graph.checkpointer, "conn", None)
    with suppress(sqlite3.Error):  # it may be closed by now, or bound to another thread
        if isinstance(connection, sqlite3.Connection):
            return str(connection.execute("PRAGMA database_list").fetchone()[2])
    return None


def input_schema_of(graph: Any) -> Any:
    """Only a help for the editor: any type may be in a state, and pydantic knows only some."""
    with suppress(Exception):
        return graph.get_input_jsonschema()
    schema: dict[str, Any] = {"type": "object", "properties": {}, "$defs": {}}
    for key in input_keys(graph) or ():
        field: dict[str, Any] = {}
        with suppress(Exception):
            field = TypeAdapter(graph.channels[key].UpdateType).json_schema()
        schema["$defs"] |= field.pop("$defs", {})
        schema["properties"][key] = field
    return schema


def input_keys(graph: Any) -> list[str] | None:
    """None where the input is not an object of fields."""
    builder = getattr(graph, "builder", None)
    keys = list(builder.schemas[builder.input_schema]) if builder else None
    return None if keys == ["__root__"] else keys


def source_of(graph: Any, where: str) -> str:
    """The code of a node and of its routers."""
    for prefix, level in _levels(graph):
        name = where.removeprefix(prefix)
        if where.startswith(prefix) and name in level.nodes:
            branches = level.builder.branches.get(name, {}) if hasattr(level, "builder") else {}
            parts = [level.nodes[name].bound, *(branch.path for branch in branches.values())]
            return "\n".join(filter(None, map(_source, parts)))
    return ""


def _source(runnable: Any) -> str:
    function: Any = getattr(runnable, "func", None) or getattr(runnable, "afunc", None)
    try:
        return textwrap.dedent(inspect.getsource(getattr(function, "func", function)))
    except (OSError, TypeError):
        return ""
