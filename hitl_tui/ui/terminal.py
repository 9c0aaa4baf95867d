"""Noticing that the terminal is gone, as when an SSH connection drops, and getting by without it.

Textual writes from a thread, through a queue of 30 entries. A write to a lost terminal raises, the
thread dies, and once the queue is full the app blocks for good, signal handling and all.
"""

import os
from contextlib import suppress
from typing import IO, Any

from textual.driver import Driver

STDIN, STDOUT, STDERR = 0, 1, 2


def is_lost() -> bool:
    """A terminal that has hung up stops being one. SIGHUP does not always come with that."""
    return not os.isatty(STDIN)


def discard_output() -> None:
    """Sends output nowhere, so that printing on the way out cannot fail."""
    null = os.open(os.devnull, os.O_WRONLY)
    os.dup2(null, STDOUT)
    os.dup2(null, STDERR)
    os.close(null)


class _Output:
    """A file whose writes never raise."""

    def __init__(self, file: IO[str]) -> None:
        self._file = file

    def write(self, text: str) -> None:
        with suppress(OSError):
            self._file.write(text)

    def flush(self) -> None:
        with suppress(OSError):
            self._file.flush()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._file, name)


def outliving_the_terminal(driver: type[Driver]) -> type[Driver]:
    class Outliving(driver):  # type: ignore[valid-type,misc]
        def __init__(self, *arguments: Any, **options: Any) -> None:
            super().__init__(*arguments, **options)
            self._file: Any = _Output(self._file)

    return Outliving
