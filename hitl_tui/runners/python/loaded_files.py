"""Whether the project's code, and the data that it read as it loaded, is still what is on disk."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from importlib.machinery import SourceFileLoader
from importlib.util import cache_from_source
from pathlib import Path
from typing import Any

from hitl_tui.file_watch import file_stamp
from hitl_tui.runners.python.importing import is_project_file

_NOT_DATA = ("/proc/", "/sys/", "/dev/")
is_noting: ContextVar[bool] = ContextVar("is_noting", default=False)


@contextmanager
def noting_data() -> Iterator[None]:
    """A module keeps what it reads as it is imported, such as a list of blocked accounts."""
    token = is_noting.set(True)
    try:
        yield
    finally:
        is_noting.reset(token)


class LoadedFiles:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._packages: set[str] = set()
        self._stamps: dict[str, object] = {}
        real = SourceFileLoader.get_code

        def get_code(loader: Any, name: str) -> Any:
            # Before it is read, so that a file which fails to import is watched too.
            if is_project_file(loader.path) or name.partition(".")[0] in self._packages:
                self._stamps.setdefault(loader.path, file_stamp(loader.path))
            return real(loader, name)

        SourceFileLoader.get_code = get_code  # type: ignore[assignment,method-assign]
        sys.addaudithook(self._note_data)

    def _note_data(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and is_noting.get():
            file, mode, flags = arguments
            if mode and not isinstance(file, int) and not flags & (os.O_WRONLY | os.O_RDWR):
                path = str(Path(os.fsdecode(file)).absolute())
                is_data = not (path.startswith(_NOT_DATA) or ".pyc" in path)
                if is_data and is_project_file(path):
                    self._stamps.setdefault(path, file_stamp(path))

    def watch(self, spec: str) -> None:
        """A spec may name an installed package, or a file behind a link that a deploy moves."""
        target = spec.rpartition(":")[0]
        if target.endswith(".py"):
            path = str(self._root / Path(target).expanduser())
            self._stamps.setdefault(path, file_stamp(path))
        else:
            self._packages.add(target.partition(".")[0])

    def have_changed(self) -> bool:
        changed = [path for path, stamp in self._stamps.copy().items() if file_stamp(path) != stamp]
        # Python would trust its bytecode if an edit kept the file's size and its second.
        for source in (path for path in changed if path.endswith(".py")):
            with suppress(OSError):
                Path(cache_from_source(source)).unlink()
        return bool(changed)
