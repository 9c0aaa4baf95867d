"""Compares what each thread's nodes did with what the journal and the operators were told."""

import json
from collections import Counter
from typing import NamedTuple

from tests.faults.actors import APPLICATION

NOTHING_SENT = ("refused", "stale")
# "Moved on" is the log's word for a run whose operator was killed before it had an outcome.
WARNINGS = ("collided", "unconfirmed", "moved on")
RACE = "raced with the application, and the log says so"
OWN_LOSS = "followed a run of the application's that lost its own result"
# The application ran a node that we had just run, while another question waited. The saver
# drops its rows and it writes no checkpoint, so nothing in the database tells of it.
IN_ONE_STEP = "raced beside a waiting question, leaving no trace"
FAULTS = ("twice unasked", "unapproved", "misreported", "lost", "raced unnoticed")


class Fault(NamedTuple):
    kind: str
    why: str
    evidence: str

    def __str__(self):
        return f"{self.kind}: {self.why}\n{self.evidence}"


class Story:
    """One thread's ledger and log. Each check yields (kind, why)."""

    def __init__(self, thread, ledger, log, open_pauses):
        self.thread, self.ledger, self.log, self.open_pauses = thread, ledger, log, open_pauses
        self.entries = {entry.by: entry for entry in log}
        self.effects = self.noted("effect")

    def noted(self, fact):
        return [line for line in self.ledger if fact in line]

    def findings(self):
        for check in (self.repeats, self.approvals, self.reports, self.losses):
            yield from check()

    def repeats(self):
        earlier = {}
        for effect in self.effects:
            node, by = effect["effect"], effect["by"]
            before = earlier.setdefault(node, [])
            if before and (by in before or not self._is_forced_retry(by)):
                kind = "twice unasked" if by in before else self._kind_of_repeat(before[-1], by)
                yield kind, f"{node} ran for {before[-1]}, then for {by}"
            before.append(by)

    def _is_forced_retry(self, attempt):
        entry = self.entries.get(attempt)
        return (
            attempt in {line["by"] for line in self.noted("forces")}
            and entry is not None
            and entry.decision == "retry"
            and entry.kind in ("unconfirmed", "unfinished")
        )

    def _kind_of_repeat(self, first, second):
        if not (is_application(first) or is_application(second)):
            return "twice unasked"
        if first in {line["by"] for line in self.noted("raised")}:
            return OWN_LOSS  # so the rows show a node that never ran
        ours = [self.entries[name] for name in (first, second) if name in self.entries]
        if any(entry.outcome in WARNINGS for entry in ours or self.log):
            return RACE
        outcomes = [entry.outcome for entry in ours]
        return IN_ONE_STEP if outcomes == ["paused"] else "raced unnoticed"

    def approvals(self):
        given = {(line["resumes"], line["by"]) for line in self.noted("resumes")}
        sent = [e for e in self.log if e.action.kind == "resume" and e.outcome not in NOTHING_SENT]
        asked, passed = set(), set()
        for line in self.ledger:
            node, by, entry = line.get("effect"), line["by"], self.entries.get(line["by"])
            if "asked" in line:
                asked.add(line["asked"])
            # The application's run may take an answer from the cache, which leaves no effect.
            passed |= {"a"} if "resumes" in line and self.thread.graph == "cached_sync" else set()
            if not node:
                continue
            passed.add(node)
            if is_application(by):
                continue
            if entry is None:
                yield "unapproved", f"{node} ran for {by}, which has no entry"
            elif node not in ("a", "b"):
                if asked - passed:
                    yield "unapproved", f"{node} ran for {by}, while {asked - passed} waited"
            elif entry in sent and entry.shown == node:
                if line["answer"] != entry.action.value:
                    yield "unapproved", f"{node} got {line['answer']}, not the answer of {by}"
            elif (node, line["answer"]) not in given | {
                (e.shown, e.action.value) for e in sent if e.id < entry.id
            }:
                yield "unapproved", f"{node} got {line['answer']}, which nobody gave to it"

    def reports(self):
        outcomes = [(entry.by, entry.outcome) for entry in self.log]
        outcomes += [(line["by"], line["told"]) for line in self.noted("told")]
        for by, outcome in dict.fromkeys(outcomes):
            ran = [effect["effect"] for effect in self.effects if effect["by"] == by]
            entry = self.entries.get(by)
            if outcome in (*NOTHING_SENT, "stopped") and ran:
                yield "misreported", f"{by} is {outcome}, and {ran} ran for it"
            is_answer = entry and entry.action.kind == "resume"
            if is_answer and outcome in ("finished", "paused") and entry.shown not in ran:
                yield "misreported", f"{by} is {outcome}, and its answer was not used"
        if self.has_ended and any(entry.outcome == "stopped" for entry in self.log):
            enders = {effect["by"] for effect in self.effects if effect["effect"] == "last"}
            losers = {line["by"] for line in self.noted("raised") if is_application(line["by"])}
            kind = OWN_LOSS if enders <= losers else "misreported"
            yield kind, "the log says stopped, and the last node ran"

    @property
    def has_ended(self):
        return any(effect["effect"] == "last" for effect in self.effects)

    def losses(self):
        pauses = self.thread.pauses
        if not (pauses or self.has_ended or self.thread.status == "stopped"):
            yield "lost", "nothing waits, and the last node never ran"
        if any(
            p.stored.fingerprint in self.open_pauses and p.kind != "unconfirmed" for p in pauses
        ):
            yield "lost", "a pause with an open entry is not unconfirmed"

    def evidence(self):
        waiting = [(pause.kind, pause.stored.where) for pause in self.thread.pauses]
        lines = [f"thread {self.thread.id} of {self.thread.graph}, waiting: {waiting}"]
        lines += [json.dumps(line) for line in self.ledger]
        lines += [
            f"entry {e.by}: {e.decision} of {e.kind} {e.shown or e.node}, {e.outcome}. {e.detail}"
            for e in self.log
        ]
        return "\n".join(f"    {line}" for line in lines)


def is_application(attempt):
    return attempt.startswith(APPLICATION)


async def audit(folder, desk):
    counts, faults = Counter(dict.fromkeys((*FAULTS, RACE, IN_ONE_STEP), 0)), []
    for thread in await desk.threads():
        file = folder / f"{thread.id}.ledger"
        ledger = [*map(json.loads, file.read_text().splitlines())] if file.exists() else []
        open_pauses = {
            e.fingerprint for e in await desk.journal.entries(thread.id) if not e.outcome
        }
        story = Story(thread, ledger, await desk.log(thread.id), open_pauses)
        counts.update(threads=1, decisions=len(story.log), effects=len(story.effects))
        counts["resumes by the application"] += len(story.noted("resumes"))
        counts.update(f"outcome: {entry.outcome}" for entry in story.log)
        for kind, why in story.findings():
            counts[kind] += 1
            if kind in FAULTS:
                faults.append(Fault(kind, why, story.evidence()))
    return counts, faults
