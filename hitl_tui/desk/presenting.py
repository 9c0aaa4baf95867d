"""Makes a Thread and its Pauses from the rows, the journal's records and the graph's code."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import replace

from hitl_tui.conventions import convention_for
from hitl_tui.journal import ThreadRecords
from hitl_tui.model import NOTHING_SENT, Entry, Kind, Pause, StoredPause, StoredThread, Thread
from hitl_tui.model.redact import masked_text
from hitl_tui.runners.protocol import GraphInfo

THREAD_PART, ID_LENGTH = 6, 16
ARCHIVED, FAILURE, TRACEBACK = "archived", "failure", "traceback"  # The names of journal notes.
WENT_ON = ("paused", "failed", "unconfirmed", "collided")
NO_RECORDS = ThreadRecords()


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()


def thread_part(thread_id: str) -> str:
    """A pause's id starts with this, so that an old id can be told from a mistyped one."""
    return _hash(thread_id)[:THREAD_PART]


def present(
    thread: StoredThread,
    graph: str | None,
    info: GraphInfo | None,
    records: ThreadRecords = NO_RECORDS,
    entries: Sequence[Entry] = (),
) -> Thread:
    """`entries` are needed only if the journal has settled a pause that is still in the rows."""
    if not thread.pauses:
        return Thread(*thread[:5], graph, thread.status, (), None)
    claimed_by = records.claimed_by
    in_flight = {entry.fingerprint for entry in records.open}
    # These entries' runs took their pause away, and then ended with no outcome.
    fingerprints = {stored.fingerprint for stored in thread.pauses}
    cut_off = [entry for entry in records.open if entry.fingerprint not in fingerprints]
    # While someone decides, their pause and the steps that their run passes through are left out.
    busy = {s.fingerprint for s in thread.pauses if s.kind == "unfinished"} | in_flight
    waiting = [s for s in thread.pauses if not (claimed_by and s.fingerprint in busy)]

    def pause(stored: StoredPause) -> Pause:
        key, kind, error, cut_off_from = stored.fingerprint, stored.kind, stored.error, None
        if key in in_flight:
            kind = "unconfirmed"
        elif kind == "unfinished" and (key, FAILURE) in records.notes:
            # It failed between two nodes, as in a reducer, and LangGraph stores no error for that.
            kind, error = "failed", masked_text(records.notes[key, FAILURE])
        elif kind == "unfinished":
            cut_off_from = max((e.id for e in cut_off if _led_to(e, stored)), default=None)
        kind = _kind(stored, kind, bool(cut_off_from), info)
        is_repeat = entries and kind != "unconfirmed" and _was_delivered(stored, error, entries)
        rest = _hash(f"{key} {stored.edits} {records.settled.get(key, 0)}")
        return Pause(
            id=(thread_part(thread.id) + rest)[:ID_LENGTH],
            stored=stored,
            kind=kind,
            graph=graph,
            footprint=thread.footprint,
            form=convention_for(stored.value, stored.response_schema).form(),
            others=len(waiting) - 1,
            error=error,
            doubt="delivered before" if is_repeat else stored.doubt,
            cut_off_from=cut_off_from,
            archived=(key, ARCHIVED) in records.notes,
        )

    pauses = tuple(map(pause, waiting))
    status = "running" if claimed_by else thread.status
    status = pauses[0].kind if status == "finished" else status
    return Thread(*thread[:5], graph, status, pauses, claimed_by)


def thread_with_graph(thread: Thread, graph: str | None, info: GraphInfo | None) -> Thread:
    """The thread as it is once its graph has loaded. It is the same object if nothing changes."""
    pauses = tuple(pause_with_graph(pause, graph, info) for pause in thread.pauses)
    if graph == thread.graph and pauses == thread.pauses:
        return thread
    status = pauses[0].kind if pauses and thread.status == thread.pauses[0].kind else thread.status
    return replace(thread, graph=graph, pauses=pauses, status=status)


def pause_with_graph(pause: Pause, graph: str | None, info: GraphInfo | None) -> Pause:
    kind = _kind(pause.stored, pause.kind, bool(pause.cut_off_from), info)
    is_same = (graph, kind) == (pause.graph, pause.kind)
    return pause if is_same else pause.but(graph=graph, kind=kind, judgement=None)


def _kind(stored: StoredPause, kind: Kind, is_cut_off: bool, info: GraphInfo | None) -> Kind:
    """Rows look the same at a breakpoint as after a crash. Only the graph can tell them apart."""
    if not (is_cut_off or (kind in ("unfinished", "breakpoint") and not stored.interrupt_id)):
        return kind
    is_declared = info and (
        info.abilities.reports_breakpoints
        or any(stored.path_to(task.node) in info.before for task in stored.tasks)
        or any(stored.path_to(node) in info.after for node in stored.after)
    )
    if is_declared and not stored.started:
        return "breakpoint"
    return "unconfirmed" if is_cut_off else "unfinished"


def _led_to(entry: Entry, stored: StoredPause) -> bool:
    return entry.id == stored.written_by or entry.checkpoint_id == stored.head


def _was_delivered(stored: StoredPause, error: str | None, entries: Iterable[Entry]) -> bool:
    """Whether the journal knows that a run took this very pause away, and no run put it back.

    The database was then restored from a backup, or is a copy.
    """
    # A failure or a NodeInterrupt looks the same after a retry that ends in the same way.
    may_recur = error is not None or stored.kind == "breakpoint"
    taken = ("finished", "stopped", *(() if may_recur else WENT_ON))
    found = False
    for entry in (e for e in entries if e.outcome not in NOTHING_SENT):
        is_back = entry.action.kind in ("ask again", "reopen") or entry.outcome == "changed"
        if is_back and (entry.fingerprint == stored.fingerprint or entry.task_id == stored.task_id):
            found = False
        elif entry.fingerprint == stored.fingerprint:
            found |= entry.outcome in taken
    return found
