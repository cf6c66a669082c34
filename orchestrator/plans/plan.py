"""A plan and its stages, the same whichever tool wrote the file."""

from typing import Literal

from msgspec import Struct

Format = Literal["groundwire", "spec-kit", "kiro", "openspec"]
Status = Literal["draft", "active", "completed"]

KINDS = ("feature", "fix", "refactor", "docs", "check")


class Subtask(Struct, frozen=True):
    title: str
    done: bool
    line: int
    optional: bool = False


class Stage(Struct, frozen=True, kw_only=True):
    """One gated step. `number` counts from 1. `description` is its Markdown without the fields, subtasks included."""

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
    line: int = 0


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
