"""The manual's examples run, and its links lead somewhere."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import get_args

import pytest

from hitl_tui import settings
from hitl_tui.cli import cli
from hitl_tui.local import LocalDesk
from hitl_tui.model import Code
from hitl_tui.ui.app import HitlApp

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(language, pages=PAGES):
    found = (re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL) for page in pages)
    return [block for page in found for block in page]


@pytest.fixture
def checkout(tmp_path):
    shutil.copytree(
        ROOT / "graphs", tmp_path / "graphs", ignore=shutil.ignore_patterns("*.db*", "node_modules")
    )
    return tmp_path


@pytest.mark.parametrize("code", blocks("python"), ids=lambda code: code.split("\n")[0])
def test_python_examples(code, checkout):
    assert subprocess.run([sys.executable, "-c", code], cwd=checkout).returncode == 0


@pytest.mark.parametrize(
    "toml",
    [b for b in blocks("toml") if not b.startswith("[project")],
    ids=lambda toml: toml.split("\n")[0],
)
async def test_settings_examples(toml, tmp_path):
    (tmp_path / "hitl.toml").write_text(toml)
    assert HitlApp(LocalDesk(settings.load(config=str(tmp_path / "hitl.toml"))))


def test_the_shell_example(checkout):
    [script] = blocks("sh", [ROOT / "docs/graphs.md"])
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    subprocess.run(["sh", "-ec", script], cwd=checkout, check=True, env=os.environ | {"PATH": path})
    assert (checkout / "graphs/scratch/refunds.txt").read_text() == "240 EUR to Zoë\n"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / (file or page.name)
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_the_reference_has_every_command_and_setting():
    reference = (ROOT / "docs/reference.md").read_text()
    assert [name for name in cli.list_commands(None) if f"| `{name}" not in reference] == []
    assert [
        key for key in settings.OwnFile.model_fields if not re.search(rf"`\[*{key}\b", reference)
    ] == []


def test_the_architecture_page_names_what_is_there():
    page = (ROOT / "docs/architecture.md").read_text()
    named = re.findall(r"`([\w/]+(?:/|\.py))(?::(\w+))?`", page)
    assert len(named) > 30
    for path, name in named:
        found = (
            ROOT
            / ("" if path.startswith(("tests", "hitl_tui", "screenshots")) else "hitl_tui")
            / path
        )
        assert found.exists()
        assert not name or re.search(rf"(def|class) {name}\(", found.read_text())


def test_the_python_page_has_every_code_of_a_refusal():
    page = (ROOT / "docs/python.md").read_text()
    assert [code for code in get_args(Code) if f"`{code}`" not in page] == []
