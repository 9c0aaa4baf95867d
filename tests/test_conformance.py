"""What every backend and runner must do, by what each declares. docs/safety.md has the table."""

import asyncio
from importlib.metadata import entry_points
from typing import NamedTuple

import pytest

from hitl_tui.backends.agent_server.runner import ServerRunner
from hitl_tui.inbox.inbox import Inbox
from hitl_tui.model import Refused, Stale
from hitl_tui.runners.child import AG_UI, NODE, PYTHON
from hitl_tui.runners.protocol import Abilities
from tests.helpers import PATIENCE, Case, refused, until


class Setup(NamedTuple):
    """A backend with a runner. The graphs hold the same nodes in different ways."""

    backend: str
    abilities: Abilities
    desk: str  # The name of its fixture.
    graphs: str


SETUPS = [
    Setup("sqlite", PYTHON.abilities, "desk", "plain_sync subgraph_async"),
    Setup("sqlite", NODE.abilities, "node_desk", "js_plain js_subgraph js_send js_functional"),
    Setup("sqlite", AG_UI.abilities, "ag_ui_desk", "legacy_plain outcome_plain datarobot_plain"),
    Setup("postgres", PYTHON.abilities, "postgres_desk", "plain_sync send_async"),
    Setup(
        "agent_server",
        ServerRunner.abilities,
        "server_desk",
        "served_plain_sync served_subgraph_async",
    ),
]


def over(graphs=None, **declared):
    """Runs a test on each setup whose runner declares this; on the first few `graphs`, or all."""
    fitting = (s for s in SETUPS if declared.items() <= vars(s.abilities).items())
    threads = [f"{s.desk}:{graph}" for s in fitting for graph in s.graphs.split()[:graphs]]
    return pytest.mark.parametrize("thread", threads, indirect=True)


every, guarded = over(), over(is_guarded=True)
checkpointed = over(has_checkpoints=True)


@pytest.fixture
def thread(request):
    desk, graph = request.param.split(":")
    return Case(request.getfixturevalue(desk), graph)


def test_each_backend_is_here_with_each_language_that_it_runs():
    for entry in entry_points(group="hitl_tui.backends"):
        here = [setup.abilities for setup in SETUPS if setup.backend == entry.name]
        languages = {"JavaScript" if each.is_javascript else "Python" for each in here}
        assert here and languages >= entry.load().drivers.keys()


@over(graphs=1)
async def test_the_backend_s_readers_agree_and_follow_its_changes(thread):
    desk, inbox = thread.desk, Inbox(thread.desk)
    await inbox.poll()

    async def inbox_shows(values):
        async with asyncio.timeout(PATIENCE):
            while [pause.value for pause in inbox.pauses_of(thread.id)] != values:
                await inbox.poll(now=True)

    await thread.start(a=["ask ok?"])
    await inbox_shows(["ok?"])
    pause = await thread.pause()
    assert desk.graphs.infos[thread.graph].abilities in [setup.abilities for setup in SETUPS]
    assert [p.id for p in await desk.pauses(query=f"thread:{thread.id}")] == [pause.id]
    assert (await desk.find(pause.id)).stored == pause.stored
    assert (await desk.history(thread.id))[-1].checkpoint_id == pause.stored.head
    assert await desk.states([pause]) == [await desk.state(thread.id)]
    await thread.answer("ok?", 1)
    await inbox_shows([])
    assert [t.status for t in await desk.threads() if t.id == thread.id] == ["finished"]


@over(graphs=1)
async def test_the_journal_keeps_notes_and_makes_decisions_wait_for_a_claim(thread):
    desk = thread.desk
    await thread.start(a=["ask ok?"])
    await desk.archive([pause := await thread.pause()])
    assert (await thread.pause()).archived
    async with desk.journal.claim(thread.id, "ann"):
        deciding = asyncio.ensure_future(thread.decide("answer", pause, value=1))
        assert (await desk.thread(thread.id)).claimed_by == "ann"
        assert (thread.effects, await thread.log()) == ([], [])
    assert (await deciding).outcome == "finished"
    [entry] = await desk.log(thread.id)
    assert (entry.pause_id, entry.shown, entry.action.value) == (pause.id, "ok?", 1)


@every
async def test_a_question_is_answered_once(thread):
    await thread.start(a=["ask ok?"], after=["do pay"])
    pause = await thread.pause("ok?", "question")
    results = await asyncio.gather(
        *(thread.decide("answer", pause, value="yes") for _ in range(2)), return_exceptions=True
    )
    assert (results[0].outcome, type(results[1])) == ("finished", Stale)
    assert (thread.effects, await thread.waiting()) == ([["ok?", "yes"], "pay"], [])
    assert await thread.log() == [("answer", "finished")]
    assert any(
        step.asked == ["ok?"] for step in await thread.desk.history(thread.id, subgraphs=True)
    )


@every
async def test_every_value_arrives_as_typed_at_its_own_question(thread):
    values = [None, {}, [], [1], False, "5", "no"]
    await thread.start(a=[f"ask {i}" for i in range(len(values))])
    for i, value in enumerate(values):
        assert (await thread.answer(str(i), value)).ok
    assert repr([answer for _, answer in thread.effects[-len(values) :]]) == repr(values)


@every
async def test_parallel_questions_each_get_their_own_answer(thread):
    await thread.start(a=["ask a?"], b=["ask b?"], after=["do join"])
    a, b = await thread.pause("a?"), await thread.pause("b?")
    await thread.decide("answer", b, value=2)
    assert (await thread.decide("answer", a, value=1)).outcome == "finished"
    assert (sorted(thread.effects[:2]), thread.effects[2:]) == ([["a?", 1], ["b?", 2]], ["join"])


