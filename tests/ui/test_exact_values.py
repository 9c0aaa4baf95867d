"""No value is made up for the operator, and none that they left alone is altered."""

import sys

from textual import events

from hitl_tui.ui.pickers import Fields
from hitl_tui.ui.request import Request
from tests.conventions.test_conventions import pause
from tests.helpers import Case, until
from tests.ui.test_deciding import AT_ONCE, paused

AWKWARD = "tab\there \x1b[2J zero\u200dwidth \\u200d line\u2028break\n\n"
GIFT = {
    "type": "object",
    "properties": {
        "amount": {"type": "number"},
        "kind": {"enum": ["voucher", "cash"]},
        "note": {"type": "string"},
        "days": {"type": "integer", "default": 30},
    },
    "required": ["amount", "kind"],
}


async def test_a_picker_needs_each_required_field_and_leaves_out_the_rest(own_desk, operate):
    desk, _ = await paused(own_desk, "line", {"a": ["ask gift?"]})
    async with operate(desk) as operator:
        sent, request = [], Request(operator.app.session, pause("?", GIFT))
        operator.app.push_screen(Fields("Gift", request), sent.extend)
        await operator.sees("amount  number", "note  optional", "days  default: 30")
        await operator.press("enter", "enter", "ctrl+s")
        await operator.sees("Still open: amount")
        await operator.press("shift+tab", "shift+tab", *"1x")
        await operator.sees("amount is not JSON")
        await operator.press("backspace", "ctrl+s")
        await until(lambda: sent)
    assert sent == [{"amount": 1, "kind": "voucher", "days": 30}]


async def test_an_untouched_editor_sends_no_guess(own_desk, operate):
    desk, thread = await paused(own_desk, "line", {"a": ["ask ok?"]})
    async with operate(desk) as operator:
        for keys in (["a"], ["e"], ["r", "ctrl+e"]):
            await operator.press(*keys, "ctrl+s")
            await operator.sees("✗ Replace <JSON value>")
            await operator.press("ctrl+t", "ctrl+s")
            await operator.sees("✗ Nothing has been typed")
            await operator.press("escape")
        await operator.press("a", "7", "ctrl+s")  # typing replaces the blank
        await until(lambda: thread.effects)
    assert thread.effects == [["ok?", 7]]


async def test_text_passes_through_paste_and_the_external_editor_as_it_is(
    own_desk, operate, monkeypatch
):
    values = {"text": AWKWARD, "big": 2**63 - 1, "floats": [0.1, 1.0, 1e-7], "note": "before"}
    desk = own_desk(AT_ONCE, ["line", "paying"])
    state = await Case(desk, "paying").app({"amount": 1, "b": [values]})
    asked = await Case(desk, "line").app({"a": ["ask pasted", "ask edited"]})
    change = "import pathlib, sys; f = pathlib.Path(sys.argv[1]); f.write_bytes(f.read_bytes().replace(b'before', b'after'))"
    monkeypatch.setenv("VISUAL", f'{sys.executable} -c "{change}"')
    async with operate(desk, size=(120, 50)) as operator:
        monkeypatch.setattr(operator.app, "suspend", operator.app.batch_update)  # no terminal here

        async def edit_outside_and_send():
            await operator.press("ctrl+o")
            await until(lambda: "before" not in operator.app.inbox_view.editor.text)
            await operator.press("ctrl+s")

        await operator.sees("2 waiting")
        await operator.press("g")
        await operator.sees('"before"')
        await operator.press("e")
        await operator.sees("no change")
        await edit_outside_and_send()

        await operator.sees("│ pasted")
        await operator.press("e", "ctrl+t")
        operator.app.post_message(events.Paste(AWKWARD))
        await operator.sees("✓ valid", "shown as JSON")
        await operator.press("ctrl+s")

        await operator.sees("│ edited")
        await operator.press("e", "ctrl+t")
        operator.app.post_message(events.Paste("before\tend\n"))
        await operator.sees("✓ valid")
        await edit_outside_and_send()
        await until(lambda: len(asked.effects) == 3)
    assert repr(state.stock_state().values["b"]) == repr([values | {"note": "after"}])
    assert asked.effects[1:] == [["pasted", AWKWARD], ["edited", "after\tend\n"]]


async def test_a_draft_does_not_carry_old_values_into_a_changed_request(own_desk, operate):
    desk = own_desk(AT_ONCE, ["line"])
    request = {"type": "hitl_approval", "value": {"to": "ann"}}
    thread = await Case(desk, "line").set("q", request).app({"a": ["ask-file q"]})
    async with operate(desk) as operator:
        await operator.press("e", "space", "escape")
        await thread.set("q", request | {"value": {"to": "bo"}}).app(None)
        await operator.sees('to  "bo"')
        await operator.press("e")
        await operator.sees('"to": "bo"', "draft is set aside")
        await operator.press("ctrl+z")
        await operator.sees('"to": "ann"')
