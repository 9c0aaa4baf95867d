"""A yes goes only to a request that has been on screen, and the screen shows the pause as it is."""

import asyncio

import pytest

from hitl_tui.ui import review
from tests.helpers import ZOO, Case, chat, until
from tests.ui.test_deciding import AT_ONCE, asking, paused

SMALL = (80, 24)
YES = AT_ONCE + "[graphs.line]\napprove = true\n"
LONG_BATCH = chat(["do small", *[f"print line {n}" for n in range(30)]], ["do 9000"])


@pytest.fixture(autouse=True)
def quick_reader(monkeypatch):
    monkeypatch.setattr(review, "REPEAT_SECONDS", 0)


async def read_to_the_end(operator):
    while "Not shown in full" in operator.text:
        assert not operator.app.session.outbox.activities()
        await operator.press("y")


async def test_a_pause_that_follows_an_empty_inbox_is_shown_as_itself(own_desk, operate):
    desk, _ = await paused(own_desk, "line", *asking("pay 5?"))
    async with operate(desk) as operator:
        await operator.press("]")
        await operator.sees("ask-bool pay 5?")
        await operator.press("[", "a")
        await operator.sees("Nothing is waiting", "✓ finished")
        await Case(desk, "line", "next").app(*asking("pay 9000?"))
        await operator.sees("line · next", "│ pay 9000?", "a approve true")
        assert "pay 5?" not in operator.text


async def test_the_detail_follows_a_pause_whose_graph_loads_late(own_desk, operate, monkeypatch):
    desk, _ = await paused(own_desk, "paying", {"amount": 900})
    may_load, load = asyncio.Event(), desk.graphs.load

    async def load_late(*names):
        if asyncio.current_task() is not test:
            await may_load.wait()
            await load(*names)

    test = asyncio.current_task()
    monkeypatch.setattr(desk.graphs, "load", load_late)
    async with operate(desk) as operator:
        await operator.sees("It has next nodes")
        may_load.set()
        await operator.sees("declares a breakpoint", "900")
        assert "Unfinished" not in operator.text


async def test_every_way_to_a_yes_first_shows_the_rest_of_a_batch(own_desk, operate, monkeypatch):
    desk, thread = await paused(own_desk, "batched", LONG_BATCH)
    async with operate(desk, size=SMALL) as operator:
        for keys, back in (
            (["a"], []),
            (["A"], []),
            (["e", "ctrl+s"], ["escape"]),
            (["enter", "a", "j", "a", "ctrl+s"], []),
        ):
            await operator.press(*keys)
            await operator.sees("Not shown in full yet: call 1 (act)")
            await operator.press("escape", *back)

        monkeypatch.setattr(review, "REPEAT_SECONDS", 600)
        await operator.press("a", *"yyyyyy")  # as a held key repeats
        await operator.sees("do 9000", "y  Approve")
        assert not operator.app.session.outbox.activities()
        await operator.press("escape", "a")
        await until(lambda: "9000" in thread.effects)


async def test_a_request_behind_another_tab_is_shown_first(own_desk, operate):
    desk, one, two = await paused(own_desk, "paying", {"amount": 5}, {"amount": 9000})
    async with operate(desk) as operator:
        await operator.sees("amount  5")
        await operator.press("]", "]", "j", "a")
        await operator.sees("Approve: t2", "amount  9000")
        await operator.press("y")
        await until(lambda: two.effects)
    assert one.effects == []


async def test_a_huge_request_is_approved_only_by_saying_that_it_was_not_read(own_desk, operate):
    desk = own_desk(YES, ["line"])
    thread = Case(desk, "line").set("q", {"text": "many words\n" * 1_000_000})
    await thread.app({"a": ["ask-file q"]})
    async with operate(desk, size=SMALL) as operator:
        await operator.press("a", "G", "y")
        await operator.sees("Not shown in full yet: the request", "without reading the rest")
        await operator.press("exclamation_mark")
        await until(lambda: thread.effects)


async def test_a_bulk_approval_shows_every_call_before_it_goes(own_desk, operate):
    desk, one, two = await paused(own_desk, "batched", chat(["do 1"]), LONG_BATCH)
    async with operate(desk, size=SMALL) as operator:
        await operator.press("asterisk", "a")
        await operator.sees("do 1", "Not shown in full yet: 1 of 2 pauses")
        await read_to_the_end(operator)
        await operator.sees("do 9000", "y  Approve 2 pauses")
        await operator.press("y")
        await operator.sees("✓ 2/2")
    assert ("1" in one.effects, "9000" in two.effects) == (True, True)


async def test_a_pause_comes_back_when_its_decision_goes_stale(own_desk, operate):
    toml = "undo_seconds = 600\n[graphs.line]\napprove = 'yes'"
    desk, thread = await paused(own_desk, "line", {"a": ["ask ok?"]}, toml=toml)
    async with operate(desk) as operator:
        await operator.press("a")
        await operator.sees("0 waiting")
        desk.settings.file.write_text(toml.replace("'yes'", "'sure'") + f"\npath = '{ZOO}:line'")
        operator.app.session.outbox.release(at_once=True)
        await operator.sees("stale, not sent", "1 waiting", "ok?")
    assert thread.effects == []


async def test_no_toast_covers_a_dialog(own_desk, operate):
    desk, _ = await paused(own_desk, "line", *asking("pay 5?"))
    async with operate(desk, SMALL) as operator:
        operator.app.notify("an earlier failure", timeout=600)
        await operator.sees("an earlier failure")
        await operator.press("space", "a")
        await operator.sees("Approve 1 pause")
        await until(lambda: operator.app.screen.query("Toast"))
        assert [toast.display for toast in operator.app.screen.query("Toast")] == [False]


async def test_the_screen_follows_a_change_of_what_yes_sends(own_desk, operate):
    toml = "[graphs.line]\napprove = 'yes'"
    desk, _ = await paused(own_desk, "line", {"a": ["ask ok?"]}, toml=toml)
    async with operate(desk) as operator:
        await operator.sees('approve "yes"')
        desk.settings.file.write_text(toml.replace("'yes'", "'sure'"))
        await operator.sees('approve "sure"')
