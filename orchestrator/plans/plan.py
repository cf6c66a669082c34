"""A plan and its stages, whichever tool wrote the file: how it is shown, and what a model's edit may not do."""

import re
from collections import Counter
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from groundwire.base.errors import Refusal

Format = Literal[
    # Each outermost box is a stage.
    "groundwire",
    # Tasks start with a number such as `T001`. Each phase is a stage.
    "spec-kit",
    # Boxes are numbered `1.`, `2.` and so on. Each is a stage, together with its `2.1` and `2.2`.
    "kiro",
    # Boxes are numbered `1.1` under headings, or the file is a change's `tasks.md`. Each heading is a stage.
    "openspec",
    # Headings such as `Task 1` have boxes for their steps. Each heading is a stage.
    "superpowers",
    # Boxes stand under `Tasks / Subtasks`. Each task is a stage.
    "bmad",
    # There are no boxes. Each heading such as `Step 1` is a stage, or else each item of a numbered list of steps.
    # Such a plan runs only if it is named or marked `active`.
    "markdown",
]
Status = Literal["draft", "active", "completed"]

KINDS = ("feature", "fix", "refactor", "docs", "check")


class Subtask(Struct, frozen=True):
    title: str
    done: bool
    line: int
    optional: bool = False


class Stage(Struct, frozen=True, kw_only=True):
    """One gated step. `number` counts from 1. `description` is its Markdown without the fields, subtasks included.

    `left` are the open tasks that no run ticks. `guessed` names the fields that were taken from the tasks' prose.
    `only_edited` are those of such `files` that no task asks to create.
    """

    number: int
    title: str
    done: bool = False
    kind: str = ""
    files: tuple[str, ...] = ()
    tests_may_change: tuple[str, ...] = ()
    specs_may_change: tuple[str, ...] = ()
    check: str = ""
    stories: tuple[str, ...] = ()
    description: str = ""
    subtasks: tuple[Subtask, ...] = ()
    left: tuple[str, ...] = ()
    guessed: tuple[str, ...] = ()
    only_edited: tuple[str, ...] = ()
    line: int = 0

    @property
    def open_tasks(self) -> list[str]:
        return [task.title for task in self.subtasks if not task.done] or [self.title]


class Plan(Struct, frozen=True, kw_only=True):
    """Paths are relative to the project. `status` is None when the file states none.

    Each warning starts with `path:line:`. `companions` are the documents that another tool keeps beside its tasks.
    """

    path: str
    title: str
    goal: str
    status: Status | None
    format: Format
    stages: tuple[Stage, ...]
    warnings: tuple[str, ...] = ()
    companions: tuple[str, ...] = ()

    @property
    def open_stages(self) -> tuple[Stage, ...]:
        return tuple(stage for stage in self.stages if not stage.done)


def describe_plan(plan: Plan) -> str:
    """Control characters in the plan are replaced, so it cannot drive a terminal."""
    done = len(plan.stages) - len(plan.open_stages)
    facts = [plan.path, f"{plan.format} format", plan.status, f"{done} of {len(plan.stages)} stages done"]
    lines = [plan.title, ", ".join(filter(None, facts))]
    if plan.companions:
        lines.append(f"read with: {', '.join(plan.companions)}")
    lines.append("")
    width = len(str(len(plan.stages)))
    for stage in plan.stages:
        lines.append(f"{stage.number:>{width}} {_box(stage.done)} {stage.title}")
        lines += [" " * (width + 5) + detail for detail in _details(stage)]
    return "\n".join(re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", line) for line in lines)


def _details(stage: Stage) -> list[str]:
    fields = {
        "kind": stage.kind,
        "files": ", ".join(stage.files),
        "tests may change": ", ".join(stage.tests_may_change),
        "specs may change": ", ".join(stage.specs_may_change),
        "check": stage.check,
        "story": ", ".join(stage.stories),
        "left for a person": "; ".join(stage.left),
    }
    subtasks = [f"{_box(task.done)} {task.title}{' (optional)' * task.optional}" for task in stage.subtasks]
    return [f"{name}: {value}" for name, value in fields.items() if value] + subtasks


def _box(done: bool) -> str:
    return "[x]" if done else "[ ]"


def check_amendment(old: Plan | None, new: Plan) -> None:
    """Raise `Refusal` unless the closed stages stay as they were, in their order, and no progress is claimed.

    Open stages may be changed, added, moved or dropped. `old` is None for a new plan.
    """
    before = [stage for stage in old.stages if stage.done] if old else []
    after = [stage for stage in new.stages if stage.done]
    for position, stage in enumerate(before):
        if position >= len(after) or _content(after[position]) != _content(stage):
            if any(_content(stage) == _content(other) for other in after[position:]):
                raise Refusal(f'"{after[position].title}" is ticked out of place. Leave closed stages as they were.')
            raise Refusal(
                f'Stage {stage.number}, "{stage.title}", is closed, and this edit changes, reopens or removes it. '
                "Keep it word for word, and add a new stage for what must change."
            )
    claimed = [stage.title for stage in after[len(before) :]] + list(_ticked_subtasks(new) - _ticked_subtasks(old))
    if claimed:
        raise Refusal(f'"{claimed[0]}" is ticked, but only a green gate ticks a box. Write it as `- [ ]`.')
    if new.status == "completed" and not (old and old.status == "completed" and not new.open_stages):
        raise Refusal("Only a finished run marks a plan completed. Set its status to draft or active.")


def _content(stage: Stage) -> Stage:
    """A stage without its place in the file. The description holds the subtasks."""
    return replace(stage, number=0, line=0, subtasks=())


def _ticked_subtasks(plan: Plan | None) -> Counter[str]:
    stages = plan.stages if plan else ()
    return Counter(subtask.title for stage in stages for subtask in stage.subtasks if subtask.done)
