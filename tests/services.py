"""What some tests need besides Python. Without it they skip on a user's machine, and fail in CI."""

import os
import shutil
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
FIXTURES = ROOT / "tests/fixtures"


def need(is_there, what):
    if not is_there:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


def node_project(folder):
    modules = ROOT / "graphs/typescript/node_modules"
    need(shutil.which("node") and modules.exists(), "Node, and `npm install` in graphs/typescript")
    (folder / "node_modules").symlink_to(modules)
    shutil.copy(FIXTURES / "zoo.mjs", folder)
    return folder


@contextmanager
def ag_ui_server():
    """Its address. Requests wait in the socket's queue until the server is up."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        command = [sys.executable, FIXTURES / "ag_ui_server.py", str(listener.fileno())]
        with subprocess.Popen(command, pass_fds=[listener.fileno()]) as server:
            try:
                yield f"http://127.0.0.1:{listener.getsockname()[1]}"
            finally:
                server.kill()
