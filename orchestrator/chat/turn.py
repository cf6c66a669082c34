"""One line of the person's, on its way through the mode graph."""

import time
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from groundwire.modes.shifts.vertical import is_vertical_shift
from groundwire.orchestrator.chat.conversation import Conversation
from groundwire.orchestrator.chat.review import Objection
from groundwire.orchestrator.chat.speaker import Speaker, new_speaker

Signal = Literal["what", "how", "build", "stay", "replied", "again", "done"]


@dataclass
class Turn:
    """`wanted` is a mode that the person named, by hand or through a skill. With no `line`, no model is asked."""

    chat: Conversation
    line: str
    wanted: str = ""
    aside: bool = False
    """The turn is no part of the design, as that of /mem is not."""
    unsaid: bool = True
    """The line is not in the context yet. It goes in last, after the notes and files that it raised."""
    turning: str = ""
    """The model's own words that turned the talk to "how"."""
    reply: str = ""
    under_review: bool = False
    """The context ends in a reply that the person has not been given."""
    objections: list[Objection] = field(default_factory=list)
    sent_back: set[str] = field(default_factory=set)

    @cached_property
    def speaker(self) -> Speaker:
        return new_speaker(self.chat)

    @cached_property
    def asks_how(self) -> bool:
        return is_vertical_shift(self.line)

    def ask(self, question: str, detail: str = "") -> str:
        began = time.monotonic()
        answer = self.chat.screen.ask(question, detail)
        self._excuse(time.monotonic() - began)
        if answer:
            self.chat.record("prompt", answer, question=question)
        return answer

    def approve(self, action: str, detail: str = "") -> bool:
        began = time.monotonic()
        approved = self.chat.screen.approve(action, detail)
        self._excuse(time.monotonic() - began)
        return approved

    def _excuse(self, seconds: float) -> None:
        self.speaker.excuse(seconds)
        self.speaker.budget.excuse(seconds)
