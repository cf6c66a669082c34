"""What a conversation tells the person, and how it asks them."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Literal

from groundwire.modes.channel import Channel, Declined, decision_in
from groundwire.orchestrator.chat.state import Question
from groundwire.orchestrator.runs.events import Event
from groundwire.orchestrator.runs.run import Listener

Axis = Literal[
    # A file, symbol, note, entity or topic is mentioned for the first time, or the model first reads a file.
    "horizontal",
    # A sentence proposes, chooses or instructs how to build something. A mere wish, such as "I would love an export",
    # does not count.
    "vertical",
]


class Replied(Event):
    """A reply, in Markdown, that has passed its checks."""

    text: str


class Reported(Event):
    """A command's result, laid out already."""

    text: str
    is_diff: bool = False


class Remarked(Event):
    """One quiet line beside the conversation."""

    label: str
    text: str


class Shifted(Event):
    """A horizontal shift lists the notes that it added, and a vertical one all that apply."""

    axis: Axis
    subject: str
    notes: list[str]


class Screen:
    """Where a conversation is held. This one shows nothing, for a program that reads the graph's stream.

    `person` can answer at once, so a run need not stop for its questions. Only an `interactive` screen is asked what
    no command called for, since a script cannot foresee that.
    """

    person: Channel | None = None
    interactive = False
    may_switch_models = False

    def show(self, event: Event) -> None:
        """An event of the conversation itself."""

    def working(self, doing: str) -> AbstractContextManager[None]:
        """Surrounds a wait. Whatever was streamed within it is gone at its end."""
        return nullcontext()

    def watching(self) -> AbstractContextManager[Listener]:
        """Surrounds a run of the track or of a subagent, and shows its events."""
        return nullcontext(lambda event: None)

    def stream(self, text: str) -> None:
        """More of a reply that has not been reviewed yet."""

    def drop_stream(self) -> None:
        """Take back what was streamed."""


class Paused(KeyboardInterrupt):
    """A step needs an answer. It unwinds as Ctrl-C does, so that no lock is held while the person thinks."""

    def __init__(self, question: Question) -> None:
        self.question = question


class PausingChannel:
    """The step runs again once the graph's `question` node has added the answer to `questions`.

    LangGraph hands out answers by their order. A step that resumes a run skips questions, so these go by their text.
    """

    def __init__(self, questions: list[Question], mask: Callable[[str], str]) -> None:
        self._questions = questions
        self._mask = mask

    def ask(self, question: str, detail: str = "") -> str:
        return self._answer(Question("ask", self._mask(question), self._mask(detail)))

    def approve(self, action: str, detail: str = "") -> bool | Declined:
        return decision_in(self._answer(Question("approve", self._mask(action), self._mask(detail))))

    def _answer(self, asked: Question) -> str:
        """An answer serves once, unless the step passes its question again on the way back to the newest."""
        is_on_the_way_back = bool(self._questions) and not self._questions[-1].used
        for known in reversed(self._questions if is_on_the_way_back else []):
            if known.prompt == asked.prompt:
                known.used = True
                return known.answer
        raise Paused(asked)
