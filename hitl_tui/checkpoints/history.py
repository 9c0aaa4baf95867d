"""A thread's past: its checkpoints, and the answers that a node was given."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from hitl_tui.checkpoints.decode import Unreadable, plain
from hitl_tui.checkpoints.names import NO_TASK, PULL
from hitl_tui.checkpoints.rows import Reader, WriteRow
from hitl_tui.checkpoints.snapshot import Snapshot
from hitl_tui.checkpoints.tasks import read_tasks
from hitl_tui.checkpoints.waiting import read_thread
from hitl_tui.model import Checkpoint, Footprint
from hitl_tui.model.redact import masked_text
from hitl_tui.model.text import to_json

Answers = list[tuple[str, int]]  # Each answer as JSON, and how often it was given.
IsSameGraph = Callable[[Footprint], bool]


def read_history(reader: Reader, thread_id: str, subgraphs: bool, last: int) -> list[Checkpoint]:
    history: dict[str, Checkpoint] = {}
    rows = reader.rows.checkpoints(thread_id, subgraphs, last)
    snapshots = [Snapshot(reader, row) for row in rows]
    completed = {s.row.parent_id for s in snapshots if s.metadata.get("source") == "loop"}
    for snapshot in snapshots:
        row = snapshot.row
        writes = reader.rows.writes(row) if row.has_writes else []
        if row.data is None and row.id in completed and _is_one_node(writes):
            snapshot.problem = None  # Its writes say what was next, so its state is not needed.
        elif row.data is None:
            snapshot = Snapshot(reader, reader.rows.checkpoint(*row[:3]) or row)
        tasks = read_tasks(reader, snapshot, writes)
        source = str(snapshot.metadata.get("source", ""))
        parent = history.get(row.parent_id or "")
        ran = parent.next if parent and parent.step == snapshot.step - 1 else []
        # Older releases record who wrote, and trigger nodes in ways that rows cannot tell.
        if isinstance(writers := snapshot.metadata.get("writes"), dict) and source == "loop":
            ran = ran or list(writers)
            if parent and not parent.next:
                history[parent.checkpoint_id] = parent.but(next=ran)
        history[row.id] = Checkpoint(
            checkpoint_id=row.id,
            parent_id=row.parent_id,
            ns=row.ns,
            step=snapshot.step,
            source=source,
            created_at=snapshot.created_at,
            ran=ran if source == "loop" else [],
            next=[task.node for task in tasks if task.next] or [n.node for n in snapshot.next],
            asked=list({q.id: q.value for task in tasks for q in task.questions}.values()),
            errors=[masked_text(task.error) for task in tasks if task.error and task.just_failed],
            problem=snapshot.problem,
        )
    return list(history.values())


def _is_one_node(writes: list[WriteRow]) -> bool:
    paths = {write.task_path for write in writes if write.task_id != NO_TASK}
    return len(paths) == 1 and paths.pop().startswith(f"~{PULL}, ")


def past_answers(reader: Reader, node: str, slot: int, same_graph: IsSameGraph) -> Answers:
    """The answers that this node took without failing, the most frequent first."""
    found: Counter[str] = Counter()
    for row in reader.rows.answered(node, limit=200):
        heads = reader.rows.heads([row.thread_id])
        if not any(same_graph(read_thread(reader, head).footprint) for head in heads):
            continue
        for task in read_tasks(reader, Snapshot(reader, row), reader.rows.writes(row)):
            if task.node == node and not task.error and len(task.answers) > slot:
                answer: Any = task.answers[slot]
                try:
                    found[to_json(plain(answer))] += 1
                except Unreadable:
                    continue
    return found.most_common(5)


class Successor(NamedTuple):
    """A root checkpoint, and what its metadata says of who wrote it."""

    thread_id: str
    parent_id: str
    source: str | None
    is_stop: bool
    entry: Any  # The id of the journal entry whose run wrote it, if the run was ours.


def contested(children: Iterable[Successor]) -> set[tuple[str, str]]:
    """The (thread, checkpoint) pairs that began a run which overlapped with another run.

    `children` are oldest first. A fork or a state edit is no rival, but a stop is.
    """
    began_at: dict[tuple[str, Any], str] = {}
    by_parent: dict[tuple[str, str], list[Successor]] = defaultdict(list)
    for child in children:
        began_at.setdefault((child.thread_id, child.entry), child.parent_id)
        if child.source == "loop" or child.is_stop:
            by_parent[child.thread_id, child.parent_id].append(child)
    found = set()
    for (thread, parent), rivals in by_parent.items():
        if len(rivals) > 1 and not all(rival.is_stop for rival in rivals):
            found.add((thread, parent))
            # The application may have joined in some steps after the decision.
            found |= {(thread, began_at[thread, rival.entry]) for rival in rivals if rival.entry}
    return found
