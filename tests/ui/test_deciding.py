"""The flows that end in a decision."""

import asyncio
import sys
from pathlib import Path

from langgraph.types import Command
from textual import events

from hitl_tui.ui import inbox_view
from tests.helpers import Case, chat, until

AT_ONCE = "undo_seconds = 0\n"


async def paused(own_desk, graph, *scripts, toml=AT_ONCE, **options):
    desk = own_desk(toml, [graph], **options)
    return desk, *[await Case(desk, graph, f"t{i}").app(s) for i, s in enumerate(scripts, 1)]


def asking(*questions):
    return [{"a": [f"ask-bool {question}"]} for question in questions]


async def test_approve_reject_and_edit(own_desk, operate):
    desk, one, two, three = await paused(own_desk, "line", *asking("one?", "two?", "three?"))
    async with operate(desk) as operator:
        await operator.sees("a approve true", "r reject  false", "next a")
        await operator.press("a")
        await operator.sees("✓ finished  ran a → b → after")

        await operator.press("r")
        await operator.type("a quirk")
        await operator.sees("Sends false")
        await operator.press("enter")
        await until(lambda: two.effects)

        await operator.press("e")
        await operator.replace("False")
        await operator.sees("write false, not False")
        await operator.press("ctrl+s", "escape", "e")
        await operator.sees("write false, not False")
        await operator.replace("3")
        await operator.sees("3 is not of type 'boolean'")
        await operator.replace("false")
        await operator.press("ctrl+s")
        await operator.sees("Nothing is waiting")
    assert one.effects + two.effects + three.effects == [
        ["one?", True],
        ["two?", False],
        ["three?", False],
    ]
    assert [entry.message for entry in await desk.log()] == ["", "a quirk", ""]


async def test_a_held_key_approves_one_pause(own_desk, operate, monkeypatch):
    monkeypatch.setattr(inbox_view, "REPEAT_SECONDS", 30)  # however slow this machine is
    desk, one, two = await paused(own_desk, "line", *asking("one?", "two?"))
    async with operate(desk, guarded=True) as operator:
        await operator.press(*"aaaaaaaa")
        await until(lambda: one.effects)
        assert [a.title for a in operator.app.session.outbox.activities()] == ["Approve: one?"]
    assert two.effects == []


async def test_keys_in_one_burst_go_where_they_were_meant(own_desk, operate):
    desk, one, two = await paused(own_desk, "line", *asking("one?", "two?"))
    async with operate(desk) as operator:
        for key in [*"jraqua", "enter"]:
            operator.app.post_message(events.Key(key, key if len(key) == 1 else None))
        await until(lambda: two.effects)
    assert ([entry.message for entry in await desk.log()], one.effects) == (["aqua"], [])


async def test_an_arrival_or_a_departure_disturbs_neither_the_cursor_nor_the_text(
    own_desk, operate
):
    desk, one, two = await paused(own_desk, "line", *asking("one?", "two?"))
    async with operate(desk) as operator:
        await operator.press("j", "e")
        await operator.replace("fal")
        await one.app(Command(resume=True))
        await Case(desk, "line").app(*asking("three?"))
        await operator.sees("three?", "line · t2")
        await operator.type("se")
        await two.app(Command(resume=True))
        await operator.sees("no longer waiting", "line · t2", "false")
        await operator.press("ctrl+s")
    assert await desk.log() == []


async def test_undo_and_quitting_with_a_decision_unsent(own_desk, operate):
    desk, one, two = await paused(
        own_desk, "line", *asking("one?", "two?"), toml="undo_seconds = 600"
    )
    async with operate(desk) as operator:
        await operator.press("a")
        await operator.sees("u undo", "line · t2")
        await operator.press("u")
        await operator.sees("Taken back", "line · t1")
        await operator.press("a", "q")
        await operator.sees("1 decision not sent yet")
        await operator.press("d")
    assert await desk.log() == []
    async with operate(desk) as operator:
        await operator.press("j", "a", "q", "s")
    assert (one.effects, two.effects) == ([], [["two?", True]])


async def test_an_unknown_yes_is_asked_for_once(own_desk, operate):
    desk, old, one, two = await paused(own_desk, "line", *[{"a": ["ask ok?"]}] * 3)
    await old.app(Command(resume="go ahead"))
    async with operate(desk, size=(120, 50)) as operator:
        await operator.press("a")
        await operator.sees("Which value means yes?", '1  "go ahead"  (it was sent before)')
        await operator.press("1")
        await operator.sees("The value that means yes", "✓")
        await operator.press("escape", "a")
        await operator.sees("Another value")
        await operator.press("e")
        await operator.sees("The value that means yes", '1× "go ahead"', "def play(script)")
        await operator.press("ctrl+t", "ctrl+r")
        await operator.type("go")
        await operator.press("ctrl+s")
        await operator.sees('a approve "go"')
        await operator.press("a")
        await until(lambda: two.effects)
    assert one.effects == two.effects == [["ok?", "go"]]
    assert 'approve = "go"' in desk.settings.file.read_text()


