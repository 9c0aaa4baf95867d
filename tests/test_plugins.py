"""Another package can add a backend and a convention, with no change to hitl-tui."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.helpers import hitl, hitl_json
from tests.runners.test_loading import write

OUTSIDE = Path(__file__).with_name("outside")


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    site = tmp_path_factory.mktemp("site")
    options = "--quiet", "--no-deps", "--no-index", "--no-build-isolation", "--target", site
    subprocess.run([sys.executable, "-m", "pip", "install", *options, OUTSIDE], check=True)
    return site


def test_an_outside_backend_and_convention_are_used(installed, tmp_path):
    (tmp_path / "tenants").mkdir()
    ask = "lambda state: {'item': interrupt({'sign_off': state['item']})}"
    write(tmp_path, "g.py", f"graph = make(node={ask})")
    (tmp_path / "hitl.toml").write_text('db = "tenant://acme"\n[graphs.g]\npath = "g.py:graph"')
    there = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(installed)}}

    started = hitl("run", "g", "--thread", "t", "--input", '{"item": "Q3\\u001b[2J"}', **there)
    assert "asks: Sign off Q3\\u001b[2J" in started.stdout
    [pause] = hitl_json("list", **there)
    hitl("reject", pause["id"], "-m", "too high", **there)
    assert hitl_json("state", "t", **there) == {"item": {"signed": False, "why": "too high"}}
    assert (tmp_path / "tenants/acme.db.hitl/journal.db").exists()
    assert "tenant:// is not supported" in hitl("list", cwd=tmp_path, status=2).stderr


CONVENTION = """
from hitl_tui.conventions.base import Convention
class Thing(Convention):
    fits = classmethod(lambda cls, value, schema: True)
"""
BACKEND = "from hitl_tui.backends.base import Backend\nclass Thing(Backend):\n"


@pytest.mark.parametrize(
    ("group", "code", "cause"),
    [
        ("conventions", "import nowhere", "fails in its import: ModuleNotFoundError"),
        ("conventions", "class Thing: pass", "must subclass Convention"),
        ("conventions", CONVENTION.replace("fits", "fit"), "fails in fits"),
        ("conventions", CONVENTION.replace("classmethod", ""), "fails in fits: TypeError"),
        ("conventions", CONVENTION + "    def summary(self): pass", "summary: .*gave a NoneType"),
        ("conventions", CONVENTION + "    def reject(self, m): return False", "reject: .*a bool"),
        ("backends", BACKEND + "    def address_of(self, given, folder): pass", "in address_of"),
        ("backends", BACKEND + "    address_of = staticmethod(lambda *_: 'x')", "a constructor"),
    ],
)
async def test_a_faulty_plugin_is_named_and_nothing_is_sent(case, tmp_path, group, code, cause):
    (record := tmp_path / "broken-1.dist-info").mkdir()
    (record / "METADATA").write_text("Name: broken\nVersion: 1")
    (record / "entry_points.txt").write_text(f"[hitl_tui.{group}]\nbroken = broken:Thing")
    (tmp_path / "broken.py").write_text(code)
    thread = await case("line").app({"a": ["ask-bool hold the payment?"]})
    command = thread.command("reject", (await thread.pause()).id)
    said = hitl(*command, env=os.environ | {"PYTHONPATH": str(tmp_path)}, status=2).stderr
    assert re.search(rf"The plugin broken \(broken:Thing\) .*{cause}", said)
    assert await thread.log() == []
