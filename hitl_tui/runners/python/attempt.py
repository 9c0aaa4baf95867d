"""One execution of one task: which answer each of its `interrupt()` calls may have.

LangGraph hands answers out by position, whatever the node asks this time. Here an answer goes
only to the payload that was shown for it. Any other call pauses.
"""

import asyncio
import json
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from typing import Any

from langgraph.errors import GraphInterrupt
from langgraph.types import Interrupt, PregelExecutableTask

from hitl_tui.checkpoints.names import RESUME, START, TOOL_RESULTS
from hitl_tui.checkpoints.tasks import interrupt_id, results_id
from hitl_tui.model import Refused, task_key
from hitl_tui.model.diff import changes
from hitl_tui.runners.protocol import Ending
from hitl_tui.runners.python import private
from hitl_tui.runners.python.run import Run, run_of
from hitl_tui.runners.python.tools import calls_in
from hitl_tui.runners.python.typed import answer_with_types
from hitl_tui.runners.python.values import as_plain

# The (task, tool call) that the current code runs in.
in_call: ContextVar[tuple[str, str] | None] = ContextVar("in_call", default=None)
CHANGED = "The node now asks something other than what was shown."
NO_ANSWER = 1 << 30


class Attempt:
    def __init__(self, run: Run, task: PregelExecutableTask) -> None:
        self.run, self.task = run, task
        self.shown = {s.slot: s for s in run.job.shown if s.task_id == task.id}
        self.lock = threading.Lock()
        self.scratchpad: Any = None
        self.paused: Interrupt | None = None
        self.is_pause_relayed = False  # True if a subgraph with no checkpointer asked.
        self.mismatch = False
        self.tool_runs: set[asyncio.Task[Any]] = set()

        # Set here, not left to LangGraph, whose id lookup can put one answer in two slots.
        stored = dict(run.stored.get(task.id, ())).get(RESUME, [])
        self.answers: list[Any] = list(stored) if isinstance(stored, list) else [stored]
        self.new_slot: int | None = None
        if self._is_asked():
            self._take_answer()
        elif run.decides(task.id, "ask again"):
            self.answers.pop()

        # Entries are (call id, result, slots). They only ever grow, as rows cannot be replaced.
        kept = run.stored.get(results_id(task.id), ())
        self.entries: list[Any] = [value for channel, value in kept if channel == TOOL_RESULTS]
        self.entries_stored = len(self.entries)
        for call_id, (_, slots) in self.results.items():
            if any(slot >= len(self.answers) for slot in slots):  # The call asks again.
                self.entries.append((call_id, None, []))
        self.earlier_results = {call_id: found[0] for call_id, found in self.results.items()}
        self.earlier_slots = {s: id for id, (_, slots) in self.results.items() for s in slots}
        self.used: dict[int, str | None] = dict(self.earlier_slots)  # Which call took each slot.
        self.made_calls = False

    @property
    def scope(self) -> str:
        return str(self.task.config["configurable"]["checkpoint_ns"])

    def _is_asked(self) -> bool:
        """A relayed question was asked below the pause's task, and is known only by its id."""
        pause = self.run.pause
        if pause and pause.is_relayed and self.run.job.action.kind == "resume":
            return pause.interrupt_id == interrupt_id(self.scope, len(self.answers))
        return self.run.decides(self.task.id, "resume")

    def _take_answer(self) -> None:
        job, pause = self.run.job, self.run.pause
        assert pause
        if self.task.id == pause.task_id:  # An earlier try may have stored the answer already.
            del self.answers[pause.answers :]
        self.new_slot, place = len(self.answers), (pause.task_id, pause.answers)
        self.answers.append(job.action.value)
        self.shown[self.new_slot] = next(s for s in job.shown if (s.task_id, s.slot) == place)

    def take_relayed_answer(self) -> None:
        """This task has entered a subgraph with no checkpointer, whose ids differ on each run."""
        with self.lock:
            is_due = self.new_slot is None and not self.run.delivered
            if is_due and self.run.decides(self.task.id, "resume"):
                self._take_answer()

    def is_asker(self, task: PregelExecutableTask) -> bool:
        return self.new_slot is not None and task.id == self.task.id

    @contextmanager
    def running(self) -> Iterator[None]:
        try:
            yield
        except GraphInterrupt as raised:
            self._store_results()
            # Other questions that come through here belong to the tasks below.
            if self.paused and self.paused in raised.args[0]:
                raise self._pause_again() from None
            raise
        except Exception:
            self._store_results()
            raise
        self.keep_gate()

    def keep_gate(self) -> None:
        """Aborts if approval middleware did not ask, as the call could then run unapproved."""
        run = self.run
        if run.job.is_gate and self.new_slot is not None and not run.delivered:
            run.silent.add(self.task.id)
            why = "it is not this thread's graph (see --graph), or its interrupt_on has changed"
            detail = f"{run.job.graph} does not ask about this call: {why}."
            run.abort("refused", detail, "cannot_resume")

    @property
    def results(self) -> dict[str, tuple[Any, list[int]]]:
        """What this task's tool calls have returned, in this execution or an earlier one."""
        latest = {entry[0]: (entry[1], entry[2]) for entry in self.entries if entry}
        return {call_id: found for call_id, found in latest.items() if found[0] is not None}

    def keep_result(self, call_id: str, result: Any) -> None:
        with self.lock:
            slots = [slot for slot, taker in self.used.items() if taker == call_id]
            self.entries = [*(self.entries or [None]), (call_id, result, slots)]

    def ask(self, real: Callable[..., Any], conf: Any, value: Any, **options: Any) -> Any:
        scratchpad, is_own = conf[private.SCRATCHPAD], conf[private.TASK_ID] == self.task.id
        with self.lock:
            if is_own and scratchpad is not self.scratchpad:
                if self.scratchpad is not None:  # A retry policy has begun its next try.
                    self.paused, self.used = None, dict(self.earlier_slots)
                self.scratchpad = scratchpad
            inside = in_call.get()
            call_id = inside[1] if inside and inside[0] == self.task.id else None
            slot = self._slot_for(value, call_id)
            if slot == self.new_slot and self.run.job.repeats_payload:
                self._restore_types(slot, value)
            scratchpad.resume[:] = self.answers
            private.set_counter(scratchpad, "interrupt_counter", lambda: slot)
            try:
                answer = real(value, **options)
            except GraphInterrupt as pause:
                if self.paused is None:
                    self.paused, self.is_pause_relayed = pause.args[0][0], not is_own
                raise GraphInterrupt((self.paused,)) from None
            self.used[slot] = call_id
            if slot == self.new_slot:
                self.run.delivered = True
            # The real one has recorded the answers up to its slot, and slots may be out of order.
            self.task.writes.append((RESUME, self.answers[: max(self.used) + 1]))
            return answer

    def _restore_types(self, slot: int, payload: Any) -> None:
        try:
            self.answers[slot] = answer_with_types(self.run.job.action.value, payload)
        except Refused as error:
            self.run.silent.add(self.task.id)
            self.run.abort("refused", str(error))

    def _slot_for(self, value: Any, call_id: str | None) -> int:
        free = [slot for slot in range(len(self.answers)) if slot not in self.used]
        # The tools of one batch run side by side, and ask in any order.
        if not (call_id and len(calls_in(self.task.input)) > 1):
            free = [] if self.paused else free[:1]
        known = [slot for slot in free if slot in self.shown]
        asked = json.loads(json.dumps(as_plain(value))) if known else None
        for slot in known:
            if not changes(self.shown[slot].value, asked, self.shown[slot].ignore):
                return slot
        # What the application's own answers were given to is not recorded anywhere.
        unknown = [slot for slot in free if slot not in self.shown]
        self.mismatch |= bool(known and not unknown)
        return unknown[0] if unknown else NO_ANSWER

    def _pause_again(self) -> GraphInterrupt:
        """This task's own pause, with only those answers kept that reached their question."""
        assert self.paused
        kept = next(slot for slot in range(len(self.answers) + 1) if slot not in self.used)
        if self.answers or self.run.decides(self.task.id, "ask again"):
            self.task.writes.append((RESUME, self.answers[:kept]))
        if kept < len(self.answers) and self.mismatch:
            self.run.ending = Ending(reason="changed", detail=CHANGED)
        id = self.paused.id if self.is_pause_relayed else interrupt_id(self.scope, kept)
        return GraphInterrupt((replace(self.paused, id=id),))

    def _store_results(self) -> None:
        """A task that does not finish stores nothing, so its finished tools would run again."""
        if self.made_calls:  # An empty entry tells the desk that no result is missing.
            self.entries = self.entries or [None]
        if len(self.entries) > self.entries_stored:
            conf = self.task.config["configurable"]
            ns, checkpoint_id = place_of(self.task)
            where = {"thread_id": conf["thread_id"], "checkpoint_ns": ns}
            writes = [(TOOL_RESULTS, entry) for entry in self.entries]
            config = {"configurable": {**where, "checkpoint_id": checkpoint_id}}
            conf[private.CHECKPOINTER].put_writes(config, writes, results_id(self.task.id))


def place_of(task: PregelExecutableTask) -> tuple[str, str]:
    """The namespace and id of the checkpoint that holds a task's rows."""
    conf = task.config["configurable"]
    checkpoint_id = conf[private.RUNTIME].execution_info.checkpoint_id
    ns = next(ns for ns, id in conf["checkpoint_map"].items() if id == checkpoint_id)
    return ns, checkpoint_id


def keys_of(task: Any, checkpoint_id: str) -> set[str]:
    """The names that the desk may have for a task."""
    keys = {task.id}
    if not isinstance(task.path[1], tuple) and "node_error_handler" not in task.path:
        keys.add(task_key(checkpoint_id, task.path[1]))
        if START in task.triggers:
            keys.add(task_key(checkpoint_id, START))
    return keys


def attempt_of(config: Any) -> Attempt | None:
    run = run_of(config)
    return run.attempts.get(config["configurable"].get(private.TASK_ID)) if run else None
