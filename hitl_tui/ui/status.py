"""What the bars at the top and the bottom say."""

from pathlib import Path

from rich.text import Text

from hitl_tui.model.text import count, one_line
from hitl_tui.ui.runs_view import activity_line
from hitl_tui.ui.session import Session


def title(session: Session) -> Text:
    name = one_line(Path(session.desk.info.database).name, 16)
    return Text.assemble(("hitl-tui ", "bold"), (f" {name}   ", "dim"))


def tabs(session: Session) -> tuple[str, ...]:
    inbox = session.inbox
    return f"Inbox {inbox.waiting:,}", f"Threads {len(inbox.threads):,}", "Log", "Runs"


def liveness(session: Session) -> Text:
    running = len(session.outbox.activities("running"))
    note = f"{running} running  " if running else "read-only  " * session.desk.info.read_only
    if session.inbox.problem:
        sign = "✗ not live", "bold red"
    else:
        sign = ("◌ reading", "yellow") if session.inbox.loading else ("● live", "green")
    return Text.assemble((note, "cyan"), sign)


def going_on(session: Session) -> Text:
    """Our own latest decision, else what is wrong, else someone else's decision."""
    inbox, outbox = session.inbox, session.outbox
    if ours := outbox.activities("waiting") or outbox.activities("running"):
        activity, key = ours[-1], session.desk.info.keys.get("undo", "u")
        undo = f" · {key} undo" if activity.state == "waiting" else ""
        title = f"{one_line(activity.title, 18)} "
        return Text.assemble(title, activity_line(activity), (undo, "bold yellow"))
    if inbox.deciding and not inbox.problem:
        thread_id, who = next(reversed(inbox.deciding.items()))
        return Text(one_line(f"{who} is deciding {thread_id}"), "cyan")
    rules, key = session.live.rules, session.desk.info.keys.get("backlog", "P")
    if rules.problem and not inbox.problem:
        return Text(one_line(f"Rules have stopped: {rules.problem}"), "red")
    if rules.backlog and not inbox.problem:
        text = f"Rules would decide {count(len(rules.backlog), 'pause')} · "
        return Text.assemble((text, "cyan"), (f"{key} review", "bold yellow"))
    return Text(one_line(inbox.problem or ""), "red")
