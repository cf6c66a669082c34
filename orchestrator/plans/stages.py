"""Turn one section of a plan into a stage."""

import re
from collections.abc import Sequence
from textwrap import dedent

from groundwire.orchestrator.plans.fields import (
    Field,
    as_field,
    kind_of,
    lines_under_boxes,
    read_check,
    read_kind,
    read_paths,
    resembled_field,
)
from groundwire.orchestrator.plans.formats import Section
from groundwire.orchestrator.plans.plan import Format, Stage, Subtask
from groundwire.orchestrator.plans.remarks import Remarks

_CHECKPOINT = re.compile(r"[\W\d_]*(final )?checkpoint\b(?!-[a-z])[*_]*\s*($|[-–—:(\d])", re.IGNORECASE)


def read_stage(number: int, section: Section, lines: Sequence[str], plan_format: Format, remarks: Remarks) -> Stage:
    if not section.title:
        raise remarks.error(section.line, "the stage has no title. Say after the box what it does.")
    _warn_of_boxes(section, remarks)
    fields = _own_fields(section, remarks) if plan_format == "groundwire" else _foreign_fields(section, remarks)

    def named(name: str) -> list[Field]:
        return [field for field in fields if field.name == name]

    only_verifies = plan_format != "groundwire" and _CHECKPOINT.match(section.title)
    return Stage(
        number=number,
        title=re.sub(r"^\*\*([^*]+)\*\*$", r"\1", section.title),
        done=section.done,
        kind=read_kind(named("kind"), remarks) or ("check" if only_verifies else ""),
        files=read_paths(named("files"), remarks),
        tests_may_change=read_paths(named("tests may change"), remarks),
        specs_may_change=read_paths(named("specs may change"), remarks),
        check=read_check(named("check"), remarks),
        stories=read_paths(named("story"), remarks),
        description=_description(section, lines, fields),
        subtasks=tuple(
            Subtask(item.text, box.done, item.line, box.optional)
            for item, box in section.boxed_items()
            if item is not section.head
        ),
        line=section.line,
    )


def _own_fields(section: Section, remarks: Remarks) -> list[Field]:
    fields = []
    for item in (item for task in section.tasks for item in lines_under_boxes(task)):
        if field := as_field(item):
            fields.append(field)
        elif name := resembled_field(item):
            remarks.warn(item.line, f"this line is read as a description. Did you mean the field `{name}:`?")
    return fields


def _foreign_fields(section: Section, remarks: Remarks) -> list[Field]:
    """In another tool's plan, `Check:` and `Files:` begin prose, which must never be run or enforced."""
    fields = []
    for field in filter(None, (as_field(item) for task in section.tasks for item in lines_under_boxes(task))):
        if field.name.endswith("may change") or (field.name == "kind" and kind_of(field.value)):
            fields.append(field)
        elif field.name == "check":
            remarks.warn(field.item.line, "in another tool's plan, `check:` is a description and is not run.")
    return fields


def _warn_of_boxes(section: Section, remarks: Remarks) -> None:
    done = section.done
    for item, box in section.boxed_items():
        if not box.done and box.mark.strip():
            remarks.warn(item.line, f"[{box.mark}] counts as open. Only [x] is done; delete a task to drop it.")
        if box.optional and not box.done:
            fate = "is left open, since its stage is ticked" if done else "is run like any other. Delete it to skip it"
            remarks.warn(item.line, f"an optional task {fate}.")
        if item is section.head and box.done and not done:
            remarks.warn(item.line, "the stage is ticked but has open subtasks, so it counts as open.")


def _description(section: Section, lines: Sequence[str], fields: Sequence[Field]) -> str:
    left_out = {item.line for field in fields for item in field.item.walk() if not item.box}
    starts_with_task = section.head is None and section.tasks[0].line == section.line
    numbers = range(section.line + (not starts_with_task), section.last_line + 1)
    text = dedent("\n".join(lines[number - 1] for number in numbers if number not in left_out))
    return re.sub(r"\A[-=]{3,}$|^-{3,}\Z", "", text.strip("\n"), flags=re.MULTILINE).strip("\n")
