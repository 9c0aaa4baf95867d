"""The review desk for paused LangGraph runs. docs/python.md describes these names."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from hitl_tui.authoring import Rejected, request_approval
    from hitl_tui.interface import Desk, open_desk, watch
    from hitl_tui.model import Checkpoint, Decision, Entry, Pause, Proposal, Refused, Result, Stale
    from hitl_tui.policy.handlers import Handler, answer, approve, ask, calls_of, reject, retry

__all__ = ["Desk", "Rejected", "open_desk", "request_approval", "watch"]
__all__ += ["Checkpoint", "Decision", "Entry", "Pause", "Proposal", "Refused", "Result", "Stale"]
__all__ += ["Handler", "answer", "approve", "ask", "calls_of", "reject", "retry"]


def __getattr__(name: str) -> Any:
    """On first use, lightest module first: the command line and the child import this package."""
    homes = ("model", "policy.handlers", "interface")
    for home in ("authoring",) if name in ("Rejected", "request_approval") else homes:
        if name in __all__ and hasattr(module := importlib.import_module(f"hitl_tui.{home}"), name):
            return getattr(module, name)
    raise AttributeError(f"module 'hitl_tui' has no attribute {name!r}")
