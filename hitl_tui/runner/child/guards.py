"""Every hook into LangGraph. They are installed before the user's code is imported.

- `interrupt`: an answer reaches only the payload that was shown.
- `run_with_retry`: only the decided task runs.
- `prepare_next_tasks`: the decided task still exists in the code.
- `BaseTool.run` and `ToolNode._arun_one`: a tool call that has finished is not made again.
- `PregelLoop`: a module runs no graph on a real database while it is being imported.
"""

import asyncio
import functools
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import langgraph.types
from langchain_core.tools import BaseTool
from langgraph._internal._runnable import RunnableCallable, RunnableSeq
from langgraph.config import get_config
from langgraph.constants import TAG_HIDDEN
from langgraph.errors import GraphInterrupt
from langgraph.prebuilt import ToolNode
from langgraph.pregel import _loop, _runner
from langgraph.pregel._write import ChannelWrite

from hitl_tui.model import task_key
from hitl_tui.runner.child.attempt import Attempt, in_call, place_of
from hitl_tui.runner.child.describe import is_lasting
from hitl_tui.runner.child.importing import RunsOnImport
from hitl_tui.runner.child.run import Run, run_of
from hitl_tui.runner.child.tools import refusals
from hitl_tui.sources.rows import CONTROL, ERROR, INTERRUPT, START

Hook = Callable[..., Any]


def install() -> None:
    for owner, name, hook in (
        (langgraph.types, "interrupt", _interrupt),
        (_runner, "run_with_retry", _run_task),
        (_runner, "arun_with_retry", _arun_task),
        (_loop, "prepare_next_tasks", _prepare_tasks),
        (_loop.PregelLoop, "__init__", _begin_loop),
        (BaseTool, "run", _run_tool),
        (BaseTool, "arun", _arun_tool),
        (ToolNode, "_arun_one", _track_tool),
    ):
        real = getattr(owner, name)
        setattr(owner, name, functools.wraps(real)(hook(real)))


def _attempt_of(config: Any) -> Attempt | None:
    run = run_of(config)
    return run.attempts.get(config["configurable"].get("__pregel_task_id")) if run else None


def _interrupt(real: Hook) -> Hook:
    def interrupt(value: Any, **options: Any) -> Any:
        config = get_config()
        attempt = _attempt_of(config)
        if attempt is None:
            return real(value, **options)
        return attempt.ask(real, config["configurable"]["__pregel_scratchpad"], value, **options)

    return interrupt


def _begin_loop(real: Hook) -> Hook:
    def begin(*args: Any, **kwargs: Any) -> None:
        is_import = threading.current_thread() is threading.main_thread()  # see server.py
        if is_import and is_lasting(kwargs["checkpointer"]):
            raise RunsOnImport
        real(*args, **kwargs)

    return begin


def _prepare_tasks(real: Hook) -> Hook:
    def prepare(checkpoint: Any, *args: Any, **kwargs: Any) -> Any:
        tasks, run = real(checkpoint, *args, **kwargs), run_of(args[4])
        if run and run.pause:
            found = {key: t.id for t in tasks.values() for key in _keys(t, checkpoint["id"])}
            for task in (*run.pause.within, *run.pause.tasks):
                expected = task.checkpoint_id == checkpoint["id"] and task.key != task.id
                # LangGraph would find nothing to do here, and go on as if it had been approved.
                if expected and (task.key not in found or task.id not in (None, found[task.key])):
                    way_on = "Put the code back, or reject the pause with --stop."
                    run.abort("refused", f"The code no longer fits at {task.node}. {way_on}")
        return tasks

    return prepare


def _keys(task: Any, checkpoint_id: str) -> set[str]:
    """The names that the desk may have for a task."""
    keys = {task.id}
    if not isinstance(task.path[1], tuple) and "node_error_handler" not in task.path:
        keys.add(task_key(checkpoint_id, task.path[1]))
        if START in task.triggers:
            keys.add(task_key(checkpoint_id, START))
    return keys


def _run_task(real: Hook) -> Hook:
    def run_task(task: Any, *args: Any, **kwargs: Any) -> Any:
        with _guarded(task) as task:
            return real(task, *args, **kwargs)

    return run_task


def _arun_task(real: Hook) -> Hook:
    async def arun_task(task: Any, *args: Any, **kwargs: Any) -> Any:
        with _guarded(task) as task:
            try:
                return await real(task, *args, **kwargs)
            except Exception:
                # A ToolNode raises at its first pause, and leaves its other tools running.
                attempt = _attempt_of(task.config)
                if attempt and attempt.tool_runs:
                    await asyncio.wait(attempt.tool_runs)
                raise

    return arun_task


