"""Turns a proposal into the runner's job and the journal's entry."""

from collections.abc import Iterable
from datetime import UTC, datetime

from hitl_tui.conventions import convention_for
from hitl_tui.desk.planner import is_unexplained
from hitl_tui.model import Entry, Proposal, StoredPause, Thread
from hitl_tui.runners.protocol import Job, Shown


def job_for(proposal: Proposal, thread: Thread) -> Job:
    pause, action = proposal.pause.stored, proposal.action
    convention = convention_for(pause.value, pause.response_schema)
    waiting = [] if action.kind == "fork" else [each.stored for each in thread.pauses]
    return Job(
        graph=proposal.pause.graph,
        thread_id=thread.id,
        action=action,
        head=thread.head,
        pause=pause,
        is_breakpoint=proposal.pause.kind == "breakpoint",
        is_one_step=action.kind != "fork" and is_unexplained(proposal.pause),
        held={key for other in waiting for key in _keys(other)} - _keys(pause),
        unrouted={each.task_id for each in waiting if each.has_output and each.task_id},
        is_gate=action.kind == "resume" and convention.is_gate,
        repeats_payload=action.kind == "resume" and convention.repeats_payload,
    )


def _keys(pause: StoredPause) -> set[str]:
    return {task.key for task in pause.all_tasks}


def payloads_shown(
    pause: StoredPause, answered: Iterable[Entry], always: list[str], once: list[str]
) -> list[Shown]:
    """What each answer was given to. `always` and `once` are the fields that may differ."""
    shown = {}
    own = pause.task_id
    if own and pause.interrupt_id:
        slot = pause.answers - (pause.kind == "failed")
        shown[own, slot] = Shown(task_id=own, slot=slot, value=pause.value, ignore=always + once)
    # The node runs again from its top, and asks its earlier questions again on the way.
    for e in answered:
        is_past = e.task_id != own or e.slot < pause.answers
        if e.task_id and is_past and e.outcome not in ("changed", "not delivered"):
            place, ignore = (e.task_id, e.slot), always + e.ignore
            shown[place] = Shown(task_id=e.task_id, slot=e.slot, value=e.shown, ignore=ignore)
    return list(shown.values())


def entry_for(job: Job, proposal: Proposal | None = None, ignore: Iterable[str] = ()) -> Entry:
    """Without a proposal, it is the entry of a fork."""
    verb, now = proposal.decision.verb if proposal else "fork", datetime.now(UTC)
    shared = job.model_dump(include={"thread_id", "graph", "by"}) | {"action": job.action}
    entry = Entry(**shared, checkpoint_id=job.head or "", decision=verb, at=now)
    if proposal is None:
        return entry
    pause, stored = proposal.pause, proposal.pause.stored
    return entry.but(
        pause_id=pause.id,
        fingerprint=stored.fingerprint,
        node=stored.where,
        message=proposal.decision.message,
        kind=pause.kind,
        next=stored.next,
        shown=stored.value,
        response_schema=stored.response_schema,
        paused_at=stored.paused_at,
        inner_checkpoint_id=stored.checkpoint_id,
        others=pause.others,
        task_id=stored.task_id,
        slot=stored.answers,
        ignore=list(ignore),
        edits=stored.edits,
    )
