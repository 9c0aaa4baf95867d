"""Starts the child in the project's interpreter, where hitl-tui need not be installed."""

import importlib.util
import sys
from pathlib import Path


def boot() -> None:
    # By its path, because our site-packages on sys.path would shadow the project's own versions.
    package = Path(__file__).parents[2] / "__init__.py"
    spec = importlib.util.spec_from_file_location("hitl_tui", package)
    assert spec and spec.loader
    sys.modules["hitl_tui"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules["hitl_tui"])

    requirements = importlib.import_module("hitl_tui.runners.python.requirements")
    try:
        requirements.check()
        importlib.import_module("hitl_tui.runners.python.main").serve()
    except requirements.Unsupported as error:
        print(error, file=sys.__stderr__, flush=True)
        sys.exit(78)  # The desk knows this status as UNSUPPORTED.


if __name__ == "__main__":
    boot()
