"""The parts that a user story must have before it is written."""

import re
from pathlib import PurePosixPath

from groundwire.foundation.errors import Refusal, UsageError
from groundwire.foundation.textfile import decode

STORIES_FOLDER = "specs/stories"

_PARTS = {
    "a `## Preconditions` section": r"^#+ *precondition",
    "a `## Steps` section": r"^#+ *steps",
    "an `Expect:` line under a step": r"^[ \t#*_+-]*expect",
    "a `## Negative paths` section": r"^#+ *negative",
}


def is_story(path: str) -> bool:
    return path.casefold().startswith(f"{STORIES_FOLDER}/")


def check_story(path: str, content: bytes) -> None:
    """Raises `Refusal`, naming every part that is missing."""
    if PurePosixPath(path).suffix != ".md":
        raise Refusal(f"{path} was not written: a story is {STORIES_FOLDER}/NAME.md.")
    try:
        text = decode(content, path).text
    except UsageError as error:
        raise Refusal(str(error)) from None
    if missing := [part for part, shape in _PARTS.items() if not re.search(shape, text, re.IGNORECASE | re.MULTILINE)]:
        raise Refusal(f"The story was not written, because it lacks {', '.join(missing)}.")
