"""Rules in the app: sending what they decide, and asking first about pauses that were waiting."""

import asyncio
from collections.abc import Callable, Iterator
from typing import Any

from rich.text import Text
from textual.app import App

from hitl_tui.conventions import summary
from hitl_tui.render.lines import BLANK, Line, indented, say
from hitl_tui.text import count, one_line
from hitl_tui.ui.dialogs import Choose
from hitl_tui.ui.session import Session, session_of


async def apply_rules(session: Session, changed: Callable[[], None]) -> None:
    autopilot, judge = session.autopilot, session.desk.judge
    while not session.desk.settings.read_only:
        before = autopilot.problem, judge.version
        orders = await autopilot.step()
        for order in (order for order in orders if order.pause.id in session.outbox.taken):
            autopilot.report(order, None)  # the operator came first
        what = summary(orders[0].pause) if len(orders) == 1 else count(len(orders), "pause")
        session.outbox.decide(f"By rule: {what}", orders, can_undo=False)
        if autopilot.judged or before != (autopilot.problem, judge.version):
            changed()
        await asyncio.sleep(0.1 if judge.has_policy else 0.5)


async def review_backlog(app: App[Any]) -> None:
    session = session_of(app)
    orders = session.autopilot.backlog
    if not orders:
        return session.say("Rules have nothing to decide.", "")

    def lines() -> Iterator[Line]:
        yield from say(
            f"These were waiting in {session.desk.settings.db} when the app opened. If that is a"
            " copy, deciding them would repeat what the original has done.",
            "yellow",
        )
        yield BLANK
        for order in orders:
            thread = f"  {one_line(order.pause.thread_id)}"
            yield Line(Text.assemble(summary(order.pause), (thread, "dim")))
            yield from indented(say(f"→ {order.decision.verb} by {order.by}", "cyan"))

    title = f"Let rules decide {count(len(orders), 'pause')}"
    if await app.push_screen_wait(Choose(f"{title}?", lines, [("y", f"{title}, with no undo")])):
        session.autopilot.release(order.pause for order in orders)
    return None
