"""A thread's pauses as the operator sees them: its rows, read together with the journal."""

import hashlib
from collections.abc import Iterable

from hitl_tui.journal.journal import Standing
from hitl_tui.model import Entry, Pause, Thread
from hitl_tui.redact import masked_text

THREAD_PART, ID_LENGTH = 6, 16
ARCHIVED, FAILURE, TRACEBACK = "archived", "failure", "traceback"
WENT_ON = ("paused", "failed", "unconfirmed", "collided")
UNTOUCHED = Standing()


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()


def thread_part(thread_id: str) -> str:
    """An id starts with its thread, so that an old id can be told from a mistyped one."""
    return _hash(thread_id)[:THREAD_PART]


def apply(thread: Thread, standing: Standing, is_our_turn: bool) -> None:
    busy = standing.claimed and not is_our_turn
    pauses, open_marks = [], {entry.mark for entry in standing.open}
    # Runs that took their pause away, and then ended with no outcome.
    marks = {pause.mark for pause in thread.pauses}
    cut_off = [entry for entry in standing.open if entry.mark not in marks]
    for pause in thread.pauses:
        if busy and (pause.mark in open_marks or pause.kind == "unfinished"):
            continue
        rest = _hash(f"{pause.mark} {pause.edits} {standing.settled.get(pause.mark, 0)}")
        pause.id = (thread_part(thread.id) + rest)[:ID_LENGTH]
        pause.archived = (pause.mark, ARCHIVED) in standing.notes
        if pause.mark in open_marks:
            pause.kind = "unconfirmed"
        elif pause.kind == "unfinished" and (pause.mark, FAILURE) in standing.notes:
            # It failed between nodes, as in a reducer, which leaves no row.
            pause.kind, pause.error = "failed", masked_text(standing.notes[pause.mark, FAILURE])
        elif pause.kind == "unfinished":
            pause.cut_off_from = max((e.id for e in cut_off if _led_to(e, pause)), default=None)
        pauses.append(pause)
    thread.pauses = tuple(pauses)
    if busy:
        thread.status, thread.claimed_by = "running", standing.claimed


def _led_to(entry: Entry, pause: Pause) -> bool:
    return entry.id == pause.written_by or entry.checkpoint_id == pause.head


def was_delivered(pause: Pause, entries: Iterable[Entry]) -> bool:
    """Whether the journal knows that a run took this very pause away, and no run put it back.

    Then the database was restored from a backup, or is a copy.
    """
    # Such a pause looks the same after a retry that ends in the same way.
    may_recur = pause.error is not None or pause.kind_in_rows == "breakpoint"
    taken = ("finished", "stopped", *(() if may_recur else WENT_ON))
    found = False
    for entry in (e for e in entries if e.outcome not in ("refused", "stale")):
        is_back = entry.action.kind in ("ask again", "reopen") or entry.outcome == "changed"
        if is_back and (entry.mark == pause.mark or entry.task_id == pause.task_id):
            found = False
        elif entry.mark == pause.mark:
            found |= entry.outcome in taken
    return found


def status_of(thread: Thread) -> str:
    return thread.pauses[0].kind if thread.pauses and thread.status == "finished" else thread.status
