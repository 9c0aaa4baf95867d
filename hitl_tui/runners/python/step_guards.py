"""Guards on each step of a graph: its tasks, its cache, and its checkpoint's id."""

import contextvars
from collections.abc import Generator
from typing import Any

from hitl_tui.checkpoints.names import INTERRUPT
from hitl_tui.runners.python import private
from hitl_tui.runners.python.attempt import keys_of
from hitl_tui.runners.python.checkpoint_ids import CheckpointIds
from hitl_tui.runners.python.run import Hook, Run, run_of

_ids: contextvars.ContextVar[CheckpointIds | None] = contextvars.ContextVar("ids", default=None)


class _NothingToSave:
    """LangGraph waits for each step's save, and crashes in a subgraph that has no checkpointer."""

    def result(self) -> None:
        return None

    def __await__(self) -> Generator[None, None, None]:
        yield from ()


def _run_of_loop(loop: Any) -> Run | None:
    return run_of(loop.config, loop.checkpointer)


def check_fit(real: Hook) -> Hook:
    """The decided task must still be in the code."""

    def prepare(checkpoint: Any, *args: Any, **kwargs: Any) -> Any:
        tasks, run = real(checkpoint, *args, **kwargs), run_of(args[4], kwargs["checkpointer"])
        if run and run.pause:
            found = {key: t.id for t in tasks.values() for key in keys_of(t, checkpoint["id"])}
            for task in (*run.pause.within, *run.pause.tasks):
                expected = task.checkpoint_id == checkpoint["id"] and task.key != task.id
                # LangGraph would find nothing to do here, and go on as if it had been approved.
                if expected and (task.key not in found or task.id not in (None, found[task.key])):
                    why = f"The code no longer fits at {task.node}. Put it back to go on."
                    run.abort("refused", why, "cannot_resume")
        return tasks

    return prepare


def begin_step(real: Hook) -> Hook:
    def tick(loop: Any) -> bool:
        has_tasks: bool = real(loop)
        if loop.checkpointer is None:
            setattr(loop, private.PENDING_SAVE, _NothingToSave())
        if has_tasks and (run := _run_of_loop(loop)):
            _note_unsaved_step(run, loop)
            _keep_finished_handlers(loop)
        return has_tasks

    return tick


def _note_unsaved_step(run: Run, loop: Any) -> None:
    """A subgraph with no checkpointer starts afresh each time, like the body of its caller.

    So its questions count as the caller's own, and are answered from the caller's rows.
    """
    caller_id = loop.config["configurable"].get(private.TASK_ID)
    caller = run.attempts.get(caller_id)
    if caller and (loop.checkpointer is None or caller.task.id != caller_id):
        run.unsaved_steps[loop.checkpoint["id"]] = caller


def _keep_finished_handlers(loop: Any) -> None:
    """On a resume, LangGraph would run every error handler of the step again, finished or not."""
    handlers = {id: t for id, t in loop.tasks.items() if "node_error_handler" in t.path}
    if handlers and not loop.is_replaying:
        private.keep_finished(loop, handlers)


def before_tasks(real: Hook) -> Hook:
    """Looking in the cache is the last thing that a step does before its tasks run."""

    def match(loop: Any) -> Any:
        if saving := _fork_being_saved(loop):
            saving.result()
        _bypass_cache(loop)
        return _note_hits(loop, real(loop))

    return match


def abefore_tasks(real: Hook) -> Hook:
    async def match(loop: Any) -> Any:
        if saving := _fork_being_saved(loop):
            await saving
        _bypass_cache(loop)
        return _note_hits(loop, await real(loop))

    return match


def _fork_being_saved(loop: Any) -> Any:
    """LangGraph would start a fork's nodes first, and a crash would then leave no sign of them."""
    is_fork = loop.checkpoint_metadata.get("source") == "fork" and _run_of_loop(loop)
    return getattr(loop, private.PENDING_SAVE, None) if is_fork else None


def _bypass_cache(loop: Any) -> None:
    """A cached result would answer a question with another thread's answer, past every guard.

    Without its key a task is not written to the cache either, so our answer serves one pause.
    """
    run = _run_of_loop(loop) if loop.cache is not None else None
    if run is None:
        return
    spared = run.job.held | {*run.job.action.tasks} | run.enclosing_keys
    # A node that was cut short may have asked, though its question was never stored.
    if run.pause and not run.job.is_breakpoint:
        spared |= run.decided_keys
    for task in loop.tasks.values():
        has_asked = any(channel == INTERRUPT for channel, _ in run.stored.get(task.id, ()))
        is_unsaved = loop.checkpoint["id"] in run.unsaved_steps and not run.delivered
        if has_asked or is_unsaved or run.halted or spared & keys_of(task, loop.checkpoint["id"]):
            object.__setattr__(task, "cache_key", None)


def _note_hits(loop: Any, tasks: Any) -> Any:
    """After a breakpoint, a result from the cache is how the application would go on too."""
    run = _run_of_loop(loop) if tasks else None
    if run and any(run.decided_keys & keys_of(task, loop.checkpoint["id"]) for task in tasks):
        run.delivered = True
    return tasks


def choose_ids(real: Hook) -> Hook:
    """A node may run other graphs, on savers of their own. Those keep LangGraph's ids."""

    def put_checkpoint(loop: Any, *args: Any) -> None:
        run = _run_of_loop(loop)
        token = _ids.set(run.ids if run else None)
        try:
            real(loop, *args)
        finally:
            _ids.reset(token)

    return put_checkpoint


def give_id(real: Hook) -> Hook:
    def create_checkpoint(*args: Any, id: str | None = None, **kwargs: Any) -> Any:
        ids = _ids.get()
        return real(*args, id=id or (ids and ids.next()), **kwargs)

    return create_checkpoint
