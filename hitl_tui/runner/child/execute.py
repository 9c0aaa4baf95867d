"""Carries out one job, and says how it ended."""

import asyncio
import traceback
from typing import Any

from langgraph.errors import GraphDrained, is_invalid_resume
from langgraph.types import Command

from hitl_tui.model import Outcome, Result
from hitl_tui.runner.child.importing import is_project_file, one_line_of
from hitl_tui.runner.child.run import RUNS, Abort, Run, current
from hitl_tui.runner.child.saver import GuardedSaver
from hitl_tui.runner.child.stopping import stop

NOT_ASKED = (
    "The node ran again without asking, so the decision was not used."
    " Nothing after that node was run."
)
NOT_RUN = "The graph stopped again before the node, so nothing was run."


async def execute(
    run: Run, graph: Any, saver: GuardedSaver, config: Any, context: Any, sync: bool
) -> Result:
    RUNS[run.job.thread_id] = run
    current.set(run)
    graph.checkpointer = saver
    try:
        run.task = asyncio.ensure_future(_act(run, graph, saver, config, context, sync))
        await run.task
        with run.storing():
            await saver.database.call(saver.check_alone)
    except BaseException as error:
        run.error = error
    finally:
        # When it cancels a node, LangGraph abandons the node's thread.
        await asyncio.gather(*map(asyncio.wrap_future, run.threads.copy()), return_exceptions=True)
        del RUNS[run.job.thread_id]
    return _result_of(run)


def _result_of(run: Run) -> Result:
    error = run.error
    has_failed = error and not isinstance(error, Abort | GraphDrained | asyncio.CancelledError)
    outcome, detail = _outcome_of(run)
    if outcome in ("refused", "stale") and (run.delivered or run.ran):
        outcome = "failed"  # it is too late to say that nothing was sent
    result = Result(outcome=outcome, detail=detail, ran=run.ran, delivered=run.delivered)
    if error and has_failed and outcome in ("failed", "unconfirmed"):
        result.traceback = traceback_of(error)
    result.step_failed = outcome == "failed"
    return result


def _outcome_of(run: Run) -> tuple[Outcome, str]:
    error, kind = run.error, run.job.action.kind
    is_cancelled = isinstance(error, GraphDrained | asyncio.CancelledError)
    if run.verdict and (run.verdict[0] == "collided" or not run.loss):
        return run.verdict
    # Starting a run is no decision, so there is none to be in doubt about.
    if is_cancelled and (kind == "start" or not run.loss):
        return "cancelled", ""
    if run.loss:
        cause = f" {one_line_of(error)}" if error and not is_cancelled else ""
        return "unconfirmed", run.loss + cause
    if error and is_invalid_resume(error):
        return "refused", f"The graph did not accept the value: {error}"
    if error:
        is_untouched = kind == "resume" and not run.has_begun
        return "refused" if is_untouched else "failed", one_line_of(error)
    if run.halted or (kind in ("resume", "refuse tools") and not run.delivered):
        return "not delivered", NOT_ASKED
    if run.decided_keys and not (run.delivered or run.ran):
        return "not delivered", NOT_RUN
    return "stopped" if kind == "stop" else "finished", ""


async def _act(run: Run, graph: Any, saver: Any, config: Any, context: Any, sync: bool) -> None:
    job, action = run.job, run.job.action
    if action.kind == "stop":
        return await asyncio.to_thread(stop, run, graph, saver, config)
    value: Any = Command(update=action.update) if action.update else None
    if action.kind == "start":
        value = action.value
    elif action.kind == "resume" and job.pause:
        value = Command(resume={job.pause.interrupt_id: action.value}, update=action.update)
    elif action.kind == "fork":
        config["configurable"] |= {"checkpoint_ns": "", "checkpoint_id": action.checkpoint_id}
    options = {
        "context": context,
        "durability": "sync",
        "control": run.control,
        "stream_mode": ["messages"] if job.tokens else [],
        "subgraphs": job.tokens,
    }

    def show(chunk: Any) -> None:
        message = chunk[-1][0]
        if message.type in ("ai", "AIMessageChunk") and message.text:
            run.emit("token", str(message.text))

    if sync:
        await asyncio.to_thread(lambda: [*map(show, graph.stream(value, config, **options))])
    else:
        async for chunk in graph.astream(value, config, **options):
            show(chunk)
    return None


def traceback_of(error: BaseException) -> str:
    """From the user's first frame on; those above it are LangGraph's and ours."""
    first = error.__traceback__
    while first and not is_project_file(first.tb_frame.f_code.co_filename):
        first = first.tb_next
    lines = traceback.format_exception(type(error), error, first or error.__traceback__)
    return "".join(lines).encode(errors="backslashreplace").decode()
