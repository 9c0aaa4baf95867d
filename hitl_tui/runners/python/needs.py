"""What a graph needs in order to run, found in its code before anything is sent."""

import dis
import inspect
import sqlite3
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from types import CodeType, FunctionType
from typing import Any

from langchain_core.tools import BaseTool
from langgraph.graph import StateGraph
from langgraph.prebuilt import ToolNode
from langgraph.pregel import Pregel
from langgraph.pregel.protocol import PregelProtocol

from hitl_tui.runners.python import config_reads, private
from hitl_tui.runners.python.reach import (
    WHOLE_FILE,
    codes_in,
    function_of,
    is_middleware,
    is_own_function,
    parts_of,
)

ASKING = {"interrupt", "request_approval"}


@dataclass
class Needs:
    store: bool = False
    context: bool = False
    # For each section of the config: the keys that are read, each with who reads it.
    config: dict[str, dict[str, str]] = field(default_factory=dict)
    importing_thread: bool = False  # It uses something that works on no other thread.
    sync: bool = False  # True if a part of it works under `invoke`, but not under `ainvoke`.


def needs_of(graph: Any, factory: Any) -> Needs:
    needs, needs_async = Needs(), False
    for function in filter(is_own_function, parts_of([graph, factory])):
        _note_config_reads(needs, function)
    for part in parts_of(graph):
        if isinstance(part, sqlite3.Connection):
            needs.importing_thread |= _is_bound_to_another_thread(part)
        elif is_own_function(part):
            read = set(_runtime_reads(part.__code__))
            needs.store |= "store" in read
            needs.context |= "context" in read
        elif isinstance(part, ToolNode):
            needs.store |= any(args.store for args in getattr(part, private.INJECTED_ARGS).values())
        elif isinstance(part, private.RunnableCallable):
            needs_async |= part.func is None
            needs.store |= "store" in part.func_accepts
        elif isinstance(part, BaseTool):
            needs_async |= getattr(part, "func", True) is None
        elif is_middleware(part):
            for hook in ("wrap_model_call", "wrap_tool_call"):
                needs.sync |= _overrides(part, hook) and not _overrides(part, f"a{hook}")
    needs.sync &= not needs_async
    return needs


def _note_config_reads(needs: Needs, function: FunctionType) -> None:
    code = function.__code__
    reader = Path(code.co_filename).name if code.co_name == WHOLE_FILE else function.__name__
    for section in config_reads.SECTIONS:
        if any(section in each.co_consts for each in codes_in(code)):
            for key in config_reads.keys_read_by(function, section):
                needs.config.setdefault(section, {}).setdefault(key, reader)


def _is_bound_to_another_thread(connection: sqlite3.Connection) -> bool:
    try:
        connection.cursor()
    except sqlite3.ProgrammingError:
        return True
    return False


def calls_interrupt(function: FunctionType) -> bool:
    return any({*code.co_names, *code.co_freevars} & ASKING for code in codes_in(function.__code__))


def can_relay_answer(node: Any) -> bool:
    """Whether the graphs that a node calls all run in this process, where an answer can follow."""
    kinds = {
        part if isinstance(part, type) else type(part) for part in parts_of(node and node.bound)
    }
    graphs = [kind for kind in kinds if issubclass(kind, PregelProtocol | StateGraph)]
    return bool(graphs) and all(issubclass(kind, Pregel | StateGraph) for kind in graphs)


def tools_that_ask_first(node: Any) -> set[str]:
    return {p.name for p in parts_of(node.bound) if isinstance(p, BaseTool) and asks_first(p)}


def asks_first(runnable: Any) -> bool:
    """Whether a tool or a node reaches its question on every path, so cannot have run unasked."""
    code = getattr(inspect.unwrap(function_of(runnable) or print), "__code__", None)
    for instruction in dis.get_instructions(code) if code else ():
        is_name = instruction.opcode in dis.hasname or instruction.opcode in dis.hasfree
        if is_name and instruction.argval in ASKING:
            return True
        if instruction.opname.startswith(("POP_JUMP", "JUMP_IF", "FOR_ITER", "RETURN_VALUE")):
            return False
    return False


def _overrides(middleware: Any, hook: str) -> bool:
    owner = next(base for base in type(middleware).__mro__ if hook in vars(base))
    return owner.__name__ != "AgentMiddleware"


def _runtime_reads(function: CodeType) -> Iterator[str]:
    """The attributes of the runtime that the code reads."""
    for code in codes_in(function):
        if "get_store" in code.co_names:
            yield "store"
        before = ""
        for instruction in dis.get_instructions(code):
            is_runtime = "runtime" in before or "get_runtime" in code.co_names
            if instruction.opname in ("LOAD_ATTR", "LOAD_CONST") and is_runtime:
                yield str(instruction.argval)
            before = str(instruction.argval)
