"""Works out which pauses a thread has, from its rows alone."""

import hashlib
import json
from collections.abc import Container, Iterator
from functools import lru_cache
from typing import Any

from hitl_tui.checkpoints import names
from hitl_tui.checkpoints.rows import CheckpointRow, Reader
from hitl_tui.checkpoints.snapshot import Next, Snapshot
from hitl_tui.checkpoints.tasks import Question, TaskRows, possible_ids, read_tasks
from hitl_tui.model import Doubt, Footprint, Kind, StoredPause, StoredThread, Task
from hitl_tui.model.redact import masked, masked_text

TAKES_NO_ANSWER = "placeholder-id"  # LangGraph gives this id to a `raise NodeInterrupt`.
Pauses = list[StoredPause]
Tasks = list[TaskRows]
Subgraphs = dict[int, list[Snapshot]]  # By the `id()` of the task that began them.
_INTERNAL = "__", "?", *names.TRIGGERS  # How the names of internal nodes and channels begin.
_canonical = json.JSONEncoder(sort_keys=True).encode


def has_finished(head: Snapshot) -> bool:
    return not (head.next or head.row.has_writes or head.problem)


def read_thread(reader: Reader, row: CheckpointRow) -> StoredThread:
    return thread_at(reader, Snapshot(reader, row))


def thread_at(reader: Reader, head: Snapshot) -> StoredThread:
    row, status, pauses = head.row, "finished", tuple[StoredPause, ...]()
    if head.problem:
        status = "locked" if head.locked else "unreadable"
        head.next = _next_by_parent(reader, row)
    elif names.REJECTED in head.metadata:
        status = "stopped"
    nodes = [*head.seen, *(task.node for task in head.next)]
    if not has_finished(head):
        pauses = tuple(_Walk(reader, head).pauses())
        nodes += [(p.within or p.tasks)[0].node for p in pauses if p.within or p.tasks]
    # Python's savers write a channel's version as a text, and JavaScript's as a number.
    first_version = next(iter(head.versions.values()), "")
    is_javascript = row.type in ("json", "jsonb") and isinstance(first_version, int)
    footprint = _footprint(head.graph, tuple(nodes), tuple(head.versions), is_javascript)
    at = head.created_at
    return StoredThread(row.thread_id, row.id, at, head.step, footprint, status, pauses)


@lru_cache(maxsize=1024)  # The threads of one graph share a few footprints.
def _footprint(graph: str | None, nodes: Any, channels: Any, is_javascript: bool) -> Footprint:
    def own(found: Any) -> frozenset[str]:
        return frozenset(name for name in map(str, found) if not name.startswith(_INTERNAL))

    return Footprint(graph, own(nodes), own(channels), is_javascript)


def _next_by_parent(reader: Reader, row: CheckpointRow) -> list[Next]:
    """Channel names stay readable when values are not, and tell whether the thread went on."""
    parent = reader.rows.checkpoint(row.thread_id, row.ns, row.parent_id or "")
    channels = [write.channel for write in reader.rows.writes(parent)] if parent else []
    prefix = "branch:to:"
    return [Next(c.removeprefix(prefix)) for c in dict.fromkeys(channels) if c.startswith(prefix)]


def shown_metadata(metadata: dict[str, Any], leave_out: Container[str] = ()) -> dict[str, Any]:
    scalars = ((k, v) for k, v in metadata.items() if isinstance(v, str | int | float))
    return {key: masked(value, key) for key, value in scalars if key not in leave_out}


def digest(*parts: Any) -> str:
    return hashlib.sha256(_canonical(parts).encode()).hexdigest()[:32]


