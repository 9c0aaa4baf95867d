"""Every private name of LangGraph's that we use. No other module may import one.

They are looked up as this module is imported, so a release that lacks one is refused by name.
"""

import dataclasses
import pkgutil
from typing import Any

from hitl_tui.runners.python.requirements import Unsupported, unsupported


def _find(spec: str) -> Any:
    try:
        return pkgutil.resolve_name(spec)
    except (ImportError, AttributeError):
        raise Unsupported(unsupported(f"LangGraph has no {spec.replace(':', '.')}")) from None


def _place(spec: str) -> tuple[Any, str]:
    """The owner and the name of something that is to be replaced."""
    _find(spec)
    module, _, path = spec.partition(":")
    owner, _, name = path.rpartition(".")
    return _find(f"{module}:{owner}" if owner else module), name


RunnableCallable = _find("langgraph._internal._runnable:RunnableCallable")
RunnableSeq = _find("langgraph._internal._runnable:RunnableSeq")
build_serde_allowlist = _find("langgraph._internal._serde:build_serde_allowlist")
ChannelWrite = _find("langgraph.pregel._write:ChannelWrite")
ExecutionRuntime = _find("langgraph_sdk.runtime:_ExecutionRuntime")
ReadRuntime = _find("langgraph_sdk.runtime:_ReadRuntime")
IS_STRICT_MSGPACK = _find("langgraph.checkpoint.serde._msgpack:STRICT_MSGPACK_ENABLED")
MSGPACK_OPTIONS = _find("langgraph.checkpoint.serde.jsonplus:_option")
_msgpack_default = _find("langgraph.checkpoint.serde.jsonplus:_msgpack_default")
_find("langgraph.checkpoint.serde.jsonplus:_msgpack_enc")
keep_finished = _find("langgraph.pregel._loop:PregelLoop._reapply_writes_to_succeeded_nodes")

# The keys under which a task's config holds its parts.
CHECKPOINTER = _find("langgraph._internal._constants:CONFIG_KEY_CHECKPOINTER")
READ = _find("langgraph._internal._constants:CONFIG_KEY_READ")
RUNTIME = _find("langgraph._internal._constants:CONFIG_KEY_RUNTIME")
SCRATCHPAD = _find("langgraph._internal._constants:CONFIG_KEY_SCRATCHPAD")
TASK_ID = _find("langgraph._internal._constants:CONFIG_KEY_TASK_ID")

# Where the guards hook in.
RUN_TASK = _place("langgraph.pregel._runner:run_with_retry")
ARUN_TASK = _place("langgraph.pregel._runner:arun_with_retry")
NEXT_TRY = _place("langgraph.pregel._retry:_reset_interrupt_counter")
PREPARE_TASKS = _place("langgraph.pregel._loop:prepare_next_tasks")
CREATE_CHECKPOINT = _place("langgraph.pregel._loop:create_checkpoint")
BEGIN_RUN = _place("langgraph.pregel._loop:PregelLoop.__init__")
BEGIN_STEP = _place("langgraph.pregel._loop:PregelLoop.tick")
PUT_CHECKPOINT = _place("langgraph.pregel._loop:PregelLoop._put_checkpoint")
MATCH_CACHE = _place("langgraph.pregel._loop:SyncPregelLoop.match_cached_writes")
AMATCH_CACHE = _place("langgraph.pregel._loop:AsyncPregelLoop.amatch_cached_writes")
ARUN_TOOL = _place("langgraph.prebuilt:ToolNode._arun_one")

# Attributes that only instances have, so they cannot be looked up ahead.
PENDING_SAVE = "_put_checkpoint_fut"  # Of a loop.
INJECTED_ARGS, MESSAGES_KEY = "_injected_args", "_messages_key"  # Of a ToolNode.
HAS_TASK_PATH = "_has_task_path"  # Of a SqliteSaver.


def set_counter(scratchpad: Any, name: str, counter: Any) -> None:
    """A task's scratchpad is frozen. It numbers the task's interrupts, and its subgraph calls."""
    assert name in {field.name for field in dataclasses.fields(scratchpad)}, name
    object.__setattr__(scratchpad, name, counter)


def encoder_with(pack: Any) -> Any:
    """LangGraph's encoder of objects, made to hand each object's members to `pack`."""
    names = _msgpack_default.__globals__ | {"_msgpack_enc": pack}
    return type(_msgpack_default)(_msgpack_default.__code__, names)
