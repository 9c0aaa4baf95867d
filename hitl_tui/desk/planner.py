"""Works out what a decision would do. It reads and writes nothing."""

from functools import cached_property
from typing import Any

from hitl_tui.conventions import convention_for
from hitl_tui.conventions.base import Resume
from hitl_tui.desk.forks import require_checkpoints
from hitl_tui.model import ActionKind
from hitl_tui.model.decisions import Action, Decision
from hitl_tui.model.errors import Refused
from hitl_tui.model.forms import CallDecision
from hitl_tui.model.pauses import DOUBTS, UNCONFIRMED, Pause, Task
from hitl_tui.model.results import Plan
from hitl_tui.model.text import check_value, count, to_json
from hitl_tui.runners.protocol import GraphInfo
from hitl_tui.settings import GraphSettings, NodeSettings

UNSET = NodeSettings()
EDITS = ("approve_update", "reject_update")
WAYS_OF_NO = ("reject", "reject_update", "reject_stops")
NOTHING_MORE = "Nothing more runs, not even a rejection branch of the graph's own."


def _plan(kind: ActionKind, words: str) -> Plan:
    return Plan(action=Action(kind=kind), words=words)


def _with_message(value: Any, message: str) -> Any:
    """The value, with the message put in wherever a text says `{message}`."""
    if isinstance(value, dict):
        return {key: _with_message(item, message) for key, item in value.items()}
    if isinstance(value, list):
        return [_with_message(item, message) for item in value]
    return value.replace("{message}", message) if isinstance(value, str) else value


def _has_null(value: Any) -> bool:
    items = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return value is None or any(map(_has_null, items))


def is_unexplained(pause: Pause) -> bool:
    """Whether the thread stopped between two steps, where no known breakpoint is.

    The application may have given breakpoints at call time, and the next step may have one too.
    """
    return pause.kind == "unfinished" and not (pause.stored.started or pause.stored.ns)


