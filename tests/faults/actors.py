"""The processes of a fault run: python -m tests.faults.actors application|operator

Each attempt to move a thread has a name of its own. That name is its answer, the author of its
journal entry, and the mark on every effect that it causes.
"""

import asyncio
import copy
import itertools
import json
import os
import random
import sqlite3
import sys
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import psycopg

from hitl_tui import settings
from hitl_tui.inbox.inbox import Inbox
from hitl_tui.local import LocalDesk
from hitl_tui.model import Actor, Decision, Refused

LEDGER = Path(__file__).parents[1] / "fixtures/ledger.py"
GRAPHS = ("plain_sync", "cached_sync", "subgraph_async", "send_async", "functional_sync")
APPLICATION = "application"
BACKLOG, FRONT = 25, 12  # everyone picks from the front of a short inbox, so that they collide


class Process:
    def __init__(self):
        self.folder, self.name = Path(os.environ["FAULTS_FOLDER"]), os.environ["FAULTS_ACTOR"]
        self.chance = random.Random(f"{os.environ['FAULTS_SEED']} {self.name}")
        self.db = os.environ["FAULTS_DB"]
        graphs = [f"{name}={LEDGER}:{name}" for name in GRAPHS]
        self.desk = LocalDesk(settings.load(db=self.db, graphs=graphs))
        self.inbox = Inbox(self.desk)
        self._numbers = itertools.count()

    def begin(self):
        attempt, draft = f"{self.name}.{next(self._numbers)}", self.folder / f"draft-{self.name}"
        draft.write_text(attempt)
        draft.replace(self.folder / f"actor-{self.name}")
        return attempt

    def note(self, thread_id, attempt, **facts):
        with (self.folder / f"{thread_id}.ledger").open("a") as ledger:
            ledger.write(json.dumps({**facts, "by": attempt}) + "\n")

    def busy_flag(self, thread_id):
        return self.folder / f"{thread_id}.busy"


class Application(Process):
    """Stock LangGraph. It starts threads and answers some itself, and knows of no journal."""

    async def work(self):
        for number in itertools.count():
            while await self._waiting() >= BACKLOG:
                await asyncio.sleep(0.02)
            graph = self.chance.choice(GRAPHS)
            await self._invoke(f"t{number}", graph, self.begin(), {"order": number // 15})
            if number > BACKLOG / 2 and self.chance.random() < 0.6:
                with suppress(Refused):  # the server is restarting
                    await self._resume()

    async def _waiting(self):
        await self.inbox.poll()
        return sum(item.pause.kind == "question" for item in self.inbox.items)

    async def _resume(self):
        from langgraph.types import Command

        ids = [thread.id for thread in self.inbox.threads.values() if thread.pauses]
        for thread in await self.desk.source.threads(self.chance.sample(ids[:FRONT], bool(ids))):
            if questions := [pause for pause in thread.pauses if pause.kind == "question"]:
                pause, attempt = self.chance.choice(questions), self.begin()
                is_bare = len(thread.pauses) == 1 and self.chance.random() < 0.5
                self.note(thread.id, attempt, resumes=pause.value, is_bare=is_bare)
                answer = Command(resume=attempt if is_bare else {pause.interrupt_id: attempt})
                await self._invoke(thread.id, thread.footprint.graph, attempt, answer)

    async def _invoke(self, thread_id, name, attempt, value):
        from tests.fixtures import ledger

        graph, is_async = copy.copy(getattr(ledger, name)), name.endswith("_async")
        config = {"configurable": {"thread_id": thread_id}, "metadata": {"graph_id": name}}
        self.busy_flag(thread_id).touch()
        try:
            async with self._saver(is_async) as graph.checkpointer:
                if is_async:
                    await graph.ainvoke(value, config, durability="sync")
                else:
                    await asyncio.to_thread(graph.invoke, value, config, durability="sync")
        except (psycopg.Error, sqlite3.Error) as error:
            self.note(thread_id, attempt, raised=type(error).__name__)
            await asyncio.sleep(0.1)
        except RuntimeError as error:
            # LangGraph refuses an answer that names no interrupt if it finds two, and runs nothing.
            if "multiple pending interrupts" not in str(error):
                raise
            self.note(thread_id, attempt, turned_away=True)
        self.busy_flag(thread_id).unlink()

    @asynccontextmanager
    async def _saver(self, is_async):
        from langgraph.checkpoint.postgres import PostgresSaver
        from langgraph.checkpoint.postgres.aio import AsyncPostgresSaver
        from langgraph.checkpoint.sqlite import SqliteSaver
        from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver

        options = {"autocommit": True, "prepare_threshold": None}  # as a pooler needs it
        if "://" not in self.db and is_async:
            async with AsyncSqliteSaver.from_conn_string(self.db) as saver:
                yield saver
        elif "://" not in self.db:
            with SqliteSaver.from_conn_string(self.db) as saver:
                yield saver
        elif is_async:
            async with await psycopg.AsyncConnection.connect(self.db, **options) as connection:
                yield AsyncPostgresSaver(connection)
        else:
            with psycopg.connect(self.db, **options) as connection:
                yield PostgresSaver(connection)


class Operator(Process):
    """It prints its runner's process id as each decision begins."""

    async def work(self):
        while True:
            await self.desk.graphs.load()
            try:
                await self.desk.graphs.local.python.test_guards()
            except Refused:  # it was killed just now
                continue
            await self.inbox.poll()
            if not self.inbox.items:
                await asyncio.sleep(0.02)
                continue
            pause = self.chance.choice(self.inbox.items[:FRONT]).pause
            print(self.desk.graphs.local.python.pid, flush=True)
            asks_for_force = await self._decide(pause, force=False)
            # A person would check first, and not force a thread that the application is running.
            if asks_for_force and not self.busy_flag(pause.thread_id).exists():
                await self._decide(pause, force=True)

    async def _decide(self, pause, force):
        attempt = self.begin()
        if pause.kind != "question":
            decision = Decision(verb="retry", force=force)
        elif self.chance.random() < 0.07:
            decision = Decision(verb="reject", stop=True, force=force)
        else:
            decision = Decision(verb="answer", value=attempt, force=force)
        if force:
            self.note(pause.thread_id, attempt, forces=pause.kind)
        try:
            if self.chance.random() < 0.5:  # as the command line does
                self.desk.settings.operator = attempt
                result = await self.desk.decide(pause, decision)
            else:  # as the app does
                proposal = await self.desk.propose(pause, decision)
                result = await self.desk.commit(proposal, Actor(name=attempt))
        except Refused as error:
            return error.code == "needs_force"
        self.note(pause.thread_id, attempt, told=result.outcome)
        return False


async def main(role):
    actor = Application() if role == APPLICATION else Operator()
    async with actor.desk:
        await actor.work()


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1]))
