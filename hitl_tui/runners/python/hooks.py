"""Every hook into LangGraph. They are installed before the user's code is imported."""

import functools

import langgraph.types
from langchain_core.tools import BaseTool

from hitl_tui.runners.python import import_guard, private, step_guards, task_guards, tool_guards


def install() -> None:
    for owner, name, hook in (
        (langgraph.types, "interrupt", task_guards.bind_answer),
        (*private.RUN_TASK, task_guards.run_task),
        (*private.ARUN_TASK, task_guards.arun_task),
        (*private.NEXT_TRY, task_guards.next_try),
        (*private.PREPARE_TASKS, step_guards.check_fit),
        (*private.CREATE_CHECKPOINT, step_guards.give_id),
        (*private.BEGIN_RUN, import_guard.stop_run),
        (*private.BEGIN_STEP, step_guards.begin_step),
        (*private.PUT_CHECKPOINT, step_guards.choose_ids),
        (*private.MATCH_CACHE, step_guards.before_tasks),
        (*private.AMATCH_CACHE, step_guards.abefore_tasks),
        (BaseTool, "run", tool_guards.run_tool),
        (BaseTool, "arun", tool_guards.arun_tool),
        (*private.ARUN_TOOL, tool_guards.track_tool),
    ):
        real = getattr(owner, name)
        setattr(owner, name, functools.wraps(real)(hook(real)))
    import_guard.stop_writes()
