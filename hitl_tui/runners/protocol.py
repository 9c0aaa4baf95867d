"""What the desk asks of a runner, and what a runner reports back."""

from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager
from typing import Any, Literal, NamedTuple, Protocol

from hitl_tui.model import Action, Code, Detail, Model, Refused, StoredPause, Tell

Reason = Literal["refused", "stale", "changed", "not delivered", "collided", "unconfirmed"]


class Abilities(Model):
    """What a runner can do. The desk goes by these, and so does the conformance suite."""

    is_javascript: bool = False
    # Our guards are inside the run. So an answer reaches only the payload that was shown, no other
    # pause's node runs, and a crash of the run is noticed.
    is_guarded: bool = True
    has_checkpoints: bool = True  # A thread can be forked, and its state edited.
    rebuilds_state: bool = False  # It can work out the `rebuildable` fields of a State.
    reports_breakpoints: bool = False  # A step that has not started is always a breakpoint.


class GraphInfo(Model):
    """What the desk knows of a graph without running it. A nested node is `outer/inner`."""

    abilities: Abilities = Abilities()
    runs_on: str = ""
    nodes: frozenset[str] = frozenset()
    channels: frozenset[str] = frozenset()
    reducers: frozenset[str] = frozenset()  # Channels that combine a write with what they hold.
    before: frozenset[str] = frozenset()  # The nodes of `interrupt_before`.
    after: frozenset[str] = frozenset()
    empty_nodes: frozenset[str] = frozenset()  # Those that do nothing, and only mark a place.
    tool_nodes: frozenset[str] = frozenset()
    asks_first: frozenset[str] = frozenset()  # Tool nodes, and `node/tool`s, that always ask first.
    encrypts: bool = False
    own_database: str | None = None
    problem: str | None = None  # Why it does not load.


class Shown(Model):
    """The payload that an answer was given to."""

    task_id: str
    slot: int  # Which of the task's questions it is, counted from 0.
    value: Any
    ignore: list[str] = []


class Job(Model):
    """One action on one thread, with what the guards need to know."""

    graph: str
    thread_id: str
    action: Action
    by: str = ""
    head: str | None = None  # The thread's latest checkpoint, when the desk looked.
    pause: StoredPause | None = None
    is_breakpoint: bool = False
    is_one_step: bool = False  # The run stops again before its next step.
    held: set[str] = set()  # The keys of the other pauses' tasks, which must not run.
    unrouted: set[str] = set()  # The ids of the tasks whose router raised.
    shown: list[Shown] = []
    is_gate: bool = False  # The node must ask before it does anything else.
    repeats_payload: bool = False  # The answer holds the payload's `args` or `value`.
    detail: Detail = "remarks"


class Ending(Model):
    """Why a guard, or the runner, ended a run early."""

    reason: Reason
    detail: str
    code: Code = "other"


class Report(Model):
    """What a runner saw of a run. `desk/outcome.py` works out the outcome from it."""

    ran: list[str] = []
    has_begun: bool = True  # Some node has started.
    delivered: bool = False  # The decision reached its node.
    halted: bool = False  # The node got past its question unanswered, so nothing after it ran.
    is_cancelled: bool = False
    ending: Ending | None = None
    loss: str = ""  # How a node's result was lost, if one was.
    error: str = ""  # What the graph raised.
    is_bad_value: bool = False  # The error is LangGraph's refusal of the resume value.
    closing_error: str = ""  # What the graph's factory raised after the run.
    traceback: str = ""


class Prepared(NamedTuple):
    run: Callable[[int, Tell], Awaitable[Report]]  # It takes the journal entry's id.
    process: str = ""  # Which process will run the job, in words.


class Runner(Protocol):
    """Any call may raise Refused. A method that has a body here need not be overridden."""

    abilities: Abilities

    async def load(self, graph: str) -> GraphInfo: ...

    def prepared(self, job: Job, lease: str) -> AbstractAsyncContextManager[Prepared]:
        """Checks all that can be checked without running, and gives the call that runs the job."""

    async def cancel(self, thread_id: str) -> None: ...

    async def edges(self, graph: str) -> list[tuple[str, str, bool]]:
        """Each has its source, its target, and whether a router chooses it."""

    async def input_schema(self, graph: str) -> Any: ...

    async def code_of(self, graph: str, where: str) -> str:
        """The code of a node."""
        return ""

    async def test_guards(self) -> None:
        """Refuses if the guards do not work with the project's LangGraph."""
        return

    async def check_needs(self, graph: str, threads: dict[str, Any]) -> None:
        """Refuses if a run on these threads, or on an unknown one, would lack what it needs.

        `threads` gives the metadata of each, as it is shown, by its id.
        """
        return

    async def rebuild(self, graph: str, where: dict[str, str], keys: list[str]) -> dict[str, Any]:
        return {}

    async def unlock(self, graph: str, type_: str, data: bytes) -> bytes | None:
        """A stored value as plain msgpack, if this graph's serializer can read it."""
        return None

    async def seal(self, graph: str, value: Any) -> tuple[str, str]:
        """A value's type and data, in base64, as the serializer of a graph that encrypts has it."""
        raise Refused(f"The runner of {graph} cannot encrypt.")


class RemoteRunner(Runner, Protocol):
    """A runner that has graphs of its own, in place of those in the settings."""

    async def graph_names(self) -> list[str]: ...


class GraphSpec(Model):
    path: str
    store: str | None = None
    context: dict[str, Any] | str | None = None
    configurable: dict[str, Any] | str | None = None
    metadata: dict[str, Any] | None = None
    tags: list[str] | None = None
    interrupt_before: list[str] = []
    interrupt_after: list[str] = []
    secrets: list[str] = []  # The keys of `configurable` and `metadata` that are never stored.
    recursion_limit: int | None = None
    headers: dict[str, str] = {}
    resume: str = "state"


class Project(Model):
    root: str
    db: str
    driver: str | None  # See `Backend.drivers`.
    graph_class: str  # For a Python child: the `module:Class` that loads each graph.
    graphs: dict[str, GraphSpec]
    dependencies: list[str] = []
    store: dict[str, Any] | None = None
    checkpointer: dict[str, Any] | None = None
