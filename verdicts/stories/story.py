"""A user story, as the gate walks it."""

from typing import Literal

from msgspec import Struct

STORIES_FOLDER = "specs/stories"

# The only keys that can be pressed. None of them types a letter, so all typing goes through `fill`.
KEYS = (
    *("Enter", "Tab", "Escape", "Space", "Backspace", "Delete", "Home", "End", "PageUp", "PageDown"),
    *("ArrowUp", "ArrowDown", "ArrowLeft", "ArrowRight"),
)

Verb = Literal[
    # `Go to "/path"`, `Open "/path"`
    "go",
    # `Click "Name"`, `Click the second "Remove" button`
    "click",
    # `Fill "Label" with "text"`, `Type "text" into "Label"`, `Clear "Label"`
    "fill",
    # `Select "Option" in "Label"`
    "select",
    # `Check "Label"`
    "check",
    # `Uncheck "Label"`
    "uncheck",
    # `Press Enter`
    "press",
]
Expectation = Literal[
    # `Expect text "words"`, `I see "words"`
    "expect",
    # `Expect no text "words"`, `"words" is gone`
    "expect no",
]
Kind = Literal["action", Expectation, "prose action", "prose check", "prose result"]


class Action(Struct, frozen=True, omit_defaults=True):
    """`target` is a path, a key or a control's name. `nth` counts controls of that name from 1; -1 is the last."""

    verb: Verb
    target: str
    value: str = ""
    nth: int = 1

    def __str__(self) -> str:
        value = f': "{self.value}"' if self.verb in ("fill", "select") else ""
        return f'{self.verb} "{self.target}"{"" if self.nth == 1 else f" (number {self.nth})"}{value}'


class Step(Struct, frozen=True, omit_defaults=True):
    """An `action` has its `action`, and the two kinds of `expect` their `words`. The rest need a model.

    A model must act for a prose action, may act for a prose check, and can only look for a prose result.
    """

    text: str
    line: int
    kind: Kind
    action: Action | None = None
    words: str = ""

    @property
    def is_prose(self) -> bool:
        return self.kind.startswith("prose")


class Scenario(Struct, frozen=True):
    """The main path or one negative path. Each is walked in a browser context of its own."""

    name: str
    steps: tuple[Step, ...]
    negative: bool = False


class Story(Struct, frozen=True):
    """`preconditions` are for the seed command. Those that are spelled out as steps open every scenario instead."""

    path: str
    title: str
    preconditions: tuple[str, ...]
    scenarios: tuple[Scenario, ...]

    @property
    def prose_steps(self) -> list[Step]:
        return [step for scenario in self.scenarios for step in scenario.steps if step.is_prose]
