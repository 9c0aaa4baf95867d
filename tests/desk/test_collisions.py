"""The application's own run goes past a stop, or beside a run of ours."""

import asyncio

import pytest
from langgraph.types import Command

from tests.helpers import Case, until


@pytest.fixture(params=["desk", "postgres_desk"])
def thread(request):
    return Case(request.getfixturevalue(request.param), "line")


async def test_a_stop_that_the_application_ran_past_is_logged_as_collided(thread):
    await thread.set("gate").app({"a": ["ask ok?", "wait-while gate"], "after": ["do pay"]})
    answer = Command(resume={(await thread.pause()).stored.interrupt_id: True})
    resuming = asyncio.ensure_future(thread.app(answer))
    await until(lambda: thread.effects)
    await thread.decide("reject", stop=True)
    assert await thread.log() == [("reject", "stopped")]
    thread.clear("gate")
    await resuming
    assert ("pay" in thread.effects, await thread.log()) == (True, [("reject", "collided")])


async def test_new_input_or_a_fork_after_a_stop_is_no_collision(thread):
    await thread.app({"a": ["ask ok?"]})
    pause, desk = await thread.pause(), thread.desk
    await thread.decide("reject", stop=True)
    await thread.app({"a": []})
    seen = await desk.thread(thread.id)
    await desk.commit(await desk.propose_fork(seen, pause.stored.head, {"a": []}))
    assert await thread.log() == [("reject", "stopped"), ("fork", "finished")]


async def test_an_application_that_joins_in_at_a_later_step_collides_too(thread):
    await thread.set("gate").app({"a": ["ask ok?"], "b": ["do pay", "wait-while gate"]})
    ours = asyncio.ensure_future(thread.answer("ok?", 1))
    await until(lambda: "pay" in thread.effects)
    thread.set("their gate")
    theirs = asyncio.ensure_future(
        thread.app(Command(update={"b": ["do pay", "wait-while their gate"]}))
    )
    await until(lambda: thread.effects.count("pay") == 2)
    thread.clear("gate")
    await ours
    thread.clear("their gate")
    await theirs
    assert await thread.log() == [("answer", "collided")]


async def test_a_node_that_the_application_finished_first_is_collided(thread):
    """Since `b` still waits, neither run writes a checkpoint."""
    thread.graph = "plain_sync"
    await thread.set("gate").app({"a": ["ask a?", "wait-while gate"], "b": ["ask b?"]})
    pause = await thread.pause("a?")
    ours = asyncio.ensure_future(thread.decide("answer", pause, value="ours"))
    await until(lambda: thread.effects)
    await thread.app(
        Command(resume={pause.stored.interrupt_id: "theirs"}, update={"a": ["ask a?"]})
    )
    thread.clear("gate")
    assert ((await ours).outcome, len(thread.effects)) == ("collided", 2)
