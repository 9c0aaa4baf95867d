"""One module holds LangGraph's private names, and a missing one is reported by name."""

import ast
import re
from importlib.metadata import version
from pathlib import Path

import pytest

import hitl_tui
from hitl_tui.model import Refused
from tests.runners.test_loading import desk_in, write

PACKAGE = Path(hitl_tui.__file__).parent


def private_names(file):
    """Those that it imports from LangGraph or LangChain, and the config keys that it spells out."""
    for node in ast.walk(ast.parse(file.read_text())):
        if isinstance(node, ast.Import | ast.ImportFrom):
            for name in (f"{getattr(node, 'module', '')}.{alias.name}" for alias in node.names):
                if re.match(r"\.?lang(graph|chain).*\._", name):
                    yield name
        elif isinstance(node, ast.Constant) and re.match(
            r"__pregel_(?!tasks|pull|push)", str(node.value)
        ):
            yield node.value


def test_no_other_module_has_a_private_name():
    assert [name for file in PACKAGE.rglob("*.py") for name in private_names(file)] == []


@pytest.mark.parametrize(
    ("module", "name"),
    [
        ("langgraph.pregel._retry", "_reset_interrupt_counter"),
        ("langgraph.pregel._loop", "PregelLoop._put_checkpoint"),
    ],
)
async def test_a_missing_name_is_reported_with_the_versions(tmp_path, monkeypatch, module, name):
    (tmp_path / "sitecustomize.py").write_text(f"import {module}\ndel {module}.{name}")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    write(tmp_path, "g.py", "graph = make()")
    async with desk_in(tmp_path, {"graphs": {"g": "g.py:graph"}}) as desk:
        with pytest.raises(Refused) as refusal:
            await desk.start("g", {})
    assert f"has no {module}.{name}, with langgraph {version('langgraph')}," in str(refusal.value)
    assert "Traceback" not in str(refusal.value)
