"""A story's steps and limits, from its parser and the browser. The parser must understand each example."""

import inspect
import re

from groundwire.verdicts.browser import app, chromium, reading, window
from groundwire.verdicts.stories import outline, parse, story
from groundwire.verdicts.stories.phrases import spelled_out
from tests.docs.reference.findings import details
from tests.docs.reference.source import literal_meanings, table

LIMITS = {
    "Bytes in a story": parse.MAX_BYTES,
    "Paths in a story": parse.MAX_SCENARIOS,
    "Steps in a path": parse.MAX_STEPS,
    "Characters in a step": outline.MAX_ITEM_CHARACTERS,
    "Characters read from a page": reading.MAX_TEXT,
    "Width of the window, in pixels": window.WIDTH,
    "Height of a screenshot, in pixels": window.MAX_HEIGHT,
}


def steps():
    for name, examples in (literal_meanings(story, "Verb") | literal_meanings(story, "Expectation")).items():
        for example in re.findall("`(.+?)`", examples):
            [step] = spelled_out(example, 1)
            assert (step.action.verb if step.action else step.kind) == name, example
        yield name.capitalize(), examples


def page():
    yield table(["Step", "Examples"], steps())
    yield f"The keys that can be pressed are {', '.join(story.KEYS)}."
    yield from ("## The app", inspect.getdoc(app.App))
    yield from ("## Limits", *map(details, (window, reading, chromium)))
    yield table(["What", "At most"], [(what, f"{limit:,}") for what, limit in LIMITS.items()])
