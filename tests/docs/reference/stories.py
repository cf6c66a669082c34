"""A story's steps and limits, from its parser and the browser. The parser must understand each example."""

import re

from groundwire.verdicts.browser import app, chromium, reading, window
from groundwire.verdicts.stories import outline, parse, story
from groundwire.verdicts.stories.phrases import spelled_out
from tests.docs.reference.source import comments, details, sizes, table


def steps():
    for name, examples in (comments(story, "Verb") | comments(story, "Expectation")).items():
        for example in re.findall("`(.+?)`", examples):
            [step] = spelled_out(example, 1)
            assert (step.action.verb if step.action else step.kind) == name, example
        yield name.capitalize(), examples


def page():
    yield table(["Step", "Examples"], steps())
    yield f"The keys that can be pressed are {', '.join(story.KEYS)}."
    yield from ("## The app", details(app.App))
    yield from ("## Limits", *map(details, (window, reading, chromium)))
    yield sizes(parse, outline, reading, window)
