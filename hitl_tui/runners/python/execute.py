"""Carries out one job, and reports what happened."""

import asyncio
import traceback
from typing import Any

from langgraph.channels import LastValue
from langgraph.constants import END
from langgraph.errors import GraphDrained, is_invalid_resume
from langgraph.types import Command

from hitl_tui.checkpoints.names import NO_TASK, REJECTED, REJECTED_BY
from hitl_tui.runners.protocol import Report
from hitl_tui.runners.python.importing import is_project_file, one_line_of
from hitl_tui.runners.python.run import RUNS, Abort, Run, current
from hitl_tui.runners.python.saver import GuardedSaver
from hitl_tui.runners.python.tools import results_for_open_calls


async def execute(
    run: Run, graph: Any, saver: GuardedSaver, config: Any, context: Any, sync: bool
) -> Report:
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
    return _report_of(run)


def _report_of(run: Run) -> Report:
    is_cancelled = isinstance(run.error, GraphDrained | asyncio.CancelledError)
    error = None if is_cancelled or isinstance(run.error, Abort) else run.error
    return Report(
        ran=run.ran,
        has_begun=run.has_begun,
        delivered=run.delivered,
        halted=run.halted,
        is_cancelled=is_cancelled,
        ending=run.ending,
        loss=run.loss,
        error=one_line_of(error) if error else "",
        is_bad_value=bool(error and is_invalid_resume(error)),
        traceback=traceback_of(error) if error else "",
    )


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
    has_tokens = job.detail == "tokens"
    options = {"context": context, "durability": "sync", "control": run.control}
    options |= {"stream_mode": ["messages"] if has_tokens else [], "subgraphs": has_tokens}
    options |= {"interrupt_before": "*"} if job.is_one_step else {}

    def show(chunk: Any) -> None:
        message = chunk[-1][0]
        if message.type in ("ai", "AIMessageChunk") and message.text:
            run.emit("token", str(message.text))

    if sync:
        await asyncio.to_thread(lambda: [*map(show, graph.stream(value, config, **options))])
    else:
        async for chunk in graph.astream(value, config, **options):
            show(chunk)


def traceback_of(error: BaseException) -> str:
    """From the user's first frame on; those above it are LangGraph's and ours."""
    first = error.__traceback__
    while first and not is_project_file(first.tb_frame.f_code.co_filename):
        first = first.tb_next
    lines = traceback.format_exception(type(error), error, first or error.__traceback__)
    return "".join(lines).encode(errors="backslashreplace").decode()


def stop(run: Run, graph: Any, saver: GuardedSaver, config: Any) -> None:
    assert run.pause
    if run.pause.ns:  # A stop loads no subgraph, so we load it for the saver to check.
        where = {"thread_id": run.job.thread_id, "checkpoint_ns": run.pause.ns}
        saver.get_tuple({"configurable": where})
    config["metadata"] |= {REJECTED: run.job.action.message, REJECTED_BY: run.job.by}
    try:
        _end_step(run, graph, saver, config)
    except Abort:
        raise
    except Exception:
        if run.loss:
            raise
        saver.drops_step = True  # The step's own writes or input are what fails.
        _end_step(run, graph, saver, config)
    run.delivered = True


def _end_step(run: Run, graph: Any, saver: GuardedSaver, config: Any) -> None:
    saver.added_writes = []
    values = graph.get_state(config).values
    # Model providers refuse a chat in which a tool call has no result.
    for key, messages in values.items() if isinstance(values, dict) else [("__root__", values)]:
        if key in graph.channels and (results := results_for_open_calls(messages, run.job.action)):
            has_reducer = not isinstance(graph.channels[key], LastValue)
            value = results if has_reducer else messages + results
            saver.added_writes.append((NO_TASK, key, value))
    graph.update_state(config, None, as_node=END)
