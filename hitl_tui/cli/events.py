"""`--events`: any run, as AG-UI events, one to a line."""

import uuid
from typing import Any

import click
from ag_ui import core

from hitl_tui.cli.output import echo_event
from hitl_tui.model import Event, Pause, Result
from hitl_tui.model.text import to_json


class Events:
    def __init__(self, thread_id: str) -> None:
        self._run: dict[str, Any] = {"thread_id": thread_id, "run_id": str(uuid.uuid4())}
        self._has_started = False
        self._message: str | None = None
        self._steps: list[str] = []

    def _print(self, event: core.BaseEvent) -> None:
        if not self._has_started:
            self._has_started = True
            self._print(core.RunStartedEvent(**self._run))
        fields = event.model_dump(mode="json", by_alias=True, exclude_none=True)
        click.echo(to_json(fields).encode())

    def _end_message(self) -> None:
        if self._message:
            self._print(core.TextMessageEndEvent(message_id=self._message))
            self._message = None

    def __call__(self, event: Event) -> None:
        echo_event(event)
        if event.kind == "token" and event.text:
            if self._message is None:
                self._message = str(uuid.uuid4())
                self._print(core.TextMessageStartEvent(message_id=self._message, role="assistant"))
            self._print(core.TextMessageContentEvent(message_id=self._message, delta=event.text))
        elif event.kind == "started" and event.text not in self._steps:  # A name is open only once.
            self._steps.append(event.text)
            self._print(core.StepStartedEvent(step_name=event.text))
        elif event.kind == "ran" and event.text in self._steps:
            self._end_message()
            self._steps.remove(event.text)
            self._print(core.StepFinishedEvent(step_name=event.text))

    def finish(self, result: Result, state: dict[str, Any]) -> None:
        self._end_message()
        for step in self._steps[::-1]:
            self._print(core.StepFinishedEvent(step_name=step))
        if not result.ok:
            message = result.detail or result.outcome
            return self._print(core.RunErrorEvent(message=message, code=result.outcome))
        self._print(core.StateSnapshotEvent(snapshot=state))
        if not result.pauses:
            success = core.RunFinishedSuccessOutcome()
            return self._print(core.RunFinishedEvent(**self._run, outcome=success))
        # The pauses are told in each of the three dialects that clients understand.
        raw = [{"id": pause.id, "value": pause.value} for pause in result.pauses]
        for pause, each in zip(result.pauses, raw, strict=True):
            whole = each | {"response_schema": pause.stored.response_schema}
            text = to_json(pause.value)
            self._print(core.CustomEvent(name="on_interrupt", value=text, raw_event=whole))
        outcome = core.RunFinishedInterruptOutcome(interrupts=[*map(_interrupt, result.pauses)])
        asked = {"langgraph": {"interrupted": True, "kind": "on_interrupt", "interrupts": raw}}
        self._print(core.RunFinishedEvent(**self._run, outcome=outcome, result=asked))


def _interrupt(pause: Pause) -> core.Interrupt:
    """Its id is the pause's, which the deciding commands take."""
    return core.Interrupt(
        id=pause.id,
        reason=pause.kind,
        message=pause.summary,
        metadata={"langgraph": {"raw": pause.value}},
        response_schema=pause.stored.response_schema or None,
    )
