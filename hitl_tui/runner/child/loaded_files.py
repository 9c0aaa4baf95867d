"""Whether the project's code on disk is still the code that was loaded."""

from importlib.machinery import SourceFileLoader
from pathlib import Path
from typing import Any

from hitl_tui.runner.child.importing import is_project_file
from hitl_tui.stamp import file_stamp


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

    def watch(self, spec: str) -> None:
        """A spec may name an installed package, or a file behind a link that a deploy moves."""
        target = spec.rpartition(":")[0]
        if target.endswith(".py"):
            path = str(self._root / Path(target).expanduser())
            self._stamps.setdefault(path, file_stamp(path))
        else:
            self._packages.add(target.partition(".")[0])

    def have_changed(self) -> bool:
        return any(file_stamp(path) != stamp for path, stamp in self._stamps.copy().items())
