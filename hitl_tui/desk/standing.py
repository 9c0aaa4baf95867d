"""A thread's pauses as the operator sees them: its rows, read together with the journal."""

import hashlib

from hitl_tui.journal.journal import Standing
from hitl_tui.model import Thread

THREAD_PART, ID_LENGTH = 6, 16
ARCHIVED, FAILURE, TRACEBACK = "archived", "failure", "traceback"
UNTOUCHED = Standing()


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()


def thread_part(thread_id: str) -> str:
    """An id starts with its thread, so that an old id can be told from a mistyped one."""
    return _hash(thread_id)[:THREAD_PART]


def apply(thread: Thread, standing: Standing, is_our_turn: bool) -> None:
    busy = standing.claimed and not is_our_turn
    pauses, open_marks = [], {entry.mark for entry in standing.open}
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
            pause.kind, pause.error = "failed", standing.notes[pause.mark, FAILURE]
        pauses.append(pause)
    thread.pauses = tuple(pauses)
    if busy:
        thread.status, thread.claimed_by = "running", standing.claimed


def status_of(thread: Thread) -> str:
    return thread.pauses[0].kind if thread.pauses and thread.status == "finished" else thread.status
