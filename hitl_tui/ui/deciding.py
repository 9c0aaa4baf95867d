"""From a key to the outbox: asks the operator whatever the desk's plan says must be asked."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain
from typing import Any

from rich.text import Text
from textual.app import App

from hitl_tui.conventions import is_about_state, summary
from hitl_tui.desk.bulk import Order, in_bulk
from hitl_tui.desk.graphs import Ambiguous
from hitl_tui.desk.plan import Plan
from hitl_tui.model import Decision, Pause, Refused, Thread
from hitl_tui.render.lines import BLANK, Line, heading, indented, say
from hitl_tui.render.values import change_lines
from hitl_tui.text import count, one_line
from hitl_tui.ui.dialogs import Choose, Dialog
from hitl_tui.ui.page import Part
from hitl_tui.ui.request import Request
from hitl_tui.ui.review import Review
from hitl_tui.ui.session import Session, session_of

READ_ONLY = "hitl-tui was started with --read-only."


def preview(session: Session, pause: Pause, decision: Decision) -> Plan:
    return session.desk.planner(session.thread_of(pause), pause).plan(decision)


async def choose_graph(app: App[Any], thread: Thread) -> str | None:
    """Raises Refused if no graph can run the thread. None if the operator backs out."""
    session = session_of(app)
    if session.desk.settings.read_only:
        raise Refused(READ_ONLY)
    await session.desk.graphs.load_for([thread])
    try:
        return session.desk.graphs.require(thread)
    except Ambiguous as error:
        names = dict(zip("123456789bcdfghi", error.names, strict=False))
    question = "Several graphs fit this thread, and it does not name its own."
    key = await app.push_screen_wait(
        Choose("Which graph?", lambda: say(question), list(names.items()))
    )
    return names.get(key or "")


async def review(app: App[Any], request: Request, yes: str) -> bool:
    """Shows a request that has not all been on screen. False if the operator backs out."""
    await request.read()
    title = f"{yes}: {request.pause.thread_id}"
    return bool(await app.push_screen_wait(Review(title, request.parts, yes)))


async def decide(app: App[Any], request: Request, decision: Decision) -> bool:
    """Whether it went into the outbox. Raises Refused with the reason why it cannot."""
    session, pause, shown = session_of(app), request.pause, None
    # Judged now, since the screen goes on painting while the graph loads.
    was_seen = request.is_seen
    desk, thread = session.desk, session.thread_of(pause)
    with suppress(Refused):
        shown = preview(session, pause, decision).action
    decision.graph = await choose_graph(app, thread)
    if decision.graph is None:
        return False
    desk.graphs.classify(thread, decision.graph)
    plan = await desk.plan(thread, pause, decision)
    title = f"{decision.verb.title()}: {summary(pause)}"

    could_be_yes = decision.verb != "reject" or decision.has_value
    if could_be_yes and not was_seen and not await review(app, request, decision.verb.title()):
        return False
    if plan.needs_force or plan.action != shown:

        def lines() -> Iterator[Line]:
            if plan.needs_force:
                yield from (*say(plan.needs_force, "yellow"), BLANK)
            yield from say(
                plan.warning or (f"It {plan.words}." if plan.words else f"Sends {plan.says}")
            )

        if not await app.push_screen_wait(Choose(title, lines, [("y", "Go ahead")])):
            return False
        decision.force = bool(plan.needs_force)
    if plan.action.kind == "resume" and (changed := await desk.changed(pause)):
        intro = "The last answer was not used, because the request had changed when the node ran:"
        choices = [
            ("1", "Send, if it is still exactly as shown"),
            ("2", "Send anyway, even if these fields differ again"),
            ("3", "Send anyway, and always ignore these fields at this node"),
        ]
        key = await app.push_screen_wait(
            Choose(title, lambda: (*say(intro), BLANK, *change_lines(changed)), choices)
        )
        if key is None:
            return False
        decision.ignore = [change.field for change in changed if key != "1"]
        decision.remember |= key == "3"
    session.outbox.decide(title, [Order(pause, decision, plan.action, says=plan.says)])
    return True


async def decide_all(app: App[Any], pauses: Sequence[Pause], decision: Decision) -> bool:
    session = session_of(app)
    if session.desk.settings.read_only:
        raise Refused(READ_ONLY)
    threads = {pause.thread_id: session.thread_of(pause) for pause in pauses}
    orders, skipped = await in_bulk(session.desk, threads, pauses, decision)
    title = f"{decision.verb.title()} {count(len(orders), 'pause')}"

    def above() -> Iterator[Line]:
        for warning in dict.fromkeys(order.warning for order in orders if order.warning):
            yield from (*say(warning, "yellow"), BLANK)
        if skipped and orders:
            yield from say(f"{len(skipped):,} more will be left waiting; see below.", "yellow")
            yield BLANK

    def below() -> Iterator[Line]:
        if skipped:
            yield from heading("Left waiting")
        for pause, error in skipped:
            yield Line(Text(summary(pause)))
            yield from indented(say(str(error), "yellow"))

    if decision.verb == "reject" or not orders:

        def lines() -> Iterator[Line]:
            return chain(above(), chain.from_iterable(map(_in_brief, orders)), below())

        dialog: Dialog[Any] = Choose(title, lines, [("y", title)] if orders else [])
    else:
        parts = [Part(above), *await _in_full(session, orders), Part(below)]
        dialog = Review(title, parts, title, count(len(orders), "pause"))
    if not await app.push_screen_wait(dialog):
        return False
    session.outbox.decide(title, orders)
    return True


def _in_brief(order: Order) -> Iterator[Line]:
    thread = f"  {one_line(order.pause.thread_id)}"
    yield Line(Text.assemble(summary(order.pause), (thread, "dim")))
    yield from indented(say(order.says, "green"))


async def _in_full(session: Session, orders: Sequence[Order]) -> list[Part]:
    """A part for each order: its whole request, and what it is sent."""
    waiting = [(session.thread_of(o.pause), o.pause) for o in orders if is_about_state(o.pause)]
    states = await session.desk.states(waiting) if waiting else []
    state_of = {pause.id: state for (_, pause), state in zip(waiting, states, strict=True)}

    def lines(order: Order) -> Iterator[Line]:
        pause, request = order.pause, Request(session, order.pause)
        if pause.id in state_of:
            request.keep_state(state_of[pause.id])
        yield from say(one_line(f"{pause.graph} · {pause.thread_id}"), "blue")
        whole = (line for part in request.parts for line in part.lines())
        yield from indented(line for line in whole if line != BLANK)
        yield from indented(say(f"→ {order.says}", "green"))

    return [Part(partial(lines, order), order.pause.id) for order in orders]
