"""The dialogs in which the operator adds a rule, or lets rules decide what was waiting."""

from collections.abc import Iterator
from typing import Any

from textual.app import App

from hitl_tui.model import Decision, Refused
from hitl_tui.model.drafts import Draft
from hitl_tui.model.text import count
from hitl_tui.render.lines import BLANK, Line, say
from hitl_tui.render.request import in_brief, judgement_note
from hitl_tui.ui.deciding import propose, review
from hitl_tui.ui.dialogs import Edit, confirm
from hitl_tui.ui.editor import Editing
from hitl_tui.ui.request import Request
from hitl_tui.ui.session import session_of, unsent_key


async def always_approve(app: App[Any], request: Request) -> None:
    session = session_of(app)
    desk, proposal = session.desk, await propose(app, request.pause, Decision(verb="approve"))
    if proposal is None:
        return
    pause = proposal.pause
    state = await request.read_state() if pause.is_about_state else None
    draft = Draft.of(desk.draft_rule(pause, state))
    if not (request.is_seen or await review(app, request, "Draft a rule")):
        return

    def joined(text: str) -> str:
        return " ".join(line.strip() for line in text.splitlines())

    def check(text: str) -> str:
        if not desk.rule_matches(joined(text), pause, state):
            raise Refused("This rule does not match the pause.")
        return "Remove a term to make it wider."

    editing = Editing("Approve when", unsent_key(pause, "rule"), draft, check, str, True, True)
    for when in map(joined, await app.push_screen_wait(Edit("Always approve", editing)) or ()):
        matched = await desk.matched_by(when, session.inbox.pauses())
        waiting = count(len(matched), "waiting pause")
        effect = f"It matches {waiting}, to be approved at once, with no undo."
        effect += f" It is added to {desk.info.file}."
        lines = [*say(when, "green"), BLANK, *say(effect)]
        if await confirm(app, "Add this rule?", lines.copy, "Add the rule"):
            desk.add_rule(when, f"always: {pause.summary[:50]}")
            session.live.rules.release(matched)


async def review_backlog(app: App[Any]) -> None:
    session = session_of(app)
    pauses = session.live.rules.backlog
    if not pauses:
        return session.say("Rules have nothing to decide.", "")

    def lines() -> Iterator[Line]:
        yield from say(
            f"These were waiting in {session.desk.info.database} when the app opened. If that is a"
            " copy, deciding them would repeat what the original has done.",
            "yellow",
        )
        yield BLANK
        for pause in pauses:
            yield from in_brief(pause, f"→ {judgement_note(pause.judgement)}", "cyan")

    title = f"Let rules decide {count(len(pauses), 'pause')}"
    if await confirm(app, f"{title}?", lines, f"{title}, with no undo"):
        session.live.rules.release(pauses)
