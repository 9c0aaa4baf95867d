"""The main screens of the real app, on the demo's graphs.

`python -m tests.screens` writes them to screenshots/ as pictures, and to tests/ui/snapshots/ as
the text that the tests compare with.
"""

import asyncio
import itertools
import re
import tempfile
from pathlib import Path

from hitl_tui.cli import demo
from hitl_tui.ui.app import HitlApp
from tests.helpers import Operator

ROOT = Path(__file__).parents[1]
SNAPSHOTS = ROOT / "tests/ui/snapshots"
WIDE, SMALL = (124, 30), (80, 24)
# Name, size, the keys that lead there, and what shows that it is ready.
SCREENS = [
    ("inbox", WIDE, "j", "model ✓"),
    ("edit", WIDE, "e down down end left backspace", "→ 31"),
    ("calls", WIDE, "j enter a j", "1 still to decide"),
    ("messages", WIDE, "j ] ]", "→ write_file"),
    ("graph", WIDE, "] ] ]", "● review"),
    ("small", SMALL, "", "assess ✓"),
    ("reject", SMALL, "j j r n o t space y e t", "stops the thread"),
    ("bulk", SMALL, "space space space a", "Not shown in full"),
    ("light", WIDE, "D j j ]", "draft"),
    ("history", WIDE, "a 3 h left", "Changes since step 1"),
]


def steady(text):
    """Without what differs from run to run: ids, times and ages."""
    text = re.sub(
        r"[0-9a-f]{8}-[0-9a-f-]{27}|[0-9a-f]{16}|\d{4}-\d\d-\d\d \S+",
        lambda m: "#" * len(m[0]),
        text,
    )
    return re.sub(r"[ \d]\d[sm] ", " 0s ", text)


async def take():
    with tempfile.TemporaryDirectory() as folder:
        async with demo.set_up(folder, None) as desk:
            desk.settings.operator, desk.settings.undo_seconds = "ada", 0
            for graph, thread, value in itertools.islice(demo.runs(3652), 11):
                await desk.start(graph, value, thread)
            for name, size, keys, ready in SCREENS:
                app = HitlApp(desk)
                async with app.run_test(size=size) as pilot:
                    operator = Operator(app, pilot)
                    await operator.sees("● live", "assess ✓")
                    for key in keys.split():
                        await operator.press(key)
                        await operator.settles()
                    await operator.sees(ready)
                    yield name, operator


async def main():
    async for name, operator in take():
        await operator.pilot.wait_for_scheduled_animations()
        await operator.pilot.pause()
        (SNAPSHOTS / f"{name}.txt").write_text(steady(operator.text), encoding="utf-8")
        svg = operator.app.export_screenshot(title="hitl-tui")
        # Viewers fall back on their own monospace font; the picture needs nothing from the web.
        svg = re.sub(r"@font-face \{.*?\}", "", svg, flags=re.DOTALL)
        (ROOT / f"screenshots/{name}.svg").write_text(svg, encoding="utf-8")


if __name__ == "__main__":
    asyncio.run(main())