@contextmanager
def _guarded(task: Any) -> Iterator[Any]:
    run = run_of(task.config)
    if run is None:
        yield task
        return
    keys = _keys(task, place_of(task)[1])
    _hold(run, task, keys)
    pause, kind = run.pause, run.job.action.kind
    is_decided = bool(pause and any(t.key in keys for t in pause.tasks))
    encloses = bool(pause and any(t.key in keys for t in pause.within))
    attempt = run.attempts[task.id] = Attempt(run, task)
    is_shown = TAG_HIDDEN not in (task.config.get("tags") or ())
    if keys & set(run.job.action.tasks):
        task, is_shown = _refusing(run, attempt), False
    elif is_decided and kind == "continue":
        run.delivered = True
        if task.id in run.job.unrouted:
            task = _routing_only(run, task)
    if is_shown:
        run.emit("started", task.name)
    try:
        yield task
    except GraphInterrupt as raised:
        attempt.store_results()
        # Other questions that come through here belong to the tasks below.
        if attempt.paused and attempt.paused in raised.args[0]:
            raise attempt.pause_again() from None
        raise
    except Exception:
        attempt.store_results()
        raise
    except (SystemExit, KeyboardInterrupt) as error:
        raise RuntimeError(f"The node raised {error!r}") from error
    finally:
        run.attempts.pop(task.id, None)
    _keep_gate(run, task)
    if is_shown:
        run.ran.append(task.name)
        run.emit("ran", task.name)
    # The node got past its question without an answer, so nobody has approved what follows.
    if (is_decided or encloses) and not run.delivered:
        run.halted = True


def _keep_gate(run: Run, task: Any) -> None:
    """If it were stored as done, the application's next resume would run the call unapproved."""
    if run.job.is_gate and run.decides(task.id, "resume") and not run.delivered:
        run.silent.add(task.id)
        run.abort(
            "refused",
            f"{run.job.graph} does not ask about this call: it is not this thread's graph, or its"
            " interrupt_on has changed. Name the right one with --graph, or reject with --stop.",
        )


def _hold(run: Run, task: Any, keys: set[str]) -> None:
    """Raise, in place of running a task that this decision is not about."""
    stored = dict(run.stored.get(task.id, ()))
    if run.halted or keys & run.job.held:
        run.silent.add(task.id)
        raise GraphInterrupt(() if run.halted else tuple(stored.get(INTERRUPT, ())))
    pause = run.pause
    if pause and ERROR in stored and isinstance(task.path[1], tuple):
        # A @task that failed before fails again without running, unless its caller is retried.
        mine = [*pause.within, *pause.tasks]
        retries_caller = run.job.action.kind == "continue" and not any(t.is_call for t in mine)
        if not retries_caller and all(t.id != task.id for t in mine):
            run.silent.add(task.id)
            raise _rebuilt(str(stored[ERROR]))


def _rebuilt(text: str) -> Exception:
    """An exception like the one whose repr was stored, so that the same `except` catches it."""
    name, kinds = text.partition("(")[0], [Exception]
    for kind in kinds:
        if kind.__name__ == name:
            break
        kinds += type.__subclasses__(kind)
    else:
        kind = Exception
    members: dict[str, Any] = {"__repr__": lambda _: text, "__str__": lambda _: text}
    members["__init__"] = lambda self, *args: None
    error: Exception = type(name, (kind,), members)()
    return error


def _standing_in(task: Any, stand_in: Hook, writers: Any) -> Any:
    return replace(task, proc=RunnableSeq(RunnableCallable(stand_in, trace=False), *writers))


def _refusing(run: Run, attempt: Attempt) -> Any:
    task, has_begun = attempt.task, bool(run.pause and run.pause.started)
    output = refusals(task, run.job.action.message, attempt.results, has_begun)
    if output is None:
        run.abort("not delivered", f"{task.name} was given no tool calls.")
    run.delivered = True
    return _standing_in(task, lambda _: output, task.writers)


def _routing_only(run: Run, task: Any) -> Any:
    """The node has had its effect, and its output is stored: only its router runs again."""
    routers = [writer for writer in task.writers if not isinstance(writer, ChannelWrite)]
    output = [write for write in run.stored[task.id] if write[0] not in CONTROL]

    def restore(_: Any) -> dict[str, Any]:
        task.writes.extend(output)
        return {}

    return _standing_in(task, restore, routers) if routers else task


@contextmanager
def _tool_call(kwargs: dict[str, Any]) -> Iterator[list[Any]]:
    """Yields a list that holds the call's result if it has one already, and else takes it."""
    call_id = kwargs.get("tool_call_id")
    attempt = _attempt_of(kwargs.get("config")) if call_id else None
    if attempt is None or call_id is None:
        yield []
        return
    _keep_gate(attempt.run, attempt.task)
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


def _run_tool(real: Hook) -> Hook:
    def run(*args: Any, **kwargs: Any) -> Any:
        with _tool_call(kwargs) as result:
            if not result:
                result.append(real(*args, **kwargs))
            return result[0]

    return run


def _arun_tool(real: Hook) -> Hook:
    async def arun(*args: Any, **kwargs: Any) -> Any:
        with _tool_call(kwargs) as result:
            if not result:
                result.append(await real(*args, **kwargs))
            return result[0]

    return arun


def _track_tool(real: Hook) -> Hook:
    async def arun_one(*args: Any, **kwargs: Any) -> Any:
        attempt, task = _attempt_of(get_config()), asyncio.current_task()
        if attempt and task:
            attempt.tool_runs.add(task)
        return await real(*args, **kwargs)

    return arun_one
