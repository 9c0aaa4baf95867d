"""The saver under a run. It checks what the run really loads, and what it writes."""

from collections.abc import AsyncIterator, Iterator
from datetime import UTC, datetime
from typing import Any, cast

from langgraph.checkpoint.base import BaseCheckpointSaver, CheckpointTuple

from hitl_tui.checkpoints import names
from hitl_tui.checkpoints.names import CONTROL, ERROR, INTERRUPT, NO_TASK, RESUME
from hitl_tui.runners.python.database import Database, Head
from hitl_tui.runners.python.lost_types import lost_types
from hitl_tui.runners.python.run import Run

MOVED = "The thread has moved on since this pause was shown."
COLLIDED = "The application resumed this thread at the same moment, so the node may have run twice."
COLLIDED += " Its run goes on; ours was ended."


def _with_nothing_next(checkpoint: Any) -> Any:
    values = checkpoint["channel_values"]
    kept = {key: value for key, value in values.items() if not key.startswith(names.TRIGGERS)}
    return {**checkpoint, "channel_values": kept | {names.SENDS: []}}


class GuardedSaver(BaseCheckpointSaver[str]):
    def __init__(self, database: Database, run: Run, head: Head, serde: Any, secrets: set[str]):
        super().__init__(serde=serde)
        self.database, self.run, self.secrets = database, run, secrets
        # Containers, because LangGraph works on shallow copies of its saver.
        self.heads = [head]
        self.checked: set[str] = set()
        self.written: set[str] = set()
        self.hidden = set(run.job.unrouted)
        self.drops_step = False
        self.replaced_fields: set[str] = set()  # Earlier edits of these fields are left out.
        self.rewrites_edits = False
        self.added_writes: Any = []  # They are loaded as if they were stored with the head.

    @property
    def inner(self) -> BaseCheckpointSaver[str]:
        saver = self.database.saver(self.serde)
        saver.run = self.run  # `run_of` looks for it here.
        return cast(BaseCheckpointSaver[str], saver)

    def _is_ours(self, config: Any) -> bool:
        return str(config["configurable"]["thread_id"]) == self.run.job.thread_id

    def get_tuple(self, config: Any) -> CheckpointTuple | None:
        with lost_types() as lost:
            saved = self.inner.get_tuple(config)
        for name, why in lost.items():
            self.run.abort("refused", f"The state holds a {name}, which would be lost: {why}.")
        ns, is_ours = config["configurable"].get("checkpoint_ns", ""), self._is_ours(config)
        if is_ours and not config["configurable"].get("checkpoint_id") and ns not in self.checked:
            self.checked.add(ns)
            self._check(ns, saved)
        if saved is None:
            return None
        self.run.ids.follow(saved.checkpoint["id"])
        if self.drops_step:
            checkpoint = _with_nothing_next(saved.checkpoint)
            return saved._replace(checkpoint=checkpoint, pending_writes=self.added_writes)
        if self.run.job.action.kind != "start":
            # Removed state fields are marked as seen too. LangGraph marks only those in the code,
            # so a removed one would look changed, and trigger the same breakpoint on each resume.
            seen = saved.checkpoint["versions_seen"].setdefault(INTERRUPT, {})
            seen.update(saved.checkpoint["channel_versions"])
        stored: dict[str, list[tuple[str, Any]]] = {}
        visible = []
        for task_id, channel, value in saved.pending_writes or ():
            # LangGraph appends to the list of answers that it loads.
            is_answers = channel == RESUME and isinstance(value, list)
            stored.setdefault(task_id, []).append((channel, value[:] if is_answers else value))
            # An old answer that names no interrupt is hidden, or it would answer the next one too.
            # So is the output of a task whose router raised, or the task would count as finished.
            is_bare_answer = task_id == NO_TASK and channel == RESUME
            if task_id == NO_TASK and channel in self.replaced_fields and is_ours and not ns:
                self.rewrites_edits = self.run.job.action.kind != "fork"
            elif not (is_bare_answer or (task_id in self.hidden and channel not in CONTROL)):
                visible.append((task_id, channel, value))
        if self.run.job.action.kind != "fork":
            self.run.stored |= stored
        elif is_ours and not ns:
            # At a "fork" checkpoint, LangGraph would overwrite the old answers, and not branch.
            saved.metadata["source"] = "loop"
        return saved._replace(pending_writes=visible + self.added_writes)

    def _check(self, ns: str, saved: CheckpointTuple | None) -> None:
        job, pause = self.run.job, self.run.pause
        expected: dict[str, str | None] = {"": job.head}
        if pause:
            expected |= {task.ns: task.checkpoint_id for task in pause.within}
            expected[pause.ns] = pause.checkpoint_id
        if ns in expected and expected[ns] != (saved.checkpoint["id"] if saved else None):
            self.run.abort("stale", MOVED)
        if not (pause and saved and ns == pause.ns):
            return
        writes = saved.pending_writes or ()
        if not pause.started and any(write[0] != NO_TASK for write in writes):
            self.run.abort("stale", MOVED)
        if pause.kind in ("question", "failed"):
            own = {channel: value for id, channel, value in writes if id == pause.task_id}
            ids = [getattr(item, "id", None) for item in own.get(INTERRUPT, ())]
            is_asked = not pause.interrupt_id or pause.interrupt_id in ids
            found = bool(own.keys() - CONTROL), len(own.get(RESUME, ()))
            if not is_asked or found != (pause.has_output, pause.answers):
                self.run.abort("stale", MOVED)

    def put(self, config: Any, checkpoint: Any, metadata: Any, new_versions: Any) -> Any:
        job = self.run.job
        is_root = self._is_ours(config) and not config["configurable"].get("checkpoint_ns")
        if job.action.kind == "stop":
            # Clearing the tasks triggers the successors of those that had finished.
            checkpoint = _with_nothing_next(checkpoint) | {"id": self.run.ids.next()}
        metadata = metadata | {names.WRITTEN_AT: datetime.now(UTC).isoformat()}
        metadata |= {names.ENTRY: self.run.entry} if self.run.entry else {}
        # LangGraph would copy these from our settings into the metadata, in clear.
        public = {
            section: {k: v for k, v in config.get(section, {}).items() if k not in self.secrets}
            for section in ("configurable", "metadata")
        }
        with self.run.storing():
            if is_root:
                self.check_alone()
            config = config | public
            saved = self.inner.put(config, checkpoint, metadata, new_versions)
        if is_root:
            self.heads[0] = Head(checkpoint["id"])
        return saved

    def check_alone(self) -> None:
        now, known = self.database.head(self.run.job.thread_id), self.heads[0]
        if (now.id, now.bare_answer) != (known.id, known.bare_answer):
            has_run = self.run.delivered or self.run.ran
            self.run.abort("collided" if has_run else "stale", COLLIDED if has_run else MOVED)

    def _check_first_to_finish(self, config: Any, task_id: str) -> None:
        """Detects another run that has finished this task, even if it wrote no checkpoint."""
        pause = self.run.pause
        is_answered = pause and self.run.decides(task_id, "resume") and not pause.has_output
        if is_answered and task_id not in self.written:
            self.written.add(task_id)
            if self.database.has_output(config["configurable"], task_id):
                self.run.abort("collided", COLLIDED)

    def put_writes(self, config: Any, writes: Any, task_id: str, task_path: str = "") -> None:
        if task_id in self.run.silent:
            return
        # A crash between these would lose the output of a node that has had its effect.
        with self.run.storing(), self.database.one_commit():
            self._check_first_to_finish(config, task_id)
            is_edit = task_id == NO_TASK and any(w[0] in self.replaced_fields for w in writes)
            if task_id in self.hidden or (is_edit and self.rewrites_edits):
                self.database.forget_output(config["configurable"], task_id)
            self.inner.put_writes(config, writes, task_id, task_path)
            channels = {channel for channel, _ in writes}
            if ERROR in channels and channels - CONTROL:
                # Written together with output, the error would not replace an older one.
                latest = [write for write in writes if write[0] in (RESUME, ERROR)]
                self.inner.put_writes(config, latest, task_id, task_path)
        self.hidden.discard(task_id)

    def list(self, config: Any, **options: Any) -> Iterator[CheckpointTuple]:
        return iter([*self.inner.list(config, **options)])  # A paused iterator would hold the lock.

    def get_delta_channel_history(self, **options: Any) -> Any:
        return self.inner.get_delta_channel_history(**options)

    def get_next_version(self, current: Any, channel: None) -> Any:
        # A thread keeps the kind of version that its first saver chose.
        is_number = isinstance(current, int)
        return current + 1 if is_number else self.inner.get_next_version(current, None)

    async def aget_tuple(self, config: Any) -> Any:
        return await self.database.call(self.get_tuple, config)

    async def aput(self, config: Any, checkpoint: Any, metadata: Any, new_versions: Any) -> Any:
        with self.run.storing():  # The commit comes after `put`, and may fail by itself.
            return await self.database.call(self.put, config, checkpoint, metadata, new_versions)

    async def aput_writes(
        self, config: Any, writes: Any, task_id: str, task_path: str = ""
    ) -> None:
        with self.run.storing():  # LangGraph gives `task_path` only if this signature names it.
            await self.database.call(self.put_writes, config, writes, task_id, task_path)

    async def alist(self, config: Any, **options: Any) -> AsyncIterator[CheckpointTuple]:
        for saved in await self.database.call(self.list, config, **options):
            yield saved

    async def aget_delta_channel_history(self, **options: Any) -> Any:
        return await self.database.call(self.get_delta_channel_history, **options)
