"""A decision in its two forms: the job for the runner, and the entry for the journal. Pure."""

from collections.abc import Iterable
from datetime import UTC, datetime

from hitl_tui.conventions import convention_of
from hitl_tui.conventions.approval import Approval
from hitl_tui.model import Action, Entry, Pause, Thread
from hitl_tui.runner.protocol import Job, Shown


def job_for(graph: str, thread: Thread, pause: Pause, action: Action, shown: list[Shown]) -> Job:
    job = Job(
        graph=graph, thread_id=thread.id, action=action, head=thread.head, pause=pause, shown=shown
    )
    if action.kind == "resume":
        convention = convention_of(pause)
        job.is_gate = convention.is_gate
        job.repeats_payload = bool(convention.calls) or isinstance(convention, Approval)
    if action.kind != "fork":
        job.held = {key for other in thread.pauses for key in _keys(other)} - _keys(pause)
        job.unrouted = {p.task_id for p in thread.pauses if p.has_output and p.task_id}
    return job


def _keys(pause: Pause) -> set[str]:
    return {task.key for task in (*pause.within, *pause.tasks)}


def payloads_shown(
    pause: Pause, answered: Iterable[Entry], always: list[str], once: list[str]
) -> list[Shown]:
    """What each answer was given to. `always` and `once` are the fields that may differ."""
    shown = {}
    own = pause.task_id
    if own and pause.interrupt_id:
        slot = pause.answers - (pause.kind_in_rows == "failed")
        shown[own, slot] = Shown(task_id=own, slot=slot, value=pause.value, ignore=always + once)
    # The node runs again from its top, and asks its earlier questions again on the way.
    for entry in answered:
        is_past = entry.task_id != own or entry.slot < pause.answers
        if entry.task_id and is_past and entry.outcome not in ("changed", "not delivered"):
            shown[entry.task_id, entry.slot] = Shown(
                task_id=entry.task_id,
                slot=entry.slot,
                value=entry.shown,
                ignore=always + entry.ignore,
            )
    return list(shown.values())


def entry_for(job: Job, decision: str, message: str = "") -> Entry:
    pause = job.pause
    entry = Entry(
        pause_id=pause and pause.id,
        mark=pause.mark if pause else "",
        thread_id=job.thread_id,
        checkpoint_id=job.head or "",
        graph=job.graph,
        node=pause and pause.where,
        decision=decision,
        message=message,
        by=job.by,
        at=datetime.now(UTC),
        action=job.action,
    )
    if pause:
        entry.response_schema, entry.paused_at = pause.response_schema, pause.paused_at
        entry.inner_checkpoint_id = pause.checkpoint_id
        entry.kind, entry.next, entry.shown = pause.kind, pause.next, pause.value
        entry.task_id, entry.slot, entry.edits = pause.task_id, pause.answers, pause.edits
    return entry
