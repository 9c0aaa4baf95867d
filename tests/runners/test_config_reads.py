"""The keys of `configurable` that a node reads are found, however its code gets to them."""

import importlib
import textwrap
import uuid

import pytest
from langgraph.graph import START, StateGraph

from hitl_tui.runners.python.needs import needs_of

CODE = """
import functools
from typing import cast
from langgraph.config import get_config
KEY = "constant"

def helper(config): return config["configurable"]["in_helper"]

class Options:
    @classmethod
    def of(cls, config): return cls(**config["configurable"])

class Gate:
    def is_on(self): return get_config()["configurable"].get("gated")
gate = Gate()

class Service:
    def __init__(self, gate): self.gate = gate
SERVICES = dict(card=Service(Gate()))

@functools.lru_cache
def cached(): return get_config()["configurable"]["behind_a_wrapper"]

def traced(function):
    @functools.wraps(function)
    def wrapper(*args, **kwargs): return function(*args, **kwargs)
    return wrapper

@traced
def node(state, config):
{}
"""


@pytest.mark.parametrize(
    ("body", "keys"),
    [
        ('config["configurable"]["a"]', "a"),
        ('config.get("configurable", {}).get("a", [])', "a"),
        ('c = (config or {}).get("configurable") or {}\nc.get("a"), c["b"], "c" in c', "a b c"),
        ('c: dict = dict(config["configurable"])\nd = c.copy()\nd.pop("a")', "a"),
        ('if (c := config.get("configurable")) is not None: c["a"]', "a"),
        ('c = config["configurable"] if config else {}\nif c: cast(dict, c)["a"]', "a"),
        ('{"a": 1, **config["configurable"]}["a"]', "a"),
        ('config["configurable"][KEY]', "constant"),
        ('(lambda: config["configurable"]["a"])()', "a"),
        ("helper(config)", "in_helper"),
        ("gate.is_on()", "gated"),
        ('SERVICES["card"].gate.is_on()', "gated"),
        ("from not_yet_imported import late\nlate()", "late later"),
        ("cached()", "behind_a_wrapper"),
        ("Options.of(config)", "*"),
        ('config["configurable"].get(state["key"])', "*"),
        ('print(config["configurable"])', "*"),
        ('[*config["configurable"].items()]', "*"),
        ('return config["configurable"]', "*"),
        ('print({"configurable": {**config["configurable"], "thread_id": "inner"}})', ""),
        ('config["configurable"]["a"] = 1', ""),
        ('print({"configurable": {"thread_id": "inner"}})', ""),
    ],
)
def test_the_keys_that_are_read(tmp_path, monkeypatch, body, keys):
    name = f"app_{uuid.uuid4().hex}"
    (tmp_path / f"{name}.py").write_text(CODE.format(textwrap.indent(body, "    ")))
    late = "def late(c):\n from .later import later\n return c['configurable']['late']"
    package = tmp_path / "not_yet_imported"
    package.mkdir()
    (package / "__init__.py").write_text(f"raise SystemExit\n{late}")
    (package / "later.py").write_text("def later(c): return c['configurable']['later']")
    monkeypatch.syspath_prepend(tmp_path)
    node = importlib.import_module(name).node
    graph = StateGraph(dict).add_node(node).add_edge(START, "node").compile()
    assert sorted(needs_of(graph, None).config.get("configurable", ())) == keys.split()
