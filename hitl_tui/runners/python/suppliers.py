"""The project's functions that work out a thread's `context` or `configurable`."""

import contextvars
import inspect
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from typing import Any, NamedTuple

from hitl_tui.model import Refused
from hitl_tui.runners.python.importing import explain
from hitl_tui.runners.python.threads import call_sync

ARGUMENTS = ("thread_id", "metadata", "state")


class ThreadFacts(NamedTuple):
    id: str
    metadata: dict[str, Any]  # All that its latest checkpoint has. A new thread has none.
    read_state: Callable[[], Awaitable[Any]]


def arguments_of(spec: str, supplier: Any) -> list[str]:
    """The names that a function takes. It is refused if it needs any other."""
    if not callable(supplier):
        return []
    # A class is given nothing, since its field `state` is unlikely to mean the graph's.
    offered, names = () if inspect.isclass(supplier) else ARGUMENTS, []
    for name, parameter in inspect.signature(supplier).parameters.items():
        if parameter.kind is parameter.VAR_KEYWORD:
            return list(offered)
        if name in offered:
            names.append(name)
        elif parameter.default is parameter.empty and parameter.kind != parameter.VAR_POSITIONAL:
            how = f"Name a function that takes only some of {', '.join(ARGUMENTS)}."
            raise Refused(f"{spec} needs the argument {name}, which hitl-tui cannot give. {how}")
    return names


async def supply(
    spec: str, supplier: Any, given: dict[str, Any], kind: Any, stack: AsyncExitStack
) -> Any:
    """What a function gives. A context manager stays open on `stack`, unless it is a `kind`."""
    if not callable(supplier):
        return supplier
    try:
        value = await call_sync(supplier, **given)
        value = await value if inspect.isawaitable(value) else value
        if inspect.isclass(kind) and kind in type(value).__mro__:
            return value
        if hasattr(value, "__aenter__"):
            return await stack.enter_async_context(value)
        return await _enter(value, stack) if hasattr(value, "__enter__") else value
    except Exception as error:
        raise Refused(f"{spec} failed: {explain(error)}") from None


async def _enter(manager: Any, stack: AsyncExitStack) -> Any:
    """The context variables that it sets, such as a tracer's, reach the run."""
    variables = contextvars.copy_context()
    value = await call_sync(variables.run, manager.__enter__)
    stack.push_async_exit(lambda *error: call_sync(variables.run, manager.__exit__, *error))
    for variable, content in variables.items():
        variable.set(content)
    return value
