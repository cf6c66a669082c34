"""What a reviewer is, and what it is shown."""

import inspect
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Annotated, TypeAlias

from pydantic import BaseModel, Field

from groundwire.base.errors import UsageError
from groundwire.skills.subagent import Subagent


class Change(BaseModel, frozen=True):
    """A stage's work, which the gate has found green. `files` are relative to the root, with both names of a rename.

    Each of your `reviewers` is a plain function that takes a `Change` and returns strings, or a `Subagent` that
    finishes with a list of `objections`. A subagent gets the task and the start of the diff, can read the rest, and is
    not told what the worker said. Objections need no quotation and cannot be disputed. A reviewer that raises, changes
    a file or runs into a limit blocks the run. With a checkpointer, a function may call `interrupt` to ask a person.
    """

    task: str
    diff: str
    files: tuple[str, ...]


class Review(BaseModel):
    objections: Annotated[list[str], Field(description="Each thing that must change, and why. Omit if none")] = []


Reviewer: TypeAlias = Subagent | Callable[[Change], Iterable[str] | None]


def name_of(reviewer: object) -> str:
    return reviewer.name if isinstance(reviewer, Subagent) else getattr(reviewer, "__name__", type(reviewer).__name__)


def check_reviewers(reviewers: Iterable[Reviewer], taken: Sequence[str]) -> tuple[Reviewer, ...]:
    """The reviewers, ready to run. A subagent's name chooses its model and folder, so it must not be `taken`."""
    if not isinstance(reviewers, Iterable):
        raise UsageError("`reviewers` takes a list. Put the reviewer in one.")
    checked: list[Reviewer] = []
    for reviewer in reviewers:
        if isinstance(reviewer, Subagent):
            if reviewer.name in taken:
                raise UsageError(f"The track already has a subagent called `{reviewer.name}`. Rename the reviewer.")
            if "objections" not in (result := reviewer.result or Review).model_fields:
                raise UsageError(f"The `result` of the reviewer `{reviewer.name}` needs a list called `objections`.")
            taken = [*taken, reviewer.name]
            checked.append(replace(reviewer, result=result))
        elif not callable(reviewer):
            raise UsageError(f"{reviewer!r} cannot review. Give a `Subagent`, or a function of a `Change`.")
        elif inspect.iscoroutinefunction(reviewer):
            raise UsageError(f"The reviewer `{name_of(reviewer)}` is async. Give a plain function; it gets a thread.")
        else:
            checked.append(reviewer)
    return tuple(checked)
