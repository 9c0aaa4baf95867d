"""Every command and screen on odd shapes, at a usual size and at ten times that."""

import json
import sqlite3
import tempfile
import time
from contextlib import closing
from pathlib import Path

import psycopg

from tests.benchmarks import corpus, graph
from tests.benchmarks.measure import ours, timed
from tests.benchmarks.terminal import terminal
from tests.services import Postgres

# For a size: the graph's name, its inputs, and how many threads to make of them.
SHAPES = {
    "paused threads": (2000, lambda n: ("support", [corpus.ticket(500)] * 10, n)),
    "KB of payload": (1000, lambda n: ("fanned", [{"questions": 1, "payload": corpus.order_lines(n * 10)}] * 2, 0)),
    "parallel questions": (50, lambda n: ("fanned", [{"questions": n}], 0)),
    "subgraphs deep": (3, lambda n: (f"nested_{n}", [{"payload": 1}] * 2, 0)),
    "steps of chat": (100, lambda n: ("support", [corpus.ticket(500, turns=n), corpus.ticket(500)], 0)),
    "journal entries": (5000, lambda n: ("support", [corpus.ticket(500)] * 10, 100)),
}  # fmt: skip
KEYS = {
    "State": "]", "Messages": "]", "Graph": "]", "Raw": "]", "Request": "]", "move": "j",
    "Threads": "2", "Log": "3", "Inbox": "1", "history": "h", "step": "k", "close": "q",
    "filter": "/e", "clear": "\x7f\r", "mark all": "*", "bulk dialog": "a",
}  # fmt: skip
LIBRARY = """import asyncio, sys, hitl_tui
async def main():
    async with hitl_tui.open_desk(sys.argv[1], read_only=True) as desk:
        pause = (await desk.pauses())[0]
        await desk.history(pause.thread_id), await desk.state(pause.thread_id)
asyncio.run(main())"""


def wide(folder, size):
    with closing(Postgres()) as server, tempfile.TemporaryDirectory(dir=folder) as temporary:
        for shape, (usual, _) in SHAPES.items():
            sizes = usual, usual * 10
            files = [Path(temporary) / f"{shape}-{n}.db" for n in sizes]
            columns = [
                measure(place, shape, n)
                for place, n in zip(
                    [*files, server.new_database(), server.new_database()], sizes * 2, strict=True
                )
            ]
            print(f"\n{shape:24}{usual:>9,}{usual * 10:>9,}   and on PostgreSQL, in seconds")
            for work in columns[0]:
                print(f"  {work:22}" + "".join(f"{c[work]:9.2f}" for c in columns), flush=True)


def measure(place, shape, size):
    name, inputs, threads = SHAPES[shape][1](size)
    builder = getattr(graph, name)
    write = corpus.write if isinstance(place, Path) else corpus.write_postgres
    write(place, builder() if callable(builder) else builder, inputs, threads)
    times = {}

    def run(work, *arguments):
        times[work], printed, _ = timed(ours(place, *arguments, name=name))
        return printed

    if shape == "journal entries":
        run("approve --all", "approve", "--all", "thread:a*")
        multiply_journal(place, size)
    first, *_, last = json.loads(run("list --json", "list", "--json"))
    thread = first["thread_id"]
    steps = json.loads(run("history", "history", thread, "--subgraphs", "--json"))
    run("list, filtered", "list", "kind:question", "e")
    run("show", "show", first["id"])
    run("state", "state", thread)
    for command in ("threads", "log", "doctor"):
        run(command, command)
    times["Python, reading"] = timed(["-c", LIBRARY, place])[0]

    with terminal(*ours(place, name=name)) as app:
        times["app: loaded"] = app.shows("● live")
        time.sleep(2)  # for the graph, whose import is in the commands' times
        app.settles()
        times |= {f"app: {work}": app.settles(key) for work, key in KEYS.items()}

    run("approve", "approve", first["id"])
    if shape == "parallel questions":
        run("approve --all", "approve", "--all")
    else:
        run("reject --stop", "reject", "--stop", last["id"])
    last_step = [step for step in steps if not step["ns"]][-1]
    run("fork", "fork", thread, last_step["checkpoint_id"], "--yes")
    return times


def multiply_journal(place, entries):
    if isinstance(place, Path):
        db, table = sqlite3.connect(f"{place}.hitl/journal.db"), "entries"
    else:
        db, table = psycopg.connect(place), "hitl_tui.entries"
    columns = "thread_id, pause_id, mark, entry, outcome, result"
    with closing(db):
        while (missing := entries - db.execute(f"SELECT count(*) FROM {table}").fetchone()[0]) > 0:
            db.execute(
                f"INSERT INTO {table} ({columns}) SELECT {columns} FROM {table} LIMIT {missing}"
            )
        db.commit()
