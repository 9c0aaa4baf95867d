"""The "always approve" key: drafting a rule from a pause, trying it out, and adding it."""

from collections.abc import Sequence

from hitl_tui.desk.judge import compiled
from hitl_tui.desk.reading import Reading
from hitl_tui.model import Decision, Pause, Refused, State
from hitl_tui.policy.draft import draft_when
from hitl_tui.settings import RuleSettings


def _rule(when: str, name: str = "new") -> RuleSettings:
    return RuleSettings(name=name, when=when, action="approve")


def draft_rule(desk: Reading, pause: Pause, state: State | None) -> str:
    if desk.preview(pause, Decision(verb="approve")).risk:
        raise Refused(f"A rule never decides a pause that is {pause.kind}.")
    return draft_when(pause, state)


def rule_matches(desk: Reading, when: str, pause: Pause, state: State | None) -> bool:
    """A rule that reads the state counts as matching if no state is given."""
    rules = compiled([_rule(when)], None, desk.settings.root)
    return (rules.reads_state and not state) or all(rules.rulings(pause, state))


async def matched_by(desk: Reading, when: str, pauses: Sequence[Pause]) -> list[Pause]:
    rules = compiled([_rule(when)], None, desk.settings.root)
    states = await desk.states(pauses) if rules.reads_state else [None] * len(pauses)
    return [p for p, state in zip(pauses, states, strict=True) if all(rules.rulings(p, state))]


def add_rule(desk: Reading, when: str, name: str) -> None:
    from hitl_tui.settings import editing  # tomlkit is slow to import.

    editing.add_rule(desk.settings, _rule(when, name))