class _Walk:
    """Down from the head, through subgraphs and @task calls, to the tasks that really wait."""

    def __init__(self, reader: Reader, head: Snapshot) -> None:
        self.reader, self.head = reader, head
        inner = reader.rows.subgraph_heads(head.row) if head.row.has_subgraphs else ()
        self.subgraphs = [Snapshot(reader, row) for row in inner]
        self.metadata = shown_metadata(head.metadata, leave_out=names.BOOKKEEPING)
        self.next: list[str] = []
        self.edits = ""

    def pauses(self) -> Pauses:
        return list(self._level(self.head, []))

    def _level(self, level: Snapshot, within: list[Task]) -> Iterator[StoredPause]:
        writes = self.reader.rows.writes(level.row) if level.row.has_writes else []
        tasks = read_tasks(self.reader, level, writes)
        if level is self.head:
            self.next = [t.node for t in tasks if t.next and not t.finished]
            edits = [write.channel for write in writes if write.is_edit]
            self.edits = digest(edits) if edits else ""
        inner = self._subgraphs_of(level, tasks)
        calls = [task for task in tasks if task.is_call]
        nodes = [task for task in tasks if not task.is_call]
        if not nodes:  # In an old file, an entrypoint's rows look like those of its calls.
            nodes, calls = _split_entrypoint(calls)

        # The application stores its answer just before the node runs again. Python does so only
        # for an answer that names no interrupt, and JavaScript also under the interrupt's id.
        answers = {w.task_id: n for n, w in enumerate(writes) if w.channel == names.RESUME}
        found: Pauses = []
        idle: Tasks = []
        for task in nodes:
            if task.finished or (task.handled and any(map(_is_error_handler, tasks))):
                continue
            mine = [call for call in calls if call.node == task.node and _is_under(call, task)]
            pauses = list(self._task(level, task, mine, inner, within))
            answered_at = max(answers.get(id, -1) for id in (names.NO_TASK, *task.question_ids))
            if answered_at > task.written_at >= 0:
                pauses = _doubted(pauses, "being resumed")
            found += pauses
            if not pauses:
                idle.append(task)
        yield from found
        # With every task finished and no checkpoint after them, the step was cut short.
        if idle or (level.next and not found):
            started = bool(inner) or any(task.id for task in tasks) or _is_our_fork(level)
            before = None if started else self._step_before(level)
            after = [task.node for task in before.next] if before else []
            yield self._pause("unfinished", level, within, idle, started=started, after=after)

    def _task(
        self, level: Snapshot, task: TaskRows, calls: Tasks, inner: Subgraphs, within: list[Task]
    ) -> Iterator[StoredPause]:
        below: Pauses = []
        inside = [*within, task.as_task(level)] if calls or id(task) in inner else within
        has_unsaved_call = False
        for subgraph in inner.get(id(task), ()):
            pauses = list(self._level(subgraph, inside))
            if self._has_ended_unsaved(subgraph, pauses, task):
                has_unsaved_call = True
            else:
                below += pauses
        for call in calls:
            deeper = [other for other in calls if other is not call and _is_under(other, call)]
            is_direct = not any(o is not call and _is_under(call, o) for o in calls)
            if is_direct and not call.finished:
                found = self._task(level, call, deeper, inner, inside)
                # If a @task's error did not come out of its caller, the caller caught it.
                below += [p for p in found if p.kind != "failed" or _came_out(p.error, task)]
        if task.just_failed:  # Nothing can still be running inside a task that has failed.
            below = [pause for pause in below if pause.kind != "unfinished"]

        own = []
        questions = _own_questions(task, calls, id(task) in inner)
        for question in questions if task.output_at < 0 else ():
            if not _is_stuck(task, question):
                kind: Kind = "breakpoint" if question.id == TAKES_NO_ANSWER else "question"
                own.append(self._pause(kind, level, within, [task], question))
        if task.just_failed and not (own or below):
            own.append(self._pause("failed", level, within, [task], *questions[:1]))
        elif task.problem and not (own or below):
            own.append(self._pause("question", level, within, [task]))
        pauses = below + own
        yield from _doubted(pauses, "earlier call unsaved") if has_unsaved_call else pauses

    def _has_ended_unsaved(self, subgraph: Snapshot, pauses: Pauses, caller: TaskRows) -> bool:
        """Under durability="exit", a subgraph that is answered and ends keeps its question's rows.

        The sign is that its caller has gone on, to fail or to ask something else.
        """
        asked = set() if caller.just_failed else caller.question_ids
        if not pauses or caller.written_at < 0:
            return False
        if any(pause.kind != "question" or pause.interrupt_id in asked for pause in pauses):
            return False
        return self._step_before(subgraph) is None

    def _subgraphs_of(self, level: Snapshot, tasks: Tasks) -> Subgraphs:
        found: Subgraphs = {}
        by_id = {task.id: task for task in tasks if task.id} if self.subgraphs else {}
        for subgraph in self.subgraphs:
            parents = subgraph.metadata.get("parents")
            if not isinstance(parents, dict) or parents.get(level.row.ns) != level.row.id:
                continue
            if len(max(parents, key=len)) > len(level.row.ns) or subgraph.row.ns == level.row.ns:
                continue
            # The namespace ends in `node:task_id`, or just `node` under checkpointer=True;
            # then comes a count, if the task calls several subgraphs.
            scope = subgraph.row.ns
            if "|" in scope and scope.rpartition("|")[2].isdigit():
                scope = scope.rpartition("|")[0]
            node, _, task_id = scope.rpartition("|")[2].partition(":")
            task = by_id.get(task_id) or _unnamed(level, tasks, node, task_id)
            if task:
                if task_id:
                    task.id, task.scope = task_id, scope
                found.setdefault(id(task), []).append(subgraph)
        return found

    def _step_before(self, level: Snapshot) -> Snapshot | None:
        row = level.row
        parent = self.reader.rows.checkpoint(row.thread_id, row.ns, row.parent_id or "")
        before = Snapshot(self.reader, parent) if parent else None
        return before if before and before.step == level.step - 1 else None

    def _pause(
        self,
        kind: Kind,
        level: Snapshot,
        within: list[Task],
        tasks: Tasks,
        question: Question | None = None,
        **more: Any,
    ) -> StoredPause:
        task = tasks[0] if tasks and kind != "unfinished" else TaskRows()
        error = task.error if task.just_failed else None
        leaves = [t.as_task(level) for t in tasks]
        row, keys = level.row, [leaf.key for leaf in leaves]
        return StoredPause(
            fingerprint=digest(
                row.thread_id, row.id, keys, kind, question, len(task.answers), error
            ),
            thread_id=row.thread_id,
            kind=kind,
            head=self.head.row.id,
            within=within,
            tasks=leaves,
            ns=row.ns,
            checkpoint_id=row.id,
            next=self.next,
            paused_at=level.created_at,
            metadata=self.metadata,
            value=question.value if question else None,
            response_schema=question.schema if question else None,
            interrupt_id=question.id if question else None,
            answers=len(task.answers),
            error=error and masked_text(error),
            problem=task.problem or level.problem or self.head.problem,
            edits=self.edits,
            has_output=task.output_at >= 0,
            is_relayed=bool(question and _is_relayed(task, question)),
            written_by=entry
            if isinstance(entry := self.head.metadata.get(names.ENTRY), int)
            else None,
            **more,
        )


