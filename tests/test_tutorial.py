"""Follows docs/tutorial.md from top to bottom, with real processes and a real terminal.

What the page holds decides what is done:

- a `python` or `toml` block is saved under the name in its first line;
- in a `console` block, each `$` line is run, and must print the lines below it;
- a bare `$ hitl-tui` opens the app, and each line of a `text` block must then be on its screen;
- in a table row, the keys of the first cell are pressed, and the texts of the last must appear.
"""

import os
import re
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pexpect
import pyte
import pytest

PAGE = Path(__file__).parents[1] / "docs/tutorial.md"
BLOCK_OR_ROW = re.compile(r"^```(\w+)\n(.*?)^```|^\|(?! press |-)([^\n]*)\|$", re.M | re.S)
PAUSE_OR_CHECKPOINT_ID = re.compile(r"\b(?:[0-9a-f]{16}|[0-9a-f-]{36})\b")
VARYING = {
    "<id>": PAUSE_OR_CHECKPOINT_ID,
    "<time>": r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d",
    "<age>": r"\b\d+[sm]\b",
}
KEYS = {
    "↓": "\x1b[B",
    "←": "\x1b[D",
    "end": "\x1b[F",
    "esc": "\x1b",
    "backspace": "\x7f",
    "ctrl+s": "\x13",
}
COLUMNS, LINES = 80, 24
PATIENCE_SECONDS = 30


def comparable(text):
    """The lines of a text, without the padding, ids and times that differ from run to run."""
    for name, pattern in VARYING.items():
        text = re.sub(pattern, name, text)
    return [" ".join(line.split()) for line in text.splitlines() if line.strip()]


class App:
    def __init__(self, folder, environment):
        self.screen = pyte.Screen(COLUMNS, LINES)
        self.stream = pyte.ByteStream(self.screen)
        self.process = pexpect.spawn(
            "hitl-tui", cwd=folder, env=environment, dimensions=(LINES, COLUMNS)
        )

    def wait_until(self, condition, what):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not condition():
            if time.monotonic() > deadline:
                pytest.fail("\n".join([f"Waited in vain for {what}:", *self.screen.display]))
            with suppress(pexpect.TIMEOUT, pexpect.EOF):
                data = self.process.read_nonblocking(65536, 0.05)
                self.stream.feed(re.sub(rb"\x1b\[[<>]\d*u", b"", data))  # pyte predates these

    def wait_for(self, texts):
        wanted = comparable("\n".join(texts))

        def are_shown():
            shown = "\n".join(comparable("\n".join(self.screen.display)))
            return all(text in shown for text in wanted)

        self.wait_until(are_shown, wanted)

    def wait_for_exit(self):
        self.wait_until(lambda: not self.process.isalive(), "the app to exit")
        assert self.process.exitstatus == 0


class Reader:
    """Someone who does what the page says, in an empty folder."""

    def __init__(self, folder):
        self.folder, self.app = folder, None
        self.real_ids = {}  # by the id that the page shows
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        self.environment = os.environ | {"PATH": path, "TERM": "xterm-256color"}

    def follow(self, language, block, row):
        if row:
            keys, _, texts = (re.findall("`(.*?)`", cell) for cell in row.split("|"))
            for key in keys:
                self.app.process.send(KEYS.get(key, key))
            self.app.wait_for(texts)
        elif language == "text":
            self.app.wait_for([block])
        elif language == "console":
            for step in re.split(r"^\$ ", block, flags=re.M)[1:]:
                self.run(*step.split("\n", 1))
        else:
            (self.folder / re.match(r"# (\S+)\n", block)[1]).write_text(block, encoding="utf-8")

    def run(self, command, expected):
        if self.app:
            self.app.wait_for_exit()
        if command == "hitl-tui":
            self.app = App(self.folder, self.environment)
            return
        done = subprocess.run(
            PAUSE_OR_CHECKPOINT_ID.sub(lambda shown: self.real_ids[shown[0]], command),
            shell=True,
            cwd=self.folder,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            timeout=PATIENCE_SECONDS,
        )
        assert (done.returncode, comparable(done.stdout)) == (0, comparable(expected)), command
        ids = map(PAUSE_OR_CHECKPOINT_ID.findall, (expected, done.stdout))
        self.real_ids.update(zip(*ids, strict=True))


@pytest.mark.slow
def test_the_tutorial_works_as_written(tmp_path):
    reader = Reader(tmp_path)
    try:
        for step in BLOCK_OR_ROW.findall(PAGE.read_text(encoding="utf-8")):
            reader.follow(*step)
    finally:
        if reader.app:
            reader.app.process.close(force=True)
    # This fails if a change to the page's layout made the steps above pass by doing nothing.
    assert reader.app
    assert len((tmp_path / "payments.txt").read_text().splitlines()) == 4
