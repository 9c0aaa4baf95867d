"""What is reported is what happened."""

import asyncio
import os
import resource
import signal
import sqlite3
import sys
import time
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest
from langgraph.checkpoint.base import id as checkpoint_ids
from langgraph.types import Command

from hitl_tui.model import Decision, Refused
from hitl_tui.model.results import Listener
from tests.helpers import Case, refused, until
from tests.runners.test_loading import application, desk_in, write

APPROVE = Decision(verb="approve")


async def test_an_error_that_cannot_be_printed_is_a_failure(case):
    thread = await case("line").app({"a": ["ask ok?", "do pay", "fail-unprintably"]})
    result = await thread.answer("ok?", True)
    assert (result.outcome, result.detail.split(":")[0]) == ("failed", "Unprintable")


@pytest.mark.skipif(sys.platform != "linux", reason="limits another process's files")
async def test_a_full_disk_under_a_later_node_is_unconfirmed(own_desk):
    thread = Case(own_desk(), "line").set("gate")
    await thread.app({"a": ["ask ok?"], "b": ["do pay", "wait-while gate"], "after": ["do mail"]})
    deciding = asyncio.ensure_future(thread.answer("ok?", True))
    await until(lambda: "pay" in thread.effects)
    resource.prlimit(thread.desk.graphs.local.python.pid, resource.RLIMIT_FSIZE, (1000, 1000))
    thread.clear("gate")
    assert (await deciding).outcome == "unconfirmed"
    assert [(p.kind, p.node) for p in await thread.pauses()] == [("unconfirmed", "b")]
    assert thread.effects == [["ok?", True], "pay"]


async def test_a_fork_that_is_killed_past_a_breakpoint_does_not_look_untouched(case):
    thread = await case("breakpoints").set("crash").app({"b": ["do pay", "die-if crash"]})
    seen = await thread.desk.thread(thread.id)
    result = await thread.desk.commit(await thread.desk.propose_fork(seen, seen.head, None))
    assert (result.outcome, await thread.waiting()) == ("unconfirmed", [("unconfirmed", None)])


@pytest.mark.parametrize("graph", ["line", "subgraph_sync"])
async def test_a_pause_that_the_application_is_resuming_needs_force(case, graph):
    thread = await case(graph).set("gate").app({"a": ["ask ok?", "wait-while gate"]})
    resuming = asyncio.ensure_future(thread.app(Command(resume=True)))
    while not (await thread.pause()).doubt:
        await asyncio.sleep(0.01)
    with refused("needs_force", match="answer of its own"):
        await thread.decide("reject", stop=True)
    thread.clear("gate")
    await resuming


@pytest.mark.parametrize("seconds", [600, -600])
@pytest.mark.parametrize("graph", ["plain_sync", "subgraph_async"])
async def test_clock_skew_changes_nothing(case, graph, seconds):
    async def on_its_own_clock(value):
        with pytest.MonkeyPatch.context() as patch:
            clock = type("Clock", (), {"time_ns": lambda: time.time_ns() + seconds * 10**9})
            patch.setattr(checkpoint_ids, "time", clock)
            patch.setattr(checkpoint_ids, "_last_v6_timestamp", None)
            await thread.app(value)

    thread = case(graph)
    await on_its_own_clock({"a": ["ask 1?"], "after": ["ask 2?", "do pay"]})
    assert (await thread.answer("1?", 1)).outcome == "paused"
    assert abs((await thread.pause("2?")).paused_at - datetime.now(UTC)) < timedelta(seconds=60)
    await on_its_own_clock(Command(resume=2))
    assert (await thread.waiting(), thread.effects.count("pay")) == ([], 1)
    assert thread.stock_state().next == ()


@pytest.mark.parametrize("then", [[], ["ask again?"]])
async def test_a_pause_restored_from_a_backup_is_repeated_only_by_force(case, then):
    thread = await case("line").app({"a": ["ask ok?", "do pay"], "b": then})
    with closing(sqlite3.connect(thread.db)) as db:
        tables = ("checkpoints", "writes")
        rows = {
            t: db.execute(
                f"SELECT * FROM {t} WHERE thread_id = ? ORDER BY rowid", [thread.id]
            ).fetchall()
            for t in tables
        }
        await thread.answer("ok?", True)
        for table, saved in rows.items():
            db.execute(f"DELETE FROM {table} WHERE thread_id = ?", [thread.id])
            db.executemany(f"INSERT INTO {table} VALUES ({','.join('?' * len(saved[0]))})", saved)
        db.commit()
    with refused("needs_force", match="decided already"):
        await thread.answer("ok?", True)
    assert thread.effects.count("pay") == 1
    assert (await thread.answer("ok?", True, force=True)).ok


async def test_waiting_for_a_claim_says_whose_it_is_and_how_to_end_it(case):
    thread = (
        await case("plain_sync")
        .set("gate")
        .app({"a": ["ask a?", "wait-while gate"], "b": ["ask b?"]})
    )
    other = await thread.spawn("answer", (await thread.pause("a?")).id, 1)
    await until(lambda: thread.effects)
    events, decision = [], Decision(verb="answer", value=2)
    waiting = asyncio.ensure_future(
        thread.desk.decide(await thread.pause("b?"), decision, Listener(events.append))
    )
    text = (await until(lambda: events))[0].text
    assert f"Waiting for {thread.desk.settings.who}" in text
    os.kill(int(text.split("process ")[1].split()[0]), signal.SIGKILL)
    assert ((await waiting).ok, await other.wait()) == (True, 1)
    assert await thread.waiting() == [("unconfirmed", "a?")]


