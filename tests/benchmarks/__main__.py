"""Ours, the baseline and their ratio, from one run. Whole processes are timed.

python -m tests.benchmarks [--scale 0.1] [--folder DIR] [NAME ...]
"""

import argparse
import compileall
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.checkpoint.sqlite import SqliteSaver

from tests.benchmarks import corpus, graph
from tests.benchmarks.terminal import EMPTY_APP, spread, terminal
from tests.services import Postgres

HERE = Path(__file__).parent


def ours(db, *arguments, name="support"):
    return [
        "-m",
        "hitl_tui",
        *arguments,
        "--db",
        db,
        "--graph",
        f"{name}={HERE / 'graph.py'}:{name}",
    ]


def stock(job, db):
    return [HERE / "stock.py", job, db]


def timed(arguments):
    """Seconds, what it printed, and its peak memory in MB."""
    with tempfile.TemporaryFile() as output:
        began = time.perf_counter()
        process = subprocess.Popen([sys.executable, *arguments], stdout=output)
        _, status, usage = os.wait4(process.pid, 0)
        seconds, process.returncode = time.perf_counter() - began, status
        assert status == 0
        output.seek(0)
        return seconds, output.read(), usage.ru_maxrss // 1024


def compare(work, mine, theirs, note=""):
    print(
        f"{work:46} {mine:7.2f} s  stock {theirs:7.2f} s  {theirs / mine:5.1f}x  {note}", flush=True
    )


def report(work, figure):
    print(f"{work:46} {figure}", flush=True)


def fresh(db):
    shutil.rmtree(f"{db}.hitl", ignore_errors=True)
    return db


def scratch_copy(db):
    return fresh(shutil.copyfile(db, db.with_name("scratch.db")))


def listing(folder, size):
    for threads in (size(1000), size(100_000)):
        db = fresh(corpus.mixed(folder, threads))
        theirs, expected, _ = timed(stock("list", db))
        for turn in ("first", "again"):
            mine, found, memory = timed(ours(db, "list", "--json"))
            assert len(json.loads(found)) == len(json.loads(expected))
            compare(
                f"list, {threads:,} threads, {db.stat().st_size >> 20:,} MB, {turn}",
                mine,
                theirs,
                f"{memory} MB",
            )


def history(folder, size):
    db = corpus.long_chat(folder, size(1000))
    (theirs, expected, _), (mine, found, _) = (
        timed(stock("history", db)),
        timed(ours(db, "history", "0", "--json")),
    )
    assert len(json.loads(found)) == len(json.loads(expected))
    compare(f"history, {size(1000):,} steps, {db.stat().st_size >> 20} MB", mine, theirs)


def approving(folder, size):
    for threads, wait in ((size(2000), 0), (size(400), 0.2)):
        db = corpus.trivial(folder, threads, wait)
        theirs = timed(stock("approve", scratch_copy(db)))[0]
        mine, said, _ = timed(ours(scratch_copy(db), "approve", "--all", name="trivial"))
        assert f"{threads:,} of {threads:,} pauses done".encode() in said
        compare(f"approve --all, {threads:,} nodes of {wait * 1000:.0f} ms", mine, theirs)


def rules(folder, size):
    db = fresh(corpus.all_paused(folder, size(10_000)))
    whens = [f"value.amount == {-i} || (state.amount < 0 && tool == 'x{i}')" for i in range(100)]
    toml = "".join(f'[[rules]]\nname = "r"\naction = "reject"\nwhen = "{when}"\n' for when in whens)
    (folder / "rules.toml").write_text(toml)
    seconds = timed(ours(db, "watch", "--once", "--config", folder / "rules.toml"))[0]
    report(f"watch --once, 100 rules, {size(10_000):,} pauses", f"{seconds:.2f} s")


def launch(folder, size):
    db, empty, mine = corpus.mixed(folder, size(100_000)), [], []
    for _ in range(5):
        with terminal("-c", EMPTY_APP) as app:
            empty.append(app.shows("ready"))
        with terminal(*ours(fresh(db))) as app:
            mine.append(app.shows("Refund"))
    empty, mine = statistics.median(empty), statistics.median(mine)
    report(
        "launch to the first pauses",
        f"{mine:.2f} s, {mine / empty:.1f}x an empty app's {empty:.2f} s",
    )