async def test_an_unknown_no_is_asked_for_once(own_desk, operate):
    desk, thread = await paused(own_desk, "plain_sync", {"a": ["ask a?"], "b": ["ask b?"]})
    async with operate(desk) as operator:
        await operator.press("r", "n", "o", "ctrl+t")
        await operator.sees("stops the thread, and ends its 1 other pause")
        await operator.press("ctrl+t", "enter")
        await operator.sees("Send the value that means no", "Stop the thread")
        await operator.press("v")
        await operator.sees("The value that means no")
        await operator.replace('"no: {message}"')
        await operator.press("ctrl+s")
        await until(lambda: thread.effects)
        await operator.sees("Inbox 1", "b?")
        await operator.press("r", "enter")
        await operator.sees("from now on")
        await operator.press("S")
        await until(lambda: "reject_stops = true" in desk.settings.file.read_text())
    assert (thread.effects, await thread.waiting()) == ([["a?", "no: no"]], [])


async def test_each_call_of_a_batch_is_decided_on_its_own(own_desk, operate):
    desk, thread = await paused(own_desk, "batched", chat(["do 1"], ["do 2"], ["do 3"], ["do 4"]))
    async with operate(desk) as operator:
        await operator.press("enter", "a", "ctrl+s")
        await operator.sees("3 still to decide")
        await operator.press("j", "e")
        await operator.replace('{"script": ["do 9"]}')
        await operator.press("ctrl+s", "j", "r", *"no", "ctrl+s", "j", "m", *"hi", "ctrl+s")
        await operator.sees("✓ sends")
        await operator.press("ctrl+s")
        await operator.sees("✓ finished")
    assert sorted(thread.effects[:-1]) == ["1", "9"]
    assert (thread.told["c2"][0], thread.told["c3"]) == ("error", ["success", "hi"])


async def test_only_what_the_graph_allows_is_offered(own_desk, operate):
    desk, _ = await paused(own_desk, "batched_yes_only", chat(["do 1"]))
    async with operate(desk) as operator:
        await operator.press("enter", "r", "e", "m")
        await operator.sees("1 still to decide", "a Approve")
        assert "Reply" not in operator.text


async def test_ask_user_is_a_form(own_desk, operate):
    choices = [{"value": "red"}, {"value": "blue"}]
    questions = [
        {"question": "Name?", "type": "text"},
        {"question": "One?", "type": "multiple_choice", "choices": choices},
        {"question": "Many?", "type": "multi_select", "choices": choices},
    ]
    desk = own_desk(AT_ONCE, ["line"])
    thread = Case(desk, "line").set("q", {"type": "ask_user", "questions": questions})
    await thread.app({"a": ["ask-file q"]})
    async with operate(desk) as operator:
        await operator.press("a", *"Ada", "enter", "down", "enter", "space", "ctrl+s")
        await until(lambda: thread.effects)
    assert thread.effects == [["q", {"answers": ["Ada", "blue", '["red"]']}]]


async def test_the_state_is_edited_at_a_breakpoint(own_desk, operate):
    desk, thread = await paused(own_desk, "paying", {"amount": 900})
    async with operate(desk) as operator:
        await operator.sees("Paused before pay")
        await operator.press("e")
        await operator.sees('"amount": 900')
        await operator.replace('{"amount": 90}')
        await operator.sees('writes {"amount": 90}')
        await operator.press("ctrl+s")
        await until(lambda: thread.effects)
    assert (thread.effects, thread.stock_state().values["log"]) == ([90], ["a"])


async def test_the_state_is_edited_before_a_retry(own_desk, operate):
    desk, thread = await paused(own_desk, "paying", {"a": []})
    await thread.decide("approve")
    async with operate(desk, size=(140, 50)) as operator:
        await operator.sees("KeyError", 'log  ["a"]')
        await operator.press("e")
        await operator.sees("no change")
        await operator.replace('{"a": [], "amount": 7}')
        await operator.press("ctrl+s")
        await operator.sees("✓ finished")
    assert thread.effects == [7]


