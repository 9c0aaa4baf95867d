"""One run on an endpoint: the request, and what its events add up to."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import httpx
import jsonpatch
from ag_ui.core import EventType
from httpx_sse import aconnect_sse

from hitl_tui.checkpoints.decode import DAMAGE
from hitl_tui.runners.ag_ui.dialects import Json, Question, questions_of

SILENT_SECONDS = 600
CALL_PARTS = EventType.TOOL_CALL_START, EventType.TOOL_CALL_ARGS, EventType.TOOL_CALL_CHUNK


class NotSent(Exception):
    """The endpoint has not taken the request."""


class Cut(Exception):
    """The request went out, and its result did not come back."""


@dataclass
class Remote:
    state: Any
    messages: list[Any]
    steps: list[str] = field(default_factory=list)
    has_snapshot: bool = False
    questions: list[Question] = field(default_factory=list)
    error: str | None = None
    is_over: bool = False
    customs: list[dict[str, Any]] = field(default_factory=list)
    calls: dict[str, dict[str, str]] = field(default_factory=dict)

    def take(self, event: dict[str, Any], emit: Callable[[str, str], None]) -> None:
        kind = event["type"]
        if kind == EventType.STEP_STARTED:
            self.steps.append(event["stepName"])
            emit("started", event["stepName"])
        elif kind in (EventType.TEXT_MESSAGE_CONTENT, EventType.TEXT_MESSAGE_CHUNK):
            self._add_text(event.get("messageId"), event.get("delta") or "")
            emit("token", event.get("delta") or "")
        elif kind in CALL_PARTS:
            new = {"name": event.get("toolCallName", ""), "args": ""}
            call = self.calls.setdefault(event.get("toolCallId", ""), new)
            call["args"] += event.get("delta") or ""
        elif kind == EventType.STATE_SNAPSHOT:
            self.state, self.has_snapshot = event["snapshot"], True
        elif kind == EventType.STATE_DELTA:
            self.state = jsonpatch.apply_patch(self.state, event["delta"])
        elif kind == EventType.MESSAGES_SNAPSHOT:
            self.messages = event["messages"]
        elif kind == EventType.CUSTOM and event.get("name") == "on_interrupt":
            self.customs.append(event)
        elif kind == EventType.RUN_ERROR:
            self.error, self.is_over = event.get("message", ""), True
        elif kind == EventType.RUN_FINISHED:
            self.questions, self.is_over = questions_of(event, self.customs, self.calls), True

    def _add_text(self, id: str | None, text: str) -> None:
        if not self.messages or (id and self.messages[-1].get("id") != id):
            self.messages = [*self.messages, {"id": id or "", "role": "assistant", "content": ""}]
        self.messages[-1]["content"] = (self.messages[-1].get("content") or "") + text


async def post(url: str, headers: Json, body: Json, take: Callable[[Json], bool]) -> None:
    """Calls `take` with each event until it returns true. No error's text holds a header."""
    timeout = httpx.Timeout(SILENT_SECONDS, connect=10)
    # No redirect is followed, and no proxy sees plain HTTP: headers go to this host alone.
    async with httpx.AsyncClient(timeout=timeout, trust_env=url.startswith("https:")) as client:
        try:
            async with aconnect_sse(client, "POST", url, json=body, headers={**headers}) as source:
                status = source.response.status_code
                if status >= 300:
                    kind = Cut if status >= 500 else NotSent
                    raise kind(f"The endpoint answered with status {status}.")
                async for message in source.aiter_sse():
                    data = json.loads(message.data) if message.data else {"events": []}
                    if any(take(event) for event in data.get("events", [data])):
                        return
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.LocalProtocolError) as error:
            raise NotSent(f"The endpoint cannot be reached ({type(error).__name__}).") from None
        except httpx.HTTPError as error:
            raise Cut(f"The stream was cut ({type(error).__name__}).") from None
        except (*DAMAGE, jsonpatch.JsonPatchException) as error:
            raise Cut(f"The endpoint sent what is not AG-UI ({type(error).__name__}).") from None
    raise Cut("The stream ended before the run did.")
