"""Tell the formats apart by their content, and find which lines make each stage."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from groundwire.orchestrator.plans.fields import as_field, kind_of, lines_under_boxes
from groundwire.orchestrator.plans.outline import Box, Heading, Item, Outline
from groundwire.orchestrator.plans.plan import Format
from groundwire.orchestrator.plans.remarks import Remarks

_SPEC_KIT_TASK = re.compile(r"[*_`\[]{0,3}T(?:\d{3,}|XXX)")
_CHECKLIST_ENTRY = re.compile(r"[*_`\[]{0,3}CHK\d+")
_WHOLE_NUMBER = re.compile(r"[*_]{0,2}(\d+)\\?\.(?!\d)")
_DOTTED_NUMBER = re.compile(r"[*_]{0,2}(\d+)\.\d+")
_KIRO_REFERENCE = re.compile(r"[*_]{0,2}(Validates: )?Requirements?\b[:* ]*\d")
_PHASE = re.compile(r"\W*(phase\b|\d+[.):]?\s)", re.IGNORECASE)
_CONTAINER = re.compile(r"\W*(implementation )?(tasks?|task list)\W*", re.IGNORECASE)


class Section(NamedTuple):
    """The part of the file that is one stage: a box (`head`) or a heading, with the tasks under it."""

    title: str
    line: int
    last_line: int
    head: Item | None
    tasks: tuple[Item, ...]

    def boxed_items(self) -> list[tuple[Item, Box]]:
        return [(item, item.box) for task in self.tasks for item in task.walk() if item.box]

    @property
    def done(self) -> bool:
        """Every box is ticked. Ticking the stage's own box settles the optional tasks under it."""
        excused = [self.head is not None and item is not self.head and box.optional for item, box in self.boxed_items()]
        return all(box.done or excuse for (_, box), excuse in zip(self.boxed_items(), excused, strict=True))


def find_sections(outline: Outline, *, has_status: bool, remarks: Remarks) -> tuple[Format, list[Section]]:
    tasks = _drop_checklist(outline.tasks(), lambda task: bool(_CHECKLIST_ENTRY.match(task.text)), remarks)
    plan_format = _detect(tasks, has_status=has_status)
    if plan_format == "spec-kit":
        tasks = [task for task in tasks if not _explains_a_label(task)]
        tasks = _drop_checklist(tasks, _reviews_the_task_list, remarks)
    if plan_format in ("spec-kit", "openspec"):
        return plan_format, _by_heading(tasks, outline)
    return plan_format, _by_box(tasks, nest_by_number=plan_format == "kiro")


def _detect(tasks: Sequence[Item], *, has_status: bool) -> Format:
    def count(pattern: re.Pattern[str]) -> int:
        return sum(bool(pattern.match(task.text)) for task in tasks)

    fields = [field for task in tasks for item in lines_under_boxes(task) if (field := as_field(item))]
    kinds = sum(field.name == "kind" and kind_of(field.value) is not None for field in fields)
    whole, dotted = count(_WHOLE_NUMBER), count(_DOTTED_NUMBER)
    unlisted = sum(not (_reviews_the_task_list(task) or _explains_a_label(task)) for task in tasks)
    if not tasks or 2 * kinds > len(tasks):
        return "groundwire"
    if count(_SPEC_KIT_TASK) and 2 * count(_SPEC_KIT_TASK) >= unlisted:
        return "spec-kit"
    if 2 * (whole + dotted) < len(tasks):
        return "groundwire"
    if not whole:
        return "openspec" if any(task.headings for task in tasks) else "groundwire"
    texts = [item.text for task in tasks for item in task.walk()]
    if any(map(_KIRO_REFERENCE.match, texts)):
        return "kiro"
    own = has_status or kinds or (fields and not any(map(_DOTTED_NUMBER.match, texts)))
    return "groundwire" if own else "kiro"


def _reviews_the_task_list(task: Item) -> bool:
    """The feature itself may be a checklist, so neither the title nor a phase's name makes one."""
    sections = (above.text for above in task.headings if above.level > 1 and not _PHASE.match(above.text))
    return not _SPEC_KIT_TASK.match(task.text) and any("checklist" in text.lower() for text in sections)


def _explains_a_label(task: Item) -> bool:
    """spec-kit's template ends with a note on its `[P]` label, which looks like a box with an odd mark."""
    in_phase = any(_PHASE.match(above.text) for above in task.headings)
    return bool(task.box and task.box.mark == "P") and not (in_phase or _SPEC_KIT_TASK.match(task.text))


def _drop_checklist(tasks: Sequence[Item], in_checklist: Callable[[Item], bool], remarks: Remarks) -> list[Item]:
    for task in filter(in_checklist, tasks):
        remarks.warn(task.line, "a checklist's box is not a task: it is neither run nor ticked.")
    return [task for task in tasks if not in_checklist(task)]


def _by_box(tasks: Sequence[Item], *, nest_by_number: bool) -> list[Section]:
    """Kiro often leaves task 2.1 at the margin, beside task 2."""
    groups: list[list[Item]] = []
    for task in tasks:
        child = _DOTTED_NUMBER.match(task.text) if nest_by_number and groups else None
        if child and (parent := _WHOLE_NUMBER.match(groups[-1][0].text)) and parent[1] == child[1]:
            groups[-1].append(task)
        else:
            groups.append([task])
    return [Section(group[0].text, group[0].line, group[-1].last_line, group[0], tuple(group)) for group in groups]


def _by_heading(tasks: Sequence[Item], outline: Outline) -> list[Section]:
    groups: dict[Heading, list[Item]] = {}
    for task in tasks:
        groups.setdefault(_stage_heading(task), []).append(task)
    last_lines = _last_lines(outline, set(groups))
    return [
        Section(heading.text, heading.line, last_lines.get(heading, group[-1].last_line), None, tuple(group))
        if heading.line
        else Section(heading.text, group[0].line, group[-1].last_line, None, tuple(group))
        for heading, group in groups.items()
    ]


def _stage_heading(task: Item) -> Heading:
    """The outermost phase above a task, else its outermost section, else the nearest heading."""
    phases = [above for above in task.headings if _PHASE.match(above.text)]
    phases = [phase for phase in phases if phase.level > 1] or phases
    sections = [above for above in task.headings if above.level > 1 and not _CONTAINER.fullmatch(above.text)]
    return (phases or sections or list(task.headings[-1:]) or [Heading(0, 0, "Tasks")])[0]


def _last_lines(outline: Outline, stage_headings: set[Heading]) -> dict[Heading, int]:
    """A stage ends before the next stage, or the next heading that is not below its own."""
    last_lines, current = {}, None
    for heading in outline.headings:
        if current and (heading in stage_headings or heading.level <= current.level):
            last_lines[current], current = heading.line - 1, None
        if heading in stage_headings:
            current = heading
    return last_lines | ({current: len(outline.lines)} if current else {})
