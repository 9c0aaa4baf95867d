"""The child's end of the pipe to the desk."""

import contextvars
import io
import json
import os
import sys
import threading
from contextlib import suppress
from typing import Any

request_id: contextvars.ContextVar[int] = contextvars.ContextVar("request_id", default=0)


class Wire:
    """Takes standard input and output for itself, so that no graph can read or garble them."""

    def __init__(self) -> None:
        self.requests = os.fdopen(os.dup(0), "rb")
        self._replies = os.fdopen(os.dup(1), "wb")
        self._lock = threading.Lock()
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        source, sink = os.pipe()
        os.dup2(sink, 1)
        threading.Thread(target=self._forward, args=(source,), daemon=True).start()
        sys.stdout = sys.stderr = io.TextIOWrapper(
            _Printed(self), encoding="utf-8", errors="backslashreplace", write_through=True
        )

    def send(self, id: int, **message: Any) -> None:
        line = json.dumps({"id": id, **message}).encode() + b"\n"
        with self._lock, suppress(OSError):  # Runs finish even if the desk is gone.
            self._replies.write(line)
            self._replies.flush()

    def print(self, data: bytes) -> None:
        text = data.decode(errors="replace")
        self.send(request_id.get(), event={"kind": "printed", "text": text})

    def _forward(self, source: int) -> None:
        while data := os.read(source, 65536):
            self.print(data)


class _Printed(io.BytesIO):
    """Sends what Python code prints to whoever asked for the run that printed it."""

    def __init__(self, wire: Wire) -> None:
        super().__init__()
        self._wire = wire

    def write(self, data: Any) -> int:
        self._wire.print(bytes(data))
        return len(data)

    def fileno(self) -> int:
        return 1