@pytest.fixture(scope="module")
async def odd(tmp_path_factory):
    """Applications of odd shapes, each paused by its own script on a thread named after it."""
    folder = tmp_path_factory.mktemp("odd")
    write(
        folder,
        "odd.py",
        """
        import asyncio, enum, pathlib, time
        from langgraph.errors import GraphInterrupt
        from langgraph.pregel.remote import RemoteGraph
        from langgraph.types import Interrupt
        from pydantic import BaseModel

        def note(text):
            with open("notes", "a") as file: file.write(f"{text}\\n")

        def charge(state):
            interrupt("ok?", response_schema=bool)
            assert state.get("item") != "bad"

        @contextlib.contextmanager
        def committing():
            try:
                yield make(node=charge)
            except AssertionError:
                note("rolled back")
                raise
            if os.path.exists("full"): raise OSError("commit failed")

        async def slow(state):
            note("began")
            await asyncio.sleep(600)
        later = make().add_node(slow).add_edge("review", "slow")

        class Job(BaseModel):
            class Phase(enum.Enum): READY = "ready"
            phase: Phase
        nested = make(node=lambda s: note([interrupt("ok?", response_schema=bool), s["item"].phase]))

        class Sheet:
            def __init__(self): self.total, self.me = 10, None
        pickling = JsonPlusSerializer(pickle_fallback=True)
        pickled = make(node=lambda s: note(interrupt({"sheet": Sheet()}, response_schema=bool))).compile(saver(pickling))

        def call_remote(state):
            note("called")
            if state["item"]:  # what a RemoteGraph raises when the graph on its server pauses
                raise GraphInterrupt([Interrupt("ok?", id="f" * 32, response_schema={"type": "boolean"})])
            RemoteGraph("other").invoke(state)
        remote = make(node=call_remote)

        class Wide(State, total=False): remark: str
        def slimmed(schema=State):
            builder = StateGraph(schema).add_node("pay", lambda s: note("paid")).add_edge(START, "pay")
            return builder.compile(interrupt_before=["pay"])

        def pause(name, graph, value, serde=None):
            graph = graph.compile() if isinstance(graph, StateGraph) else graph
            graph.checkpointer = saver(serde)
            graph.invoke(value, {"configurable": {"thread_id": name}, "metadata": {"graph_id": name.split()[0]}})

        def main():
            pause("committing", make(node=charge), {"item": 1})
            pause("committing bad", make(node=charge), {"item": "bad"})
            pause("later", later, {"item": "ok?"})
            pause("nested", nested, {"item": Job(phase=Job.Phase.READY)})
            pause("pickled", pickled, {"item": 1}, pickling)
            pause("remote", remote, {"item": 1})
            pause("slimmed", slimmed(Wide), {"remark": "x"})
        """,
    )
    (folder / "notes").touch()
    (folder / "app.py").write_text("import odd; odd.main()")
    application(folder, "app.py")
    names = ("committing", "later", "nested", "pickled", "remote", "slimmed")
    async with desk_in(folder, {"graphs": {name: f"odd.py:{name}" for name in names}}) as desk:
        await desk.graphs.load()
        desk.notes = lambda: (folder / "notes").read_text().splitlines()
        yield desk


async def approve(desk, thread_id):
    return await desk.decide((await desk.thread(thread_id)).pauses[0], APPROVE)


async def test_a_factory_hears_of_a_failure_and_its_own_is_reported(odd):
    assert (await approve(odd, "committing bad")).outcome == "failed"
    assert odd.notes()[-1] == "rolled back"
    (odd.settings.root / "full").touch()
    result = await approve(odd, "committing")
    assert (result.outcome, "commit failed" in result.detail) == ("failed", True)


async def test_a_later_node_that_is_cancelled_half_way_is_unconfirmed(odd):
    deciding = asyncio.ensure_future(approve(odd, "later"))
    await until(lambda: "began" in odd.notes())
    await odd.cancel("later")
    result = await deciding
    assert (result.outcome, [p.kind for p in result.pauses]) == ("unconfirmed", ["unconfirmed"])


async def test_a_nested_class_is_not_taken_for_a_lost_one(odd):
    assert (await approve(odd, "nested")).outcome == "finished"
    assert odd.notes()[-1] == "[True, <Phase.READY: 'ready'>]"


async def test_a_pickled_payload_is_shown_by_its_members_and_decided(odd):
    [pause] = (await odd.thread("pickled")).pauses
    assert pause.value == {"sheet": {"total": 10, "me": None}}
    assert (await odd.decide(pause, APPROVE)).outcome == "finished"


async def test_a_remote_graph_s_question_is_refused_before_anything_runs(odd):
    with pytest.raises(Refused, match="RemoteGraph"):
        await approve(odd, "remote")
    assert (odd.notes().count("called"), await odd.log("remote")) == (1, [])


async def test_a_breakpoint_is_passed_after_a_field_was_removed_from_the_state(odd):
    assert ((await approve(odd, "slimmed")).outcome, odd.notes()[-1]) == ("finished", "paid")


async def test_work_that_a_node_leaves_running_ends_before_the_runner_does(tmp_path):
    write(
        tmp_path,
        "g.py",
        """
        import asyncio, pathlib, threading, time
        def send(name):
            time.sleep(2.5)  # longer than the runner gives a process that will not end
            pathlib.Path(name).touch()
        async def in_a_task():
            await asyncio.sleep(0.2)
            threading.Thread(target=send, args=["receipt"]).start()
        async def node(state):
            kept.append(asyncio.create_task(in_a_task()))
        kept, graph = [], make(node=node)
        """,
    )
    async with desk_in(tmp_path, {"graphs": {"g": "g.py:graph"}}) as desk:
        await desk.start("g", {"item": 1})
        runner = desk.graphs.local.python._child.process
    await until(lambda: runner.poll() is not None)
    assert (tmp_path / "receipt").exists()
