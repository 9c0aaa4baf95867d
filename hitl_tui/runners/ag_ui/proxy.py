"""An endpoint as a local graph.

AG-UI has no call that lists threads, so the client must keep the pauses that it is told of. This
graph asks each of them again with `interrupt()`. They are then stored, listed, decided and replayed
like any other, and the last answer makes the request that resumes the real run.
"""

import os
import re
from datetime import UTC, datetime
from string import Template
from typing import Annotated, Any, TypedDict

import langgraph.types
from langgraph.config import get_config
from langgraph.constants import TAG_HIDDEN
from langgraph.graph import START, StateGraph
from langgraph.types import Command, Send

from hitl_tui.checkpoints.names import INNER_STATE, OURS
from hitl_tui.model import Refused
from hitl_tui.model.redact import masked_text
from hitl_tui.runners.ag_ui import dialects
from hitl_tui.runners.ag_ui.stream import Cut, NotSent, Remote, post
from hitl_tui.runners.protocol import Ending, GraphSpec
from hitl_tui.runners.python import private
from hitl_tui.runners.python.run import Run, current

ANSWERS, INPUT = "__hitl_answers", OURS
LOST = "The endpoint no longer has this thread, as after a restart with an in-memory saver, and"
LOST += " began a new run in its place."
Answers = Annotated[dict[str, Any], lambda old, new: old | new]
State = TypedDict(
    "State", {"__hitl_state": Any, "messages": Any, "__hitl": Any, "__hitl_answers": Answers}
)


class Nodes(dict[str, Any]):
    """A question's node is named after the remote step that asked, so any name is `ask`."""

    def __contains__(self, name: object) -> bool:
        return True

    def __missing__(self, name: str) -> Any:
        return self["ask"]


class Endpoint:
    def __init__(self, spec: GraphSpec) -> None:
        self.spec = spec
        try:
            self.headers = {k: Template(v).substitute(os.environ) for k, v in spec.headers.items()}
        except (KeyError, ValueError) as error:
            why = f"A header needs the variable {error}, which is not set. Write $$ for a $."
            raise Refused(why) from None

    def graph(self) -> Any:
        builder: Any = StateGraph(State)
        builder.add_node("start", self._start).add_node("ask", self._ask)
        graph = builder.add_edge(START, "start").compile()
        graph.nodes = Nodes(graph.nodes)
        for node in graph.nodes.values():  # The operator sees the endpoint's steps, not these.
            node.tags = [TAG_HIDDEN]
        return graph

    async def _start(self, values: Any) -> Command[Any]:
        given = dict(values[INPUT])
        new = map(dialects.user_message, given.pop("messages", ()))
        messages = [*values.get("messages", ()), *new]
        state = {**(values.get(INNER_STATE) or {}), **given}
        return await self._call(Remote(state, messages), {}, None)

    async def _ask(self, sent: Any) -> Any:
        asked = sent[OURS]
        question, run = asked["question"], _run()
        answer = langgraph.types.interrupt(question["value"], response_schema=question["schema"])
        expires = question["expires_at"]
        if expires and datetime.fromisoformat(expires).astimezone(UTC) < datetime.now(UTC):
            run.delivered = False
            run.abort("refused", f"This question expired at {expires}.", "cannot_resume")
        answers = {question["id"]: answer}
        if run.job.held:  # One request must carry the answers to all the open questions.
            return {ANSWERS: answers}
        for writes in run.stored.values():
            answers = dict(writes).get(ANSWERS, {}) | answers
        values = get_config()["configurable"][private.READ]([INNER_STATE, "messages"])
        by_message = self.spec.resume == "message"
        if by_message and any(other != answer for other in answers.values()):
            run.delivered = False
            run.abort("refused", "One message cannot give different answers to several questions.")
        fields = dialects.resuming(asked["all"], answers, by_message)
        remote = Remote(values.get(INNER_STATE) or {}, values.get("messages", []))
        return await self._call(remote, fields, asked)

    async def _call(self, remote: Remote, fields: dict[str, Any], asked: Any) -> Command[Any]:
        run, had = _run(), _traces(remote)
        remote.messages = [*remote.messages, *fields.pop("messages", ())]
        state = fields.pop("state", remote.state)
        body = dialects.request(run.job.thread_id, state, remote.messages, **fields)

        def began_elsewhere() -> bool:
            first = remote.steps[:1]
            return bool(asked and asked["steps"] and first and first[0] not in asked["steps"])

        def take(event: dict[str, Any]) -> bool:
            remote.take(event, run.emit)
            return remote.is_over or began_elsewhere()

        try:
            await post(self.spec.path, self.headers, body, take)
        except NotSent as error:
            run.delivered = False
            run.abort("refused", str(error))
        except Cut as error:
            run.abort("unconfirmed", str(error))
        # Only a run's last snapshot is whole.
        is_whole = remote.has_snapshot and remote.error is None
        known = _traces(remote) if is_whole else set()
        has_forgotten = asked and is_whole and asked["marks"] and not asked["marks"] & known
        if began_elsewhere() or has_forgotten:
            # The endpoint seems to have lost the thread, but it may have acted on the answer.
            run.abort("unconfirmed", LOST, "cannot_resume")
        steps = [step for step in remote.steps if not step.startswith("__")]
        # The step that asked is the last to begin. Steps that run side by side alternate.
        is_plain = len(remote.questions) == 1 and steps[-1:] and steps[-1] not in steps[-3:-1]
        node = re.sub("[|:]", "_", steps[-1]) if is_plain and steps[-1] != "start" else "ask"
        run.ran += dict.fromkeys(steps[:-1] if remote.questions else steps)
        if remote.error is not None:
            # LangGraph stores this text, in a database that is ours and not the endpoint's.
            raise RuntimeError(masked_text(f"The endpoint's run failed: {remote.error}"))
        values = [question["value"] for question in remote.questions]
        if asked and values == [question["value"] for question in asked["all"]] and not run.ran:
            why = "The endpoint asks the same again. It may have lost this thread."
            run.ending = Ending(reason="not delivered", detail=why)
        marks = asked["marks"] if asked else known & had
        shared = {"all": remote.questions, "steps": remote.steps, "marks": marks}
        state = remote.state
        if isinstance(state, dict):
            state = {key: value for key, value in state.items() if key != "messages"}
        asks = [Send(node, {OURS: {"question": q, **shared}}) for q in remote.questions]
        return Command(update={INNER_STATE: state, "messages": remote.messages}, goto=asks)


def _traces(remote: Remote) -> set[str]:
    """What a thread keeps of its input, and a new one would lack: fields, and message ids."""
    fields = remote.state if isinstance(remote.state, dict) else ()
    ids = (str(message.get("id")) for message in remote.messages)
    return {*fields, *ids} - {"messages", "tools"}


def _run() -> Run:
    run = current.get()
    assert run
    return run
