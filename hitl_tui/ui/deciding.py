"""From a key to the outbox: asks the operator for each confirmation that a proposal needs."""

from collections.abc import Awaitable, Callable, Iterator, Sequence
from functools import partial
from itertools import chain
from typing import Any, TypeVar

from textual.app import App

from hitl_tui.model import Confirmations, Decision, Pause, Proposal, Refused, Verb
from hitl_tui.model.text import count, one_line
from hitl_tui.render.lines import BLANK, Line, heading, indented, say
from hitl_tui.render.request import in_brief
from hitl_tui.render.values import change_lines, code
from hitl_tui.ui.dialogs import Choose, Dialog, choose, confirm
from hitl_tui.ui.page import Part
from hitl_tui.ui.request import Request
from hitl_tui.ui.review import Review
from hitl_tui.ui.session import Session, session_of

T = TypeVar("T")
DIFFERS = "This differs from what the screen said that the key would do."


async def with_graph(app: App[Any], attempt: Callable[[str | None], Awaitable[T]]) -> T | None:
    """Asks which graph is meant, if the desk cannot tell. None if the operator backs out."""
    try:
        return await attempt(None)
    except Refused as error:
        if error.code != "needs_graph":
            raise
        names = dict(zip("123456789bcdfghi", error.data["names"], strict=False))
    question = "Several graphs fit this thread, and it does not name its own."
    key = await choose(app, "Which graph?", lambda: say(question), [*names.items()])
    return await attempt(names[key]) if key else None


async def propose(app: App[Any], pause: Pause, decision: Decision) -> Proposal | None:
    desk = session_of(app).desk
    return await with_graph(app, lambda graph: desk.propose(pause, decision.but(graph=graph)))


async def review(app: App[Any], request: Request, yes: str) -> bool:
    """Shows a request that has not all been on screen. False if the operator backs out."""
    await request.read()
    title = f"{yes}: {request.pause.thread_id}"
    return bool(await app.push_screen_wait(Review(title, request.parts, yes)))


async def decide(
    app: App[Any], request: Request, decision: Decision, shown: str | None = None
) -> bool:
    """Whether it went into the outbox. `shown` is what the screen said that the key would do."""
    session, confirmed = session_of(app), Confirmations(remember=decision.remember)
    was_seen = request.is_seen  # Asked now, since the screen goes on painting while a graph loads.
    proposal = await propose(app, request.pause, decision)
    if proposal is None:
        return False
    title = f"{decision.verb.title()}: {proposal.pause.summary}"
    could_be_yes = decision.verb != "reject" or decision.has_value or decision.update
    if could_be_yes and not was_seen and not await review(app, request, decision.verb.title()):
        return False
    why = proposal.risk or (DIFFERS if shown not in (None, proposal.says) else "")
    if why or proposal.action.kind == "fork":
        risk = [*say(why, "yellow"), BLANK] if why else []
        lines = [*risk, *say(proposal.warning or proposal.sentence)]
        if not await confirm(app, title, lines.copy, "Go ahead"):
            return False
        confirmed = confirmed.but(force=bool(proposal.risk))
    if proposal.changed:
        changed = proposal.changed.changes
        intro = "The last answer was not used, because the request had changed when the node ran:"
        choices = [
            ("1", "Send, if it is still exactly as shown"),
            ("2", "Send anyway, even if these fields differ again"),
            ("3", "Send anyway, and always ignore these fields at this node"),
        ]
        key = await choose(
            app, title, lambda: (*say(intro), BLANK, *change_lines(changed)), choices
        )
        if key is None:
            return False
        ignore = [change.field for change in changed if key != "1"]
        confirmed = confirmed.but(ignore=ignore, remember=confirmed.remember or key == "3")
    session.outbox.send(title, [proposal], confirmed)
    return True


async def pick_value(app: App[Any], pause: Pause, verb: Verb) -> str | None:
    """The JSON that was picked, or an empty text for another value. None to back out."""
    found = await session_of(app).desk.evidence(pause)
    texts = dict(zip("123456789", found.candidates, strict=False))
    if not texts:
        return ""
    choices = [(key, f"{one_line(t, 50)}  ({found.candidates[t]})") for key, t in texts.items()]
    title = f"Which value means {'yes' if verb == 'approve' else 'no'}? {pause.summary}"
    lines = [*(code(found.code, "python") if found.code else say("Its code is not known.", "dim"))]
    key = await choose(app, title, lines.copy, [*choices, ("e", "Another value")])
    return key and texts.get(key, "")


async def ask_for_no(app: App[Any], pause: Pause, refusal: Refused) -> str | None:
    """Where no is not known: "v" to give it, "s" to stop, or "S" to stop and remember that."""
    what = "Write the state edit" if refusal.code == "needs_update" else "Send the value"
    choices = [
        ("v", f"{what} that means no"),
        ("s", "Stop the thread"),
        ("S", "Stop the thread, and do so at this node from now on"),
    ]
    note = "Stopping ends all the thread's pauses, and skips the graph's own rejection branch."
    lines = [*say(str(refusal)), BLANK, *say(note, "yellow")]
    key: str | None = await choose(app, f"Reject: {pause.summary}", lines.copy, choices)
    return key


async def decide_all(app: App[Any], pauses: Sequence[Pause], decision: Decision) -> bool:
    session = session_of(app)
    proposals, skipped = await session.desk.propose_all(pauses, decision)
    title = f"{decision.verb.title()} {count(len(proposals), 'pause')}"

    def above() -> Iterator[Line]:
        for warning in dict.fromkeys(each.warning for each in proposals if each.warning):
            yield from (*say(warning, "yellow"), BLANK)
        if skipped and proposals:
            yield from say(f"{len(skipped):,} more will be left waiting; see below.", "yellow")
            yield BLANK

    def below() -> Iterator[Line]:
        if skipped:
            yield from heading("Left waiting")
        for pause, refusal in skipped:
            yield from in_brief(pause, refusal.detail, "yellow")

    def briefly() -> Iterator[Line]:
        each = (in_brief(proposal.pause, proposal.says, "green") for proposal in proposals)
        return chain(above(), chain.from_iterable(each), below())

    if decision.verb == "reject" or not proposals:
        dialog: Dialog[Any] = Choose(title, briefly, [("y", title)] if proposals else [])
    else:
        parts = [Part(above), *await _in_full(session, proposals), Part(below)]
        dialog = Review(title, parts, title, count(len(proposals), "pause"))
    if not await app.push_screen_wait(dialog):
        return False
    session.outbox.send(title, proposals)
    return True


async def _in_full(session: Session, proposals: Sequence[Proposal]) -> list[Part]:
    """A part for each proposal: its whole request, and what it is sent."""
    pauses = [each.pause for each in proposals if each.pause.is_about_state]
    states = await session.desk.states(pauses) if pauses else []
    state_of = {pause.id: state for pause, state in zip(pauses, states, strict=True)}

    def lines(proposal: Proposal) -> Iterator[Line]:
        pause, request = proposal.pause, Request(session, proposal.pause)
        if pause.id in state_of:
            request.keep_state(state_of[pause.id])
        yield from say(one_line(f"{pause.graph} · {pause.thread_id}"), "blue")
        whole = (line for part in request.parts for line in part.lines())
        yield from indented(line for line in whole if line != BLANK)
        yield from indented(say(f"→ {proposal.says}", "green"))

    return [Part(partial(lines, each), each.pause.id) for each in proposals]
