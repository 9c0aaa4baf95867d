"""What the app has set going: decisions that can still be taken back, and runs."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field

from hitl_tui.desk.bulk import Order, result_of, send, send_all
from hitl_tui.desk.desk import Desk
from hitl_tui.model import Event, Pause, Refused, Result

MOST_OUTPUT = 200_000
MOST_KEPT = 500


@dataclass(eq=False)
class Activity:
    title: str
    thread_id: str | None  # None for a bulk decision
    orders: list[Order]
    due: float  # when it goes; 0 if it is not to wait
    state: str = "waiting"  # then "running" and "done", or else "undone"
    events: list[Event] = field(default_factory=list)
    results: list[tuple[Order | None, Result]] = field(default_factory=list)
    cancelled: bool = False
    go: asyncio.Event = field(default_factory=asyncio.Event)
    size: int = 0


def _may_still_wait(pause: Pause, result: Result) -> bool:
    """Under the same id. Any other pause stays hidden, since the inbox may not have dropped it yet.

    A result lists what its thread waits on, unless the decision was turned away or never settled.
    """
    is_listed = any(waiting.id == pause.id for waiting in result.pauses)
    return is_listed or result.outcome in ("refused", "stale", "unconfirmed")


class Outbox:
    def __init__(self, desk: Desk, changed: Callable[[Activity], None]) -> None:
        self.desk, self.changed = desk, changed
        self.activities: list[Activity] = []
        self.taken: set[str] = set()  # ids of the pauses that are decided, if not yet settled
        self._tasks: set[asyncio.Future[None]] = set()
        self._free = asyncio.Event()
        self._free.set()

    def in_state(self, state: str) -> list[Activity]:
        return [activity for activity in self.activities if activity.state == state]

    def decide(self, title: str, orders: list[Order], can_undo: bool = True) -> None:
        """Sends after the undo wait. Nothing is in the journal, or sent, before that."""
        orders = [order for order in orders if order.pause.id not in self.taken]
        if not orders:
            return
        self.taken.update(order.pause.id for order in orders)
        thread_id = orders[0].pause.thread_id if len(orders) == 1 else None
        wait = self.desk.settings.undo_seconds * can_undo
        due = time.monotonic() + wait if wait else 0

        async def work(activity: Activity) -> None:
            def report(order: Order, result: Result) -> None:
                if _may_still_wait(order.pause, result):
                    self.taken.discard(order.pause.id)
                unreported.discard(order.pause.id)
                del result.pauses[1:]  # only the first is shown, and there may be hundreds
                activity.results.append((order, result))
                self.changed(activity)

            unreported = {order.pause.id for order in orders}
            try:
                if thread_id is not None:
                    report(orders[0], await send(self.desk, orders[0], self._listener(activity)))
                else:
                    await send_all(self.desk, orders, report, lambda: not activity.cancelled)
            finally:
                self.taken -= unreported

        self._begin(Activity(title, thread_id, orders, due), work)

    def run(
        self,
        title: str,
        thread_id: str,
        call: Callable[[Callable[[Event], None]], Awaitable[Result]],
    ) -> None:
        async def work(activity: Activity) -> None:
            try:
                result = await call(self._listener(activity))
            except Refused as error:
                result = result_of(error, thread_id)
            activity.results.append((None, result))

        self._begin(Activity(title, thread_id, [], due=0), work)

    def _listener(self, activity: Activity) -> Callable[[Event], None]:
        def listen(event: Event) -> None:
            events = activity.events
            if events and event.kind == events[-1].kind and event.kind in ("token", "printed"):
                events[-1].text += event.text
            else:
                events.append(event)
            activity.size += len(event.text)
            if activity.size > 2 * MOST_OUTPUT:
                kept = "".join(e.text + "\n" * (e.kind != "printed") for e in events)[-MOST_OUTPUT:]
                events[:] = [Event(kind="printed", text=f"… earlier output dropped\n{kept}")]
                activity.size = len(kept)
            self.changed(activity)

        return listen

    def _begin(self, activity: Activity, work: Callable[[Activity], Awaitable[None]]) -> None:
        async def wait_and_work() -> None:
            if (wait := activity.due - time.monotonic()) > 0:
                with suppress(TimeoutError):
                    await asyncio.wait_for(activity.go.wait(), wait)
            await self._free.wait()
            if activity.state == "waiting":
                activity.state = "running"
                self.changed(activity)
                try:
                    await work(activity)
                finally:
                    activity.state = "done"
                    self.changed(activity)

        self.activities.append(activity)
        for old in self.in_state("done")[:-MOST_KEPT]:
            self.activities.remove(old)
        task = asyncio.ensure_future(wait_and_work())
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        self.changed(activity)

    def undo(self, activity: Activity | None = None) -> Activity | None:
        """Take back this decision, or the latest, if it has not gone yet."""
        waiting = self.in_state("waiting")
        activity = activity or (waiting[-1] if waiting else None)
        if activity is None or activity not in waiting:
            return None
        activity.state = "undone"
        activity.go.set()
        self.activities.remove(activity)
        self.taken -= {order.pause.id for order in activity.orders}
        self.changed(activity)
        return activity

    async def cancel(self, activity: Activity) -> None:
        if not self.undo(activity):
            activity.cancelled = True
            if activity.thread_id is not None:
                await self.desk.cancel(activity.thread_id)

    def hold(self) -> None:
        """Send nothing more, while the operator is asked what should become of it."""
        self._free.clear()

    def release(self, at_once: bool) -> None:
        self._free.set()
        for activity in self.in_state("waiting") if at_once else ():
            activity.due = 0
            activity.go.set()

    async def close(self) -> None:
        """Takes back what nobody said to send, and waits for the rest.

        If it is cancelled, a bulk decision begins no further pause, but the wait goes on: the
        desk must not be closed under the runs in flight.
        """
        for activity in self.in_state("waiting"):
            if activity.due:
                self.undo(activity)
        self._free.set()
        while self._tasks:
            try:
                await asyncio.wait(self._tasks)
            except asyncio.CancelledError:
                for activity in self.in_state("running"):
                    activity.cancelled |= activity.thread_id is None
