"""What a graph needs in order to run, found in its code before anything is sent."""

import dis
import functools
import inspect
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from langchain_core.runnables import Runnable
from langchain_core.tools import BaseTool
from langgraph.graph import StateGraph
from langgraph.prebuilt import ToolNode
from langgraph.pregel import Pregel
from langgraph.pregel.protocol import PregelProtocol

from hitl_tui.runners.python import config_reads, private
from hitl_tui.runners.python.importing import is_project_file

MOST_OBJECTS = 20_000
ASKING = {"interrupt", "request_approval"}


@dataclass
class Needs:
    store: bool = False
    context: bool = False
    configurable: dict[str, str] = field(default_factory=dict)  # Each key, and who reads it.
    sync: bool = False  # True if a part of it works under `invoke`, but not under `ainvoke`.


def needs_of(graph: Any, factory: Any) -> Needs:
    needs, needs_async = Needs(), False
    for function in own_functions([graph, factory]):
        if any(config_reads.NAME in code.co_consts for code in _codes(function.__code__)):
            for key in config_reads.keys_read_by(function):
                needs.configurable.setdefault(key, function.__name__)
    for part in _parts(graph):
        if isinstance(part, FunctionType) and is_project_file(part.__code__.co_filename):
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
        elif _is_middleware(part):
            for hook in ("wrap_model_call", "wrap_tool_call"):
                needs.sync |= _overrides(part, hook) and not _overrides(part, f"a{hook}")
    needs.sync &= not needs_async
    return needs


def own_functions(start: Any) -> Iterator[FunctionType]:
    """The project's functions that this can reach, the nearest first."""
    for part in _parts(start):
        if isinstance(part, FunctionType) and is_project_file(part.__code__.co_filename):
            yield part


def calls_interrupt(function: FunctionType) -> bool:
    return any({*code.co_names, *code.co_freevars} & ASKING for code in _codes(function.__code__))


def can_relay_answer(node: Any) -> bool:
    """Whether the graphs that a node calls all run in this process, where an answer can follow."""
    kinds = {part if isinstance(part, type) else type(part) for part in _parts(node and node.bound)}
    graphs = [kind for kind in kinds if issubclass(kind, PregelProtocol | StateGraph)]
    return bool(graphs) and all(issubclass(kind, Pregel | StateGraph) for kind in graphs)


def tools_that_ask_first(node: Any) -> set[str]:
    return {p.name for p in _parts(node.bound) if isinstance(p, BaseTool) and asks_first(p)}


def asks_first(runnable: Any) -> bool:
    """Whether a tool or a node reaches its question on every path, so cannot have run unasked."""
    kinds = (getattr(runnable, kind, None) for kind in ("func", "coroutine", "afunc"))
    code = getattr(inspect.unwrap(next(filter(None, kinds), print)), "__code__", None)
    for instruction in dis.get_instructions(code) if code else ():
        is_name = instruction.opcode in dis.hasname or instruction.opcode in dis.hasfree
        if is_name and instruction.argval in ASKING:
            return True
        if instruction.opname.startswith(("POP_JUMP", "JUMP_IF", "FOR_ITER", "RETURN_VALUE")):
            return False
    return False


def _is_middleware(part: Any) -> bool:
    return any(base.__name__ == "AgentMiddleware" for base in type(part).__mro__)


def _overrides(middleware: Any, hook: str) -> bool:
    owner = next(base for base in type(middleware).__mro__ if hook in vars(base))
    return owner.__name__ != "AgentMiddleware"


def _codes(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _codes(constant)


def _runtime_reads(function: CodeType) -> Iterator[str]:
    """The attributes of the runtime that the code reads."""
    for code in _codes(function):
        if "get_store" in code.co_names:
            yield "store"
        before = ""
        for instruction in dis.get_instructions(code):
            is_runtime = "runtime" in before or "get_runtime" in code.co_names
            if instruction.opname == "LOAD_ATTR" and is_runtime:
                yield instruction.argval
            before = str(instruction.argval)


def _parts(graph: Any) -> Iterator[Any]:
    """The functions, tools and middleware that can be reached from a graph's nodes."""
    queue, seen = [graph], {id(graph)}
    for part in queue:
        yield part
        for inner in _inside(part):
            if id(inner) not in seen and len(queue) < MOST_OBJECTS:
                seen.add(id(inner))
                queue.append(inner)


def _is_own(thing: Any) -> bool:
    """Whether this is one of the project's modules or classes, or an object of such a class."""
    kind = type(thing)  # `isinstance` would run the code of a lazy proxy.
    if not issubclass(kind, ModuleType):
        thing = sys.modules.get((thing if issubclass(kind, type) else kind).__module__)
    return thing is not None and is_project_file(vars(thing).get("__file__") or "<none>")


def _member(owner: Any, name: str) -> Any:
    """An attribute, found without running any code."""
    member = inspect.getattr_static(owner, name, None)
    return member.__func__ if type(member) in (classmethod, staticmethod) else member


def _inside(part: Any) -> list[Any]:
    if isinstance(part, Pregel):
        return [piece for node in part.nodes.values() for piece in (node.bound, *node.writers)]
    if isinstance(part, list | tuple | dict):
        return [*(part.values() if isinstance(part, dict) else part)] if len(part) < 500 else []
    if isinstance(part, MethodType):
        return [part.__func__, part.__self__]
    if isinstance(part, functools.partial):
        return [part.func, part.args, part.keywords]
    if isinstance(part, FunctionType):
        found = []
        for cell in part.__closure__ or ():
            with suppress(ValueError):  # The variable was never assigned.
                found.append(cell.cell_contents)
        if is_project_file(part.__code__.co_filename):
            names = {name for code in _codes(part.__code__) for name in code.co_names}
            found += [part.__globals__.get(name) for name in names]
            # A function may be called through its module, its class or an object.
            owners = [*filter(_is_own, found)]
            found += [_member(owner, name) for owner in owners for name in {*names, "__init__"}]
        return [*found, getattr(part, "__wrapped__", None)]
    is_wrapper = callable(part) and not inspect.isclass(part)
    if isinstance(part, Runnable) or _is_middleware(part) or is_wrapper:
        methods = [m for m in vars(type(part)).values() if isinstance(m, FunctionType)]
        return [*getattr(part, "__dict__", {}).values(), *methods]
    return []