def live(folder, size):
    for threads in (size(1000), size(100_000)):
        db = corpus.mixed(folder, threads)
        watch(db, SqliteSaver, f"{threads:,} threads")


def postgres(folder, size):
    with closing(Postgres()) as server:
        url = corpus.mixed_on_postgres(server.new_database(), size(100_000))
        seconds = timed(ours(url, "list", "--json"))[0]
        report(f"list, PostgreSQL, {size(100_000):,} threads", f"{seconds:.2f} s")
        watch(url, PostgresSaver, f"PostgreSQL, {size(100_000):,} threads")


def watch(db, saver_class, name):
    with terminal(*ours(db)) as app, saver_class.from_conn_string(str(db)) as saver:
        app.shows("● live")
        compiled, delays = graph.support.compile(saver), []
        app.press("/770000", "0 matching")
        for number in range(20):
            app.drain(0.1 + number % 7 / 100)
            config = {"configurable": {"thread_id": f"new-{number}"}}
            compiled.invoke(corpus.ticket(77_000_000 + number), config)
            delays.append(app.shows(f"{77_000_000 + number} EUR", time.perf_counter()))
        report(f"commit to screen, {name}", spread(delays))
        time.sleep(2)
        before, began = app.cpu_seconds(), time.perf_counter()
        for _ in range(50):
            app.drain(0.1)
        share = (app.cpu_seconds() - before) / (time.perf_counter() - began)
        report(f"idle, {name}", f"{share:.1%} of a core")
        for number in range(20):
            saver.delete_thread(f"new-{number}")


def keys(folder, size):
    with terminal(*ours(corpus.all_paused(folder, size(100_000)))) as app:
        app.shows("Refund")
        report("move, while loading", spread([app.press("j", "▸") for _ in range(15)]))
        app.process.send("2")
        app.shows(f"Threads · {size(100_000):,}")
        app.press("1", "Inbox ·")
        app.drain(0.5)
        report(f"move, {size(100_000):,} pauses", spread([app.press("j", "▸") for _ in range(100)]))
        report("page", spread([app.press("\x1b[6~", "▸") for _ in range(50)]))
        app.press("/", "graph:")
        report("filter", spread([app.press(key, "Inbox ·") for key in "325\x7f\x7f\x7f" * 6]))


def detail(folder, size):
    with terminal(*ours(corpus.big_state(folder))) as app:
        app.shows("support ·")
        report("open a 10 MB state", f"{app.press(']', '100,000 items') * 1000:.0f} ms")
    with terminal(*ours(corpus.long_chat(folder, size(1000)))) as app:
        app.shows("support ·")
        report("open history", f"{app.press('h', 'Changes since') * 1000:.0f} ms")
        steps = range(size(1000) - 2, size(1000) - 32, -1)
        report(
            "step through history", spread([app.press("k", f"since step {step}") for step in steps])
        )


def deciding(folder, size):
    (folder / "now.toml").write_text("undo_seconds = 0")
    ran_at, delays = folder / "ran_at", []
    ran_at.write_text("")
    arguments = ours(
        scratch_copy(corpus.trivial(folder, 50, 0)), "--config", folder / "now.toml", name="trivial"
    )
    with terminal(*arguments, RAN_AT=str(ran_at)) as app:
        app.shows("trivial ·")
        time.sleep(1)
        for _ in range(20):
            app.press("j", "▸")
            app.drain(0.15)
            pressed = time.time()
            app.process.send("a")
            while len(times := ran_at.read_text().split()) == len(delays):
                app.drain(0.01)
            delays.append(float(times[-1]) - pressed)
    report("approve, until the node runs", spread(delays))


BENCHMARKS = [listing, history, approving, rules, launch, live, postgres, keys, detail, deciding]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=", ".join(each.__name__ for each in BENCHMARKS))
    parser.add_argument("--scale", type=float, default=1)
    parser.add_argument(
        "--folder", type=Path, help="keeps the corpora, about 4 GB, for the next run"
    )
    given = parser.parse_args()
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    compileall.compile_dir(HERE.parents[1] / "hitl_tui", quiet=1)
    with tempfile.TemporaryDirectory() as temporary:
        folder = given.folder or Path(temporary)
        folder.mkdir(exist_ok=True)
        for benchmark in BENCHMARKS:
            if not given.names or benchmark.__name__ in given.names:
                benchmark(folder, lambda full: max(int(full * given.scale), 50))


main()
