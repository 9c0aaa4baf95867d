"""What to do next after a refusal, in each front end's own words."""

from hitl_tui.model import Code

FOR_COMMANDS: dict[Code, str] = {
    "needs_force": "To go on, add --force.",
    "needs_retry": (
        "Reject it, or use `hitl-tui retry ID`: with --update to edit the state first, --ask-again"
        " to answer anew, and --force if it is unconfirmed."
    ),
    "needs_update": "Give it with --update.",
    "needs_graph": "Say which with --as GRAPH.",
    "takes_no_value": "To edit the state, use approve --update.",
    "cannot_resume": "To end the thread instead, use reject --stop.",
    "no_database": "`hitl-tui run` begins a new file, and `hitl-tui demo` shows examples.",
    "no_thread": "`hitl-tui threads` lists them.",
    "no_pause": "`hitl-tui list` shows what is waiting.",
    "no_checkpoint": "`hitl-tui history` lists the ids of those that it has.",
}
FOR_THE_APP: dict[Code, str] = {
    "needs_force": "Decide it again, to accept that.",
    "needs_retry": "t retries it, T asks again, r rejects it.",
    "cannot_resume": "To end the thread instead, press r and then ctrl+t.",
}


def with_hint(text: str, code: Code, hints: dict[Code, str]) -> str:
    return f"{text} {hints[code]}" if code in hints else text
