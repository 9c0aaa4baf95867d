"""The example graphs in a folder of their own, with runs that keep arriving."""

import asyncio
import itertools
import json
import random
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from hitl_tui.interface import Desk, open_desk
from hitl_tui.model import Refused

FIRST_RUNS, SECONDS_BETWEEN = 8, 9
_INSTALLED = Path(__file__).parents[1] / "examples"
EXAMPLES = _INSTALLED if _INSTALLED.is_dir() else Path(__file__).parents[2] / "graphs"


def set_up(folder: str, db: str | None) -> Desk:
    root = Path(folder)
    for file in EXAMPLES.iterdir():
        if file.suffix in (".py", ".json", ".toml"):
            shutil.copy(file, root)
    desk = open_desk(db or root / "demo.db", config=root / "hitl.toml")
    path, sign = Path(desk.info.database), Path(f"{desk.info.database}.hitl/demo")
    if "://" in desk.info.database:
        raise Refused("The demo runs on a SQLite file.")
    if path.exists() and not sign.exists():
        raise Refused(f"{path} is not a demo's database. The demo would add its runs to it.")
    try:
        path.touch()
        sign.parent.mkdir(exist_ok=True)
        sign.touch()
    except OSError as error:
        raise Refused(f"Cannot create {path}: {error.strerror}.") from None
    return desk


def runs(first_number: int) -> Iterator[tuple[str, str, Any]]:
    """The graph, thread id and input of each run, without end."""
    examples = json.loads((EXAMPLES / "demo.json").read_bytes())
    for number, run in enumerate(itertools.cycle(examples), first_number):
        yield run["graph"], f"{run['thread']}-{number}", run["input"]


async def keep_arriving(desk: Desk) -> None:
    taken = {thread.id for thread in await desk.threads()}
    fresh = (run for run in runs(random.randrange(1000, 9000)) if run[1] not in taken)
    for number, (graph, thread, value) in enumerate(fresh):
        await asyncio.sleep(SECONDS_BETWEEN if number >= FIRST_RUNS else 0)
        await desk.start(graph, value, thread)
