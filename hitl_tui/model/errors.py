"""A refusal's message names its cause. `render/hints.py` adds what to do next, by its code."""

from typing import Any, Literal

Code = Literal[
    "other",
    "needs_force",  # There is a risk that only a person may accept.
    "needs_value",  # It is not known which value means yes, or which means no.
    "needs_update",  # Yes and no are state edits here, and the edit is not known.
    "needs_retry",  # The pause is failed or unconfirmed, so it takes no answer.
    "needs_graph",  # Several graphs fit the thread. `data["names"]` lists them.
    "bad_value",  # The graph would not take the value. `data["problem"]` says why.
    "takes_no_value",
    "cannot_resume",  # The run cannot go on from here, though its thread can be stopped.
    "no_database",
    "no_thread",
    "no_pause",
    "no_checkpoint",
]
NOT_KNOWN: tuple[Code, ...] = ("needs_value", "needs_update")  # A front end then asks.


class Refused(Exception):
    """Nothing was sent."""

    def __init__(self, message: str, code: Code = "other", **data: Any) -> None:
        super().__init__(message)
        self.code, self.data = code, data


class Stale(Refused):
    """The pause is no longer what was shown."""
