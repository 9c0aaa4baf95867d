import asyncio
from contextlib import asynccontextmanager

import pytest

from hitl_tui.ui import inbox_view
from hitl_tui.ui.app import HitlApp
from tests.helpers import Operator


@pytest.fixture
def operate(monkeypatch):
    @asynccontextmanager
    async def open_app(desk, size=(120, 34), guarded=False):
        if not guarded:  # a test reads faster than a person
            monkeypatch.setattr(inbox_view, "REPEAT_SECONDS", 0)
            monkeypatch.setattr(inbox_view, "SLIDE_SECONDS", 0)
        app = HitlApp(desk)
        async with app.run_test(size=size, notifications=True) as pilot:
            operator = Operator(app, pilot)
            await operator.sees("● live")
            await desk.graphs.load()
            await app.session.inbox.poll()
            yield operator
        await asyncio.wait_for(app.session.outbox.close(), 30)

    return open_app
