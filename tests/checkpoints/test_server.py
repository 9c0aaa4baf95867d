"""What is particular to the Agent Server, against a real `langgraph dev`."""

import asyncio

import pytest

from hitl_tui.backends.agent_server import source
from hitl_tui.backends.agent_server.source import api_key_for
from hitl_tui.inbox.inbox import Inbox
from hitl_tui.model import Refused
from tests.helpers import Case, hitl, hitl_json, until
from tests.services import free_port


async def test_every_page_of_threads_and_history_is_read_and_the_inbox_is_live(
    server_desk, monkeypatch
):
    monkeypatch.setattr(source, "PAGE", 2)
    threads = [Case(server_desk, "served_plain_sync") for _ in range(5)]
    await asyncio.gather(*(thread.start(a=["ask-bool ok?"], amount=5) for thread in threads))
    inbox = Inbox(server_desk)

    async def waiting():
        await inbox.poll(now=True)
        return [any(inbox.pauses_of(thread.id)) for thread in threads]

    assert await waiting() == [True] * 5
    client = server_desk.source.client
    await client.runs.wait(threads[0].id, threads[0].graph, command={"resume": True})
    await client.threads.delete(threads[1].id)
    assert await waiting() == [False, False, True, True, True]
    history = await server_desk.history(threads[0].id)
    assert [step.step for step in history] == [-1, 0, 1, 2]
    # The server's own history leaves out the task after a join.
    assert [step.ran for step in history[:3]] == [[], ["__start__"], ["a", "b"]]
    assert (await server_desk.state(threads[0].id, history[1].checkpoint_id)).values["log"] == []

    server = ("--server", server_desk.backend.address)
    [pause] = await asyncio.to_thread(hitl_json, "list", f"thread:{threads[2].id}", *server)
    await asyncio.to_thread(hitl, "approve", pause["id"], *server)
    await asyncio.to_thread(hitl, "approve", pause["id"], *server, status=3)
    assert (threads[2].effects, await threads[2].log()) == (
        [["ok?", True]],
        [("approve", "finished")],
    )


async def test_a_breakpoint_continues_with_an_edit(server_desk):
    thread = Case(server_desk, "served_paying")
    await thread.start(amount=900)
    await thread.decide("approve", await thread.pause(kind="breakpoint"), update={"amount": 90})
    assert thread.effects == [90]


async def test_breakpoints_in_the_settings_reach_the_server(server_desk, monkeypatch):
    thread = Case(server_desk, "served_paying")
    graph = server_desk.settings.graphs[thread.graph]
    monkeypatch.setattr(graph, "interrupt_before", ["a"])
    await thread.start(amount=900)
    assert (await thread.pause(kind="breakpoint")).node == "a"
    monkeypatch.setattr(graph, "context", "app.py:context")
    with pytest.raises(Refused, match="must be a table"):
        await thread.decide("approve")


async def test_a_run_that_begins_after_our_check_makes_the_server_refuse_ours(
    server_desk, monkeypatch
):
    thread = Case(server_desk, "served_plain_sync").set("gate")
    await thread.start(a=["ask ok?", "wait-while gate"])
    record = server_desk.journal.record

    async def record_and_be_overtaken(*arguments):
        await server_desk.source.client.runs.create(
            thread.id, thread.graph, command={"resume": "theirs"}
        )
        await until(lambda: thread.effects)
        return await record(*arguments)

    monkeypatch.setattr(server_desk.journal, "record", record_and_be_overtaken)
    result = await thread.answer("ok?", "ours")
    thread.clear("gate")
    assert (result.outcome, thread.effects) == ("stale", [["ok?", "theirs"]])


def test_a_server_that_is_down_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    assert (
        "cannot be reached"
        in hitl("list", "--server", f"http://127.0.0.1:{free_port()}", status=2).stderr
    )


@pytest.mark.parametrize(
    ("url", "key"),
    [
        ("https://shop-1a2b.us.langgraph.app", "tracing"),
        ("http://shop-1a2b.us.langgraph.app", None),
        ("https://shop.langgraph.app.example", None),
        ("https://shop.langgraph.app@agents.example", None),
        ("https://mylanggraph.app", None),
    ],
)
def test_a_tracing_key_is_chosen_only_for_langsmith_over_https(url, key, monkeypatch):
    monkeypatch.setenv("LANGSMITH_API_KEY", "tracing")
    monkeypatch.delenv("LANGGRAPH_API_KEY", raising=False)
    assert api_key_for(url) == key


@pytest.mark.parametrize("own_key", ["", "own"])
async def test_another_server_gets_only_the_key_that_is_meant_for_it(
    own_key, server_desk, monkeypatch
):
    monkeypatch.setenv("LANGSMITH_API_KEY", "tracing")
    monkeypatch.setenv("LANGCHAIN_API_KEY", "tracing")
    monkeypatch.setenv("LANGGRAPH_API_KEY", own_key)
    server = source.ServerSource(server_desk.backend.address, "the server")
    response = await server.client.http.client.get("/ok")
    await server.close(has_written=False)
    assert response.request.headers.get("x-api-key", "") == own_key


def test_an_address_that_does_not_parse_is_refused_without_its_password():
    with pytest.raises(Refused, match="not a valid URL") as refusal:
        source.ServerSource("http://ann:hunter2/x@127.0.0.1", "The server")
    assert "hunter2" not in str(refusal.value)
