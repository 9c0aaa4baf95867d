"""One checkpoint: when it was made, which nodes are next, and the state that it holds."""

import json
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

from hitl_tui.checkpoints import decode, names
from hitl_tui.checkpoints.decode import Packed, Unreadable, plain, unpack
from hitl_tui.checkpoints.names import OURS, SENDS, START, TRIGGERS
from hitl_tui.checkpoints.rows import CheckpointRow, Reader
from hitl_tui.model import State, task_key

UUID_EPOCH = datetime(1582, 10, 15, tzinfo=UTC)


def ticks_of(checkpoint_id: str) -> int:
    """The time in a version 6 UUID, in steps of 100 nanoseconds."""
    return int(checkpoint_id[:8] + checkpoint_id[9:13] + checkpoint_id[15:18], 16)


class Next(NamedTuple):
    node: str
    send: int | None = None  # The index of its Send, if a Send started it.
    input: Any = None

    @property
    def name(self) -> str | int:
        """A name for the task that is unique within its step."""
        return self.node if self.send is None else self.send

    def key(self, checkpoint_id: str) -> str:
        return task_key(checkpoint_id, self.name)


class Snapshot:
    """A checkpoint row, unpacked as far as needed. If that fails, `problem` says why."""

    __slots__ = ("locked", "metadata", "next", "problem", "row", "seen", "values", "versions")

    def __init__(self, reader: Reader, row: CheckpointRow) -> None:
        self.row = row
        self.problem: str | None = None
        self.locked = False
        self.values: dict[str, Any] = {}
        self.versions: dict[str, Any] = {}
        self.seen: dict[str, Any] = {}
        self.next: list[Next] = []
        self.metadata: dict[str, Any] = {}
        try:
            self.metadata = {**json.loads(row.metadata or b"{}")}
            body = reader.value(row)
            self.values = {**body["channel_values"]}
            for blob in row.triggers or ():
                self.values[blob.channel] = reader.value(blob)
            self.versions = {**body["channel_versions"]}
            self.seen = {**body["versions_seen"]}
            self.next = self._find_next(body.get("pending_sends"))
        except Unreadable as error:
            self.problem, self.locked = f"The checkpoint {error}.", isinstance(error, decode.Locked)
        except decode.DAMAGE as error:
            self.problem = f"The checkpoint is corrupt ({type(error).__name__}: {error})."

    @property
    def step(self) -> int:
        step = self.metadata.get("step")
        return step if isinstance(step, int) else 0

    @property
    def graph(self) -> str | None:
        graph = self.metadata.get("graph_id")
        return graph if isinstance(graph, str) else None

    @property
    def created_at(self) -> datetime:
        """From the id, which stays readable when the row is not. Our own ids trail the clock."""
        try:
            if written_at := self.metadata.get(names.WRITTEN_AT):
                return datetime.fromisoformat(str(written_at))
            return UUID_EPOCH + timedelta(microseconds=ticks_of(self.row.id) // 10)
        except ValueError:
            return datetime.fromtimestamp(0, UTC)

    def _find_next(self, old_sends: Any) -> list[Next]:
        sends = self.values.get(SENDS) or old_sends or ()
        found = [_send(index, send) for index, send in enumerate(sends)]
        nodes: dict[str, Any] = {}
        for channel, value in self.values.items():
            if channel.startswith(TRIGGERS) and channel != SENDS and _fires(channel, value):
                node = channel.rpartition(":")[2]
                seen = self.seen.get(node, {}).get(channel)
                if seen is None or self.versions[channel] > seen:
                    nodes[node] = value if channel == START else None
        return found + [Next(node, None, value) for node, value in nodes.items()]


def _send(index: int, send: Any) -> Next:
    if isinstance(send, Packed):
        send = unpack("msgpack", send.data)[2]
    node, argument = (send["node"], send.get("args")) if isinstance(send, dict) else send[:2]
    return Next(str(node), index, argument)


def _fires(channel: str, value: Any) -> bool:
    if channel == START:
        return True
    # A deferred node's trigger is stored as (value, whether everything else has finished).
    if isinstance(value, list) and len(value) == 2 and isinstance(value[1], bool):
        value, finished = value
        if not finished:
            return False
    if channel.startswith("join:"):
        return set("+".join(plain(value)).split("+")) == set(channel.split(":")[1].split("+"))
    return True


def state_of(reader: Reader, snapshot: Snapshot, is_head: bool) -> State:
    """The values that rows alone can give. `missing` names the rest."""
    if snapshot.problem:
        return State({}, {"*": snapshot.problem})
    state, rebuildable = State({}), []

    def needs_graph(channel: str, because: str) -> None:
        state.missing[channel] = f"Only its graph can rebuild it: {because}."
        rebuildable.append(channel)

    values = dict(snapshot.values)
    for blob in reader.rows.blobs(snapshot.row):
        try:
            values[blob.channel] = reader.value(blob)
        except Unreadable as error:
            state.missing[blob.channel] = f"It {error}."
    deltas = snapshot.metadata.get("counters_since_delta_snapshot")
    for channel in deltas if isinstance(deltas, dict) else ():
        if channel in snapshot.versions and channel not in values:
            needs_graph(channel, "it is stored as a series of changes")
    if is_head:
        for write in reader.rows.writes(snapshot.row):
            if write.is_edit and not write.channel.startswith(TRIGGERS):
                needs_graph(write.channel, "it has been edited")

    def put(target: dict[str, Any], key: str, name: str, value: Any) -> None:
        try:
            target[key] = plain(value)
        except Unreadable as error:
            state.missing[name] = f"It {error}."

    for channel, value in values.items():
        # The 2024 format has a channel for each node, which holds the node's name.
        is_node = channel in snapshot.seen and value == channel
        if isinstance(value, Packed) and value.code == decode.TRANSCRIPT:
            needs_graph(channel, "it is stored as a transcript")
        elif channel == names.INNER_STATE and isinstance(value, dict):
            for key, item in value.items():
                put(state.values, str(key), str(key), item)
        elif not (is_node or channel.startswith((OURS, *TRIGGERS)) or channel in state.missing):
            put(state.values, channel, channel, value)
    for task in snapshot.next:
        if task.input is not None and not (isinstance(task.input, dict) and OURS in task.input):
            put(state.inputs, task.key(snapshot.row.id), f"input of {task.node}", task.input)
    return replace(state, rebuildable=tuple(rebuildable))
