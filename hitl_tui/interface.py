"""The desk's interface, which is all that a front end knows.

The data in every argument and reply is frozen, and can be written as JSON. A callback stands for a
stream of such data. Any call may raise Refused, which means that nothing was sent.
"""

from collections.abc import AsyncIterator, Mapping, Sequence, Set
from os import PathLike
from typing import Any, Protocol, Self

from hitl_tui import model as m
from hitl_tui.model.drafts import Draft
from hitl_tui.policy.handlers import Handler


class Inbox(Protocol):
    """The threads and their pauses, kept in memory and up to date."""

    threads: dict[str, m.Thread]
    waiting: int
    loading: bool
    was_loaded: bool
    problem: str | None  # Why it is not live.
    deciding: dict[str, str]  # Who is deciding which thread right now.

    def pauses(self, query: str = "") -> list[m.Pause]: ...
    def pauses_of(self, thread_id: str) -> list[m.Pause]: ...
    def find_threads(self, query: str) -> list[m.Thread]: ...
    async def log(self, query: str) -> list[m.Entry]: ...
    def take_arrivals(self) -> int:
        """How many pauses have come since the last call."""


class Outbox(Protocol):
    """A decision waits here for `undo_seconds`. Until then it is neither recorded nor sent."""

    @property
    def taken(self) -> Set[str]:
        """The ids of the pauses that have been decided here."""

    def activities(self, state: str | None = None) -> list[m.Activity]: ...
    def send(
        self, title: str, proposals: Sequence[m.Proposal], confirmed: m.Confirmations | None = None
    ) -> None: ...
    def fork(self, title: str, fork: m.ForkProposal) -> None: ...
    def start(self, graph: str, value: Any, thread_id: str) -> None: ...
    def undo(self, id: int | None = None) -> m.Activity | None:
        """Takes back this activity, or the latest, if it has not been sent yet."""

    async def cancel(self, id: int) -> None: ...
    def hold(self) -> None:
        """Sends nothing more until `release`."""

    def release(self, at_once: bool) -> None: ...
    async def close(self) -> None:
        """Takes back what is still in its undo time, and waits for the rest."""


class LiveRules(Protocol):
    problem: str | None  # Why the rules have stopped.
    backlog: list[m.Pause]  # Those that rules would decide, but that were waiting at the start.

    def release(self, pauses: Sequence[m.Pause]) -> None:
        """Lets the rules decide these pauses of the backlog."""


class Live(Protocol):
    """A desk that keeps watching, for as long as `run` runs."""

    @property
    def inbox(self) -> Inbox: ...
    @property
    def outbox(self) -> Outbox: ...
    @property
    def rules(self) -> LiveRules: ...
    async def run(self) -> None: ...


