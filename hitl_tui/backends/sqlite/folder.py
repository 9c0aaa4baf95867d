"""The folder beside a database, whose files are no more readable than the database is."""

import os
import stat
from contextlib import suppress
from pathlib import Path


class SideFolder:
    def __init__(self, db: Path) -> None:
        self.db, self.path = db, Path(f"{db}.hitl")

    def file(self, name: str) -> Path:
        """The path of a file in it, which is made if need be."""
        if not self.path.exists():
            self.path.mkdir(mode=0o700, exist_ok=True)
            self._share(self.path)
        path = self.path / name
        with suppress(FileExistsError):
            path.touch(mode=0o600, exist_ok=False)
            self._share(path)
        return path

    def narrow(self, path: Path) -> None:
        """Takes away from a file any permission that the database no longer gives."""
        with suppress(PermissionError):  # The file belongs to another user.
            path.chmod(stat.S_IMODE(path.stat().st_mode & self.db.stat().st_mode) | 0o600)

    def _share(self, path: Path) -> None:
        like = self.db.stat()
        mode = like.st_mode & 0o666 | 0o600
        if hasattr(os, "chown"):
            try:
                os.chown(path, like.st_uid if os.geteuid() == 0 else -1, like.st_gid)
            except PermissionError:
                mode &= 0o606  # The file stays in our group, so the group gets no access.
        path.chmod(mode | (mode & 0o444) >> 2 if path.is_dir() else mode)
