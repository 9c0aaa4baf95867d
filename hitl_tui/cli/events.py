"""`--events`: any run, as AG-UI events, one to a line."""

import uuid
from typing import Any

import click

from hitl_tui.conventions import summary
from hitl_tui.model import Event, Pause, Result
from hitl_tui.text import to_json, visible


class Events:
    def __init__(self, thread_id: str) -> None:
        self._run = {"threadId": thread_id, "runId": str(uuid.uuid4())}
        self._has_started = False
        self._message: str | None = None
        self._steps: list[str] = []

    def _print(self, type_: str, **fields: Any) -> None:
        if not self._has_started:
            self._has_started = True
            self._print("RUN_STARTED", **self._run)
        click.echo(to_json({"type": type_, **fields}).encode())

    def _end_message(self) -> None:
        if self._message:
            self._print("TEXT_MESSAGE_END", messageId=self._message)
            self._message = None

    def __call__(self, event: Event) -> None:
        if event.kind == "printed":
            click.echo(visible(event.text), nl=False, err=True)
        elif event.kind == "token" and event.text:
            if self._message is None:
                self._message = str(uuid.uuid4())
                self._print("TEXT_MESSAGE_START", messageId=self._message, role="assistant")
            self._print("TEXT_MESSAGE_CONTENT", messageId=self._message, delta=event.text)
        elif event.kind == "started" and event.text not in self._steps:  # a name is open only once
            self._steps.append(event.text)
            self._print("STEP_STARTED", stepName=event.text)
        elif event.kind == "ran" and event.text in self._steps:
            self._end_message()
            self._steps.remove(event.text)
            self._print("STEP_FINISHED", stepName=event.text)

    def finish(self, result: Result, state: dict[str, Any]) -> None:
        self._end_message()
        for step in self._steps[::-1]:
            self._print("STEP_FINISHED", stepName=step)
        if not result.ok:
            return self._print(
                "RUN_ERROR", message=result.detail or result.outcome, code=result.outcome
            )
        self._print("STATE_SNAPSHOT", snapshot=state)
        if not result.pauses:
            return self._print("RUN_FINISHED", **self._run, outcome={"type": "success"})
        raw = [{"id": pause.id, "value": pause.value} for pause in result.pauses]
        for pause, each in zip(result.pauses, raw, strict=True):
            schema = {"response_schema": pause.response_schema}
            self._print(
                "CUSTOM", name="on_interrupt", value=to_json(pause.value), rawEvent=each | schema
            )
        return self._print(
            "RUN_FINISHED",
            **self._run,
            outcome={"type": "interrupt", "interrupts": [*map(_interrupt, result.pauses)]},
            result={"langgraph": {"interrupted": True, "kind": "on_interrupt", "interrupts": raw}},
        )


def _interrupt(pause: Pause) -> dict[str, Any]:
    """Its id is the pause's, which the deciding commands take."""
    schema = {"responseSchema": pause.response_schema} if pause.response_schema else {}
    metadata = {"langgraph": {"raw": pause.value}}
    return {
        "id": pause.id,
        "reason": pause.kind,
        "message": summary(pause),
        "metadata": metadata,
    } | schema