def _doubted(pauses: Pauses, doubt: Doubt) -> Pauses:
    return [pause.but(doubt=doubt) for pause in pauses]


def _is_our_fork(level: Snapshot) -> bool:
    """A fork of ours runs its first nodes at once, even if a breakpoint is before them."""
    return names.ENTRY in level.metadata and level.metadata.get("source") == "fork"


def _is_error_handler(task: TaskRows) -> bool:
    """JavaScript stores no paths, so there a handler is known only by the output that it left."""
    return task.next is None and (not task.is_call if task.path else task.finished)


def _own_questions(task: TaskRows, calls: Tasks, has_subgraph: bool) -> list[Question]:
    """Every enclosing task repeats a question, and keeps the copy after it is answered."""
    copied = {question.id for call in calls for question in call.questions}
    passed_up = {q.id for q in task.questions if has_subgraph or q.id in copied}
    return [q for q in task.questions if task.slot_of(q) is not None or q.id not in passed_up]


def _is_relayed(task: TaskRows, question: Question) -> bool:
    return bool(task.scope) and question.id != TAKES_NO_ANSWER and task.slot_of(question) is None


def _came_out(error: str | None, caller: TaskRows) -> bool:
    """Whether a @task's error failed its caller. JavaScript stores that as an AbortError."""
    own = masked_text(caller.error or "")
    return caller.just_failed and (own == error or own.startswith("AbortError"))


def _is_stuck(task: TaskRows, question: Question) -> bool:
    """The node took an answer to this question and then raised; a new one would be ignored."""
    has_answer = len(task.answers) > (task.slot_of(question) or 0)
    return task.just_failed and (has_answer or _is_relayed(task, question))


def _is_under(call: TaskRows, caller: TaskRows) -> bool:
    """Whether `caller` made this @task call. The call's path begins with its caller's."""
    if not call.path:
        return not caller.is_call
    if caller.next:
        send = caller.next.send
        return send is None or f"__pregel_push, {send:010}" in call.path
    return call.path.startswith(f"~__pregel_push, {caller.path.rpartition(', ')[0]}, ")


def _split_entrypoint(tasks: Tasks) -> tuple[Tasks, list[TaskRows]]:
    """The entrypoint, and its calls. It waits for them, so it is the last to write."""
    if not tasks:
        return [], []
    last = max(tasks, key=lambda task: task.written_at)
    if last.finished:  # A resumed run may have ended before its entrypoint wrote again.
        repeaters = [task for task in tasks if not task.finished and _repeats_a_call(task, tasks)]
        last = max(repeaters, key=lambda task: task.written_at, default=last)
    if last.path or last.finished:  # The entrypoint has written nothing yet.
        entrypoint = TaskRows(node=last.node, next=Next(last.node if last.path else names.START))
        return [entrypoint], tasks
    last.next = Next(names.START)
    return [last], [task for task in tasks if task is not last]


def _repeats_a_call(task: TaskRows, tasks: Tasks) -> bool:
    earlier = (other for other in tasks if other.asked_at < task.asked_at)
    return any(other.question_ids & task.question_ids for other in earlier)


def _unnamed(level: Snapshot, tasks: Tasks, node: str, task_id: str) -> TaskRows | None:
    """The task that began a subgraph, if that task has written no rows yet."""
    for task in tasks:
        if task.next is None:
            continue
        if task.node == names.START and not task.id:
            task.node, task.next = node, Next(node)
        if task.node == node and not (task.id and task_id):
            is_one_of_many = task.next.send is not None and task_id
            if not is_one_of_many or task_id in possible_ids(level, task.next):
                return task
    return None
