"""Finds the functions, tools and objects that a graph's nodes can reach, without running any."""

import dis
import functools
import sys
from collections.abc import Iterator
from contextlib import suppress
from importlib.util import resolve_name
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from langchain_core.runnables import Runnable
from langgraph.pregel import Pregel

from hitl_tui.runners.python.importing import is_project_file

MOST_OBJECTS = 20_000
WHOLE_FILE = "<module>"  # The name of a stand-in for a file that has not been imported yet.


def parts_of(start: Any) -> Iterator[Any]:
    """The nearest come first."""
    queue, seen = [start], {id(start)}
    for part in queue:
        yield part
        for inner in _inside(part):
            if id(inner) not in seen and len(queue) < MOST_OBJECTS:
                seen.add(id(inner))
                queue.append(inner)


def function_of(runnable: Any) -> Any:
    """The function that a node or a tool wraps. None if it wraps none."""
    kinds = (getattr(runnable, kind, None) for kind in ("func", "coroutine", "afunc"))
    return next(filter(None, kinds), None)


def is_own_function(part: Any) -> bool:
    return type(part) is FunctionType and is_project_file(part.__code__.co_filename)


def codes_in(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from codes_in(constant)


def is_middleware(part: Any) -> bool:
    return any(base.__name__ == "AgentMiddleware" for base in type(part).__mro__)


def _inside(part: Any) -> list[Any]:
    if isinstance(part, Pregel):
        return [piece for node in part.nodes.values() for piece in (node.bound, *node.writers)]
    if isinstance(part, list | tuple | dict):
        return [*(part.values() if isinstance(part, dict) else part)] if len(part) < 500 else []
    if isinstance(part, MethodType):
        return [part.__func__, part.__self__]
    if isinstance(part, classmethod | staticmethod):
        return [part.__func__]
    if isinstance(part, property):
        return [part.fget]
    if isinstance(part, functools.partial):
        return [part.func, part.args, part.keywords]
    if isinstance(part, FunctionType):
        return _used_by(part)
    if isinstance(part, type):
        own = (base for base in part.__mro__ if _is_own(sys.modules.get(base.__module__)))
        return [member for base in own for member in vars(base).values()]
    kind = type(part)
    if isinstance(part, Runnable) or is_middleware(part) or callable(part):
        methods = [m for m in vars(kind).values() if isinstance(m, FunctionType)]
        return [*getattr(part, "__dict__", {}).values(), *methods, kind]
    if _is_own(sys.modules.get(kind.__module__)):
        return [*getattr(part, "__dict__", {}).values(), kind]
    return []


def _used_by(function: FunctionType) -> list[Any]:
    found = [getattr(function, "__wrapped__", None)]
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # The variable was never assigned.
            found.append(cell.cell_contents)
    if is_own_function(function):
        names = {name for code in codes_in(function.__code__) for name in code.co_names}
        found += [*map(function.__globals__.get, names), *_imported_by(function)]
        found += [function.__defaults__, function.__kwdefaults__]
        modules = {module for module in found if _is_own(module)}
        while modules:  # Of a module, only what the function names is in reach.
            members = [vars(module).get(name) for module in modules for name in names]
            modules = {m for m in members if _is_own(m) and all(m is not seen for seen in found)}
            found += members
    return found


def _is_own(module: Any) -> bool:
    is_module = isinstance(module, ModuleType)
    return is_module and is_project_file(vars(module).get("__file__") or "<none>")


def _imported_by(function: FunctionType) -> Iterator[Any]:
    """The modules that it imports as it runs, or stand-ins for those not yet imported."""
    for code in codes_in(function.__code__):
        steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
        for place in (n for n, step in enumerate(steps) if step.opname == "IMPORT_NAME"):
            level, members, name = (step.argval for step in steps[place - 2 : place + 1])
            with suppress(ImportError):
                name = resolve_name("." * level + name, function.__globals__.get("__package__"))
                for each in (name, *(f"{name}.{member}" for member in members or ())):
                    yield sys.modules.get(each) or _stand_in(each)


@functools.cache
def _stand_in(module: str) -> FunctionType | None:
    """A file's code as one function, which is never called. Importing it could have effects."""
    for folder in sys.path:
        stem = Path(folder, *module.split("."))
        for file, package in ((stem / "__init__.py", module), (stem.with_suffix(".py"), None)):
            if is_project_file(str(file)) and file.is_file():
                with suppress(SyntaxError, ValueError):
                    code = compile(file.read_bytes(), str(file), "exec")
                    return FunctionType(code, {"__package__": package or module.rpartition(".")[0]})
    return None
