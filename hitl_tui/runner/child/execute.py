"""Carries out one job, and says how it ended."""

import asyncio
import traceback
from typing import Any

from langgraph.constants import END
from langgraph.errors import GraphDrained, is_invalid_resume
from langgraph.types import Command

from hitl_tui.model import Result
from hitl_tui.runner.child.importing import is_project_file
from hitl_tui.runner.child.run import RUNS, Abort, Run, current
from hitl_tui.runner.child.saver import GuardedSaver
from hitl_tui.sources.rows import REJECTED, REJECTED_BY

NOT_ASKED = (
    "The node ran again without asking, so the decision was not used."
    " Nothing after that node was run."
)


async def execute(
    run: Run, graph: Any, saver: GuardedSaver, config: Any, context: Any, sync: bool
) -> Result:
    RUNS[run.job.thread_id] = run
    current.set(run)
    graph.checkpointer = saver
    result = Result(outcome="stopped" if run.job.action.kind == "stop" else "finished")
    try:
        run.task = asyncio.ensure_future(_act(run, graph, saver, config, context, sync))
        await run.task
        await saver.database.call(saver.check_alone)
    except Abort:
        pass  # it has left its verdict
    except (GraphDrained, asyncio.CancelledError):
        result = Result(outcome="cancelled")
    except BaseException as error:
        detail = f"{type(error).__name__}: {error}"
        result = Result(outcome="failed", detail=detail, traceback=_traceback(error))
        if is_invalid_resume(error):
            result = Result(
                outcome="refused", detail=f"The graph did not accept the value: {error}"
            )
    finally:
        # When one node raises, LangGraph abandons the threads of its siblings.
        await asyncio.gather(*map(asyncio.wrap_future, run.threads.copy()), return_exceptions=True)
        del RUNS[run.job.thread_id]
    if run.verdict:
        result = Result(outcome=run.verdict[0], detail=run.verdict[1])
    elif result.outcome == "finished" and _went_unused(run):
        result = Result(outcome="not delivered", detail=NOT_ASKED)
    return result.model_copy(update={"ran": run.ran, "delivered": run.delivered})


def _went_unused(run: Run) -> bool:
    return run.halted or (run.job.action.kind in ("resume", "refuse tools") and not run.delivered)


async def _act(run: Run, graph: Any, saver: Any, config: Any, context: Any, sync: bool) -> None:
    job, action = run.job, run.job.action
    if action.kind == "stop":
        return await asyncio.to_thread(_stop, run, graph, saver, config)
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


def _stop(run: Run, graph: Any, saver: Any, config: Any) -> None:
    assert run.pause
    if run.pause.ns:  # a stop loads no subgraph, so the saver would not get to check it
        where = {"thread_id": run.job.thread_id, "checkpoint_ns": run.pause.ns}
        saver.get_tuple({"configurable": where})
    config["metadata"] |= {REJECTED: run.job.action.message, REJECTED_BY: run.job.by}
    try:
        graph.update_state(config, None, as_node=END)
    except Abort:
        raise
    except Exception:  # the step's own writes or input are what fails, so it ends without them
        saver.drops_step = True
        graph.update_state(config, None, as_node=END)
    run.delivered = True


def _traceback(error: BaseException) -> str:
    """From the user's first frame on; those above it are LangGraph's and ours."""
    first = error.__traceback__
    while first and not is_project_file(first.tb_frame.f_code.co_filename):
        first = first.tb_next
    return "".join(traceback.format_exception(type(error), error, first or error.__traceback__))
