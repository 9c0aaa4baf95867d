"""The app, through a terminal."""

import statistics
import time
from contextlib import closing

from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.checkpoint.sqlite import SqliteSaver

from tests.benchmarks import corpus, graph
from tests.benchmarks.measure import fresh, ours, report, scratch_copy, timed
from tests.benchmarks.terminal import EMPTY_APP, spread, terminal
from tests.services import Postgres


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
        url = server.new_database()
        inputs = [corpus.ticket(5 if i else 500) for i in range(10)]
        corpus.write_postgres(url, graph.support, inputs, size(100_000))
        for turn in ("first", "again"):
            seconds = timed(ours(url, "list", "--json"))[0]
            report(f"list, PostgreSQL, {size(100_000):,} threads, {turn}", f"{seconds:.2f} s")
        watch(url, PostgresSaver, f"PostgreSQL, {size(100_000):,} threads")


def watch(db, saver_class, name):
    with terminal(*ours(db)) as app, saver_class.from_conn_string(str(db)) as saver:
        app.shows("● live")
        time.sleep(3)  # for the graph
        app.settles()
        before, began = app.cpu_seconds(), time.perf_counter()
        for _ in range(50):
            app.drain(0.1)
        share = (app.cpu_seconds() - before) / (time.perf_counter() - began)
        report(f"idle, {name}", f"{share:.1%} of a core")
        compiled, delays = graph.support.compile(saver), []
        app.press("/770000", "0 matching")
        for number in range(30):
            app.drain(0.1 + number % 7 / 100)
            config = {"configurable": {"thread_id": f"new-{number}"}}
            compiled.invoke(corpus.ticket(77_000_000 + number), config)
            delays.append(app.shows(f"{77_000_000 + number} EUR", time.perf_counter()))
        report(f"commit to screen, {name}", spread(delays))
        for number in range(30):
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
        typed = "".join(
            word + "\x7f" * len(word) for word in ("325", "c0f", "148", "59d", "7a1", "b64")
        )
        report("filter", spread([app.press(key, "Inbox ·") for key in typed]))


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
