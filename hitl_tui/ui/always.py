""" "Always approve this": a rule drafted from a pause, for the operator to confirm."""

from typing import Any

from textual.app import App

from hitl_tui.conventions import is_about_state, summary
from hitl_tui.model import Decision, Refused
from hitl_tui.policy.draft import draft_when
from hitl_tui.render.lines import BLANK, say
from hitl_tui.settings import RuleSettings
from hitl_tui.text import count
from hitl_tui.ui.deciding import choose_graph, preview, review
from hitl_tui.ui.dialogs import Choose, Edit
from hitl_tui.ui.editor import Form
from hitl_tui.ui.request import Request
from hitl_tui.ui.session import draft_key, session_of


async def always_approve(app: App[Any], request: Request) -> None:
    from hitl_tui.policy.rules import Rules
    from hitl_tui.settings.editing import add_rule

    session, pause = session_of(app), request.pause
    desk, settings = session.desk, session.desk.settings
    if not await choose_graph(app, session.thread_of(pause)):
        return
    if preview(session, pause, Decision(verb="approve")).needs_force:
        raise Refused(f"A rule never decides a pause that is {pause.kind}.")
    own_state = await request.read_state() if is_about_state(pause) else None
    draft = draft_when(pause, own_state)
    if not (request.is_seen or await review(app, request, "Draft a rule")):
        return

    def rule_of(when: str) -> RuleSettings:
        when = " ".join(line.strip() for line in when.splitlines())
        return RuleSettings(name=f"always: {summary(pause)[:50]}", when=when, action="approve")

    def check(when: str) -> str:
        rules = Rules([rule_of(when)], None, settings.root)
        can_tell = own_state or not rules.reads_state
        if can_tell and not all(rules.rulings(pause, own_state)):
            raise Refused("This rule does not match the pause.")
        return "Remove a term to make it wider."

    form = Form(
        "Approve when",
        draft_key(pause, "rule"),
        draft,
        check,
        str,
        as_text=True,
        text_only=True,
    )
    for when in await app.push_screen_wait(Edit("Always approve", form)) or ():
        rule = rule_of(when)
        rules = Rules([rule], None, settings.root)
        waiting = [(session.thread_of(item.pause), item.pause) for item in session.inbox.items]
        states = await desk.states(waiting) if rules.reads_state else [None] * len(waiting)
        pairs = zip(waiting, states, strict=True)
        matched = [p for (_, p), state in pairs if all(rules.rulings(p, state))]
        pauses = count(len(matched), "waiting pause")
        effect = f"It matches {pauses}, to be approved at once, with no undo."
        lines = [*say(rule.when, "green"), BLANK, *say(f"{effect} It is added to {settings.file}.")]
        if await app.push_screen_wait(
            Choose("Add this rule?", lines.copy, [("y", "Add the rule")])
        ):
            add_rule(settings, rule)
            session.autopilot.release(matched)
