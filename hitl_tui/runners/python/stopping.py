"""Ends a thread, and leaves it fit for the application's next message."""

from typing import Any

from langgraph.channels import LastValue
from langgraph.constants import END

from hitl_tui.checkpoints.rows import NO_TASK, REJECTED, REJECTED_BY
from hitl_tui.runners.python.run import Abort, Run
from hitl_tui.runners.python.saver import GuardedSaver
from hitl_tui.runners.python.tools import results_for_open_calls


def stop(run: Run, graph: Any, saver: GuardedSaver, config: Any) -> None:
    assert run.pause
    if run.pause.ns:  # a stop loads no subgraph, so the saver would not get to check it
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
        saver.drops_step = True  # the step's own writes or input are what fails
        _end_step(run, graph, saver, config)
    run.delivered = True


def _end_step(run: Run, graph: Any, saver: GuardedSaver, config: Any) -> None:
    saver.added_writes = []
    values = graph.get_state(config).values
    # Model providers refuse a chat in which a tool call has no result.
    for key, messages in values.items() if isinstance(values, dict) else [("__root__", values)]:
        if key in graph.channels and (results := results_for_open_calls(messages, run.job.action)):
            has_reducer = not isinstance(graph.channels[key], LastValue)
            saver.added_writes.append(
                (NO_TASK, key, results if has_reducer else messages + results)
            )
    graph.update_state(config, None, as_node=END)
