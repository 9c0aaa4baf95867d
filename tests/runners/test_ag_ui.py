"""What is particular to AG-UI."""

import json
import socket
from pathlib import Path

import httpx
import pytest
from ag_ui.core import Event
from pydantic import TypeAdapter

from hitl_tui.conventions.base import CallDecision
from hitl_tui.model import Refused
from tests.conftest import open_desk
from tests.helpers import Case, chat, convention_of, hitl


def last_request(address):
    return httpx.get(f"{address}/requests").json()[-1]


async def native(desk, **state):
    thread = Case(desk, "native")
    await desk.start("native", {"messages": ["Pay it"], **state}, thread.id)
    return thread


async def test_a_native_tool_call_is_approved_edited_or_denied(ag_ui_desk, ag_ui):
    edit = convention_of(await (await native(ag_ui_desk)).pause()).from_calls(
        [CallDecision("edit", {"amount": 5})]
    )
    for verb, fields, payload in (
        ("approve", {}, {"approved": True}),
        ("reject", {}, {"approved": False}),
        ("answer", {"value": edit}, {"approved": True, "editedArgs": {"amount": 5}}),
    ):
        thread = await native(ag_ui_desk)
        assert (await thread.decide(verb, **fields)).outcome == "finished"
        assert last_request(ag_ui)["resume"] == [
            {"interruptId": "i1", "status": "resolved", "payload": payload}
        ]
    state = (await ag_ui_desk.state(thread.id)).values
    assert (state["step"], [message["content"] for message in state["messages"]]) == (
        1,
        ["Pay it", "Paying."],
    )
    stored = b"".join(f.read_bytes() for f in Path(thread.db).parent.rglob("*.db*") if f.is_file())
    assert b"s3cret" not in stored


async def test_an_expired_question_is_not_sent(ag_ui_desk, ag_ui):
    thread = await native(ag_ui_desk, expires="2020-01-01T00:00:00Z")
    result = await thread.decide("approve")
    assert (result.outcome, "expired" in result.detail, "resume" in last_request(ag_ui)) == (
        "refused",
        True,
        False,
    )
    assert (await thread.decide("reject", stop=True)).outcome == "stopped"


async def test_a_stream_cut_after_sending_is_unconfirmed(ag_ui_desk):
    thread = await native(ag_ui_desk, cut=True)
    assert (await thread.decide("approve")).outcome == "unconfirmed"
    assert (await thread.pause()).kind == "unconfirmed"


async def test_after_a_restart_an_endpoint_that_is_down_or_denies_leaves_the_pause_waiting(
    ag_ui, tmp_path
):
    def desk(address, token):
        return open_desk(
            tmp_path,
            f'[graphs.native]\npath = "{address}/native"\nheaders = {{ Authorization = "Bearer {token}" }}',
            [],
        )

    async with desk(ag_ui, "s3cret") as first:
        thread = await native(first)
        pause = await thread.pause()
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        async with desk(f"http://127.0.0.1:{unused.getsockname()[1]}", "s3cret") as thread.desk:
            with pytest.raises(Refused, match="cannot be reached"):
                await thread.decide("approve", pause)
    async with desk(ag_ui, "wrong") as thread.desk:
        assert (
            await thread.decide("approve", pause)
        ).detail == "The endpoint answered with status 401."
    async with desk(ag_ui, "s3cret") as thread.desk:
        assert (await thread.decide("approve", pause)).outcome == "finished"


@pytest.mark.parametrize("graph", ["legacy_line", "outcome_line", "legacy_plain"])
@pytest.mark.parametrize("asker", ["a", "after"])
async def test_a_lost_thread_is_never_taken_for_success(ag_ui_desk, ag_ui, graph, asker):
    thread = Case(ag_ui_desk, graph)
    await thread.start(**{asker: ["ask ok?", "do pay"]})
    httpx.post(f"{ag_ui}/forget/{thread.id}")
    result = await thread.answer("ok?", True)
    assert (result.outcome, "no longer has this thread" in result.detail, thread.effects) == (
        "unconfirmed",
        True,
        [],
    )


async def test_datarobot_is_resumed_by_a_plain_message_if_told_to(ag_ui_desk, ag_ui):
    thread = Case(ag_ui_desk, "by_message")
    await thread.start(a=["ask ok?"])
    await thread.answer("ok?", "no")
    assert (thread.effects, "langgraph_resume" in json.dumps(last_request(ag_ui))) == (
        [["ok?", "no"]],
        False,
    )


async def test_a_failed_run_and_what_cannot_be_done(ag_ui_desk):
    thread = Case(ag_ui_desk, "outcome_line").set("down")
    await thread.start(a=["do first"], b=["ask-bool ok?", "fail-if down"])
    assert (await thread.pause()).node == "b"
    with pytest.raises(Refused):
        await thread.decide("approve", update={"amount": 1})
    assert (await thread.decide("approve")).outcome in ("failed", "unconfirmed")


async def test_any_run_prints_as_ag_ui_events(case):
    thread = case("batched")

    def events(*command):
        lines = hitl(*thread.command(*command, "--events")).stdout.splitlines()
        return [TypeAdapter(Event).validate_json(line) for line in lines]

    first, *_, custom, last = events(
        "run", "batched", "--thread", thread.id, "--input", json.dumps(chat(["print x"]))
    )
    assert (first.type, first.thread_id, custom.name) == ("RUN_STARTED", thread.id, "on_interrupt")
    assert (last.outcome.type, last.result["langgraph"]["interrupted"]) == ("interrupt", True)
    after = events("approve", last.outcome.interrupts[0].id)
    assert [event.delta for event in after if event.type == "TEXT_MESSAGE_CONTENT"] == ["All done."]
    assert after[-1].outcome.type == "success"


async def test_events_keep_the_nulls_in_a_payload(case):
    thread = case("line").set("bill", {"note": None})
    command = thread.command(
        "run", "line", "--thread", thread.id, "--input", '{"a": ["ask-file bill"], "amount": null}'
    )
    *_, state, _, last = map(json.loads, hitl(*command, "--events").stdout.splitlines())
    assert last["outcome"]["interrupts"][0]["metadata"]["langgraph"]["raw"] == {"note": None}
    assert state["snapshot"]["amount"] is None
