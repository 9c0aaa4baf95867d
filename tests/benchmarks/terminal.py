"""Timing the real app, from outside: bytes into its terminal, and bytes out."""

import os
import statistics
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pexpect

EMPTY_APP = "from textual.app import App\nfrom textual.widgets import Label\nclass A(App):\n def compose(self): yield Label('ready')\nA().run()"


class Terminal:
    def __init__(self, arguments, **environment):
        self.began = time.perf_counter()
        environment = os.environ | {"TERM": "xterm-256color"} | environment
        self.process = pexpect.spawn(
            sys.executable,
            [*map(str, arguments)],
            dimensions=(40, 140),
            env=environment,
            maxread=1 << 16,
            timeout=60,
        )
        self.process.delaybeforesend = self.process.delayafterread = None

    def shows(self, text, since=None):
        self.process.expect_exact(text.encode())
        return time.perf_counter() - (since or self.began)

    def drain(self, quiet=0.05):
        with suppress(pexpect.TIMEOUT):
            while True:
                self.process.read_nonblocking(1 << 16, quiet)
        self.process.buffer = b""
        self.process._before = self.process.buffer_type()

    def press(self, key, then):
        self.drain()
        began = time.perf_counter()
        self.process.send(key)
        return self.shows(then, began)

    def settles(self, key=""):
        """Seconds from a key to the last thing that is drawn before the app comes to rest."""
        began = drawn = time.perf_counter()
        self.process.send(key)
        while True:
            before = self.cpu_seconds()
            try:
                self.process.read_nonblocking(1 << 16, 0.15)
                drawn = time.perf_counter()
            except pexpect.TIMEOUT:
                if self.cpu_seconds() - before < 0.025:
                    return drawn - began

    def cpu_seconds(self):
        fields = Path(f"/proc/{self.process.pid}/stat").read_text().split()
        return (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")


@contextmanager
def terminal(*arguments, **environment):
    opened = Terminal(arguments, **environment)
    try:
        yield opened
    finally:
        opened.process.close(force=True)


def spread(seconds):
    ordered = sorted(seconds)
    p95, worst = ordered[int(len(ordered) * 0.95)], ordered[-1]
    return f"median {statistics.median(ordered) * 1000:.0f} ms, p95 {p95 * 1000:.0f} ms, worst {worst * 1000:.0f} ms"
