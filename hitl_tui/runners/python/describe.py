"""What the desk wants to know of a graph's code."""

import dis
import inspect
import linecache
import re
import sqlite3
import textwrap
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from langchain_core.runnables import RunnablePassthrough
from langgraph.channels import LastValue
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.checkpoint.memory import InMemorySaver
from pydantic import TypeAdapter

from hitl_tui.runners.protocol import GraphInfo
from hitl_tui.runners.python.importing import is_project_file
from hitl_tui.runners.python.needs import asks_first, calls_interrupt, tools_that_ask_first
from hitl_tui.runners.python.reach import WHOLE_FILE, function_of, is_own_function, parts_of
from hitl_tui.runners.python.tools import runs_tools

LOGGING = re.compile(
    r"_?(print|log|logger|logging|getlogger|debug|info|warning|get)", re.IGNORECASE
)


def _levels(graph: Any, prefix: str = "", depth: int = 0) -> Iterator[tuple[str, Any]]:
    yield prefix, graph
    for name, node in graph.nodes.items() if depth < 20 else ():
        for subgraph in node.subgraphs:
            if hasattr(subgraph, "nodes"):
                yield from _levels(subgraph, f"{prefix}{name}/", depth + 1)


def info_of(graph: Any) -> GraphInfo:
    nodes = [(p + name, name, n, g) for p, g in _levels(graph) for name, n in g.nodes.items()]
    nodes = [each for each in nodes if each[1] != "__start__"]
    tools = {path: node for path, name, node, level in nodes if runs_tools(name, node, level)}
    asking = {f"{path}/{t}" for path, node in tools.items() for t in tools_that_ask_first(node)}
    return GraphInfo(
        nodes={path for path, *_ in nodes},
        channels=set(graph.channels),
        reducers={key for key, kind in graph.channels.items() if not isinstance(kind, LastValue)},
        before={p for p, name, _, g in nodes if {name, "*"} & {*g.interrupt_before_nodes}},
        after={p for p, name, _, g in nodes if {name, "*"} & {*g.interrupt_after_nodes}},
        empty_nodes={path for path, _, node, _ in nodes if _does_nothing(node.bound)},
        tool_nodes=set(tools),
        asks_first=asking | {path for path, node in tools.items() if asks_first(node.bound)},
        own_database=_file_of(graph.checkpointer),
    )


def _does_nothing(runnable: Any) -> bool:
    """Whether it at most prints or logs, and returns no update of its own."""
    function = inspect.unwrap(function_of(runnable) or print)
    if isinstance(runnable, RunnablePassthrough):
        return function is print
    code = getattr(function if inspect.isroutine(function) else function.__call__, "__code__", None)
    if code is None or not all(map(LOGGING.fullmatch, (*code.co_names, *code.co_freevars))):
        return False
    acts = ("BUILD_CONST_KEY_MAP", "MAP_ADD", "STORE_SUBSCR", "RAISE", "MAKE_FUNCTION")
    return not any(
        step.opname.startswith(acts) or (step.opname == "BUILD_MAP" and step.arg)
        for step in dis.get_instructions(code)
    )


def node_at(graph: Any, where: str) -> Any:
    """The node at `outer/inner`; or else the nearest one above it, which builds it as it runs."""
    nodes = {p + name: node for p, level in _levels(graph) for name, node in level.nodes.items()}
    while where and where not in nodes:
        where = where.rpartition("/")[0]
    return nodes.get(where)


def is_lasting(saver: Any) -> bool:
    is_real = isinstance(saver, BaseCheckpointSaver) and not isinstance(saver, InMemorySaver)
    return is_real and _file_of(saver) != ""


def _file_of(saver: Any) -> str | None:
    """The saver's SQLite file. It is empty for SQLite in memory, and None for other savers."""
    connection = getattr(saver, "conn", None)
    with suppress(sqlite3.Error):  # It may be closed by now, or bound to another thread.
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


def code_of(graph: Any, where: str) -> str:
    """The project's code for a node: the functions that ask, the node itself, and its routers."""
    for prefix, level in _levels(graph):
        name = where.removeprefix(prefix)
        if where.startswith(prefix) and name in level.nodes:
            branches = level.builder.branches.get(name, {}) if hasattr(level, "builder") else {}
            node = level.nodes[name].bound
            functions = [*filter(calls_interrupt, filter(is_own_function, parts_of(node)))]
            functions += map(function_of, [node, *(branch.path for branch in branches.values())])
            return "\n".join(filter(None, dict.fromkeys(map(_source, functions))))
    return ""


def _source(function: Any) -> str:
    try:
        function = inspect.unwrap(getattr(function, "func", function))
        is_own = is_project_file(inspect.getfile(function))
        if is_own and function.__code__.co_name == WHOLE_FILE:
            return "".join(linecache.getlines(inspect.getfile(function)))
        return textwrap.dedent(inspect.getsource(function)) if is_own else ""
    except (AttributeError, OSError, TypeError):
        return ""
