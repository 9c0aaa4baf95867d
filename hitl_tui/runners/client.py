"""Starts a child process, and talks to it in lines of JSON.

A request is `{"id", "op", "args"}`. It is answered by any number of `{"id", "event"}`, and then
by `{"id", "result"}` or `{"id", "refused", "code"}`.
"""

import asyncio
import itertools
import json
import subprocess
import tempfile
import threading
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

from hitl_tui.model import Event, Refused, Tell
from hitl_tui.model.redact import masked_text

UNSUPPORTED = 78  # The exit status of a child that has said what its environment lacks.


class Child:
    """One child process. It outlives us if it must, to finish the runs that it has begun."""

    def __init__(self, command: Sequence[str], folder: Path, env: Mapping[str, str]) -> None:
        self._loop = asyncio.get_running_loop()
        self._ids = itertools.count(1)
        self._calls: dict[int, tuple[asyncio.Future[Any], Tell | None]] = {}
        self._writer = ThreadPoolExecutor(1)  # A full pipe must not block the screen.
        self._unsent = bytearray()
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115  (closed by the reader)
        self.ended: str | None = None
        try:
            # Not asyncio's subprocess, which kills the child when its loop closes. A session of
            # its own keeps Ctrl-C and a closed terminal away from a payment in flight.
            self.process = subprocess.Popen(
                command,
                cwd=folder,
                env=env,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._errors,
                start_new_session=True,
                creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),  # For Windows.
            )
        except OSError as error:
            self._errors.close()
            raise Refused(f"Cannot start {command[0]} to run graphs: {error.strerror}.") from None
        threading.Thread(target=self._read, daemon=True).start()

    def call(self, op: str, tell: Tell | None = None, **args: Any) -> asyncio.Future[Any]:
        future = self._loop.create_future()
        if self.ended:
            future.set_exception(Refused(self.ended))
            return future
        id = next(self._ids)
        self._calls[id] = future, tell
        if not self._unsent:
            self._loop.call_soon(self._flush)
        self._unsent += json.dumps({"id": id, "op": op, "args": args}).encode() + b"\n"
        return future

    def _flush(self) -> None:
        """The requests of one turn of the loop go in one write."""
        lines, self._unsent = self._unsent, bytearray()
        if lines:
            self._writer.submit(self._write, lines)

    def retire(self) -> None:
        """Take no more requests. The child exits when its runs are done."""
        if not self.ended:
            self.ended = "The runner was closed."
            self._flush()
            self._writer.submit(self._write, None)
            self._writer.shutdown(wait=False)

    def _write(self, lines: bytearray | None) -> None:
        assert self.process.stdin
        with suppress(OSError, ValueError):  # If the child has gone, `_read` reports it.
            if lines is None:
                self.process.stdin.close()
            else:
                self.process.stdin.write(lines)
                self.process.stdin.flush()

    def _read(self) -> None:
        assert self.process.stdout
        with self.process.stdout, self._errors, suppress(RuntimeError):  # Our loop may be closed.
            for line in self.process.stdout:
                if line.startswith(b'{"id"') and line.endswith(b"\n"):
                    self._loop.call_soon_threadsafe(self._receive, json.loads(line))
            status = self.process.wait()
            self._errors.seek(0)
            # Masked before it is cut short, since half a secret would not be recognised.
            said = masked_text(self._errors.read()[-100_000:].decode(errors="replace"))
            said = said[-2000:].strip()
            how = "was killed by signal" if status < 0 else "exited with status"
            reason = said if status == UNSUPPORTED else f"The runner {how} {abs(status)}. {said}"
            self._loop.call_soon_threadsafe(self._end, reason.strip())

    def _receive(self, message: dict[str, Any]) -> None:
        future, tell = self._calls.get(message["id"], (None, None))
        if "event" in message:
            kind, text = message["event"]["kind"], message["event"]["text"]
            if tell:  # A node may print a secret, as through logging.exception.
                tell(Event(kind=kind, text=masked_text(text) if kind == "printed" else text))
        elif future and not self._calls.pop(message["id"])[0].done():
            if "refused" in message:
                text = masked_text(message["refused"])
                future.set_exception(Refused(text, message.get("code", "other")))
            else:
                future.set_result(message["result"])

    def _end(self, reason: str) -> None:
        self.retire()
        self.ended = reason
        for future, _ in self._calls.values():
            if not future.done():
                future.set_exception(Refused(reason))
        self._calls.clear()
