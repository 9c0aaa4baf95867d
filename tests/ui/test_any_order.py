"""Whatever happens, in whatever proposal, the screen is true and a yes follows what it showed.

Every value in a request is a word such as `t7w3`, which names its thread. The test knows what was
painted only from the frames, and not from the app's own record.
"""

import random
import re

import pytest
from langgraph.types import Command
from textual import events

from tests.helpers import Case, chat, until

WORD = re.compile(r"(t\d+)w\d+\b")
SIZES = [(80, 24), (100, 30), (130, 40)]
TOML = "undo_seconds = 600\n[graphs.line]\napprove = true"


class Walk:
    def __init__(self, desk, operator, seed):
        self.desk, self.operator, self.random = desk, operator, random.Random(seed)
        self.app, self.view = operator.app, operator.app.inbox_view
        self.threads, self.words = {}, {}
        self.painted, self.left_alone = set(), set()
        self.approved = {}  # for each thread, the words that had not been painted by then
        outbox = self.app.session.outbox
        self.to_outbox, outbox.send = outbox.send, self.decide
        self.wrong_frames, self.steps = [], []
        self.app.post_display_hook = self.look

    def detail(self):
        """The thread in the detail's title, and the threads whose words are under it."""
        x, y, width, height = self.view.detail.region
        rows = [row[x : x + width] for row in self.operator.text.split("\n")[y : y + height]]
        title = re.search(r" · (t\d+) ", rows[0]) if rows else None
        return title and title[1], set(WORD.findall("\n".join(rows)))

    def look(self):
        if len(self.app.screen_stack) > 1:  # only what is inside the dialog counts
            boxes = [box.region for box in self.app.screen.query(".dialog")]
        else:
            boxes = [self.view.detail.region]
            title, owners = self.detail()
            if owners - {title}:
                self.wrong_frames.append(self.operator.text)
        rows = self.operator.text.split("\n")
        for x, y, width, height in boxes:
            for row in rows[y : y + height]:
                self.painted |= {word[0] for word in WORD.finditer(row[x : x + width])}

    async def press(self, *keys):
        for key in keys:
            self.app.post_message(events.Key(key, key if len(key) == 1 else None))
            await self.operator.pilot.pause(0)
            await self.app.typeahead.keys.join()
            await until(lambda: not self.view.is_opening or len(self.app.screen_stack) > 1)

    def decide(self, title, proposals, *more, **options):
        for proposal in proposals:
            if proposal.decision.verb != "reject":
                thread = proposal.pause.thread_id
                self.approved[thread] = self.words[thread] - self.painted
        self.to_outbox(title, proposals, *more, **options)

    async def answer_dialogs(self):
        keys = ["y", "y", "space", "G"] + ["escape"] * (self.random.random() < 0.3)
        while len(self.app.screen_stack) > 1:
            await self.press(self.random.choice(keys))

    async def arrive(self):
        id, size = f"t{len(self.threads)}", self.random.choice([1, 1, 2, 9, 20])
        words = [f"{id}w{number}" for number in range(size)]
        fields = {f"field{number}": word for number, word in enumerate(words)}
        graph = self.random.choice(["line", "batched", "paying"])
        thread = self.threads[id] = Case(self.desk, graph, id)
        self.words[id] = set(words)
        if graph == "line":
            await thread.set("q", fields).app({"a": ["ask-file q"]})
        elif graph == "batched":
            await thread.app(chat(*([f"do {word}"] for word in words[:9])))
            self.words[id] = set(words[:9])
        else:
            await thread.app({"amount": fields})
        await self.app.session.inbox.poll(now=True)

    async def depart(self):
        """The application itself resumes a question."""
        waiting = [i.thread_id for i in self.view.rows.items if i.graph == "line"]
        if waiting:
            self.left_alone.add(id := self.random.choice(waiting))
            await self.threads[id].app(Command(resume="elsewhere"))
            await self.app.session.inbox.poll(now=True)

    async def approve(self):
        await self.press("a")

    async def approve_the_next(self):
        await self.press("j", "a")

    async def approve_all(self):
        await self.press("asterisk", "a")
        await self.answer_dialogs()
        await self.press("escape")

    async def reject(self):
        await self.press("r")
        if len(self.app.screen_stack) > 1:
            await self.press("enter")

    async def undo(self):
        await self.press("u")

    async def send(self):
        outbox = self.app.session.outbox
        outbox.release(at_once=True)
        await until(lambda: all(activity.state == "done" for activity in outbox.activities()))

    async def move(self):
        await self.press(self.random.choice("jkgGoJ"))

    async def turn(self):
        await self.press(self.random.choice(["left_square_bracket", "right_square_bracket"]))

    async def filter(self):
        await self.press("escape")
        word = self.random.choice(["t1", "zz", "field"])
        await self.press("slash", *word, "enter", *["escape"] * (word != "field"))

    async def resize(self):
        await self.operator.pilot.resize_terminal(*self.random.choice(SIZES))

    async def reload(self):
        await self.send()
        await self.press("R")

    async def take(self, step):
        self.steps.append(step)
        await getattr(self, step)()
        await self.answer_dialogs()

        def shows_the_selected_pause():
            item = self.view.rows.current
            return self.detail()[0] == (item and item.thread_id)

        await until(shows_the_selected_pause, 20)
        self.look()
        assert not self.wrong_frames, f"{self.steps}\n{self.wrong_frames[0]}"
        assert not any(self.approved.values()), self.steps


STEPS = {"arrive": 14, "depart": 4, "approve": 12, "approve_the_next": 4, "approve_all": 2}
STEPS |= {"reject": 2, "undo": 3, "send": 3, "move": 6, "turn": 8, "filter": 5, "resize": 4}
STEPS |= {"reload": 1}


@pytest.mark.parametrize("seed", [3])
async def test_the_screen_is_true_and_every_effect_was_seen(own_desk, operate, monkeypatch, seed):
    monkeypatch.setattr("hitl_tui.ui.review.REPEAT_SECONDS", 0)
    desk = own_desk(TOML, ["line", "batched", "paying"])
    async with operate(desk, size=SIZES[0]) as operator:
        walk = Walk(desk, operator, seed)
        steps = [step for step, times in STEPS.items() for _ in range(times)]
        walk.random.shuffle(steps)
        for step in [*steps, "send"]:
            await walk.take(step)
    rejected = {entry.thread_id for entry in await desk.log() if entry.decision == "reject"}
    ran = {id for id, thread in walk.threads.items() if thread.effects} - walk.left_alone - rejected
    assert ran
    assert {id: walk.approved.get(id) for id in ran} == {id: set() for id in ran}
