"""An endpoint as a local graph.

AG-UI has no call that lists threads, so the client must keep the pauses that it is told of. This
graph asks each of them again with `interrupt()`. They are then stored, listed, decided and replayed
like any other, and the last answer makes the request that resumes the real run.
"""

import os
from datetime import UTC, datetime
from string import Template
from typing import Annotated, Any, TypedDict

import langgraph.types
from langgraph.config import get_config
from langgraph.constants import TAG_HIDDEN
from langgraph.graph import START, StateGraph
from langgraph.types import Command, Send

from hitl_tui.model import Refused
from hitl_tui.runner.ag_ui import dialects
from hitl_tui.runner.ag_ui.stream import Cut, NotSent, Remote, post
from hitl_tui.runner.child.run import Run, current
from hitl_tui.runner.protocol import GraphSpec
from hitl_tui.sources.rows import INNER_STATE, OURS

ANSWERS, INPUT = "__hitl_answers", OURS
LOST = (
    "The endpoint no longer has this thread, as after a restart with an in-memory saver, and began"
    " a new run in its place. Reject the pause to close it."
)
State = TypedDict(
    "State",
    {
        "__hitl_state": Any,
        "messages": Any,
        "__hitl": Any,
        "__hitl_answers": Annotated[dict[str, Any], lambda a, b: a | b],
    },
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
            raise Refused(
                f"A header needs the variable {error}, which is not set. Write $$ for a $."
            ) from None

    def graph(self) -> Any:
        builder = StateGraph(State).add_node("start", self._start).add_node("ask", self._ask)  # type: ignore[call-overload]
        graph = builder.add_edge(START, "start").compile()
        graph.nodes = Nodes(graph.nodes)
        for node in graph.nodes.values():  # the operator sees the endpoint's steps, not these
            node.tags = [TAG_HIDDEN]
        return graph

    async def _start(self, values: Any) -> Command[Any]:
        given = dict(values[INPUT])
        messages = [
            *values.get("messages", ()),
            *map(dialects.user_message, given.pop("messages", ())),
        ]
        state = {**(values.get(INNER_STATE) or {}), **given}
        return await self._call(Remote(state, messages), {}, None)

    async def _ask(self, sent: Any) -> Any:
        asked = sent[OURS]
        question, run = asked["question"], _run()
        answer = langgraph.types.interrupt(question["value"], response_schema=question["schema"])
        expires = question["expires_at"]
        if expires and datetime.fromisoformat(expires).astimezone(UTC) < datetime.now(UTC):
            run.delivered = False
            run.abort(
                "refused", f"This question expired at {expires}. Close it with reject --stop."
            )
        answers = {question["id"]: answer}
        if run.job.held:  # one request must carry the answers to all that are open
            return {ANSWERS: answers}
        for writes in run.stored.values():
            answers = dict(writes).get(ANSWERS, {}) | answers
        values = get_config()["configurable"]["__pregel_read"]([INNER_STATE, "messages"])
        by_message = self.spec.resume == "message"
        if by_message and any(other != answer for other in answers.values()):
            run.delivered = False
            run.abort("refused", "One message cannot give different answers to several questions.")
        fields = dialects.resuming(asked["all"], answers, by_message)
        remote = Remote(values.get(INNER_STATE) or {}, values.get("messages", []))
        return await self._call(remote, fields, asked)

    async def _call(self, remote: Remote, fields: dict[str, Any], asked: Any) -> Command[Any]:
        run, had = _run(), set(remote.state) if isinstance(remote.state, dict) else set()
        remote.messages = [*remote.messages, *fields.pop("messages", ())]
        state = fields.pop("state", remote.state)
        body = dialects.request(run.job.thread_id, state, remote.messages, **fields)

        def is_new_run() -> bool:
            """A resumed run begins at a step that was open, and knows the state that it had."""
            began_elsewhere = (
                remote.steps and asked["steps"] and remote.steps[0] not in asked["steps"]
            )
            first = remote.first_state
            has_forgotten = isinstance(first, dict) and not any(map(first.get, asked["keys"]))
            return bool(began_elsewhere or (asked["keys"] and has_forgotten))

        def take(event: dict[str, Any]) -> bool:
            remote.take(event, run.emit)
            return remote.is_over or bool(asked and is_new_run())

        try:
            await post(self.spec.path, self.headers, body, take)
        except NotSent as error:
            run.delivered = False
            run.abort("refused", str(error))
        except Cut as error:
            run.abort("unconfirmed", str(error))
        if asked and is_new_run():
            run.delivered = False
            run.abort("not delivered", LOST)
        steps = [step for step in remote.steps if not step.startswith("__")]
        # The steps that asked are the last to begin, one for each question.
        open_steps = steps[-len(remote.questions) :] if remote.questions else []
        run.ran += steps[: len(steps) - len(open_steps)]
        if remote.error is not None:
            raise RuntimeError(f"The endpoint's run failed: {remote.error}")
        if (
            asked
            and [q["value"] for q in asked["all"]] == [q["value"] for q in remote.questions]
            and not run.ran
        ):
            run.verdict = (
                "not delivered",
                "The endpoint asks the same again. It may have lost this thread.",
            )
        was_told = remote.first_state is not None and isinstance(remote.state, dict)
        known = {key for key in had | {"messages"} if was_told and remote.state.get(key)}
        shared = {
            "all": remote.questions,
            "steps": _could_resume(remote.steps, remote.questions),
            "keys": known,
        }
        node = open_steps[0].replace("|", "_").replace(":", "_") if len(open_steps) == 1 else "ask"
        state = (
            {k: v for k, v in remote.state.items() if k != "messages"}
            if isinstance(remote.state, dict)
            else remote.state
        )
        return Command(
            update={INNER_STATE: state, "messages": remote.messages},
            goto=[
                Send("ask" if node == "start" else node, {OURS: {"question": q, **shared}})
                for q in remote.questions
            ],
        )


def _could_resume(steps: list[str], questions: list[Any]) -> list[str]:
    """All steps but the run's first, unless that one asked: a lost thread begins there again."""
    steps = [step for step in steps if not step.startswith("__")]
    return steps if len(steps) <= len(questions) else steps[1:]


def _run() -> Run:
    run = current.get()
    assert run
    return run
