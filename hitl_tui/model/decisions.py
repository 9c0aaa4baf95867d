"""What a person, a rule or a handler wants done, and the action that this turns into."""

from copy import deepcopy
from datetime import datetime
from typing import Any, Literal, Self

from hitl_tui.model.base import Model
from hitl_tui.model.forms import CallDecision

ActionKind = Literal[
    "start", "resume", "continue", "stop", "refuse tools", "ask again", "fork", "reopen"
]
Verb = Literal["approve", "reject", "answer", "retry"]


class Confirmations(Model):
    """What only a person may add to a decision."""

    force: bool = False  # Accept the proposal's risk.
    ignore: list[str] = []  # Payload fields that may differ when the node asks again.
    remember: bool = False  # Write the value, or the ignored fields, to hitl.toml.


class Decision(Confirmations):
    verb: Verb
    value: Any = None
    has_value: bool = False  # Set by giving `value`, since null is a value too.
    message: str = ""
    update: dict[str, Any] | None = None
    ask_again: bool = False
    stop: bool = False  # Reject by ending the thread, even where the graph has a "no".
    graph: str | None = None  # The choice, where several graphs fit the thread.

    def __init__(self, **fields: Any) -> None:
        # The values are copied, as the caller may go on to change its own.
        super().__init__(**{"has_value": "value" in fields, **deepcopy(fields)})

    def model_copy(self, *, update: Any = None, deep: bool = False) -> Self:
        given = {"has_value": True} if "value" in (update or ()) else {}
        return super().model_copy(update=given | deepcopy(dict(update or {})), deep=deep)


class Actor(Model):
    """Who decides: a person, or the rules and handlers that `name` lists."""

    name: str
    version: int | None = None  # For rules, that of the settings under which they decided.


class Action(Model):
    """What the runner does."""

    kind: ActionKind
    value: Any = None
    update: dict[str, Any] | None = None
    message: str = ""
    checkpoint_id: str | None = None  # Where a fork starts.
    tasks: list[str] = []  # The keys of the tasks whose tool calls are refused.


class Ruling(Model):
    """What one rule or handler says about a pause, or about one of its tool calls."""

    action: Literal["approve", "reject", "ask"]
    by: str = ""
    message: str = ""
    value: list[Any] = []  # The resume value, if there is one. In a list, as null is a value.
    update: dict[str, Any] | None = None  # A handler's edit of the state.
    stop: bool = False
    after: float = 0  # It applies once the pause has waited this many seconds.
    is_broken: bool = False  # The rule could not be evaluated, or the handler gave no answer.
    may_reject: bool = False  # It is broken, and might otherwise have rejected.

    @property
    def for_call(self) -> CallDecision:
        is_no = self.action == "reject"
        return CallDecision("reject", message=self.message) if is_no else CallDecision("approve")


Rulings = list[list[Ruling]]  # A list for each tool call; or just one, if the pause has no calls.


class Judgement(Model):
    """All the rulings on a pause, combined."""

    decision: Decision | None = None  # None leaves the pause to a person.
    by: str = ""
    why: str = ""  # Why it is left, if there is more to say than "nothing matched".
    filled: dict[int, Ruling] = {}  # The calls of a batch that need no person, by their index.
    due: datetime | None = None  # When a deadline will decide it.
    due_verb: str = ""
    review_at: datetime | None = None  # When it has to be judged again.
    rejected_by: str = ""  # The rules that reject the pause, or a call that is not in `filled`.
    version: int = -1  # The version of the settings and code that it was made under.
