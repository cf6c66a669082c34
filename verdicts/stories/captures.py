"""What the browser saw. Nothing here says whether a story passed: that is derived each time."""

from msgspec import Struct

from groundwire.verdicts.stories.story import Action, Story

FOLDER = "stories"  # in a gate's folder


class Judgment(Struct, frozen=True):
    """A model's claim about a step in prose. It counts only as far as the capture bears it out."""

    seen: str
    matches: bool
    quote: str = ""


class Capture(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """The page after one step, taken by code. Paths start at the gate's folder.

    `error` says why the step could not be carried out. `console` holds the errors since the step before.
    `actions` are those of a model that worked, and `attempts` those that failed.
    `screenshot` is empty if the page did not answer.
    """

    url: str
    text: str = ""
    text_file: str = ""
    screenshot: str = ""
    status: int = 0
    error: str = ""
    console: tuple[str, ...] = ()
    actions: tuple[Action, ...] = ()
    attempts: tuple[Action, ...] = ()
    judgment: Judgment | None = None


class Outage(Struct, frozen=True):
    """The app did not start, take its seed, or stay up. `works_at_base` puts the blame on the change."""

    cause: str
    output: str
    works_at_base: bool = False


class Browsing(Struct, frozen=True, kw_only=True):
    """`walks` has the captures of each scenario that was begun, in order. A walk ends at its first failed step.

    `obstacles` say why the stories could not be walked at all. `notices` are passed on to the reader.
    """

    stories: tuple[Story, ...] = ()
    walks: tuple[tuple[Capture, ...], ...] = ()
    obstacles: tuple[str, ...] = ()
    outage: Outage | None = None
    notices: tuple[str, ...] = ()
    browser: str = ""
