"""The one place that works out how a decision ended. It reads and writes nothing."""

from collections.abc import Sequence, Set
from typing import Any

from hitl_tui.desk.presenting import FAILURE, TRACEBACK
from hitl_tui.journal import Note
from hitl_tui.model.errors import Refused, Stale
from hitl_tui.model.pauses import Pause, StoredPause
from hitl_tui.model.redact import masked_text
from hitl_tui.model.results import NOTHING_SENT, Entry, Outcome, Result
from hitl_tui.model.threads import Thread
from hitl_tui.runners.protocol import Job, Report

Left = Sequence[StoredPause]  # The pauses that a run has left in the database.
NOT_ASKED = "The node ran again without asking, so the decision was not used. Nothing ran after it."
NOT_RUN = "The graph stopped again before the node, so nothing was run."


def result_of(job: Job, report: Report, left: Left) -> Result:
    """From the runner's report, and the pauses that the run has left in the rows."""
    outcome, detail = _as_reported(job, report)
    if report.closing_error:  # A factory's last step is where an application commits its records.
        detail = f"{detail} The graph's factory failed as it closed: {report.closing_error}".strip()
        outcome = "failed" if outcome in ("finished", "stopped") else outcome
    has_traceback = outcome in ("failed", "unconfirmed")
    pause = job.pause
    if pause and report.delivered and any(p.fingerprint == pause.fingerprint for p in left):
        # The node ran, and the rows are as they were. That is right only if it raised the same
        # NodeInterrupt or the same error again.
        if (pause.kind, outcome) == ("breakpoint", "finished"):
            outcome = "paused"
        elif outcome != "collided" and (pause.kind, outcome) != ("failed", "failed"):
            outcome = "unconfirmed"
            detail = detail or "The node ran, and its result was not stored."
    elif outcome == "finished" and left:
        outcome = "paused"
    return Result(
        outcome=outcome,
        thread_id=job.thread_id,
        ran=report.ran,
        detail=masked_text(detail),
        code=report.ending.code if report.ending else "other",
        traceback=masked_text(report.traceback) if has_traceback else "",
    )


def _as_reported(job: Job, report: Report) -> tuple[Outcome, str]:
    kind, ending, has_run = job.action.kind, report.ending, report.delivered or report.ran
    if kind == "reopen":
        return "paused", ""
    if ending and (ending.reason == "collided" or not report.loss):
        is_too_late = ending.reason in NOTHING_SENT and has_run  # To say "nothing was sent".
        return "failed" if is_too_late else ending.reason, ending.detail
    # Starting a run is no decision, so there is none to be in doubt about.
    if report.is_cancelled and (kind == "start" or not report.loss):
        return "cancelled", ""
    if report.loss:
        return "unconfirmed", f"{report.loss} {report.error}".strip()
    if report.is_bad_value:
        why = f"The graph did not accept the value: {report.error.partition(': ')[2]}"
        return "failed" if has_run else "refused", why
    if report.error:
        return "refused" if kind == "resume" and not report.has_begun else "failed", report.error
    if report.halted or (kind in ("resume", "refuse tools") and not report.delivered):
        return "not delivered", NOT_ASKED
    is_unrun = not has_run if kind == "continue" else kind == "ask again" and not report.has_begun
    if is_unrun and job.pause and job.pause.tasks:
        return "not delivered", NOT_RUN
    return "stopped" if kind == "stop" else "finished", ""


def failure_notes(job: Job, report: Report, result: Result, left: Left) -> list[Note]:
    """A checkpoint keeps no traceback, and no error at all if it came between two nodes."""
    has_failed = _as_reported(job, report)[0] == "failed"
    return [
        (job.thread_id, pause.fingerprint, name, text)
        for pause in (left if has_failed or result.traceback else ())
        if pause.kind == "failed" or (has_failed and len(left) == 1)
        if not any(task.key in job.held for task in pause.tasks)
        for name, text in ((FAILURE, result.detail), (TRACEBACK, result.traceback))
    ]


def unsettled(job: Job, report: Report, error: Refused) -> Result:
    """The database or the journal failed after the run, too late to say "nothing was sent"."""
    why = f"The decision was sent. {error}"
    return Result(outcome="unconfirmed", thread_id=job.thread_id, ran=report.ran, detail=why)


def refusal(error: Refused, thread_id: str) -> Result:
    outcome: Outcome = "stale" if isinstance(error, Stale) else "refused"
    return Result(outcome=outcome, thread_id=thread_id, detail=str(error), code=error.code)


def brought_up_to_date(result: Result, thread: Thread, pauses: list[Pause]) -> Result:
    """Someone else may have taken the thread to its end since the result was made."""
    has_ended = not pauses and thread.status != "running"
    return result.but(pauses=pauses, outcome="finished" if has_ended else result.outcome)


def as_logged(entry: Entry, running: Set[int], in_doubt: Set[int | str], twice: Set[Any]) -> Entry:
    """The entry, with what the checkpoints have shown since it was written."""
    outcome, detail = entry.outcome, masked_text(entry.detail)  # Old entries were not masked.
    if outcome is None:
        is_unsure = detail or entry.id in in_doubt or entry.fingerprint in in_doubt
        outcome = "running" if entry.id in running else "unconfirmed" if is_unsure else "moved on"
    has_rival = (entry.thread_id, entry.checkpoint_id) in twice and entry.decision != "fork"
    if has_rival and outcome not in (*NOTHING_SENT, "running"):
        outcome = "collided"
        detail = "The application resumed this thread from the same checkpoint."
    is_same = (outcome, detail) == (entry.outcome, entry.detail)
    return entry if is_same else entry.but(outcome=outcome, detail=detail)
