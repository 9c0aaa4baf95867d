"""The desk, from Python."""

import asyncio
from collections.abc import AsyncIterator, Mapping, Sequence
from os import PathLike

from hitl_tui import settings
from hitl_tui.desk.desk import Desk
from hitl_tui.desk.inbox import POLL_SECONDS, Inbox
from hitl_tui.model import Pause, Refused
from hitl_tui.policy.handlers import Handler


def open_desk(
    db: str | PathLike[str] | None = None,
    *,
    server: str | None = None,
    graphs: Mapping[str, str] | None = None,
    config: str | PathLike[str] | None = None,
    handlers: Sequence[Handler] = (),
    read_only: bool = False,
) -> Desk:
    """Use it with `async with`. Whatever is not given is found as the command line finds it."""
    found = settings.load(
        db=None if db is None else str(db),
        server=server,
        graphs=[f"{name}={spec}" for name, spec in (graphs or {}).items()],
        config=None if config is None else str(config),
        read_only=read_only,
    )
    desk = Desk(found)
    desk.judge.handlers += handlers
    return desk


async def watch(desk: Desk) -> AsyncIterator[Pause]:
    """Each pause once: those that are waiting, and then new ones as they come."""
    await desk.graphs.load()
    inbox, seen, version = Inbox(desk), set[str](), -1
    while True:
        await inbox.poll()
        if inbox.problem and not inbox.was_loaded:
            raise Refused(inbox.problem)
        if inbox.version != version:
            version, pauses = inbox.version, [item.pause for item in inbox.items]
            for pause in pauses:
                if pause.id not in seen and not pause.archived:
                    yield pause
            seen = {pause.id for pause in pauses}
        await asyncio.sleep(POLL_SECONDS)
