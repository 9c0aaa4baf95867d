"""The real command in a real terminal, beside an application in another process."""

import fcntl
import os
import re
import signal
import termios

import pexpect
import pyte
import pytest

from tests.helpers import HITL, Case, until


def _give_up_the_controlling_terminal():
    """The process still reads and writes it, as under `setsid`, but gets no SIGHUP from it."""
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    fcntl.ioctl(0, termios.TIOCNOTTY)
    signal.signal(signal.SIGHUP, signal.SIG_DFL)


class Terminal:
    def __init__(self, *arguments, gets_signals=True, **environment):
        self.screen = pyte.Screen(80, 24)
        self.stream, self.raw = pyte.ByteStream(self.screen), b""
        environment = os.environ | {"TERM": "xterm-256color", **environment}
        self.process = pexpect.spawn(
            HITL[0],
            [*HITL[1:], *arguments],
            env=environment,
            dimensions=(24, 80),
            preexec_fn=None if gets_signals else _give_up_the_controlling_terminal,
        )

    def hang_up(self):
        """Closes our end of the terminal."""
        os.dup2(os.open(os.devnull, os.O_RDONLY), self.process.child_fd)

    def read(self):
        try:
            while True:
                data = self.process.read_nonblocking(65536, 0)
                self.raw += data
                self.stream.feed(re.sub(rb"\x1b\[[<>]\d*u", b"", data))  # pyte predates these
        except (pexpect.TIMEOUT, pexpect.EOF):
            return "\n".join(self.screen.display)

    async def type(self, keys, then):
        self.process.send(keys)
        try:
            await until(lambda: then in self.read(), 30)
        except AssertionError:
            pytest.fail(f"{then} is not on this screen:\n{self.read()}")

    async def exit_status(self):
        await until(lambda: self.read() is not None and not self.process.isalive())
        return self.process.exitstatus


async def test_the_whole_job(own_desk):
    desk = own_desk("undo_seconds = 0")
    threads = [Case(desk, "line", f"t{i}") for i in range(4)]
    command = threads[0].command("--config", desk.settings.file)
    terminal = Terminal(*command)
    await terminal.type("", then="Nothing is waiting")
    for thread in threads:
        await thread.app({"a": [f"ask-bool {thread.id}?"]})
    await terminal.type("", then="4 waiting")
    assert terminal.screen.title == "(4) hitl-tui"
    await terminal.type("a", then="t0  ✓ finished")
    await terminal.type("rnot today\r", then="t1  ✓ finished")
    await terminal.type("e\x15false\x13", then="t2  ✓ finished")
    terminal.process.send("q")
    assert await terminal.exit_status() == 0
    assert [thread.effects for thread in threads] == [
        [["t0?", True]],
        [["t1?", False]],
        [["t2?", False]],
        [],
    ]

    terminal = Terminal(*command, NO_COLOR="1")
    await terminal.type("", then="? t3?")
    await terminal.type("3", then="Log · 3")
    await terminal.type("jh", then="reject by")
    await terminal.type("\x1b[D\x1b[D", then="Changes since step 0")
    colours = {cell.fg for row in terminal.screen.buffer.values() for cell in row.values()}
    assert all(colour == "default" or colour[:2] == colour[2:4] == colour[4:] for colour in colours)
    terminal.process.send("qq")
    assert await terminal.exit_status() == 0


@pytest.mark.parametrize("leave", ["quit", "hang up", "hang up with no signal"])
async def test_leaving_lets_a_run_finish(own_desk, leave):
    desk = own_desk("undo_seconds = 0")
    thread = (
        await Case(desk, "line")
        .set("gate")
        .app({"a": ["ask-bool ok?", "wait-while gate", "do pay"]})
    )
    command = thread.command("--config", desk.settings.file)
    terminal = Terminal(*command, gets_signals=leave != "hang up with no signal")
    await terminal.type("", then="a approve true")
    await terminal.type("a", then="running a")
    if leave == "quit":
        await terminal.type("q", then="Waiting for 1 run")
    else:
        terminal.hang_up()
        # The busier the screen, the sooner Textual's queue of writes is full.
        for number in range(3):
            await Case(desk, "line").app({"a": [f"ask {number}?"]})
    thread.clear("gate")
    try:
        assert await terminal.exit_status() == (0 if leave == "quit" else 130)
    finally:
        terminal.process.kill(signal.SIGKILL)
    assert (thread.effects[-1], await thread.log()) == ("pay", [("approve", "finished")])


async def test_the_demo_fills_its_inbox():
    terminal = Terminal("demo")
    await terminal.type("", then="Inbox 9")
    await terminal.type("a", then="sends in")
    await terminal.type("q", then="not sent yet")
    await terminal.type("s", then="✓ finished")
    assert await terminal.exit_status() == 0
