"""The rules of hitl.toml: CEL expressions over a pause, or over each of its tool calls."""

import logging
import re
from functools import partial
from pathlib import Path
from typing import Any

import cel

from hitl_tui.model import Pause, Refused, Ruling, Rulings, State
from hitl_tui.policy.comparisons import AMBIGUOUS, Comparisons, strict
from hitl_tui.policy.handlers import no_answer
from hitl_tui.settings import RuleSettings

VARIABLES = ("graph", "node", "thread_id", "kind", "value", "state", "tool", "args")
# The library also logs each error that a function raises, which would be printed over the screen.
logging.getLogger("cel").setLevel(logging.CRITICAL)


class Rule:
    def __init__(self, settings: RuleSettings, place: str = "") -> None:
        try:
            self.program = cel.compile(settings.when)
        except ValueError as error:
            cause = str(error).rpartition("ERROR: <input>:")[2].partition("\n")[0]
            raise Refused(f"{place}when is not valid CEL, at {cause}") from None
        # A macro's own variable, as in all(x, ...), is the first of its arguments.
        bound = re.findall(r"\.\w+\(\s*(\w+)\s*,", settings.when)
        types = ("int", "uint", "double", "bool", "string", "bytes", "list", "map", "null_type")
        for name in set(self.program.variables()) - {*VARIABLES, *bound, *types}:
            if not name.startswith("@"):
                known = ", ".join(VARIABLES)
                raise Refused(f"{place}when has no {name} to look at. It has {known}.")
        for name in self.program.functions():
            if name.isidentifier() and name != "inside" and not _is_built_in(name):
                raise Refused(f"{place}when has no function {name}.")
        self.reads_state = "state" in self.program.variables()
        self.program = cel.compile(strict(settings.when, settings.action == "approve"))
        fields = settings.model_dump(include={"action", "message", "after"})
        fields["value"] = [] if settings.value is None else [settings.value]
        self.ruling = Ruling(by=f"rule: {settings.name}", **fields)


def _is_built_in(function: str) -> bool:
    on_time = f"timestamp('2000-01-01T00:00:00Z').{function}()"
    for call in (f"{function}('')", f"''.{function}('')", f"''.{function}()", on_time):
        try:
            cel.evaluate(call)
        except Exception as error:
            if "Undefined" in str(error):
                continue
        return True
    return False


class Rules:
    def __init__(self, settings: list[RuleSettings], file: Path | None, root: Path) -> None:
        self.root = root
        place = (f'{file}, rule {n} ("{rule.name}"): ' for n, rule in enumerate(settings, 1))
        self.rules = [Rule(rule, next(place) if file else "") for rule in settings]
        self.reads_state = any(rule.reads_state for rule in self.rules)
        self.can_reject = any(rule.ruling.action == "reject" for rule in self.rules)

    def inside(self, path: str, folder: str) -> bool:
        """Whether a path is in a folder, after following `..` and links. Both start at the root."""
        found, limit = ((self.root / Path(p).expanduser()).resolve() for p in (path, folder))
        return found.is_relative_to(limit)

    def rulings(
        self, pause: Pause, state: State | None, skipped: list[str] | None = None
    ) -> Rulings:
        """Those that apply, for each call; or for the pause, if it proposes no calls.

        `skipped` is told of each approve rule that was passed over for a value's type or sign.
        """
        variables: dict[str, Any] = {"graph": pause.graph or "", "node": pause.node or ""}
        variables |= {"kind": pause.kind, "thread_id": pause.thread_id, "value": pause.value}
        variables |= {"state": state.values if state else {}}
        blind = next(iter(state.missing.values()), None) if state else None
        subjects = [(call.name, call.args) for call in pause.form.calls] or [("", {})]
        skipped = [] if skipped is None else skipped
        return [
            self._apply(variables | {"tool": t, "args": a}, blind, skipped) for t, a in subjects
        ]

    def _apply(self, variables: Any, blind: str | None, skipped: list[str]) -> list[Ruling]:
        found, comparisons = [], Comparisons()
        context = cel.Context(variables, {"inside": self.inside, **comparisons.functions})
        for rule in self.rules:
            try:
                if blind and rule.reads_state:
                    raise ValueError(f"part of the state cannot be read. {blind}")
                matches = comparisons.evaluate(partial(rule.program.execute, context))
                if matches is True:
                    found.append(rule.ruling)
                elif matches is not False:
                    raise TypeError(f"{AMBIGUOUS}when is neither true nor false")
            except Exception as error:
                cause, is_about_type = _cause_of(error)
                by, message = rule.ruling.by, f"it cannot be evaluated: {cause}"
                if rule.ruling.action != "approve":
                    is_due = rule.ruling.action == "reject" and not rule.ruling.after
                    may_reject = is_about_type and is_due
                    found.append(no_answer(by, message).but(may_reject=may_reject))
                elif is_about_type:
                    skipped.append(f"{by}: {message}")
        return found


def _cause_of(error: Exception) -> tuple[str, bool]:
    """In words, and whether the rule found the value that it looks for, with the wrong type."""
    text = str(error)
    if isinstance(error, KeyError):
        return f"there is no {text}", False
    if AMBIGUOUS in text:
        return text.partition(AMBIGUOUS)[2].partition(". ")[0], True
    return text.partition(". ")[0], text.startswith(("Function 'double'", "Function 'timestamp'"))
