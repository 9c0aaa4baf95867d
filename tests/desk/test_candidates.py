"""The pick list for an unknown yes or no."""

import textwrap

import pytest

from hitl_tui.desk.candidates import candidates, values_tested_by


@pytest.mark.parametrize(
    ("body", "values"),
    [
        ('return interrupt("?") == "go"', ["go"]),
        ('a = interrupt("?")\nif a.strip().lower() in ("y", "yes"): pass', ["y", "yes"]),
        ('a = interrupt("?")\nif not a: pass', [True, False]),
        ('if interrupt("?").get("ok"): pass', [{"ok": True}, {"ok": False}]),
        ('a = interrupt("?")\nkind = a["x"]["type"]\nkind != "no"', [{"x": {"type": "no"}}]),
        ('match interrupt("?"):\n case "a" | "b": pass', ["a", "b"]),
        ('a = interrupt("?")\nif state["kind"] == "other" or a is None or a > 3: pass', []),
        ("const a = interrupt('?')", []),
    ],
)
def test_the_values_that_the_code_tests(body, values):
    assert [*values_tested_by("def node(state):\n" + textwrap.indent(body, " "))] == values


def test_each_value_is_listed_once_with_where_it_comes_from():
    payload = {"options": ["go", {"label": "Later", "value": "wait"}]}
    assert candidates(payload, [('"go"', 2), ("1", 1)], 'def f(s): interrupt(s) == "go"') == {
        '"go"': "the code tests it",
        "1": "it was sent before",
        '"wait"': "the request offers it",
    }
