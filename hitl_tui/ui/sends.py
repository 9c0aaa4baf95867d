"""The exact value that each key will send, always in view."""

from collections.abc import Iterator

from rich.text import Text
from textual.geometry import Region, Size
from textual.strip import Strip

from hitl_tui.model import Decision, Pause, Refused
from hitl_tui.model.errors import NOT_KNOWN
from hitl_tui.model.text import one_line
from hitl_tui.render.lines import Line, say, wrap
from hitl_tui.ui.drawn import Drawn
from hitl_tui.ui.session import READ_ONLY, Session, session_of

KEYS = {"approve": "a", "reject": "r", "retry": "t", "ask_again": "T", "pick": "enter"}
CUT, ASKS_FIRST = "… whole in Raw", " (to confirm)"


def plans(session: Session, pause: Pause) -> Iterator[tuple[str, Text]]:
    for verb in ("retry" if "retry" in pause.decisions else "approve", "reject"):
        try:
            plan = session.desk.preview(pause, Decision(verb=verb, message="…"))
            says = plan.says + ASKS_FIRST * bool(plan.risk)
            yield verb, Text(says, "" if plan.words else "green" if verb == "approve" else "red")
        except Refused as error:
            how = "edit" if error.code == "needs_update" else "value"
            what = f"which {how} means {'no, or to stop' if verb == 'reject' else 'yes'}"
            what = what if pause.form.is_plain or verb == "reject" else "for the answer"
            asks = error.code in NOT_KNOWN
            yield verb, Text(f"asks {what}", "yellow") if asks else Text(str(error), "dim")


class Sends(Drawn):
    def __init__(self) -> None:
        super().__init__()
        self._pause: Pause | None = None
        self.plans: list[tuple[str, Text]] = []
        self._rows: list[Text] = []
        self._hint, self._size_of_rows = "", Size()

    def show(self, pause: Pause | None) -> None:
        self._pause, self.plans = pause, [*plans(session_of(self), pause)] if pause else []
        self._lay_out()

    def says(self, verb: str) -> str:
        """What this bar says that a key will do."""
        return dict(self.plans).get(verb, Text()).plain.removesuffix(ASKS_FIRST)

    def _lay_out(self) -> None:
        self._size_of_rows = self.size
        rows, hint = self._rows_and_hint(self._pause) if self._pause else ([], "")
        if (rows, hint) != (self._rows, self._hint):
            self._rows, self._hint, self.border_title = rows, hint, Text(hint)

    def render_lines(self, crop: Region) -> list[Strip]:
        # A widget that was hidden gets its size back without a Resize event.
        if self.size != self._size_of_rows:
            self._lay_out()
        return super().render_lines(crop)

    def _rows_and_hint(self, pause: Pause) -> tuple[list[Text], str]:
        session, console = session_of(self), self.app.console
        info, (width, height) = session.desk.info, self.size
        keys, rows = KEYS | info.keys, list[Text]()
        if info.read_only or not info.graphs:
            why = READ_ONLY if info.read_only else "To decide, name the graph in hitl.toml."
            rows, hint = wrap(next(say(f"Browsing only. {why}", "dim")), width, console), ""
        else:
            for number, (verb, says) in enumerate(self.plans):
                lead = Text.assemble((keys[verb], "bold blue"), (f" {verb:8}", "dim"))
                wrapped = wrap(Line(Text(one_line(says.plain), says.style), lead), width, console)
                room = max(height - len(rows) if number else (height + 1) // 2, 1)
                if len(wrapped) > room or len(says) > 400:
                    wrapped = wrapped[:room]
                    wrapped[-1].truncate(max(width - len(CUT), 0))
                    wrapped[-1].append(CUT, "dim")
                rows += wrapped
            hint = f"{keys['ask_again']} asks again" if "retry" in pause.decisions else ""
            if pause.kind == "question" and pause.form.calls:
                hint = f"{keys['pick']}: call by call"
        return rows, hint

    def line(self, y: int, width: int) -> Text:
        return self._rows[y] if y < len(self._rows) else Text()
