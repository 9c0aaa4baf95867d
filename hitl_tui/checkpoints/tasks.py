"""The tasks of one checkpoint: its write rows, grouped, and matched with its next nodes."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from uuid import UUID, uuid5

from xxhash import xxh3_128_hexdigest

from hitl_tui.checkpoints import names
from hitl_tui.checkpoints.decode import Unreadable, plain
from hitl_tui.checkpoints.names import NO_TASK, PULL, PUSH, START
from hitl_tui.checkpoints.rows import Reader, WriteRow
from hitl_tui.checkpoints.snapshot import Next, Snapshot
from hitl_tui.model import Task

_NODE_PATH = rf"~{PULL}, (.*?)(?:, node_error_handler)?(?:, \d{{10}})*$"
_ROOT_OF_PATH = re.compile(rf"{_NODE_PATH}|~{PUSH}, (\d+)")


class Question(NamedTuple):
    id: str
    value: Any
    schema: Any


@dataclass(slots=True)
class TaskRows:
    """What the rows say of one task. The `*_at` fields are positions in write order."""

    id: str | None = None
    path: str = ""
    node: str = "?"
    next: Next | None = None
    questions: list[Question] = field(default_factory=list)
    answers: list[Any] = field(default_factory=list)
    error: str | None = None
    asked_at: int = -1
    error_at: int = -1
    output_at: int = -1
    handled: bool = False  # True if an error handler took over.
    keeps_results: bool = False
    problem: str | None = None
    scope: str | None = None  # The namespace that its code runs in, if that is known.

    @property
    def is_call(self) -> bool:
        return self.path.startswith(f"~{PUSH}, ~") or (not self.path and self.next is None)

    @property
    def written_at(self) -> int:
        return max(self.asked_at, self.error_at, self.output_at)

    @property
    def question_ids(self) -> set[str]:
        return {question.id for question in self.questions}

    @property
    def just_failed(self) -> bool:
        return self.error_at > max(self.asked_at, self.output_at)

    @property
    def finished(self) -> bool:
        return self.output_at >= 0 and not self.just_failed

    def slot_of(self, question: Question) -> int | None:
        """How many answers came before this question, if this task's own code asked it."""
        for slot in range(len(self.answers) + 2) if self.scope else ():
            if question.id == interrupt_id(str(self.scope), slot):
                return slot
        return None

    def as_task(self, snapshot: Snapshot) -> Task:
        row = snapshot.row
        return Task(
            node=self.node,
            key=self.next.key(row.id) if self.next else str(self.id),
            ns=row.ns,
            checkpoint_id=row.id,
            id=self.id,
            is_send=self.next is not None and self.next.send is not None,
            is_call=self.is_call,
            keeps_results=self.keeps_results,
        )


def interrupt_id(scope: str, slot: int) -> str:
    return xxh3_128_hexdigest(_bytes(f"{scope}|{slot}" if slot else scope))


def results_id(task_id: str) -> str:
    """The made-up task under which a task's tool results are kept."""
    return str(uuid5(UUID(NO_TASK), task_id))


def _bytes(text: str) -> bytes:
    return text.encode(errors="replace")


def read_tasks(reader: Reader, snapshot: Snapshot, writes: list[WriteRow]) -> list[TaskRows]:
    """Every task that has rows or is next, in the order of the next nodes."""
    tasks: dict[str, TaskRows] = {}
    waiting = {n.name: n for n in snapshot.next}
    kept = {write.task_id for write in writes if write.channel == names.TOOL_RESULTS}
    for position, write in enumerate(writes):
        if write.task_id == NO_TASK:
            if write.channel.startswith("branch:to:"):  # The caller sent Command(goto=...).
                node = write.channel.removeprefix("branch:to:")
                waiting.setdefault(node, Next(node))
        # A resume by id in JavaScript adds a row under the interrupt's id, which has no dashes.
        elif write.task_id not in kept and "-" in write.task_id:
            task = tasks.get(write.task_id) or TaskRows(write.task_id, write.task_path)
            tasks[write.task_id] = task
            _take(reader, task, write, position)

    by_id: dict[str, Next] = {}
    if any(not task.path for task in tasks.values()):
        by_id = {id: n for n in waiting.values() for id in possible_ids(snapshot, n)}
    for id, task in tasks.items():
        task.keeps_results = bool(kept) and results_id(id) in kept
        if task.path:
            _name_by_path(task, waiting)
        else:
            task.next = by_id.get(id) or _asker(snapshot, task, list(waiting.values()))
            task.node = task.next.node if task.next else task.node
        if task.next:
            task.scope = scope_of(snapshot.row.ns, task.node, id)

    if tasks:
        waiting.pop(START, None)  # The task that the input started is among those that have rows.
    started = {task.next.name for task in tasks.values() if task.next}
    idle = [TaskRows(node=n.node, next=n) for name, n in waiting.items() if name not in started]
    order = {name: number for number, name in enumerate(waiting)}
    found = [*tasks.values(), *idle]
    return sorted(found, key=lambda task: order.get(task.next.name, 0) if task.next else 0)


