"""Tells people of the pauses that need them, through Apprise: once each, across restarts."""

import asyncio
import hashlib
import logging
import os
import re
import time
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from string import Template
from typing import Any

from hitl_tui.conventions import convention_for
from hitl_tui.desk.proposing import Proposing
from hitl_tui.model import Pause, Refused
from hitl_tui.model.redact import masked, masked_text
from hitl_tui.model.text import age, count, one_line

Say = Callable[[str], None]
LONGEST_BACKOFF, TURN_SECONDS = 60, 0.5
ONE_BY_ONE, PER_DIGEST = 10, 20  # More than ten pauses are sent as lists, to avoid a flood.


class People:
    """The notifiers in the settings. They are made again when the settings change."""

    def __init__(self, desk: Proposing, say: Say) -> None:
        self._desk, self._say = desk, say
        self._notifiers, self._version = _notifiers(desk, say), desk.judge.version
        self._telling: dict[Notifier, asyncio.Future[None]] = {}

    async def tell(self, pauses: Callable[[], list[Pause]]) -> None:
        await asyncio.gather(*(notifier.tell(pauses()) for notifier in self._notifiers))

    def keep_telling(self, pauses: Callable[[], list[Pause]]) -> None:
        """Starts each idle notifier on the pauses that need a person, without waiting."""
        if self._version != self._desk.judge.version:
            self._version = self._desk.judge.version
            try:
                self._notifiers = _notifiers(self._desk, self._say)
            except Refused as error:
                self._say(f"{error} The earlier notifiers are kept.")
        for notifier, turn in list(self._telling.items()):
            if turn.done():
                self._telling.pop(notifier).result()
        for notifier in set(self._notifiers) - self._telling.keys():
            self._telling[notifier] = asyncio.ensure_future(self._turn(notifier, pauses()))

    async def _turn(self, notifier: "Notifier", pauses: list[Pause]) -> None:
        try:
            await notifier.tell(pauses)
        except Refused as error:
            self._say(str(error))
        await asyncio.sleep(TURN_SECONDS)

    def stop(self) -> None:
        for turn in self._telling.values():
            turn.cancel()


def _notifiers(desk: Proposing, say: Say) -> list["Notifier"]:
    urls = desk.settings.notify.urls
    if not urls:
        return []
    try:
        import apprise
    except ImportError:
        raise Refused("Notifications need hitl-tui's `notify` extra to be installed.") from None
    logging.getLogger("apprise").disabled = True  # Its messages can hold a URL's token.
    found = []
    for number, url in enumerate(urls, 1):
        place = f"{desk.settings.file}, notify.urls, number {number}"
        variables = os.environ | desk.settings.environment()
        for name in set(re.findall(r"\$\{(\w+)\}", url)) - variables.keys():
            raise Refused(f"{place}: the variable {name} is not set.")
        service = apprise.Apprise()
        if not service.add(Template(url).safe_substitute(variables)):
            raise Refused(f"{place}: Apprise does not know this kind of URL, or it is incomplete.")
        found.append(Notifier(desk, service, url, number, say))
    return found


class Notifier:
    """Sends to one URL. Each has a task of its own, so one that is down delays no other."""

    def __init__(self, desk: Proposing, service: Any, url: str, number: int, say: Say) -> None:
        self._desk, self._service, self._number, self._say = desk, service, number, say
        self._name = f"notified {hashlib.sha256(url.encode()).hexdigest()[:12]}"
        self._told: set[tuple[str, str, str]] = set()
        self._backoff, self._not_before = 0.0, 0.0

    def _notes(self, pauses: Sequence[Pause]) -> dict[tuple[str, str, str], tuple[str, Pause]]:
        overdue, now, found = self._desk.settings.notify.overdue, datetime.now(UTC), {}
        for pause in pauses:
            is_overdue = overdue and (now - pause.paused_at).total_seconds() >= overdue
            stage = "Overdue" if is_overdue else "Waiting"
            name = f"{self._name} {pause.kind} {stage}"
            found[pause.thread_id, pause.stored.fingerprint, name] = stage, pause
        return found

    async def tell(self, pauses: Sequence[Pause]) -> None:
        due = self._notes(pauses)
        self._told.intersection_update(due)
        if len(self._told) == len(due) or time.monotonic() < self._not_before:
            return None
        journal = self._desk.journal
        # Other watchers take turns with us, through a claim on a name that no thread has.
        async with journal.claim(f"\x01{self._name}", self._desk.settings.who):
            records = await journal.records({key[0] for key in due.keys() - self._told})
            self._told |= {k for k in due if k[0] in records and k[1:] in records[k[0]].notes}
            keys = [key for key in due if key not in self._told]
            size = 1 if len(keys) <= ONE_BY_ONE else PER_DIGEST
            for batch in (keys[start : start + size] for start in range(0, len(keys), size)):
                if not await asyncio.to_thread(self._send, [due[key] for key in batch]):
                    self._backoff = min(max(2 * self._backoff, 1), LONGEST_BACKOFF)
                    self._not_before = time.monotonic() + self._backoff
                    return self._say(f"Notifier {self._number} is down. It will be tried again.")
                self._backoff = 0
                self._told.update(batch)
                await journal.note(*((*key, "") for key in batch))

    def _send(self, batch: list[tuple[str, Pause]]) -> bool:
        body = "\n\n".join(
            f"{stage} {age(p.paused_at)}: {masked_summary(p)}\n{one_line(p.graph or 'thread')}"
            f" {one_line(masked_text(p.thread_id))}: hitl-tui show {p.id}"
            for stage, p in batch
        )
        # A payload must not be able to ping a channel, or to disguise a link.
        body = re.sub(r"(?<!\w)@", "＠", body).translate(str.maketrans("<>[]", "‹›［］"))
        title = f"hitl-tui: {count(len(batch), 'pause')} {batch[0][0].lower()}"
        return bool(self._service.notify(body, title, body_format="text"))


def masked_summary(pause: Pause) -> str:
    """A pause in one line, for a chat or a log. Its error was masked when it was read."""
    convention = convention_for(masked(pause.value), pause.stored.response_schema)
    return pause.but(form=convention.form()).summary
