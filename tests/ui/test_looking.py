"""Triage, the detail's tabs, history and habits."""

import pytest
from langgraph.types import Command
from textual import events

from hitl_tui.model import Refused
from hitl_tui.ui.app import HitlApp
from tests.cli.test_commands import HOSTILE, UNSAFE
from tests.helpers import Case, chat, until
from tests.ui.test_deciding import asking, paused


async def test_filter_order_and_archive(own_desk, operate):
    desk, *_ = await paused(own_desk, "line", *asking("apple?", "pear?", "plum?"))
    await Case(desk, "line", "mine").app(*asking("fig?"), {"user": "ada"})
    async with operate(desk) as operator:
        await operator.press("slash", *"pl")
        await operator.sees("2 matching")
        await operator.press("escape", "slash", *"meta.user:ada", "enter")
        await operator.sees("1 matching", "line · mine")
        await operator.press("x")
        await operator.sees("0 matching", "Inbox 3")
        await operator.press("escape", "o", "g")
        await operator.sees("newest first", "line · t3")
        await operator.press("X")
        await operator.sees("fig?")
        await operator.press("x")
        await operator.sees("Inbox 4")


async def test_state_messages_and_graph(own_desk, operate):
    desk, _ = await paused(own_desk, "deep", chat(["do pay"]))
    async with operate(desk) as operator:
        await operator.press("]")
        await operator.sees("messages", "HumanMessage")
        await operator.press("s", *"pay")
        await operator.sees("messages.1.tool_calls.0.args.script.0")
        await operator.press("escape", "]")
        await operator.sees("user", "assistant", "→ act")
        await operator.press("]")
        await operator.sees("● HumanInTheLoop", "✓ model")


async def test_a_50_mb_state_opens_in_buckets(own_desk, operate):
    desk, _ = await paused(own_desk, "line", {"a": ["ask ok?"], "log": ["x" * 1000] * 50_000})
    async with operate(desk) as operator:
        await operator.press("]")
        await operator.sees("50,000 items")
        await operator.press("tab", "G", "end", "enter")
        await operator.sees("40000 … 49999")


async def test_a_long_request_says_that_there_is_more(own_desk, operate):
    desk = own_desk("", ["line"])
    await (
        Case(desk, "line")
        .set("q", {"lines": [f"line {i}" for i in range(300)], "total": 9000})
        .app({"a": ["ask-file q"]})
    )
    async with operate(desk, size=(80, 24)) as operator:
        await operator.sees("↓ more below")
        await operator.press("tab", "G")
        await operator.sees("9000")
        assert "more below" not in operator.text


async def test_history_steps_compares_searches_and_forks(own_desk, operate):
    desk, thread = await paused(own_desk, "paying", {"a": ["ask-bool ok?"], "amount": 900})
    await thread.decide("approve")
    async with operate(desk) as operator:
        await operator.press("h")
        await operator.sees("approve by", "? ok?", "Changes since step 0", '+ 0  "a"')
        await operator.press("left", "left", "space", "G")
        await operator.sees("Changes since step -1", "+ 900")
        await operator.press("space", "space", "slash", *"900", "enter")
        await operator.sees("─ step 0 ─")
        await operator.press("g", "p")
        await operator.sees("─ step 1 ─")
        assert thread.effects == [["ok?", True]]

        await operator.press("left", "e")
        await operator.replace('{"a": ["ask-bool again?"], "amount": 90}')
        await operator.press("ctrl+s")
        await operator.sees("runs a again from step 0", "abandons")
        await operator.press("y")
        await operator.sees("from step 0", "? again?", "○")
        await operator.press("escape")
        await operator.sees("Inbox · 1 waiting", "again?")


async def test_threads_and_log(own_desk, operate):
    desk, one, _ = await paused(own_desk, "line", *asking("one?", "two?"))
    await one.decide("reject", message="not today")
    async with operate(desk) as operator:
        await operator.press("2")
        await operator.sees("Threads · 2", "✓ finished", "? question")
        await operator.press("slash", *"status:question", "enter")
        await operator.sees("Threads · 1")
        await operator.press("3")
        await operator.sees("not today", "Sent")
        await operator.press("enter")
        await operator.sees("History · t1")


@pytest.mark.parametrize("size", [(80, 24), (160, 50)])
async def test_hostile_text_stays_text_on_every_screen(own_desk, operate, size):
    desk = own_desk("undo_seconds = 0", ["line"])
    thread = Case(desk, "line", HOSTILE).set("q", {HOSTILE: HOSTILE, "command": HOSTILE})
    flag = HOSTILE.replace("/", "")
    script = ["ask-file q", f"print {HOSTILE}", f"fail-if {flag}"]
    await thread.set(flag).app(
        {"a": script, "log": [{"role": HOSTILE, "content": HOSTILE}]}, {"note": HOSTILE}
    )
    async with operate(desk, size=size) as operator:

        async def visit(*keys):
            for key in keys:
                await operator.press(key)
                await until(lambda: "Reading…" not in operator.text)
                assert not UNSAFE.search(operator.text), key
                assert not any(
                    s.style and "quit" in str(s.style.meta)
                    for strip in operator.app.screen._compositor.render_strips()
                    for s in strip
                )

        await operator.sees("[@click=app.quit]x[/] \\u001b[2J")
        await visit(*"]]]]]", "r", "escape", "h", "left", "]", "]", "escape", "e", "ctrl+t")
        operator.app.post_message(events.Paste(HOSTILE))
        await operator.sees("\\u202e")
        await visit("ctrl+s")
        await operator.sees("Failed")
        await visit("j", "2", "3", "4", "h")


async def test_keys_themes_help_palette_mouse_and_copy(own_desk, operate):
    toml = 'undo_seconds = 0\ntheme = "hitl-light"\n[keys]\napprove = "ctrl+y"'
    desk, one, two = await paused(own_desk, "line", *asking("one?", "two?"), toml=toml)
    async with operate(desk) as operator:
        await operator.press("a", "question_mark")
        await operator.sees("^y          Approve, or continue")
        await operator.press("escape", "ctrl+p", *"dark or")
        await operator.sees("Dark or light")
        await operator.press("enter")
        await until(lambda: operator.app.current_theme.dark)
        await operator.pilot.click("Rows", offset=(5, 1))
        await operator.press("y", "ctrl+y")
        await until(lambda: two.effects)
        assert (operator.app.clipboard, one.effects) == ('"two?"', [])


@pytest.mark.parametrize(
    ("toml", "cause"), [('theme = "x"', "no theme x"), ('[keys]\naprove = "y"', "no aprove")]
)
async def test_bad_app_settings_are_refused(own_desk, toml, cause):
    with pytest.raises(Refused, match=cause):
        HitlApp(own_desk(toml))


async def test_the_bell_rings_for_an_arrival_and_code_is_reloaded(own_desk, operate, monkeypatch):
    desk, thread = await paused(own_desk, "line", {"a": ["ask 1?", "ask 2?"]}, toml="bell = true")
    rings = []
    monkeypatch.setattr(HitlApp, "bell", lambda app: rings.append(1))
    async with operate(desk) as operator:
        child = desk.graphs.local.python.pid
        await operator.press("R")
        await operator.sees("Reloaded 1 graph")
        assert (rings, desk.graphs.local.python.pid == child) == ([], False)
        await thread.app(Command(resume=1))
        await until(lambda: rings)
