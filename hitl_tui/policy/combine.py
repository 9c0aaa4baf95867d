"""From the rulings that apply to what is done: reject beats ask, and ask beats approve."""

from datetime import datetime, timedelta

from hitl_tui.conventions import convention_for
from hitl_tui.model import Decision, Judgement, Pause, Ruling, Rulings

STRENGTH = {"approve": 0, "ask": 1, "reject": 2}


def combine(pause: Pause, rulings: Rulings, since: datetime, now: datetime) -> Judgement:
    """Deadlines count from `since`."""
    waited = (now - since).total_seconds()
    judgement = _at(pause, rulings, waited)
    deadlines = sorted({r.after for each in rulings for r in each if r.after and r.after > waited})
    if judgement.decision or not deadlines:
        return judgement
    judgement = judgement.but(review_at=since + timedelta(seconds=deadlines[0]))
    for deadline in deadlines:
        if then := _at(pause, rulings, deadline).decision:
            return judgement.but(due=since + timedelta(seconds=deadline), due_verb=then.verb)
    return judgement


def _winner(rulings: list[Ruling], waited: float) -> Ruling | None:
    due = [ruling for ruling in rulings if ruling.after <= max(waited, 0)]
    # A guard that cannot be evaluated beats all: nobody knows what it would have said.
    best = max(due, key=lambda ruling: (ruling.is_broken, STRENGTH[ruling.action]), default=None)
    if best and any(r.action == best.action and _sends(r) != _sends(best) for r in due):
        return Ruling(action="ask", by=best.by, message="another would send a different value")
    return best


def _at(pause: Pause, rulings: Rulings, waited: float) -> Judgement:
    winners = [_winner(each, waited) for each in rulings]
    found = [winner for winner in winners if winner]
    asking = [f"{w.by}: {w.message}" if w.message else w.by for w in found if w.action == "ask"]
    first, decision, filled = winners[0], None, {}
    if first and first.action != "ask" and all(w and _same(w, first) for w in winners):
        value = {"value": first.value[0]} if first.value else {}
        fields = first.model_dump(include={"message", "update", "stop"})
        decision = Decision(verb=first.action, **fields, **value)
    elif len(winners) > 1:
        for index, (call, winner) in enumerate(zip(pause.form.calls, winners, strict=True)):
            if winner and winner.action in call.allowed and not any(_sends(winner)):
                filled[index] = winner
        if len(filled) == len(winners):
            convention = convention_for(pause.value, pause.stored.response_schema)
            answer = convention.from_calls([winner.for_call for winner in filled.values()])
            decision = Decision(verb="answer", value=answer)
    unfilled = [r for n, each in enumerate(rulings) if n not in filled for r in each]
    due = [ruling for ruling in unfilled if ruling.after <= max(waited, 0)]
    rejecting = [ruling.by for ruling in due if ruling.action == "reject"]
    rejecting += [f"{r.by}, which might reject it ({r.message})" for r in due if r.may_reject]
    by, rejected_by = (", ".join(dict.fromkeys(x)) for x in ([w.by for w in found], rejecting))
    why = "; ".join(dict.fromkeys(asking))
    return Judgement(decision=decision, by=by, why=why, filled=filled, rejected_by=rejected_by)


def _sends(ruling: Ruling) -> tuple[object, ...]:
    return ruling.value, ruling.update, ruling.stop


def _same(one: Ruling, other: Ruling) -> bool:
    return (one.action, one.message, _sends(one)) == (other.action, other.message, _sends(other))
