"""Guards on tool calls: one that has finished is not made again when its task runs again."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from langgraph.config import get_config

from hitl_tui.runners.python.attempt import attempt_of, in_call
from hitl_tui.runners.python.run import Hook


@contextmanager
def _tool_call(kwargs: dict[str, Any]) -> Iterator[list[Any]]:
    """Yields `[result]` if the call ran before. Otherwise yields `[]`, to put the result in."""
    call_id = kwargs.get("tool_call_id")
    attempt = attempt_of(kwargs.get("config")) if call_id else None
    if attempt is None or call_id is None:
        yield []
        return
    attempt.keep_gate()
    attempt.made_calls = True
    if call_id in attempt.earlier_results:
        yield [attempt.earlier_results[call_id]]
        return
    token = in_call.set((attempt.task.id, call_id))
    result: list[Any] = []
    try:
        yield result
    finally:
        in_call.reset(token)
    attempt.keep_result(call_id, result[0])


def run_tool(real: Hook) -> Hook:
    def run(*args: Any, **kwargs: Any) -> Any:
        with _tool_call(kwargs) as result:
            if not result:
                result.append(real(*args, **kwargs))
            return result[0]

    return run


def arun_tool(real: Hook) -> Hook:
    async def arun(*args: Any, **kwargs: Any) -> Any:
        with _tool_call(kwargs) as result:
            if not result:
                result.append(await real(*args, **kwargs))
            return result[0]

    return arun


def track_tool(real: Hook) -> Hook:
    async def arun_one(*args: Any, **kwargs: Any) -> Any:
        attempt, task = attempt_of(get_config()), asyncio.current_task()
        if attempt and task:
            attempt.tool_runs.add(task)
        return await real(*args, **kwargs)

    return arun_one
