"""Guards on each task: only the decided one runs, and its answer reaches only what was shown."""

import asyncio
import itertools
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, nullcontext
from dataclasses import replace
from typing import Any

from langgraph.config import get_config
from langgraph.constants import TAG_HIDDEN
from langgraph.errors import GraphBubbleUp, GraphInterrupt

from hitl_tui.checkpoints.names import CONTROL, ERROR, INTERRUPT
from hitl_tui.runners.python import private
from hitl_tui.runners.python.attempt import Attempt, attempt_of, keys_of, place_of
from hitl_tui.runners.python.run import Hook, Run, run_of
from hitl_tui.runners.python.tools import refusals

SIBLING_SECONDS = 60  # The wait has a limit, as a sibling may be waiting for the failed node.


def bind_answer(real: Hook) -> Hook:
    def interrupt(value: Any, **options: Any) -> Any:
        config = get_config()
        attempt = attempt_of(config)
        if attempt is None:
            return real(value, **options)
        return attempt.ask(real, config["configurable"], value, **options)

    return interrupt


def run_task(real: Hook) -> Hook:
    def run(task: Any, *args: Any, **kwargs: Any) -> Any:
        with _guarded(task) as task:
            return real(task, *args, **kwargs)

    return run


def arun_task(real: Hook) -> Hook:
    async def arun(task: Any, *args: Any, **kwargs: Any) -> Any:
        async with _beside_siblings(task):
            with _guarded(task) as task:
                try:
                    return await real(task, *args, **kwargs)
                except Exception:
                    # A ToolNode raises at its first pause, and leaves its other tools running.
                    attempt = attempt_of(task.config)
                    if attempt and attempt.task.id == task.id and attempt.tool_runs:
                        await asyncio.wait(attempt.tool_runs)
                    raise

    return arun


def next_try(real: Hook) -> Hook:
    """A retry policy's next try must go on with the subgraph that was answered.

    LangGraph would start a new one, whose copy of the question no later resume can reach.
    """

    def reset(config: Any) -> Any:
        config, attempt = real(config), attempt_of(config)
        keys = keys_of(attempt.task, place_of(attempt.task)[1]) if attempt else set()
        if attempt and attempt.run.enclosing_keys & keys:
            scratchpad = config["configurable"][private.SCRATCHPAD]
            private.set_counter(scratchpad, "subgraph_counter", itertools.count().__next__)
        return config

    return reset


@asynccontextmanager
async def _beside_siblings(task: Any) -> AsyncIterator[None]:
    """A node's failure waits for the others of its step. LangGraph would cancel them half-way."""
    run = run_of(task.config)
    if run is None:
        yield
        return
    running = run.in_progress.setdefault(place_of(task)[1], set())
    running.add(done := asyncio.get_running_loop().create_future())
    try:
        try:
            yield
        finally:
            running.remove(done)
            done.set_result(None)
    except Exception as error:
        # The failure of a @task goes to its caller, which may catch it.
        if running and not (isinstance(error, GraphBubbleUp) or _is_call(task)):
            await asyncio.wait(running, timeout=SIBLING_SECONDS)
        raise


def _is_call(task: Any) -> bool:
    return isinstance(task.path[1], tuple)


@contextmanager
def _guarded(task: Any) -> Iterator[Any]:
    run = run_of(task.config)
    if run is None:
        yield task
        return
    step = place_of(task)[1]
    keys = keys_of(task, step)
    _hold(run, task, keys)
    run.has_begun = True
    is_decided = bool(keys & run.decided_keys)
    caller = run.unsaved_steps.get(step)
    attempt = run.attempts[task.id] = caller or Attempt(run, task)
    if caller:
        caller.take_relayed_answer()
    is_shown = TAG_HIDDEN not in (task.config.get("tags") or ())
    if keys & set(run.job.action.tasks):
        task, is_shown = _refusing(run, attempt), False
    elif is_decided and run.job.action.kind == "continue":
        run.delivered = True
        if task.id in run.job.unrouted:
            task = _routing_only(run, task)
    if is_shown:
        run.emit("started", task.name)
    try:
        with _watched(run, task), nullcontext() if caller else attempt.running():
            yield task
    finally:
        run.attempts.pop(task.id, None)
    if is_shown:
        run.ran.append(task.name)
        run.emit("ran", task.name)
    # The node got past its question without an answer, so nobody has approved what follows.
    if not run.delivered and (is_decided or keys & run.enclosing_keys or attempt.is_asker(task)):
        run.halted = True


@contextmanager
def _watched(run: Run, task: Any) -> Iterator[None]:
    """If the run loses a result, this task stores no error, so that a retry needs force."""
    try:
        yield
    except asyncio.CancelledError:
        run.silent.add(task.id)
        run.lose(f"{task.name} was cancelled while it ran.")
        raise
    except Exception:
        if run.loss:
            run.silent.add(task.id)
        raise
    except (SystemExit, KeyboardInterrupt) as error:
        raise RuntimeError(f"The node raised {error!r}") from error


def _hold(run: Run, task: Any, keys: set[str]) -> None:
    """Raise, in place of running a task that this decision is not about."""
    stored = dict(run.stored.get(task.id, ()))
    if run.halted or keys & run.job.held or _waits_out_of_sight(run, keys, stored):
        run.silent.add(task.id)
        raise GraphInterrupt(() if run.halted else tuple(stored.get(INTERRUPT, ())))
    pause = run.pause
    if pause and ERROR in stored and _is_call(task):
        # A @task that failed before fails again without running, unless its caller is retried.
        mine = [*pause.within, *pause.tasks]
        retries_caller = run.job.action.kind == "continue" and not any(t.is_call for t in mine)
        if not retries_caller and all(t.id != task.id for t in mine):
            run.silent.add(task.id)
            raise _rebuilt(str(stored[ERROR]))


def _waits_out_of_sight(run: Run, keys: set[str], stored: dict[str, Any]) -> bool:
    """Whether this task waits on another question, in a subgraph that has its own thread."""
    pause = run.pause
    if not (pause and pause.is_relayed and INTERRUPT in stored):
        return False
    if run.job.action.kind != "resume" or keys & run.enclosing_keys:
        return False
    return all(question.id != pause.interrupt_id for question in stored[INTERRUPT])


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


def _with_body(task: Any, body: Hook, writers: Any) -> Any:
    node = private.RunnableCallable(body, trace=False)
    return replace(task, proc=private.RunnableSeq(node, *writers))


def _refusing(run: Run, attempt: Attempt) -> Any:
    task, has_begun = attempt.task, bool(run.pause and run.pause.started)
    output = refusals(task, run.job.action.message, attempt.results, has_begun)
    if output is None:
        run.abort("not delivered", f"{task.name} was given no tool calls.")
    run.delivered = True
    return _with_body(task, lambda _: output, task.writers)


def _routing_only(run: Run, task: Any) -> Any:
    """The node has had its effect, and its output is stored: only its router runs again."""
    routers = [writer for writer in task.writers if not isinstance(writer, private.ChannelWrite)]
    output = [write for write in run.stored[task.id] if write[0] not in CONTROL]

    def restore(_: Any) -> dict[str, Any]:
        task.writes.extend(output)
        return {}

    return _with_body(task, restore, routers) if routers else task