class Desk(Protocol):
    """Use it with `async with`. Leaving waits for the runs in flight."""

    async def __aenter__(self) -> Self: ...
    async def __aexit__(self, *error: object) -> None: ...
    @property
    def info(self) -> m.DeskInfo: ...
    async def check(self, handlers: bool = True) -> None:
        """Refuses if the database cannot be read, or if a handler does not import."""

    def examine(self) -> AsyncIterator[m.Finding]: ...
    def warm_up(self) -> None:
        """Starts the runners, so that the first decision does not wait for them."""

    async def load_graphs(self, anew: bool = False) -> list[str]:
        """Gives the reason for each graph that does not load."""

    # Looking.
    async def pauses(self, archived: bool = False, query: str = "") -> list[m.Pause]: ...
    async def find(self, pause_id: str, judged: bool = False) -> m.Pause: ...
    async def thread_id_of(self, pause_id: str) -> str: ...
    async def threads(self) -> list[m.Thread]: ...
    async def thread(self, thread_id: str) -> m.Thread: ...
    async def history(
        self, thread_id: str, subgraphs: bool = False, last: int = -1
    ) -> m.History: ...
    async def state(self, thread: m.Thread | str, checkpoint_id: str | None = None) -> m.State: ...
    async def states(self, pauses: Sequence[m.Pause]) -> list[m.State]: ...
    async def log(self, thread_id: str | None = None, query: str = "") -> list[m.Entry]: ...
    async def edges(self, graph: str | None) -> list[tuple[str, str, bool]]: ...
    async def payload_change(self, pause: m.Pause) -> m.PayloadChange | None: ...
    async def traceback(self, pause: m.Pause) -> str: ...
    async def evidence(self, pause: m.Pause) -> m.Evidence:
        """What may tell which value means yes: the node's past answers, and its code."""

    # Putting an answer together.
    def draft(self, pause: m.Pause, verb: m.Verb) -> Draft: ...
    async def state_draft(
        self, thread_id: str, checkpoint: str | None, graph: str | None
    ) -> Draft: ...
    async def update_draft(self, pause: m.Pause) -> Draft:
        """A state edit with a blank for each field that is still unset."""

    async def input_draft(self, graph: str) -> Draft: ...
    def value_for(self, pause: m.Pause, given: str | list[m.CallDecision] | dict[str, Any]) -> Any:
        """The resume value for plain text, for a decision on each call, or for a form's fields."""

    def check_arguments(self, call: m.Call, args: Any) -> None: ...

    # Deciding.
    def preview(self, pause: m.Pause, decision: m.Decision) -> m.Proposal:
        """For display while the operator looks or types. It reads nothing, and loads no code."""

    async def explain(self, pause: m.Pause, decision: m.Decision) -> m.Proposal:
        """As `propose`, but it needs neither the graph's code nor the right to decide."""

    async def propose(self, pause: m.Pause | str, decision: m.Decision) -> m.Proposal: ...
    async def propose_all(self, pauses: Sequence[m.Pause], decision: m.Decision) -> m.Proposals:
        """The proposals that need no confirmation, and a refusal for each of the other pauses."""

    async def propose_fork(
        self, thread: m.Thread, checkpoint_id: str, update: Any = None, graph: str | None = None
    ) -> m.ForkProposal: ...
    async def commit(
        self,
        proposal: m.Proposal | m.ForkProposal,
        actor: m.Actor | None = None,
        confirmations: m.Confirmations | None = None,
        listener: m.Listener = m.NOBODY,
    ) -> m.Result:
        """The actor is by default the operator, and the confirmations are the decision's own."""

    async def commit_all(
        self, proposals: Sequence[m.Proposal], report: m.OnResult, listener: m.Listener = m.NOBODY
    ) -> None: ...
    async def decide(
        self, pause: m.Pause | str, decision: m.Decision, listener: m.Listener = m.NOBODY
    ) -> m.Result:
        """Proposes and commits in one turn on the thread."""

    async def start(
        self,
        graph: str,
        value: Any,
        thread_id: str | None = None,
        listener: m.Listener = m.NOBODY,
        *,
        handlers: Sequence[Handler] = (),
    ) -> m.Result:
        """Runs until the graph ends, or pauses on something that rules and handlers leave open."""

    async def archive(self, pauses: Sequence[m.Pause], archived: bool = True) -> None: ...

    # Rules, and watching.
    def draft_rule(self, pause: m.Pause, state: m.State | None) -> str: ...
    def rule_matches(self, when: str, pause: m.Pause, state: m.State | None) -> bool: ...
    async def matched_by(self, when: str, pauses: Sequence[m.Pause]) -> list[m.Pause]: ...
    def add_rule(self, when: str, name: str) -> None: ...
    async def dry_run(self) -> tuple[list[m.Pause], list[tuple[m.Entry, m.Judgement]]]:
        """What the rules make of the pauses now, and would have made of people's past decisions."""

    def live(self, tell: m.OnNews) -> Live: ...
    async def automate(self, tell: m.OnNews, once: bool) -> str | None:
        """Applies rules and notifies, with no person. Gives the problem that it ended with."""

    def arrivals(self) -> AsyncIterator[m.Pause]: ...


def open_desk(
    db: str | PathLike[str] | None = None,
    *,
    server: str | None = None,
    graphs: Mapping[str, str] | Sequence[str] = (),
    config: str | PathLike[str] | None = None,
    python: str | None = None,
    handlers: Sequence[Handler] = (),
    read_only: bool = False,
) -> Desk:
    """Whatever is not given is found as the command line finds it."""
    from hitl_tui import settings
    from hitl_tui.local import LocalDesk

    found = settings.load(
        db=db, server=server, graphs=graphs, config=config, python=python, read_only=read_only
    )
    return LocalDesk(found, handlers)


def watch(desk: Desk) -> AsyncIterator[m.Pause]:
    """Each pause once: those that are waiting, and then new ones as they come."""
    return desk.arrivals()
