"""The runners on this machine: one child process each for Python, JavaScript and AG-UI."""

import re
import shutil
import sys
from collections.abc import Mapping
from pathlib import Path

from hitl_tui.model import Refused
from hitl_tui.runners.child import ChildRunner, Program
from hitl_tui.runners.protocol import Abilities
from hitl_tui.settings import Settings

HERE = Path(__file__).parent
BOOT = ["-P", str(HERE / "python/boot.py")]
JAVASCRIPT_SPEC = re.compile(r"\.[cm]?[jt]sx?:[\w$]+$")
PYTHON = Program(
    lambda settings: [str(settings.python), *BOOT],
    Abilities(rebuilds_state=True),
    graph_class="hitl_tui.runners.python.loading:Graph",
)
NODE = Program(
    lambda _: ["node", str(HERE / "node/main.mjs")], Abilities(is_javascript=True), "JavaScript"
)
AG_UI = Program(
    lambda _: [sys.executable, *BOOT],
    Abilities(is_guarded=False, has_checkpoints=False, rebuilds_state=True),
    "AG-UI",
    "hitl_tui.runners.ag_ui.graph:EndpointGraph",
)


class LocalRunners:
    def __init__(self, settings: Settings, address: str, drivers: Mapping[str, str]) -> None:
        self._settings = settings
        self.all = [ChildRunner(p, settings, address, drivers) for p in (PYTHON, NODE, AG_UI)]
        self.python, self._node, self._ag_ui = self.all

    def of(self, graph: str) -> ChildRunner:
        path = getattr(self._settings.graphs.get(graph), "path", None) or ""
        if path.startswith(("http://", "https://")):
            return self._ag_ui
        if not JAVASCRIPT_SPEC.search(path):
            return self.python
        if not shutil.which("node"):
            raise Refused(
                "Node is not on the PATH. Install version 20 or later, as with"
                " `brew install node` or `apt install nodejs`."
            )
        return self._node
