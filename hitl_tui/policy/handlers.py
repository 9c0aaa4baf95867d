"""Handlers are functions from a pause to a decision. These are what they return."""

import asyncio
import inspect
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from typing import Any

from hitl_tui.model import Call, Decision, Pause, Ruling
from hitl_tui.model.redact import masked_text

Handler = Callable[[Pause], Decision | Ruling | Awaitable[Decision | Ruling | None] | None]
FOR_PEOPLE = ("force", "ask_again", "ignore", "remember", "graph")
NO_VALUE: Any = object()


def approve(value: Any = NO_VALUE) -> Decision:
    """Yes, as the pause's convention says it, or as this resume value."""
    return Decision(verb="approve") if value is NO_VALUE else Decision(verb="approve", value=value)


def reject(message: str = "") -> Decision:
    return Decision(verb="reject", message=message)


def answer(value: Any) -> Decision:
    return Decision(verb="answer", value=value)


def retry(*, ask_again: bool = False, force: bool = False) -> Decision:
    return Decision(verb="retry", ask_again=ask_again, force=force)


def ask(why: str = "") -> Ruling:
    """Leave it to a person, whatever would approve it."""
    return Ruling(action="ask", message=why)


def calls_of(pause: Pause) -> tuple[Call, ...]:
    """The tool calls that a pause proposes, each with its `name` and `args`."""
    return pause.form.calls


def no_answer(by: str, why: str) -> Ruling:
    """The handler may be a guard that would have rejected, so no bulk approval may pass it."""
    return Ruling(action="ask", by=by, message=why, is_broken=True, may_reject=True)


async def consult(handler: Handler, name: str, pause: Pause, seconds: float) -> Ruling | None:
    """A handler that raises, hangs or returns nonsense has asked for a person."""
    by = f"handler: {name}"
    try:
        given = await asyncio.wait_for(_call(handler, pause.model_copy(deep=True)), seconds)
    except TimeoutError:
        return no_answer(by, f"it gave no answer in {seconds:g} seconds")
    except Exception as error:
        return no_answer(by, f"it raised {masked_text(repr(error))}")
    if isinstance(given, Decision) and given.verb != "retry":
        for field in (name for name in FOR_PEOPLE if getattr(given, name)):
            return Ruling(action="ask", by=by, message=f"it set {field}, which only a person may")
        fields = given.model_dump(include={"message", "update", "stop"})
        fields["value"] = [given.value] if given.has_value else []
        return Ruling(action="reject" if given.verb == "reject" else "approve", by=by, **fields)
    if given is None or isinstance(given, Ruling):
        return given and given.but(by=by)
    return no_answer(by, f"it returned {given!r}, not approve() or reject()")


async def _call(handler: Handler, pause: Pause) -> Any:
    done: Future[Any] = Future()

    def work() -> None:
        if done.set_running_or_notify_cancel():
            try:
                done.set_result(handler(pause))
            except BaseException as error:
                done.set_exception(error if isinstance(error, Exception) else RuntimeError(error))

    # Not a pool's thread: one that hangs there would keep the process from exiting.
    threading.Thread(target=work, daemon=True).start()
    result = await asyncio.wrap_future(done)
    return await result if inspect.isawaitable(result) else result
