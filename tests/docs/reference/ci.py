"""The action's inputs and outputs, the artifacts and the notify command."""

from pathlib import Path

import yaml

from groundwire.ci import artifacts, notify, publish
from tests.docs.reference.source import details, table, terms, values

ACTION = Path(__file__).parents[3] / "action.yml"


def page():
    action = yaml.safe_load(ACTION.read_text())
    inputs = [
        (f"`{name}`", each["default"] and f"`{each['default']}`", each["description"])
        for name, each in action["inputs"].items()
    ]
    yield values("File", artifacts, "FileName")
    yield from ("## The GitHub action", details(publish), table(["Input", "Default", "Meaning"], inputs))
    yield terms("Output", {name: each["description"] for name, each in action["outputs"].items()})
    yield from ("## The notify command", details(notify))
    yield f"It has {notify.SECONDS} seconds, and its failure is only a warning."
