"""What going back to an earlier checkpoint will do."""

from typing import Any

from hitl_tui.model import Action, Checkpoint, History, Plan, Refused, Thread
from hitl_tui.model.text import count
from hitl_tui.runners.protocol import GraphInfo


def no_checkpoint(thread_id: str, checkpoint_id: str) -> Refused:
    return Refused(f"Thread {thread_id} has no checkpoint {checkpoint_id}.", "no_checkpoint")


def require_checkpoints(info: GraphInfo) -> None:
    if not info.abilities.has_checkpoints:
        raise Refused(f"{info.runs_on} has no way to fork a thread or to edit its state.")


def plan_fork(
    thread: Thread, history: History, checkpoint_id: str, info: GraphInfo, update: Any = None
) -> Plan:
    require_checkpoints(info)
    chosen = next((c for c in history if c.checkpoint_id == checkpoint_id), None)
    if chosen is None:
        raise no_checkpoint(thread.id, checkpoint_id)
    start, notes = chosen, []
    if chosen.ns:
        start = next(c for c in reversed(history) if not c.ns and c.checkpoint_id < checkpoint_id)
    if not start.next:
        raise Refused("The run had ended at that checkpoint. Fork from an earlier one.")
    following = history[history.index(start) + 1 :]
    if following and following[0].ns:
        notes.append("A subgraph restarts from its beginning.")
    notes.append("The thread continues from the fork.")
    if thread.pauses:
        notes.append(f"It abandons the thread's {count(len(thread.pauses), 'waiting pause')}.")
    nodes = ", ".join(dict.fromkeys(start.next))
    words = f"runs {nodes} again from step {start.step}, and then whatever follows"
    warning = " ".join([f"This {words}, with their side effects.", *notes])
    action = Action(kind="fork", checkpoint_id=start.checkpoint_id, update=update)
    return Plan(action=action, words=words, warning=warning)


def last_question(thread: Thread, history: list[Checkpoint]) -> str:
    """The latest checkpoint, on the way to the head, at which someone was asked."""
    by_id = {checkpoint.checkpoint_id: checkpoint for checkpoint in history}
    checkpoint = by_id.get(thread.head)
    # An earlier input began another run, whose questions have nothing to do with this failure.
    while checkpoint and not checkpoint.asked and checkpoint.source != "input":
        checkpoint = by_id.get(checkpoint.parent_id or "")
    if checkpoint is None or not checkpoint.asked:
        raise Refused("This run has asked nothing, so there is nothing to ask again. Retry it.")
    return checkpoint.checkpoint_id
