"""Checkpoint files of any size. Real LangGraph writes some threads, and the rest are copies."""

import random
import sqlite3
import uuid
from contextlib import closing

from langchain_core.messages import HumanMessage
from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.checkpoint.sqlite import SqliteSaver

from tests.benchmarks import graph


def write(path, builder, inputs, threads=0):
    """One thread for each input, named by its index, or else `threads` copies of them in turn."""
    if path.exists():
        return path
    draft = path.with_suffix(".draft")
    draft.unlink(missing_ok=True)
    with closing(sqlite3.connect(draft, check_same_thread=False)) as db:
        db.execute("PRAGMA synchronous = OFF")
        _run(builder.compile(SqliteSaver(db)), inputs)
        if threads:
            _multiply(db, len(inputs), threads)
    return draft.rename(path)


def write_postgres(url, builder, inputs, threads=0):
    with PostgresSaver.from_conn_string(url) as saver:
        _run(builder.compile(saver), inputs)
        for table in ("checkpoints", "checkpoint_blobs", "checkpoint_writes"):
            columns = saver.conn.execute(f"SELECT * FROM {table}").description[1:]
            saver.conn.execute(
                f"""INSERT INTO {table} SELECT md5(n || '.' || thread_id), {", ".join(c.name for c in columns)}
                FROM generate_series(2, {threads // len(inputs)}) n, {table} ORDER BY 1"""
            )
        saver.conn.execute("VACUUM ANALYZE")
    return url


def _run(graph, inputs):
    for number, value in enumerate(inputs):
        graph.invoke(value, {"configurable": {"thread_id": str(number)}, "recursion_limit": 9999})


def _multiply(db, originals, threads):
    chance, rows = random.Random(1), {}
    db.execute("PRAGMA journal_mode = OFF")
    for table in ("checkpoints", "writes"):
        for row in db.execute(f"SELECT * FROM {table} ORDER BY rowid"):
            rows.setdefault((table, int(row[0])), []).append(row[1:])
        db.execute(f"DELETE FROM {table}")
    for number in range(threads):
        thread_id = str(uuid.UUID(int=chance.getrandbits(128), version=4))
        for table in ("checkpoints", "writes"):
            copies = [(thread_id, *row) for row in rows[table, number % originals]]
            db.executemany(f"INSERT INTO {table} VALUES ({','.join('?' * len(copies[0]))})", copies)
    db.commit()
    db.execute("PRAGMA journal_mode = WAL")


def ticket(amount, words=40, turns=1):
    text = "My parcel arrived broken, and I would like my money back. " * (words // 10)
    return {"messages": [HumanMessage(text)], "amount": amount, "turns": turns}


def mixed(folder, threads):
    """A tenth of the threads are paused. Each takes about 20 KB."""
    inputs = [ticket(500 + i if i % 10 == 0 else 5, words=240) for i in range(200)]
    return write(folder / f"mixed-{threads}.db", graph.support, inputs, threads)


def all_paused(folder, threads):
    return write(
        folder / f"paused-{threads}.db",
        graph.support,
        [ticket(101 + i) for i in range(500)],
        threads,
    )


def long_chat(folder, steps):
    return write(folder / f"chat-{steps}.db", graph.support, [ticket(500, turns=steps)])


def order_lines(number):
    """About 100 bytes each."""
    return [{"id": i, "sku": f"sku-{i}", "note": "x" * 60, "price": i / 7} for i in range(number)]


def big_state(folder):
    rows = order_lines(100_000)
    return write(folder / "big.db", graph.support, [ticket(500) | {"rows": rows}])


def trivial(folder, threads, wait):
    return write(
        folder / f"trivial-{threads}-{wait}.db", graph.trivial, [{"wait": wait}] * 50, threads
    )
