"""A seeded fault run: operators decide, an application writes, and processes are killed.

python -m tests.faults --decisions 2000 --kills 200
"""

import argparse
import asyncio
import json
import os
import random
import signal
import sys
import tempfile
from collections import Counter
from contextlib import closing, nullcontext, suppress
from pathlib import Path

import psycopg

from hitl_tui import settings
from hitl_tui.desk.bulk import Order, send
from hitl_tui.desk.desk import Desk
from hitl_tui.desk.inbox import Inbox
from hitl_tui.model import Decision, Refused

ZOO = Path(__file__).with_name("fixtures") / "zoo.py"
GRAPHS = ("plain_sync", "subgraph_async", "send_async", "functional_sync")
SCRIPT = {"a": ["ask-bool a"], "b": ["ask-bool b"], "after": ["do after"]}
OPERATORS, BACKLOG = 3, 25


def desk_in(folder):
    graphs = [f"{name}={ZOO}:{name}" for name in GRAPHS]
    return Desk(settings.load(db=os.environ["FAULTS_DB"], graphs=graphs))


async def application(folder, chance):
    """Stock LangGraph, which keeps the inbox short enough for the operators to collide."""
    from tests.helpers import Case

    desk = desk_in(folder)
    inbox = Inbox(desk)
    while True:
        await inbox.poll()
        if sum(item.pause.kind == "question" for item in inbox.items) < BACKLOG:
            thread = Case(desk, chance.choice(GRAPHS))
            try:
                await thread.app(SCRIPT, durability="sync")
            except psycopg.Error:  # the server is restarting
                await asyncio.sleep(0.1)
            (thread.folder / "written").touch()
        else:
            await asyncio.sleep(0.02)


async def operator(folder, chance):
    async with desk_in(folder) as desk:
        inbox = Inbox(desk)
        while True:
            await desk.graphs.load()
            try:
                await desk.graphs.runner.ask("guards")
            except Refused:  # it was killed just now
                continue
            await inbox.poll()
            if not inbox.items:
                await asyncio.sleep(0.02)
                continue
            pause = chance.choice(inbox.items[:12]).pause
            if pause.kind == "question":
                verb = chance.choice(["approve"] * 5 + ["reject"])
                decision = Decision(verb=verb, stop=chance.random() < 0.3)
            elif (folder / pause.thread_id.encode().hex() / "written").exists():
                decision = Decision(verb="retry", force=True)
            else:  # a person would not force a thread that the application is still running
                continue
            print(desk.graphs.runner.of(None).pid, flush=True)
            await send(desk, Order(pause, decision))


def start(role, folder, seed):
    command = [sys.executable, "-m", "tests.faults", "--role", role, "--seed", str(seed)]
    return asyncio.create_subprocess_exec(
        *command, "--folder", folder, stdout=asyncio.subprocess.PIPE, cwd=Path(__file__).parents[1]
    )


async def run(folder, decisions, kills, seed, postgres=None):
    (folder / "app.db").touch()
    os.environ["FAULTS_DB"] = postgres.new_database() if postgres else str(folder / "app.db")
    os.environ["ZOO"] = str(folder)
    done, killed, one_at_a_time = Counter(), set(), asyncio.Lock()

    async def keep_killing(chance):
        process = None
        while done["kills"] < kills or done["decisions"] < decisions:
            process = process or await start("operator", folder, chance.random())
            # It prints its runner's id as each decision begins.
            turns = chance.randint(1, 3 * decisions // kills)
            while turns:
                runner = int(await asyncio.wait_for(process.stdout.readline(), 120))
                turns -= runner not in killed
            # Where in a decision the kill lands: about as long as one takes.
            await asyncio.sleep(chance.uniform(0, 0.08))
            victims = chance.choice([["operator"], ["runner"], ["operator", "runner"]])
            if "runner" in victims:
                killed.add(runner)
                with suppress(ProcessLookupError):
                    os.kill(runner, signal.SIGKILL)
            if "operator" in victims:
                process.kill()
                await process.wait()
                process = None
            done["kills"] += 1
            async with one_at_a_time:
                if postgres and chance.random() < 0.15:
                    await asyncio.to_thread(lambda: (postgres.crash(), postgres.start()))
                    done["restarts"] += 1
                done["decisions"] = len(await desk.journal.entries())
        if process:
            process.kill()
            await process.wait()

    writer = await start("application", folder, seed)
    try:
        async with desk_in(folder) as desk:
            await asyncio.gather(
                *(keep_killing(random.Random(f"{seed} {i}")) for i in range(OPERATORS))
            )
    finally:
        writer.kill()
        await writer.wait()
    async with desk_in(folder) as desk:
        for thread_id in {
            entry.thread_id for entry in await desk.log() if entry.outcome == "running"
        }:
            async with desk.journal.claim(thread_id):  # waits for a runner whose operator is dead
                pass
        return {"kills": done["kills"], "restarts": done["restarts"], **await audit(folder, desk)}


async def audit(folder, desk):
    found = Counter(dict.fromkeys(("twice unasked", "unapproved", "lost"), 0))
    for thread in await desk.threads():
        file = folder / thread.id.encode().hex() / "effects"
        effects = (
            [json.loads(line) for line in file.read_text().splitlines()] if file.exists() else []
        )
        entries = await desk.log(thread.id)
        found.update(threads=1, decisions=len(entries), effects=len(effects))
        found.update(f"outcome: {entry.outcome}" for entry in entries)
        sent = [e for e in entries if e.action.kind == "resume"]
        for name in "ab":
            answers = [effect[1] for effect in effects if effect[0] == name and effect != "after"]
            mine = [entry for entry in sent if entry.shown == name]
            retries = sum(entry.decision == "retry" for entry in mine)
            found["twice unasked"] += len(answers) > 1 + retries
            # Each effect needs an entry of its own, with the very value that the node got.
            found["unapproved"] += bool(Counter(answers) - Counter(e.action.value for e in mine))
        afters = effects.count("after")
        found["twice unasked"] += afters > 1 + sum(entry.decision == "retry" for entry in entries)
        found["unapproved"] += bool(afters) and {entry.shown for entry in sent} != {"a", "b"}
        found["lost"] += not (thread.pauses or afters or thread.status == "stopped")
        open_marks = {
            entry.mark for entry in await desk.journal.entries(thread.id) if not entry.outcome
        }
        found["lost"] += any(
            p.mark in open_marks and p.kind != "unconfirmed" for p in thread.pauses
        )
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--decisions", type=int, default=2000)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", default="1")
    parser.add_argument("--postgres", action="store_true", help="on a server that also crashes")
    parser.add_argument("--role", help=argparse.SUPPRESS)
    parser.add_argument("--folder", type=Path, help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.role:
        role = {"application": application, "operator": operator}[given.role]
        asyncio.run(role(given.folder, random.Random(given.seed)))
    from tests.services import Postgres

    with (
        tempfile.TemporaryDirectory() as folder,
        closing(Postgres()) if given.postgres else nullcontext() as server,
    ):
        found = asyncio.run(run(Path(folder), given.decisions, given.kills, given.seed, server))
    print(json.dumps(found, indent=2, sort_keys=True))
    sys.exit(found["twice unasked"] or found["unapproved"] or found["lost"])


if __name__ == "__main__":
    main()
