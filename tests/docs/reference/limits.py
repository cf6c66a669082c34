"""The limits of size, from the constants that set them."""

from importlib import import_module

from tests.docs.reference.source import sizes

MODULES = {
    "the gate": ["verdicts.comparison.shapes", "verdicts.diff.source", "verdicts.diff.syntax", "verdicts.junit"],
    "the memory": [
        *("memory.notes.parse", "base.header", "memory.writing.admission", "skills.rule_reader"),
        *("memory.search.scoring", "memory.moves", "memory.rewritten"),
        *(f"orchestrator.reflection.{name}" for name in ("explore", "sweep", "reader", "onboard")),
        "memory.journal",
    ],
    "runs and the panel": [
        *("orchestrator.plans.layout", "orchestrator.plans.outline", "orchestrator.parallel.batch"),
        *("verdicts.running.ignored", "skills.workspace.sandbox.hidden", "skills.workspace.git_hooks"),
        *(f"orchestrator.track.{name}" for name in ("job", "task_review", "commit_messages")),
        *("orchestrator.runs.pull_request", "memory.handoff"),
        *(f"orchestrator.chat.{name}" for name in ("state", "framing", "commands.looking")),
        *(f"panel.{name}" for name in ("templating", "pages.memory", "server", "run_folders", "report")),
    ],
}


def page():
    for part, names in MODULES.items():
        yield f"## Sizes in {part}"
        yield sizes(*(import_module(f"groundwire.{name}") for name in names))
