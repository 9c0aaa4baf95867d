import asyncio
import copy
import json
import os
import shutil
import subprocess
import sys
import time
import uuid
from pathlib import Path

import pytest
from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.checkpoint.postgres.aio import AsyncPostgresSaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver

from hitl_tui.conventions import convention_for
from hitl_tui.model import Decision, Refused
from tests.fixtures import zoo

ZOO = Path(zoo.__file__)
SAMPLES = Path(__file__).with_name("samples")
HITL = [sys.executable, "-m", "hitl_tui"]
PATIENCE = float(os.environ.get("PATIENCE", 60))  # seconds that a condition is waited for


async def until(condition, seconds=PATIENCE):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        await asyncio.sleep(0.01)
    return found


def hitl(*arguments, cwd=None, status=0, **options):
    done = subprocess.run(
        [*HITL, *map(str, arguments)],
        cwd=cwd,
        capture_output=True,
        text=True,
        timeout=120,
        **options,
    )
    assert done.returncode == status, done.stdout + done.stderr
    assert status == 1 or "Traceback" not in done.stderr
    return done


def hitl_json(*arguments, **options):
    return json.loads(hitl(*arguments, "--json", **options).stdout)


def refused(code, match=None):
    return pytest.raises(Refused, match=match, check=lambda error: error.code == code)


def convention_of(pause):
    return convention_for(pause.value, pause.stored.response_schema)


def chat(*scripts):
    return {"messages": [{"role": "user", "content": json.dumps(scripts)}]}


class Case:
    """One thread of a zoo graph: as the application runs it, and as a desk sees it."""

    def __init__(self, desk, graph, id=None):
        self.desk, self.graph, self.id = desk, graph, id or str(uuid.uuid4())
        self.db = desk.backend.address
        self.is_postgres = self.db.startswith("postgres")
        self.folder = Path(os.environ["ZOO"]) / self.id.encode().hex()
        shutil.rmtree(self.folder, ignore_errors=True)
        self.folder.mkdir()

    def _stock(self, saver):
        graph = getattr(zoo, self.graph)
        graph = copy.copy(graph if hasattr(graph, "nodes") else graph())
        graph.checkpointer = saver
        return graph

    async def app(self, value, configurable=(), store=None, **options):
        """Run it with stock LangGraph."""
        config = {
            "configurable": {"thread_id": self.id, **dict(configurable)},
            "metadata": {"graph_id": self.graph},
        }
        if self.graph.endswith("_async"):
            async with (
                AsyncPostgresSaver if self.is_postgres else AsyncSqliteSaver
            ).from_conn_string(self.db) as saver:
                await self._stock(saver).ainvoke(value, config, **options)
        else:
            with (PostgresSaver if self.is_postgres else SqliteSaver).from_conn_string(
                self.db
            ) as saver:
                graph = self._stock(saver)
                graph.store = store
                await asyncio.to_thread(graph.invoke, value, config, **options)
        return self

    async def start(self, **scripts):
        """Run it through the desk. LangGraph.js allows no field with the name of a node."""
        value = {"scripts": scripts} if self.graph.startswith("js_") else scripts
        result = await self.desk.start(self.graph, value, self.id)
        assert result.ok, result.detail + result.traceback

    def stock_state(self):
        with (PostgresSaver if self.is_postgres else SqliteSaver).from_conn_string(
            self.db
        ) as saver:
            return self._stock(saver).get_state({"configurable": {"thread_id": self.id}})

    def set(self, flag, value=True):
        (self.folder / flag).write_text(json.dumps(value))
        return self

    def clear(self, flag):
        (self.folder / flag).unlink()

    @property
    def effects(self):
        file = self.folder / "effects"
        return [json.loads(line) for line in file.read_text().splitlines()] if file.exists() else []

    @property
    def told(self):
        [told] = [effect["told"] for effect in self.effects if isinstance(effect, dict)]
        return told

    async def pauses(self):
        await self.desk.graphs.load([self.graph])
        return (await self.desk.thread(self.id)).pauses

    async def waiting(self):
        return sorted(((p.kind, p.value) for p in await self.pauses()), key=str)

    async def pause(self, value=None, kind=None):
        [pause] = [
            p for p in await self.pauses() if value in (None, p.value) and kind in (None, p.kind)
        ]
        return pause

    async def decide(self, verb, pause=None, **fields):
        return await self.desk.decide(pause or await self.pause(), Decision(verb=verb, **fields))

    async def answer(self, question, value, **fields):
        return await self.decide("answer", await self.pause(question), value=value, **fields)

    async def log(self):
        return [(entry.decision, entry.outcome) for entry in await self.desk.log(self.id)]

    def command(self, *arguments):
        return [
            *map(str, arguments),
            "--db",
            self.db,
            "--graph",
            f"{self.graph}={ZOO}:{self.graph}",
        ]

    async def spawn(self, *arguments):
        """Another operator, at the command line."""
        return await asyncio.create_subprocess_exec(
            *HITL, *self.command(*arguments), stdout=subprocess.PIPE, stderr=subprocess.STDOUT
        )

    async def cli(self, *arguments, status=0):
        done = await asyncio.to_thread(hitl, *self.command(*arguments), status=status)
        return done.stdout + done.stderr


class Operator:
    """Someone at the app: they press keys, and read the screen."""

    def __init__(self, app, pilot):
        self.app, self.pilot = app, pilot

    @property
    def text(self):
        strips = self.app.screen._compositor.render_strips()
        return "".join(strip.text.rstrip() + "\n" for strip in strips)

    async def press(self, *keys):
        for key in keys:
            await self.pilot.press(key)
            await self.app.typeahead.keys.join()

    async def type(self, text):
        await self.press(*("space" if character == " " else character for character in text))

    async def replace(self, text):
        await self.press("f7", "backspace")
        await self.type(text)

    async def sees(self, *texts):
        try:
            await until(lambda: all(text in self.text for text in texts), 20)
        except AssertionError:
            pytest.fail(f"{texts} is not on this screen:\n{self.text}")

    async def settles(self):
        await until(lambda: not self.app.session.outbox.activities("running"))
        await until(
            lambda: (
                all(w.name in ("watch", "keys") for w in self.app.workers)
                or len(self.app.screen_stack) > 1
            )
        )
        await self.pilot.pause()
