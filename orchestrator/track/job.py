"""What a person asked the track to do."""

import os
from collections.abc import Mapping
from typing import Any

from msgspec import Struct, ValidationError, convert

from groundwire.base.errors import UsageError
from groundwire.base.globs import Globs
from groundwire.orchestrator.plans.plan import KINDS
from groundwire.verdicts.evidence import file_globs

MAX_TASK = 100_000
"""Characters in a task."""


class Job(Struct, frozen=True, kw_only=True):
    """Either a `task`, which stays uncommitted, or a plan: the one at `plan`, or the active one.

    `attended` asks the person about everything past an obvious default. `inline` also lets the worker itself ask,
    and has its commands approved. `answer` is for the worker of the run that stopped, whether it asked or not, and
    `context` is what the person agreed before the run, for every stage. With a `follow_up`, even an empty one, the
    task's last run goes on, also if it went green.
    """

    task: str = ""
    plan: str | None = None
    kind: str = ""
    one_stage: bool = False
    tests_may_change: tuple[str, ...] = ()
    keep_edits: bool = False
    attended: bool = False
    inline: bool = False
    push: bool = False
    answer: str = ""
    context: str = ""
    follow_up: str | None = None

    def __post_init__(self) -> None:
        texts = (self.task, self.answer, self.follow_up or "")
        if not all(isinstance(text, str) for text in texts):
            raise UsageError("The task and the answer must be text.")
        if (self.task and self.plan) or (self.one_stage and not self.plan and not self.task.strip()):
            raise UsageError('Give either a task, as in `groundwire work "Add a limit"`, or a plan with --plan.')
        if any(text != text.encode(errors="replace").decode() for text in texts):
            raise UsageError("The task or the answer is not valid UTF-8. Check the encoding of your terminal.")
        if max(map(len, texts)) > MAX_TASK:
            raise UsageError(f"The task is longer than {MAX_TASK:,} characters. Put the detail in a file, and name it.")
        if self.kind and not self.task:
            raise UsageError("--kind goes with a task. A plan's stage has its own `kind:` line.")
        check_kind(self.kind)
        Globs(file_globs(self.tests_may_change)).validate()


def job_from(given: Mapping[str, Any]) -> Job:
    """The job in a graph's input. LangGraph drops a misspelt key, so no input at all must not start the active plan."""
    fields = {key: value for key, value in given.items() if value is not None and value != ""}
    if isinstance(fields.get("plan"), os.PathLike):
        fields["plan"] = os.fspath(fields["plan"])
    if isinstance(fields.get("tests_may_change"), str):
        fields["tests_may_change"] = [fields["tests_may_change"]]
    if ("plan" in fields) == bool(str(fields.get("task", "")).strip()):
        raise UsageError('Give the track either {"task": TEXT} or {"plan": PATH}.')
    try:
        return convert(fields, Job)
    except ValidationError as error:
        raise UsageError(f"The track's input is not valid: {error}.") from None


def check_kind(kind: str) -> None:
    if kind and kind not in KINDS:
        raise UsageError(f"`{kind}` is not a kind of change. The kinds are: {', '.join(KINDS)}.")