async def test_a_failure_and_a_crash_have_their_way_on(own_desk, operate):
    desk, thread = await paused(
        own_desk, "line", {"a": ["ask-bool ok?", "fail-if down", "die-if crash", "do pay"]}
    )
    thread.set("down").set("crash")
    async with operate(desk, size=(140, 50)) as operator:
        await operator.press("a")
        await operator.sees("Failed: ConnectionError", "raise ConnectionError(word)", "t retry")
        await operator.press("a")
        await operator.sees("t retries it")
        thread.clear("down")
        await operator.press("t")
        await operator.sees("Unconfirmed", "check that first", "raise ConnectionError(word)")
        thread.clear("crash")
        await operator.press("t")
        await operator.sees("Go ahead")
        await operator.press("y")
        await operator.sees("✓ finished")
    assert thread.effects.count("pay") == 1


async def test_a_changed_request_shows_the_difference_and_can_be_ignored(own_desk, operate):
    desk = own_desk(AT_ONCE + "[graphs.line]\napprove = true", ["line"])
    thread = await Case(desk, "line").set("bill", {"at": 1}).app({"a": ["ask-file bill"]})
    async with operate(desk) as operator:
        thread.set("bill", {"at": 2})
        await operator.press("a")
        await operator.sees("not what was answered before", "- 1", "+ 2")
        thread.set("bill", {"at": 3})
        await operator.press("a")
        await operator.sees("always ignore")
        await operator.press("3")
        await operator.sees("✓ finished")
    assert 'ignore = ["at"]' in desk.settings.file.read_text()


async def test_bulk_shows_what_it_sends_and_leaves_the_rest(own_desk, operate):
    desk, *threads = await paused(
        own_desk, "line", *asking("one?", "two?", "three?"), {"a": ["ask plain?"]}
    )
    async with operate(desk) as operator:
        await operator.press("asterisk", "space", "a")
        await operator.sees("Approve 2 pauses", "Left waiting", "not known which value")
        await operator.press("y")
        await operator.sees("✓ 2/2")
    assert [bool(thread.effects) for thread in threads] == [False, True, True, False]


async def test_a_run_is_started_streams_and_is_cancelled(own_desk, operate):
    desk = own_desk(AT_ONCE, ["line"])
    thread = Case(desk, "line", "mine").set("gate")
    async with operate(desk) as operator:
        await operator.sees("in-memory saver")
        await operator.press("n")
        await operator.sees("Input of line", "It also takes a, b")
        await operator.replace('{"a": ["print hello", "wait-while gate"], "b": ["do pay"]}')
        await operator.press("shift+tab", *"mine", "tab", "ctrl+s", "4")
        await operator.sees("1 running", "▸ a", "│ hello")
        await operator.press("c")
        await operator.sees("Cancelling")
        thread.clear("gate")
        await operator.sees("cancelled")
    assert thread.effects == []


async def test_a_model_s_tokens_stream(own_desk, operate):
    desk, _ = await paused(own_desk, "batched", chat(["do 1"]))
    async with operate(desk) as operator:
        await operator.press("a", "4")
        await operator.sees("│ All done.")


async def test_the_external_editor(own_desk, operate, monkeypatch, tmp_path):
    (tmp_path / "editor.py").write_text("import sys; open(sys.argv[1], 'w').write('false\\n')")
    monkeypatch.setenv("VISUAL", f"{sys.executable} {tmp_path / 'editor.py'}")
    desk, thread = await paused(own_desk, "line", *asking("ok?"))
    async with operate(desk) as operator:
        monkeypatch.setattr(operator.app, "suspend", operator.app.batch_update)  # no terminal here
        await operator.press("e", "ctrl+o")
        await until(lambda: operator.app.inbox_view.editor.text == "false")
        await operator.press("ctrl+s")
        await until(lambda: thread.effects)
    assert thread.effects == [["ok?", False]]


async def test_read_only_decides_nothing_and_starts_no_runner(own_desk, operate):
    desk, _ = await paused(own_desk, "line", *asking("ok?"), read_only=True)
    async with operate(desk) as operator:
        await operator.press("a", "x", "n")
        await operator.sees("started with --read-only")
    assert (desk.graphs.local.python.pid, Path(desk.journal.name).parent.exists()) == (
        None,
        False,
    )


async def test_a_new_run_starts_the_graph_whose_input_was_typed(own_desk, operate, monkeypatch):
    desk, moved = own_desk(graphs=["line", "paying"]), asyncio.Event()
    draft = desk.input_draft

    async def slow_draft(graph):
        await moved.wait()
        return await draft(graph)

    monkeypatch.setattr(desk, "input_draft", slow_draft)
    async with operate(desk) as operator:
        await operator.press("n", "enter", "down")
        moved.set()
        await operator.sees("Input of line")
        await operator.replace("{}")
        await operator.press("ctrl+s")
        [activity] = await until(lambda: operator.app.session.outbox.activities("done"))
    assert activity.title == "Run line"