def scope_of(ns: str, node: str, task_id: str) -> str:
    return f"{ns}|{node}:{task_id}" if ns else f"{node}:{task_id}"


def _take(reader: Reader, task: TaskRows, write: WriteRow, position: int) -> None:
    try:
        if write.channel not in names.CONTROL:
            task.output_at = position
        elif write.channel == names.INTERRUPT:
            task.asked_at = position
            task.questions = [_question(item) for item in _listed(plain(reader.value(write)))]
        elif write.channel == names.RESUME:
            task.answers = _listed(reader.value(write))
        elif write.channel == names.ERROR:
            task.error_at, task.error = position, "an error that cannot be read"
            error = plain(reader.value(write))
            is_js = isinstance(error, dict) and "message" in error
            task.error = f"{error.get('name')}: {error['message']}" if is_js else str(error)
        elif write.channel == names.HANDLED:
            task.handled = True
    except Unreadable as error:
        task.problem = f"The request {error}."


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _question(item: Any) -> Question:
    if not isinstance(item, dict) or not item.keys() & {"id", "value"}:
        raise Unreadable("is corrupt (it is not an interrupt)")
    # Before 0.4 a row held the parts of the namespace in place of their hash.
    id = item.get("id") or interrupt_id("|".join(map(str, _listed(item.get("ns")))), 0)
    return Question(str(id), item.get("value"), item.get("response_schema"))


def _name_by_path(task: TaskRows, waiting: dict[str | int, Next]) -> None:
    match = _ROOT_OF_PATH.search(task.path)
    if match is None:
        return
    if match[2] is None:
        root = waiting.get(match[1], Next(match[1]))
    else:
        root = waiting.get(int(match[2]), Next("?", int(match[2])))
    task.node = root.node
    if not task.is_call and "node_error_handler" not in task.path:
        task.next = root


def possible_ids(snapshot: Snapshot, task: Next) -> Iterator[str]:
    """The ids that Python and JavaScript give a task, for files without `task_path`."""
    try:
        checkpoint = UUID(snapshot.row.id)
    except ValueError:
        return
    ns = f"{snapshot.row.ns}|{task.node}" if snapshot.row.ns else task.node
    parts = [ns, str(snapshot.step + 1), task.node, PULL if task.send is None else PUSH]
    triggers = [START] if task.node == START else [f"branch:to:{task.node}"]
    joins = (channel for channel in map(str, snapshot.versions) if channel.startswith("join:"))
    triggers += sorted(channel for channel in joins if channel.endswith(f":{task.node}"))
    last = triggers if task.send is None else [str(task.send)]
    yield str(UUID(xxh3_128_hexdigest(checkpoint.bytes + _bytes("".join(parts + last)))))
    for ending in ([t] for t in triggers) if task.send is None else last:
        name = json.dumps([*parts, ending], separators=(",", ":"), ensure_ascii=False)
        yield str(uuid5(checkpoint, _bytes(name).decode()))


def _asker(snapshot: Snapshot, task: TaskRows, candidates: list[Next]) -> Next | None:
    """The next node whose name hashes to the id of this task's question."""
    for candidate in candidates:
        task.scope = scope_of(snapshot.row.ns, candidate.node, str(task.id))
        if any(task.slot_of(question) is not None for question in task.questions):
            return candidate
    task.scope = None
    return None
