"""Keys that arrive in a burst, as over a slow link, take effect one after another.

Textual hands each key to whatever has the focus when it arrives. So the text that follows `r` or
`/` would reach the list, be lost, or be taken for commands.
"""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from textual import events
from textual.app import App
from textual.widget import Widget

from hitl_tui.model.text import visible
from hitl_tui.ui.editor import Area

LONGEST_WAIT = 0.5


def _pasted(text: str, target: Widget | None) -> str:
    text = text.replace("\r\n", "\n").replace("\r", "\n")  # Terminals paste a newline as CR.
    if isinstance(target, Area):
        return text
    # An Input would put control characters on the screen, and drop all lines but the first.
    return visible(text, keep_tabs=True).strip("\n").replace("\n", " ")


class Typeahead:
    def __init__(self, app: App[Any], is_opening: Callable[[], bool]) -> None:
        self._app, self._is_opening = app, is_opening
        self.keys: asyncio.Queue[events.Key | events.Paste] = asyncio.Queue()

    async def run(self) -> None:
        while True:
            event = await self.keys.get()
            try:
                await self._deliver(event)
            finally:
                self.keys.task_done()

    async def _deliver(self, event: events.Key | events.Paste) -> None:
        app, deadline = self._app, time.monotonic() + LONGEST_WAIT
        while (app.focused is None or self._is_opening()) and time.monotonic() < deadline:
            await asyncio.sleep(0.002)
        if isinstance(event, events.Paste):
            event.text = _pasted(event.text, app.focused)
        path = (app.focused or app.screen).ancestors_with_self
        await App.on_event(app, event)
        # The key bubbles up this path; when each node has passed it on, its action has run.
        for node in path:
            passed = asyncio.Event()
            if node.call_later(passed.set):
                with suppress(TimeoutError):
                    async with asyncio.timeout(LONGEST_WAIT):
                        await passed.wait()
