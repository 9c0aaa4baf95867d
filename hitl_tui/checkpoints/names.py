"""The names that LangGraph, and we, give to channels, tasks and metadata."""

INTERRUPT, RESUME, ERROR = "__interrupt__", "__resume__", "__error__"
HANDLED = "__error_source_node__"
CONTROL = frozenset((INTERRUPT, RESUME, ERROR, HANDLED))
NO_TASK = "00000000-0000-0000-0000-000000000000"
SENDS, START = "__pregel_tasks", "__start__"
TRIGGERS = ("branch:", "join:", "start:", SENDS, START)  # Channels that start a node.
PULL, PUSH = "__pregel_pull", "__pregel_push"

# Ours. Tool results are kept under a task id that LangGraph does not know, so it skips them.
TOOL_RESULTS = "hitl_tool_results"
OURS, INNER_STATE = "__hitl", "__hitl_state"  # The channels that hold an AG-UI endpoint's run.
REJECTED, REJECTED_BY = "hitl_rejected", "hitl_rejected_by"
# In the metadata of our checkpoints: the real time, and the journal entry whose run wrote them.
WRITTEN_AT, ENTRY = "hitl_written_at", "hitl_entry"

# Metadata that LangGraph and we write for ourselves; the rest came from the application's config.
BOOKKEEPING = {"source", "step", "parents", "writes", "run_id", "counters_since_delta_snapshot"}
BOOKKEEPING |= {WRITTEN_AT, ENTRY}
