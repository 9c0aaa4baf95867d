"""Starts the actors, each with a clock of its own, and breaks things while they work."""

import asyncio
import itertools
import os
import random
import signal
import sys
from collections import Counter
from contextlib import suppress
from pathlib import Path

import psycopg

from hitl_tui import settings
from hitl_tui.local import LocalDesk
from hitl_tui.model import Refused
from tests.faults.actors import APPLICATION
from tests.faults.audit import Fault, audit
from tests.services import ROOT, sql

OPERATORS = 3
SKEWS = (-3600, -2, 0, 2, 3600)  # seconds
SILENT_SECONDS = 120  # an operator that begins no decision for this long is stuck


class FaultRun:
    def __init__(self, folder, seed, postgres=None, pooler=None):
        self.folder, self.seed, self.postgres, self.pooler = folder, seed, postgres, pooler
        (folder / "app.db").touch()
        self.direct = postgres.new_database() if postgres else str(folder / "app.db")
        self.done = Counter()
        self._processes, self._killed_runners = [], set()
        self._one_at_a_time = asyncio.Lock()

    async def until(self, decisions, kills):
        """What was counted, and the faults that the audit found."""
        self._decisions, self._kills = decisions, kills
        async with LocalDesk(settings.load(db=self.direct, read_only=True)) as self._watcher:
            try:
                application = await self._start(APPLICATION, APPLICATION)
                async with asyncio.TaskGroup() as group:
                    for seat in range(OPERATORS):
                        group.create_task(self._keep_breaking(seat, application))
            finally:
                await asyncio.gather(*map(self._kill, self._processes))
        async with LocalDesk(settings.load(db=self.direct)) as desk:
            for thread_id in {e.thread_id for e in await desk.log() if e.outcome == "running"}:
                async with desk.journal.claim(
                    thread_id, "audit"
                ):  # waits for a dead operator's runner
                    pass
            counts, faults = await audit(self.folder, desk)
        if self.pooler:
            left = self.pooler.left_behind(self.direct)
            faults += [Fault("left on a connection", what, "") for what in left]
            counts["left on a connection"] = len(left)
        return dict(self.done) | counts, faults

    async def _start(self, role, name):
        skew = random.Random(f"{self.seed} {name} clock").choice(SKEWS)
        path = [str(Path(__file__).with_name("clock")), *filter(None, [os.getenv("PYTHONPATH")])]
        env = {
            "PYTHONPATH": os.pathsep.join(path),
            "FAULTS_SKEW": str(skew),
            "FAULTS_FOLDER": str(self.folder),
            "FAULTS_DB": self.pooler.address_of(self.direct) if self.pooler else self.direct,
            "FAULTS_SEED": self.seed,
            "FAULTS_ACTOR": f"{name}@{skew:+}",
        }
        command = [sys.executable, "-m", "tests.faults.actors", role]
        process = await asyncio.create_subprocess_exec(
            *command, stdout=asyncio.subprocess.PIPE, cwd=ROOT, env=os.environ | env
        )
        self._processes.append(process)
        return process

    async def _kill(self, process):
        if process.returncode is None:
            process.kill()
        await process.wait()

    async def _keep_breaking(self, seat, application):
        chance, operator = random.Random(f"{self.seed} {seat}"), None
        names = (f"operator{seat}-{life}" for life in itertools.count())
        while self.done["kills"] < self._kills or self.done["decisions"] < self._decisions:
            assert application.returncode is None, "the application has crashed"
            operator = operator or await self._start("operator", next(names))
            while self.postgres and chance.random() < 0.5:
                await self._wait_for_a_decision(operator, chance)
                await self._break_the_server(chance)
            runner = await self._wait_for_a_decision(operator, chance)
            victims = chance.choice([["operator"], ["runner"], ["operator", "runner"]])
            if "runner" in victims:
                self._killed_runners.add(runner)
                with suppress(ProcessLookupError):
                    os.kill(runner, signal.SIGKILL)
            if "operator" in victims:
                await self._kill(operator)
                operator = None
            self.done["kills"] += 1
            with suppress(Refused):  # the server is restarting
                self.done["decisions"] = await self._watcher.journal.size()

    async def _wait_for_a_decision(self, operator, chance):
        """Returns its runner's process id, some way into a decision."""
        turns = chance.randint(1, (2 if self.postgres else 3) * self._decisions // self._kills)
        while turns:
            line = await asyncio.wait_for(operator.stdout.readline(), SILENT_SECONDS)
            assert line, "an operator has crashed"
            turns -= int(line) not in self._killed_runners
        await asyncio.sleep(chance.uniform(0, 0.1))  # about as long as a decision takes
        return int(line)

    async def _break_the_server(self, chance):
        async with self._one_at_a_time:
            if chance.random() < 0.15:
                await asyncio.to_thread(self.postgres.crash)
                await asyncio.to_thread(self.postgres.start)
                self.done["server crashes"] += 1
                return
            # Some of the connections: the leases alone, all but the leases, or any half.
            is_lease = "pid IN (SELECT pid FROM pg_locks WHERE locktype = 'advisory')"
            which = chance.choice([is_lease, f"NOT {is_lease}", "pid % 2 = 0", "pid % 2 = 1"])
            drop = f"""SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE {which}
                AND datname = current_database() AND pid <> pg_backend_pid()"""
            with suppress(psycopg.OperationalError):
                dropped = await asyncio.to_thread(sql, self.direct, drop)
                self.done["dropped connections"] += len(dropped)
