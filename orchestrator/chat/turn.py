"""One line of the person's, on its way through the mode graph."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from groundwire.modes.shifts.vertical import is_vertical_shift
from groundwire.orchestrator.chat.conversation import Conversation
from groundwire.orchestrator.chat.review import Objection, has_substance
from groundwire.orchestrator.chat.speaker import Speaker, new_speaker
from groundwire.skills.tools.conversation_tools import Shift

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
    offers_code: bool = False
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
        """An answer is a turn of the person's like any other, so it can shift the context."""
        chat = self.chat
        with self._waiting():
            answer = chat.project.mask(chat.screen.ask(question, detail).encode(errors="replace").decode())
        if has_substance(answer):
            chat.turn = chat.screen.lines_read
            chat.record("prompt", answer, question=question)
            chat.state.keep_turn(answer, by_person=True)
            self.speaker.declared.append(Shift("how" if is_vertical_shift(answer) else "subject", answer))
        return answer

    def approve(self, action: str, detail: str = "") -> bool:
        with self._waiting():
            return self.chat.screen.approve(action, detail)

    @contextmanager
    def _waiting(self) -> Iterator[None]:
        """The time that a person takes counts against no limit."""
        self.chat.narrate()
        began = time.monotonic()
        yield
        self.speaker.excuse(time.monotonic() - began)
        self.speaker.budget.excuse(time.monotonic() - began)
