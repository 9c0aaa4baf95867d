"""Every hook into LangGraph. They are installed before the user's code is imported."""

import functools

import langgraph.types
from langchain_core.tools import BaseTool
from langgraph.prebuilt import ToolNode
from langgraph.pregel import _loop, _retry, _runner

from hitl_tui.runner.child import import_guard, step_guards, task_guards, tool_guards


def install() -> None:
    for owner, name, hook in (
        (langgraph.types, "interrupt", task_guards.bind_answer),
        (_runner, "run_with_retry", task_guards.run_task),
        (_runner, "arun_with_retry", task_guards.arun_task),
        (_retry, "_reset_interrupt_counter", task_guards.next_try),
        (_loop, "prepare_next_tasks", step_guards.check_fit),
        (_loop, "create_checkpoint", step_guards.give_id),
        (_loop.PregelLoop, "__init__", import_guard.stop_run),
        (_loop.PregelLoop, "tick", step_guards.begin_step),
        (_loop.PregelLoop, "_put_checkpoint", step_guards.choose_ids),
        (_loop.SyncPregelLoop, "match_cached_writes", step_guards.before_tasks),
        (_loop.AsyncPregelLoop, "amatch_cached_writes", step_guards.abefore_tasks),
        (BaseTool, "run", tool_guards.run_tool),
        (BaseTool, "arun", tool_guards.arun_tool),
        (ToolNode, "_arun_one", tool_guards.track_tool),
    ):
        real = getattr(owner, name)
        setattr(owner, name, functools.wraps(real)(hook(real)))
    import_guard.stop_writes()