@every
async def test_an_unknown_no_is_asked_for_and_a_stop_ends_the_thread(thread):
    await thread.start(a=["ask a?"], b=["ask b?"], after=["do pay"])
    pause = await thread.pause("a?")
    with refused("needs_value", match="means no"):
        await thread.decide("reject", pause, message="no")
    assert (await thread.decide("reject", pause, stop=True)).outcome == "stopped"
    assert (thread.effects, await thread.waiting()) == ([], [])


@guarded
async def test_a_changed_payload_does_not_get_the_answer(thread):
    await thread.set("bill", {"amount": 10, "at": 1}).start(a=["ask-file bill"])
    thread.set("bill", {"amount": 9000, "at": 2})
    assert ((await thread.decide("answer", value=True)).outcome, thread.effects) == ("changed", [])
    thread.set("bill", {"amount": 9000, "at": 3})
    assert (await thread.decide("answer", value=True, ignore=["at"])).outcome == "finished"


@guarded
async def test_a_skipped_question_holds_the_thread(thread):
    await thread.start(a=["ask-unless skip"], after=["do pay"])
    assert ((await thread.set("skip").decide("answer", value="no")).outcome, thread.effects) == (
        "not delivered",
        [],
    )


@guarded
async def test_only_the_decided_task_runs(thread):
    await thread.start(a=["ask a?"], b=["do b-began", "ask b?"])
    await thread.answer("a?", 1)
    assert (thread.effects, await thread.waiting()) == (
        ["b-began", ["a?", 1]],
        [("question", "b?")],
    )


@checkpointed
async def test_a_failure_is_retried_or_asked_again(thread):
    await thread.set("down").start(a=["ask ok?", "fail-if down"])
    assert (await thread.answer("ok?", "bad")).outcome == "failed"
    assert (await thread.decide("retry", await thread.pause(kind="failed"))).outcome == "failed"
    await thread.decide("retry", ask_again=True)
    thread.clear("down")
    assert (await thread.answer("ok?", "good")).outcome == "finished"
    assert [answer for _, answer in thread.effects] == ["bad", "bad", "good"]


@checkpointed
async def test_a_fork_asks_anew(thread):
    await thread.start(a=["ask ok?"])
    await thread.answer("ok?", "first")
    asked = [step for step in await thread.desk.history(thread.id) if step.asked][-1]
    seen = await thread.desk.thread(thread.id)
    await thread.desk.commit(await thread.desk.propose_fork(seen, asked.checkpoint_id, None))
    await thread.answer("ok?", "second")
    assert thread.effects == [["ok?", "first"], ["ok?", "second"]]


@over(graphs=1, has_checkpoints=False)
async def test_a_fork_is_refused_where_there_are_no_checkpoints(thread):
    await thread.start(a=["ask ok?"])
    seen = await thread.desk.thread(thread.id)
    with pytest.raises(Refused, match="no way to fork"):
        await thread.desk.propose_fork(seen, seen.head)


@guarded
async def test_a_fork_at_the_head_forgets_its_answers(thread):
    await thread.start(a=["ask 1?", "ask 2?"])
    for answer in ("old", "older"):
        await thread.answer("1?", answer)
        seen = await thread.desk.thread(thread.id)
        await thread.desk.commit(await thread.desk.propose_fork(seen, seen.head, None))
    await thread.answer("1?", "new")
    assert (thread.effects[-1], await thread.waiting()) == (["1?", "new"], [("question", "2?")])


@over(graphs=1, is_guarded=True)
async def test_a_crash_is_unconfirmed(thread):
    await thread.set("crash").start(a=["ask ok?", "do pay", "die-if crash"])
    assert (await thread.answer("ok?", 1)).outcome == "unconfirmed"
    with refused("needs_force"):
        await thread.decide("retry")
    thread.clear("crash")
    assert (await thread.decide("retry", force=True)).outcome == "finished"


@guarded
async def test_a_crash_in_a_later_node_is_unconfirmed_too(thread):
    await thread.set("crash").start(a=["ask ok?"], after=["do pay", "die-if crash"])
    assert (await thread.answer("ok?", True)).outcome == "unconfirmed"
    assert [p.kind for p in await thread.pauses()] == ["unconfirmed"]
    assert await thread.log() == [("answer", "unconfirmed")]
    with refused("needs_force", match="may have had its effect"):
        await thread.decide("retry")
    thread.clear("crash")
    assert (await thread.decide("retry", force=True)).outcome == "finished"
    assert thread.effects == [["ok?", True], "pay", "pay"]
    assert await thread.log() == [("answer", "unconfirmed"), ("retry", "finished")]


@over(graphs=2, is_guarded=True)
async def test_a_later_result_that_cannot_be_stored_is_unconfirmed(thread):
    await thread.start(a=["ask ok?"], after=["do pay", "return-junk"])
    result = await thread.answer("ok?", True)
    assert (result.outcome, [p.kind for p in result.pauses]) == ("unconfirmed", ["unconfirmed"])
    assert "could not be stored" in result.detail


@over(graphs=2, is_guarded=True)
async def test_a_failure_lets_its_siblings_finish(thread):
    thread.set("down").set("gate")
    scripts = {"a": ["do a", "fail-if down"], "b": ["wait-while gate", "do pay"]}
    value = {"scripts": scripts} if thread.graph.startswith("js_") else scripts
    running = asyncio.ensure_future(thread.desk.start(thread.graph, value, thread.id))
    await until(lambda: thread.effects)
    thread.clear("gate")
    assert (await running).outcome == "failed"
    thread.clear("down")
    assert (await thread.decide("retry")).outcome == "finished"
    assert thread.effects.count("pay") == 1
