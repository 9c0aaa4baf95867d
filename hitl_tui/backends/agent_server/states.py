"""The server's threads and states, as our model. It shows states, and not the rows behind them."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

from hitl_tui.checkpoints.names import REJECTED
from hitl_tui.checkpoints.waiting import digest, shown_metadata
from hitl_tui.model import Checkpoint, Footprint, Kind, StoredPause, StoredThread, Task, task_key
from hitl_tui.model.redact import masked_text


def updated_at(thread: Any) -> datetime:
    return datetime.fromisoformat(thread["updated_at"])


def thread_of(found: Any, state: Any | None) -> StoredThread:
    """`state` is needed only for a thread that is interrupted or has failed."""
    graph, at = found["metadata"].get("graph_id"), updated_at(found)
    head = state["checkpoint"].get("checkpoint_id") or "" if state and state["checkpoint"] else ""
    step = (state["metadata"] or {}).get("step", 0) if state else 0
    status = "running" if found["status"] == "busy" else "finished"
    thread = StoredThread(found["thread_id"], head, at, step, Footprint(graph), status)
    if status == "running":
        return thread
    pauses = tuple(_pauses(thread, found, state, state, [])) if state else ()
    is_stopped = not pauses and REJECTED in found["metadata"]
    return thread._replace(pauses=pauses, status="stopped" if is_stopped else status)


def _pauses(
    thread: StoredThread, found: Any, root: Any, level: Any, within: list[Task]
) -> Iterator[StoredPause]:
    ns, at = (level["checkpoint"].get(key, "") for key in ("checkpoint_ns", "checkpoint_id"))

    def task_of(task: Any) -> Task:
        node = task["name"]
        path = task.get("path") or ["", node]
        is_send = isinstance(path[1], int)
        key = task_key(at, path[1] if is_send else node)
        return Task(node=node, key=key, ns=ns, checkpoint_id=at, id=task["id"], is_send=is_send)

    def pause(kind: Kind, tasks: list[Any], asked: Any = None, **more: Any) -> StoredPause:
        question = asked and [asked["id"], asked["value"]]
        return StoredPause(
            fingerprint=digest(thread.id, at, [task["id"] for task in tasks], kind, question),
            thread_id=thread.id,
            kind=kind,
            head=thread.head,
            within=within,
            tasks=[*map(task_of, tasks)],
            ns=ns,
            checkpoint_id=at,
            next=root["next"],
            paused_at=thread.updated_at,
            metadata=shown_metadata(found["metadata"]),
            value=asked and asked["value"],
            interrupt_id=asked and asked["id"],
            response_schema=asked and asked.get("response_schema"),
            **more,
        )

    idle = []
    for task in (task for task in level["tasks"] if task.get("result") is None):
        inner, below = task.get("state"), []
        if inner and inner.get("tasks"):
            below = list(_pauses(thread, found, root, inner, [*within, task_of(task)]))
        yield from below
        # An error stays on a task after it has been retried, so the thread's status decides.
        if task["error"] and found["status"] == "error" and not below:
            yield pause("failed", [task], error=masked_text(str(task["error"])))
        elif task["interrupts"] and not below:
            yield from (pause("question", [task], asked) for asked in task["interrupts"])
        elif not below:
            idle.append(task)
    if idle:
        yield pause("unfinished", idle, started=found["status"] != "interrupted")


def checkpoint_of(state: Any, parent: Checkpoint | None) -> Checkpoint:
    metadata, tasks = state["metadata"] or {}, state["tasks"]
    return Checkpoint(
        checkpoint_id=state["checkpoint"]["checkpoint_id"],
        parent_id=(state["parent_checkpoint"] or {}).get("checkpoint_id"),
        ns="",
        step=metadata.get("step", 0),
        source=metadata.get("source", ""),
        created_at=state["created_at"],
        ran=parent.next if parent and metadata.get("source") == "loop" else [],
        next=[task["name"] for task in tasks],
        asked=[asked["value"] for task in tasks for asked in task["interrupts"]],
        errors=[
            masked_text(str(t["error"])) for t in tasks if t["error"] and t.get("result") is None
        ],
    )
