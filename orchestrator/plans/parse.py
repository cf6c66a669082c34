"""Read a plan from its bytes."""

import re
from collections.abc import Sequence
from pathlib import PurePosixPath
from textwrap import dedent

from msgspec.structs import replace

from groundwire.base.errors import UsageError
from groundwire.orchestrator.plans import prose
from groundwire.orchestrator.plans.fields import (
    Field,
    as_field,
    kind_of,
    lines_under_boxes,
    read_check,
    read_kind,
    read_paths,
    read_permissions,
    resembled_field,
)
from groundwire.orchestrator.plans.layout import Layout, read_layout
from groundwire.orchestrator.plans.outline import Heading, Item, Remarks
from groundwire.orchestrator.plans.plan import Format, Plan, Stage, Status, Subtask
from groundwire.orchestrator.plans.sections import Section
from groundwire.orchestrator.plans.unread import refuse_unread_fields


def parse_plan(content: bytes, path: str) -> Plan:
    """A plan with at least one stage, or `UsageError` naming the line. The content tells the format, if it can."""
    layout = read_layout(content, path)
    lines, remarks = layout.outline.lines, layout.remarks
    if not layout.sections:
        advice = "A stage is a line such as `- [ ] Add the export`, or a heading such as `## Task 1: Export`."
        raise UsageError("\n".join([f"{path} has no stages. {advice}", *remarks.warnings[:3]]))
    stages = tuple(
        read_stage(number, section, lines, layout.format, remarks) for number, section in enumerate(layout.sections, 1)
    )
    status, heading = _status(layout), _title_heading(layout)
    refuse_unread_fields(layout)
    _warn_of_unused_lines(layout)
    return Plan(
        path=path,
        title=layout.header_title or (heading.text if heading else plan_name(path)),
        goal=_goal(layout, heading),
        status=status,
        format=layout.format,
        stages=stages,
        warnings=remarks.warnings,
    )


def plan_name(path: str) -> str:
    """`plans/fees.md` and `fees/tasks.md` are both named `fees`."""
    file = PurePosixPath(path)
    return file.parent.name if file.name.lower() == "tasks.md" and file.parent.name else file.stem


def _status(layout: Layout) -> Status | None:
    if not (stated := layout.status_line):
        return None
    if stated.status is None:
        message = f"`{stated.value[:60]}` is not a plan's status. Use draft, active or completed."
        if layout.format == "groundwire":
            raise layout.remarks.error(stated.line, message)
        layout.remarks.warn(stated.line, message)
    if stated.status == "completed" and not all(section.done for section in layout.sections):
        layout.remarks.warn(stated.line, "the plan is marked completed, but it has open stages.")
    return stated.status


def _title_heading(layout: Layout) -> Heading | None:
    first_stage = layout.sections[0].line
    return next((found for found in layout.outline.headings if found.level == 1 and found.line < first_stage), None)


def _goal(layout: Layout, title: Heading | None) -> str:
    """All the prose outside the stages. Other tools' templates bury theirs in boilerplate, so only the opening."""
    lines = layout.outline.lines
    end = len(lines) + 1 if layout.format in ("groundwire", "markdown", "bmad") else layout.sections[0].line
    if layout.format == "spec-kit":
        end = min([end, *(heading.line for heading in layout.outline.headings if heading.level > 1)])
    left_out = {number for section in layout.sections for number in range(section.line, section.last_line + 1)}
    if title:
        left_out.add(title.line)
    text = "\n".join(lines[number - 1] for number in range(1, end) if number not in left_out)
    paragraphs = re.split(r"\n{2,}", text.strip().lstrip("=").strip())
    while paragraphs and re.fullmatch(r"#+ .*|-{3,}", paragraphs[-1]):
        paragraphs.pop()
    return "\n\n".join(paragraphs)


def _warn_of_unused_lines(layout: Layout) -> None:
    if layout.format == "groundwire":
        for item in layout.outline.items:
            if field := as_field(item):
                layout.remarks.warn(item.line, f"`{field.name}:` belongs to no stage. Indent it under the stage's box.")
        return
    for number, line in enumerate(layout.outline.lines, 1):
        if re.search(r'"waves"\s*:|^#+ Task Dependency Graph', line):
            message = "waves are not used. Every task runs, in the order of the file, so no checkpoint is passed over."
            layout.remarks.warn(number, message)
            return