class Planner:
    def __init__(self, pause: Pause, graph: GraphSettings, info: GraphInfo) -> None:
        self.pause, self.stored, self.graph, self.info = pause, pause.stored, graph, info
        self.convention = convention_for(pause.value, pause.stored.response_schema)

    @property
    def _edit_reaches(self) -> bool:
        return not (self.stored.ns or any(task.is_send for task in self.stored.tasks))

    @cached_property
    def _review_node(self) -> str | None:
        """At a stop between two steps, the node that a state edit would be meant for."""
        stored, info = self.stored, self.info
        if self.pause.kind not in ("breakpoint", "unfinished") or stored.started:
            return None
        ahead = [stored.path_to(task.node) for task in stored.tasks]
        nodes = ahead + [path for path in map(stored.path_to, stored.after) if path in info.after]
        edited = [n for n in nodes if self._settings_of(n).model_fields_set & {*EDITS}]
        empty = [node for node in nodes if node in info.empty_nodes]
        declared = [node for node in ahead if node in info.before and self._edit_reaches]
        return next(iter(edited + empty + declared), None)

    @property
    def where(self) -> str:
        """The node whose settings apply."""
        return self._review_node or self.stored.where

    @property
    def node(self) -> NodeSettings:
        return self._settings_of(self.where)

    def _settings_of(self, where: str) -> NodeSettings:
        name = where.rpartition("/")[2] if self.stored.ns else where
        # A nested node goes by its bare name only where no other node has that name.
        is_unique = not any(n != where and n.rpartition("/")[2] == name for n in self.info.nodes)
        nodes = self.graph.nodes
        return nodes.get(where) or (nodes.get(name) if is_unique else None) or UNSET

    @property
    def ignore(self) -> list[str]:
        return self.graph.ignore + self.node.ignore

    def to_remember(self, decision: Decision, ignore: list[str]) -> dict[str, Any]:
        """What the decision adds to this node's settings."""
        ignore = [*dict.fromkeys(self.node.ignore + ignore)] if ignore else []
        values: dict[str, Any] = {"ignore": ignore} if ignore else {}
        verb, given = decision.verb, dict[str, Any]()
        if verb in ("approve", "reject") and decision.has_value:
            given = {verb: decision.value}
        elif verb == "reject" and decision.stop:
            given = {"reject_stops": True}
        elif verb in ("approve", "reject") and decision.update is not None and self._review_node:
            given = {f"{verb}_update": decision.update}
        if _has_null(given):
            raise Refused("TOML has no null, so this cannot be remembered. Nothing was sent.")
        # One way of saying no replaces the others.
        values |= (dict.fromkeys(WAYS_OF_NO) if given and verb == "reject" else {}) | given
        if not values:
            what = "a value, a stop, a state edit at a breakpoint, or a field to ignore"
            raise Refused(f"There is nothing to remember: give {what}.")
        return values

    @property
    def missing_node(self) -> str | None:
        """A subgraph that a node builds as it runs is not known here, so the runner checks it."""
        stored, nodes = self.stored, self.info.nodes
        paths = [task.node for task in stored.within[:1]]
        if any(node.startswith(stored.path_to("")) for node in nodes):
            paths += [stored.path_to(task.node) for task in stored.tasks if not task.is_call]
        named = (path for path in paths if nodes and not path.endswith(("__start__", "?")))
        return next((path for path in named if path not in nodes), None)

    def plan(self, decision: Decision) -> Plan:
        pause = self.pause
        if self.stored.problem:
            raise Refused(f"This pause cannot be decided. {self.stored.problem}")
        if decision.verb == "reject":
            plan = self._reject(decision)
        elif self.missing_node and not decision.ask_again:
            why = f"The code no longer fits: {pause.graph} has no node {self.missing_node}."
            raise Refused(f"{why} Put the node back, or reject the pause to stop its thread.")
        elif decision.verb == "retry":
            plan = self._retry(decision)
        elif pause.kind in ("failed", "unconfirmed"):
            raise Refused(f"This pause is {pause.kind}, so it asks nothing now.", "needs_retry")
        elif pause.kind == "question":
            plan = self._answer(decision)
        elif decision.has_value:
            raise Refused(f"This pause is a {pause.kind}, and takes no value.", "takes_no_value")
        else:
            plan = self._by_edit(decision) or self._continue()
        risk = self._risk(plan) or self._overridden(decision) or plan.risk
        return self._with_update(plan, decision).but(risk=risk)

    def _overridden(self, decision: Decision) -> str:
        judgement = self.pause.judgement
        if decision.verb != "approve" or not judgement:
            return ""
        # A value of the operator's own replaces what the rules have decided about single calls.
        replaced = judgement.filled.values() if decision.has_value else ()
        by = judgement.rejected_by or next((r.by for r in replaced if r.action == "reject"), "")
        return f"Approving this would override {by}." if by else ""

    def _risk(self, plan: Plan) -> str:
        pause = self.pause
        if pause.kind == "unconfirmed":
            return UNCONFIRMED
        if pause.kind == "unfinished":
            doubt = "This thread may be running elsewhere right now, or have crashed part-way."
            other = (
                " If the application set a breakpoint here, add `interrupt_before` to hitl.toml."
            )
            return doubt + other * is_unexplained(pause)
        if pause.doubt == "earlier call unsaved" and plan.action.kind == "stop":
            return ""
        return DOUBTS.get(pause.doubt, "")

    def unsaved_batch(self, plan: Plan) -> Task | None:
        """The task that this would run again, if it makes tool calls whose results are not kept."""
        tasks = [task for task in self._tool_tasks() if not (task.is_send or task.keeps_results)]
        runs_again = self.stored.started and plan.action.kind in ("resume", "continue", "ask again")
        return tasks[0] if tasks and runs_again else None

    def batch_risk(self, task: Task, tools: list[str] | None) -> str:
        """`tools` names each call of the batch, and is None if the calls cannot be read."""
        asks_first = self.info.asks_first
        path = [t.node for t in self.stored.within if not t.is_call]
        node = self.stored.where
        if task in self.stored.within:
            node = "/".join([*path[: self.stored.within.index(task)], task.node])
        all_ask = node in asks_first or (tools and {f"{node}/{t}" for t in tools} <= asks_first)
        is_first_question = self.pause.kind == "question" and not self.stored.answers
        if (tools is not None and len(tools) < 2) or (all_ask and is_first_question):
            return ""
        named = f" ({', '.join(tools)})" if tools else ""
        again = "One that has finished stored no result, so it will run again."
        return f"This node makes several tool calls{named}. {again}"

    def _configured(self, verb: str, message: str) -> Resume | None:
        value = getattr(self.node, verb)
        if value is None and self.convention.is_plain:
            value = getattr(self.graph, verb)
        return None if value is None else Resume(_with_message(value, message))

    def _resume(self, value: Any) -> Plan:
        try:
            check_value(value)
        except (ValueError, RecursionError) as error:
            why = str(error) or "it is nested too deeply"
            raise Refused(f"This value cannot be sent: {why}.", "bad_value") from None
        if problem := self.convention.problem(value):
            message = f"The graph would not take this value: {problem}."
            raise Refused(message, "bad_value", problem=problem)
        return Plan(action=Action(kind="resume", value=value))

    def _answer(self, decision: Decision) -> Plan:
        if decision.has_value:
            return self._resume(decision.value)
        filled = self.pause.judgement.filled if self.pause.judgement else {}
        if any(ruling.action == "reject" for ruling in filled.values()):
            # Approving what is left of a batch must not undo what the rules have rejected in it.
            calls, yes = range(len(self.convention.calls)), CallDecision("approve")
            decided = [filled[i].for_call if i in filled else yes for i in calls]
            return self._resume(self.convention.from_calls(decided))
        if resume := self._configured("approve", "") or self.convention.approve():
            return self._resume(resume.value)
        unknown = f"It is not known which value means yes at {self.stored.where}."
        other = "This question takes an answer, not a plain yes."
        raise Refused(unknown if self.convention.is_plain else other, "needs_value")

    def _continue(self) -> Plan:
        nodes = ", ".join(dict.fromkeys(task.node for task in self.stored.tasks))
        words = f"continues with {nodes}" if nodes else "continues"
        return _plan("continue", words + ", for one step" * is_unexplained(self.pause))

    def _by_edit(self, decision: Decision) -> Plan | None:
        """Yes or no as a state edit. None where the decision is a plain one."""
        stored, where, verb = self.stored, self._review_node, decision.verb
        if where is None:
            return None
        is_empty = where in self.info.empty_nodes
        places = [self.node, self.graph] if is_empty else [self.node]
        edits = [decision.update, *(getattr(place, f"{verb}_update") for place in places)]
        update = next((edit for edit in edits if edit is not None), None)
        is_plain_stop = verb == "reject" and self.graph.reject_stops
        if (update is None and (is_plain_stop or not is_empty)) or (
            verb == "approve" and update == {}
        ):
            return None
        has_run = all(stored.path_to(task.node) != where for task in stored.tasks)
        if has_run or not self._edit_reaches:
            why = (
                "its router has run already" if has_run else "it is in a subgraph, or under a Send"
            )
            raise Refused(
                f"The graph reads its answer from the state at {where}, but an edit would not count"
                f" there: {why}. Decide it in the application. If approving needs no edit, set"
                " `approve_update = {}` for that node.",
                "cannot_resume",
            )
        if update is None:
            word = "yes" if verb == "approve" else "no"
            why = f"{where} does nothing, so the graph must read its answer from the state."
            raise Refused(f"{why} It is not known which edit means {word}.", "needs_update")
        if not update:
            raise Refused("An empty edit cannot mean no: the graph would go on as if approved.")
        require_checkpoints(self.info)
        update = _with_message(update, decision.message) if verb == "reject" else update
        words = f"writes {to_json(update)}, and {self._continue().words}"
        # Only a person who knows the code can tell that the edit stops the nodes from acting.
        acting = {stored.path_to(task.node) for task in stored.tasks} - self.info.empty_nodes
        may_act = verb == "reject" and decision.update and acting
        risk = (
            f"{', '.join(sorted(acting))} will run, and only this edit says that the answer is no."
        )
        return Plan(
            action=Action(kind="continue", update=update), words=words, risk=risk if may_act else ""
        )

    def _reject(self, decision: Decision) -> Plan:
        pause, message = self.pause, decision.message
        tells_graph = not (decision.stop or self.missing_node)
        is_told_to_stop = self.node.reject_stops and not (decision.has_value or decision.update)
        tells_graph &= not is_told_to_stop
        if self.stored.kind == "question" and tells_graph:
            given = Resume(_with_message(decision.value, message)) if decision.has_value else None
            resume = given or self._configured("reject", message)
            if resume := resume or self.convention.reject(message):
                plan = self._resume(resume.value)
                warning = "The graph is not told your message: only the journal keeps it."
                if pause.form.takes_reply:
                    warning += " To give it feedback, reply instead of rejecting."
                return plan if to_json(message)[1:-1] in plan.says else plan.but(warning=warning)
        elif decision.has_value:
            raise Refused("Rejecting this pause sends no value, so none can be given.")
        can_refuse = tells_graph and pause.kind in ("question", "breakpoint")
        if can_refuse and (tasks := self._tool_tasks()):
            action = Action(kind="refuse tools", message=message, tasks=[t.key for t in tasks])
            return Plan(action=action, words="skips the tool call; the model gets your message")
        if can_refuse and (edit := self._by_edit(decision)):
            return edit
        stops = self.graph.reject_stops or self.convention.reject_stops
        if can_refuse and pause.kind == "question" and not stops:
            unknown = f"It is not known which value means no at {self.stored.where}."
            raise Refused(unknown, "needs_value")
        others = f", and ends its {count(pause.others, 'other pause')}" if pause.others else ""
        warning = f"Rejecting stops the thread{others}. {NOTHING_MORE}"
        action = Action(kind="stop", message=message)
        return Plan(action=action, words=f"stops the thread{others}", warning=warning)

    def _tool_tasks(self) -> list[Task]:
        """The tasks that run a model's tool calls, if this pause is one of them or inside one."""
        stored, tool_nodes = self.stored, self.info.tool_nodes
        if stored.tasks and all(stored.path_to(task.node) in tool_nodes for task in stored.tasks):
            return [task for task in stored.tasks if not task.is_call] or stored.within[-1:]
        outer = [task for task in stored.within if not task.is_call]
        for depth in range(len(outer), 0, -1):
            if "/".join(task.node for task in outer[:depth]) in tool_nodes:
                return [outer[depth - 1]]
        return []

    def _retry(self, decision: Decision) -> Plan:
        """`Proposing` completes the plans that need the journal or the history."""
        pause = self.pause
        if pause.kind in ("question", "breakpoint"):
            raise Refused(f"This pause is a {pause.kind}, so there is nothing to retry.")
        if pause.kind == "unconfirmed":
            if decision.ask_again:
                return _plan("reopen", "sends nothing, and puts the pause back")
            if pause.cut_off_from:
                return self._continue()
            return _plan("continue", "sends the same decision again")
        if not decision.ask_again:
            what = "its router" if self.stored.has_output else "it from its top"
            again = f"{pause.node}: runs {what} again" if pause.node else "tries the step again"
            return self._continue() if pause.kind == "unfinished" else _plan("continue", again)
        if self.stored.answers:
            return _plan("ask again", f"runs {pause.node} up to its question again")
        return _plan("fork", "goes back to the last question")

    def _with_update(self, plan: Plan, decision: Decision) -> Plan:
        if plan.action.update or not decision.update:
            return plan
        require_checkpoints(self.info)
        if decision.ask_again or self.pause.kind == "unconfirmed":
            raise Refused("A state edit goes only with a plain retry of a failed node.")
        if plan.action.kind == "stop":
            raise Refused("A state edit does not go with stopping the thread.")
        if not self._edit_reaches:
            raise Refused("A state edit would not reach a node in a subgraph, or under a Send.")
        return plan.but(action=plan.action.but(update=decision.update))