def read_stage(number: int, section: Section, lines: Sequence[str], plan_format: Format, remarks: Remarks) -> Stage:
    if not section.title:
        raise remarks.error(section.line, "the stage has no title. Say after the box what it does.")
    _warn_of_boxes(section, remarks)
    fields = _own_fields(section, remarks) if plan_format == "groundwire" else _foreign_fields(section, remarks)

    def named(name: str) -> list[Field]:
        return [field for field in fields if field.name == name]

    stage = Stage(
        number=number,
        title=re.sub(r"^\*\*([^*]+)\*\*$", r"\1", section.title),
        done=section.done,
        kind=read_kind(named("kind"), remarks),
        files=read_paths(named("files"), remarks),
        tests_may_change=read_permissions(named("tests may change"), remarks),
        specs_may_change=read_paths(named("specs may change"), remarks),
        check=read_check(named("check")),
        stories=read_paths(named("story"), remarks),
        description=_description(section, lines, fields),
        subtasks=tuple(
            Subtask(item.text, box.done, item.line, box.optional)
            for item, box in section.boxed_items()
            if item is not section.head and box.drawn
        ),
        left=tuple(item.text for item in section.left if item.box and not item.box.done),
        line=section.line,
    )
    return _with_guesses(stage, section) if section.foreign and not stage.done else stage


def _with_guesses(stage: Stage, section: Section) -> Stage:
    """Another tool's tasks say in prose what a stage's fields would. Only those still to be done have a say."""
    items = [item for item, box in section.own if not box.done]
    tasks = [item.text for item in items if not _heads_checks(item)]
    details = [
        line.text for item in items for child in item.children if not child.box for line in child.walk() if not line.box
    ]
    if any(prose.act_of(task) not in ("check", "step") for task in tasks):
        details += [line.text for note in section.notes for line in note.walk()]
    # Beside a task, a line is an order only if it begins as one.
    orders = [*tasks, *filter(prose.is_order, details)]
    # A heading such as `Add the rate` is a task itself, unless some of its work is done or left.
    is_whole = len(items) == len(section.boxed_items()) and prose.act_of(stage.title) in ("feature", "fix")
    headed = {item.text: heading for item in items if (heading := _speaks_for(item, section))}
    work = [headed.get(text, text) for text in orders]
    kind = prose.kind_of_work(stage.title, [*work, *[stage.title] * is_whole]) if orders else "check"
    rewritten = (path for text in orders for path in prose.tests_to_rewrite(text))
    files = tuple(dict.fromkeys(path for text in orders for path in prose.files_of(text)))
    created = {path for text in orders if not prose.only_edits(text) for path in prose.files_of(text)}
    return replace(
        stage,
        kind=stage.kind or kind,
        files=files,
        only_edited=tuple(path for path in files if path not in created),
        tests_may_change=tuple(dict.fromkeys([*stage.tests_may_change, *rewritten])),
        guessed=("files",) if stage.kind else ("files", "kind"),
    )


def _speaks_for(item: Item, section: Section) -> str:
    """What a task counts as under a heading of its stage, such as `Update the guide`, that says what it adds to."""
    if prose.act_of(item.text) not in ("feature", "fix") or any(map(prose.is_product, prose.files_of(item.text))):
        return ""
    inner = [heading.text for heading in item.headings if heading.line > section.line and heading.text != section.title]
    if not (inner and prose.builds_nothing(inner[-1])):
        return ""
    return inner[-1] if prose.act_of(inner[-1]) == "docs" else prose.NO_WORK


def _heads_checks(item: Item) -> bool:
    """A title such as `Readiness` says nothing itself. The lines under it do."""
    lines = [child for child in item.children if not re.match(r"_?Requirements|None\b", prose.bare(child.text))]
    are_checks = all(prose.act_of(line.text) in ("check", "step") or _heads_checks(line) for line in lines)
    return bool(lines) and are_checks and not prose.act_of(item.text)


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
    lines = [*section.notes, *(item for task in section.tasks for item in lines_under_boxes(task))]
    for field in filter(None, map(as_field, lines)):
        if field.name.endswith("may change") or (field.name == "kind" and kind_of(field.value)):
            fields.append(field)
        elif field.name == "check":
            remarks.warn(field.item.line, "in another tool's plan, `check:` is a description and is not run.")
    return fields


def _warn_of_boxes(section: Section, remarks: Remarks) -> None:
    done = section.done
    for item in section.left:
        if item.box and not item.box.done:
            why = "was left undone" if item.left_open else "is for a person"
            remarks.warn(item.line, f"`{prose.bare(item.text)[:80]}` {why}, so no run does it or ticks it.")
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
    starts_with_task = section.joined or (section.head is None and section.tasks[0].line == section.line)
    numbers = range(section.line + (not starts_with_task), section.last_line + 1)
    text = dedent("\n".join(lines[number - 1] for number in numbers if number not in left_out))
    return re.sub(r"\A[-=]{3,}$|^-{3,}\Z", "", text.strip("\n"), flags=re.MULTILINE).strip("\n")
