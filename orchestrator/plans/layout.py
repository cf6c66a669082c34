"""Where everything is in a plan file, which reading and ticking share: its status, its format and its stages."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from groundwire.base.errors import UsageError
from groundwire.base.header import require_format, split_header
from groundwire.base.textfile import Document, decode
from groundwire.orchestrator.plans.fields import as_field, kind_of, lines_under_boxes
from groundwire.orchestrator.plans.numbered import TASK, by_numbered_heading, by_numbered_item, numbered_headings
from groundwire.orchestrator.plans.outline import Heading, Item, Outline, Remarks, read_outline, starts_with_box
from groundwire.orchestrator.plans.plan import Format, Status
from groundwire.orchestrator.plans.sections import Section, join

_LINE = re.compile(r"""["']?status["']?\s*+:\s*+["']?(?P<value>[^\s"'#]++(?: [^\s"'#]++)*)""", re.IGNORECASE)
_SPELLINGS: dict[Status, tuple[str, ...]] = {
    "draft": ("draft", "proposed", "planned", "paused", "on hold"),
    "active": ("active", "in progress", "wip", "open", "ready", "approved"),
    "completed": ("completed", "complete", "done", "finished", "closed", "archived", "cancelled", "abandoned"),
}

_SPEC_KIT_TASK = re.compile(r"[*_`\[]{0,3}T(?:\d{3,}|XXX)")
_CHECKLIST_ENTRY = re.compile(r"[*_`\[]{0,3}CHK\d+")
_WHOLE_NUMBER = re.compile(r"[*_]{0,2}(\d+)\\?\.(?!\d)")
_DOTTED_NUMBER = re.compile(r"[*_]{0,2}(\d+)\.\d+")
_KIRO_REFERENCE = re.compile(r"[*_]{0,2}(Validates: )?Requirements?\b[:* ]*\d")
_PHASE = re.compile(r"\W*(phase\b|\d+[.):]?\s)", re.IGNORECASE)
_CONTAINER = re.compile(r"\W*(implementation )?(tasks?|task list)\W*", re.IGNORECASE)
_A_CHANGE = re.compile(r"(^|/)openspec/changes/.*/tasks\.md$")
_STEP = re.compile(r"\W*step \d", re.IGNORECASE)
_STORY_TASKS = re.compile(r"\W*tasks ?(/|&|and) ?sub-?tasks\b", re.IGNORECASE)
_STORY = re.compile(r"\W*story \d", re.IGNORECASE)
_REVIEW_LIST = re.compile(r"checklist|criteria|review|definition of done", re.IGNORECASE)
_CLOSING_LIST = re.compile(rf"{_REVIEW_LIST.pattern}|verif|validat|test", re.IGNORECASE)

FORMAT_VERSION = 1
MAX_BYTES = 1_000_000
"""Bytes in a plan."""
MAX_LINE = 20_000
"""Characters in a line of a plan."""

_CONFLICT = re.compile(r"<{7} ")


class StatusLine(NamedTuple):
    """`value` is as written, from `column` of the 1-based `line`."""

    line: int
    column: int
    value: str

    @property
    def status(self) -> Status | None:
        word = re.sub(r"[-_]", " ", self.value.lower())
        return next((status for status, spellings in _SPELLINGS.items() if word in spellings), None)


def find_status(header: Sequence[str], remarks: Remarks) -> StatusLine | None:
    found = [
        StatusLine(number, match.start("value"), match["value"])
        for number, line in enumerate(header, 1)
        if (match := _LINE.match(line))
    ]
    if len(found) > 1:
        raise remarks.error(found[1].line, f"the status is already given on line {found[0].line}. Keep one.")
    return found[0] if found else None


def find_sections(outline: Outline, *, has_status: bool, remarks: Remarks) -> tuple[Format, list[Section]]:
    tasks = _drop_checklist(outline.tasks(), lambda task: bool(_CHECKLIST_ENTRY.match(task.text)), remarks)
    plan_format = _detect(tasks, has_status=has_status)
    has_fields = any(as_field(item) for task in tasks for item in lines_under_boxes(task))
    if plan_format == "groundwire" and _A_CHANGE.search(remarks.path) and tasks and not (has_status or has_fields):
        plan_format = "openspec"  # Its early plans have no numbers.
    if plan_format == "kiro":
        tasks = _drop_checklist(tasks, _is_a_criterion, remarks)
    if plan_format == "spec-kit":
        tasks = [task for task in tasks if not _explains_a_label(task)]
        tasks = _drop_checklist(tasks, _reviews_the_task_list, remarks)
    if plan_format in ("spec-kit", "openspec"):
        return plan_format, join(_by_heading(tasks, outline))
    if plan_format == "kiro":
        return plan_format, join(_by_box(_nested_by_number(tasks)))
    if found := _without_numbered_boxes(tasks, outline, has_status=has_status, remarks=remarks):
        return found[0], join(found[1])
    return plan_format, _by_box(tasks)


def _without_numbered_boxes(
    tasks: Sequence[Item], outline: Outline, *, has_status: bool, remarks: Remarks
) -> tuple[Format, list[Section]] | None:
    """The formats that headings tell. A plan with Groundwire's fields or status is its own, whatever its headings."""
    fields = [field for task in tasks for item in lines_under_boxes(task) if (field := as_field(item))]
    headings = numbered_headings(outline)
    chosen = set(headings)
    inside = {task for task in tasks if chosen.intersection(task.headings)}
    has_steps = 2 * sum(bool(_STEP.match(task.text)) for task in inside) > len(inside)
    in_story = {task for task in tasks if _is_a_storys(task)}
    if has_steps or in_story:
        fields = [field for field in fields if field.item.text.startswith(("check:", "story:", "files:"))]
    elif has_status and tasks:
        return None
    if fields:
        return None
    if in_story and not in_story <= inside:
        return "bmad", _by_box(_drop_checklist(tasks, lambda task: task not in in_story, remarks))
    are_tasks = bool(headings and TASK.match(headings[0].text))
    outside = [task for task in tasks if task not in inside]
    only_closing = all(_stands_under(task, _CLOSING_LIST) for task in outside)
    if headings and ((are_tasks or has_steps) if inside else only_closing):
        rest = _drop_checklist(outside, lambda task: _is_no_task(task, headings[0]), remarks)
        sections = [*by_numbered_heading(headings, outline), *_by_heading(rest, outline, nearest=True)]
        return "bmad" if in_story else "superpowers" if inside else "markdown", sorted(sections, key=lambda s: s.line)
    return None if tasks else ("markdown", by_numbered_item(outline))


def _is_a_criterion(task: Item) -> bool:
    in_list = task.headings and re.search(r"(?i)criteria|checklist|definition of done", task.headings[-1].text)
    return bool(in_list and task.headings[-1].level > 1) and not re.match(r"[*_]*\d", task.text)


def _is_a_storys(task: Item) -> bool:
    texts = [heading.text for heading in task.headings]
    return any(map(_STORY_TASKS.match, texts)) or (
        any(map(_STORY.match, texts[:1])) and any(map(_CONTAINER.fullmatch, texts))
    )


def _is_no_task(task: Item, first: Heading) -> bool:
    return task.line < first.line or _stands_under(task, _REVIEW_LIST)


def _stands_under(task: Item, name: re.Pattern[str]) -> bool:
    """A list may be divided by headings of its own. The plan's title names the feature, and not the list."""
    above = [heading for heading in task.headings[:-1] if heading.level > 1]
    return any(name.search(heading.text) for heading in (*above, *task.headings[-1:]))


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


def _by_box(tasks: Sequence[Item]) -> list[Section]:
    return [Section(task.text, task.line, task.last_line, task, (task,)) for task in tasks]


def _nested_by_number(tasks: Sequence[Item]) -> list[Item]:
    """Kiro often leaves task 2.1 at the margin, beside task 2."""
    parents: list[Item] = []
    for task in tasks:
        child = _DOTTED_NUMBER.match(task.text) if parents else None
        if child and (parent := _WHOLE_NUMBER.match(parents[-1].text)) and parent[1] == child[1]:
            parents[-1].children.append(task)
            parents[-1].last_line = task.last_line
        else:
            parents.append(task)
    return parents


def _by_heading(tasks: Sequence[Item], outline: Outline, *, nearest: bool = False) -> list[Section]:
    groups: dict[Heading, list[Item]] = {}
    for task in tasks:
        groups.setdefault(task.headings[-1] if nearest else _stage_heading(task), []).append(task)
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


class Layout(NamedTuple):
    document: Document
    header_title: str
    status_line: StatusLine | None
    outline: Outline
    format: Format
    sections: list[Section]
    remarks: Remarks
    body_line: int


def read_layout(content: bytes, path: str) -> Layout:
    """Raises `UsageError` past a limit, or where the file's structure is in doubt. Fields are not checked."""
    if len(content) > MAX_BYTES:
        raise UsageError(f"{path} is larger than the limit of {MAX_BYTES:,} bytes. Split it into several plans.")
    document, remarks = decode(content, path), Remarks(path)
    lines = re.sub("[\u00a0\u202f]", " ", document.text).split("\n")  # one for one, so that columns hold
    for number, line in enumerate(lines, 1):
        if len(line) > MAX_LINE:
            raise remarks.error(number, f"the line is longer than the limit of {MAX_LINE:,} characters. Break it up.")
        if _CONFLICT.match(line):
            raise remarks.error(number, "a merge conflict starts here. Resolve it first.")
        if "\x1b" in line:
            remarks.warn(number, "the line holds a terminal's colour codes, which can hide a heading or a box.")
    header, _, body_line, problems = split_header(document.text, path)
    require_format(str(header.get("format", "")), FORMAT_VERSION, "plan", path)
    if problems and body_line == 1:
        raise remarks.error(problems[0].line, "the header is never closed. End it with a line of ---.")
    for number, line in enumerate(lines[: body_line - 1], 1):
        if starts_with_box(line):
            raise remarks.error(number, "this box is inside the header. End the header above it with a line of ---.")
    for problem in problems:
        remarks.warn(problem.line, problem.message)
    status_line = find_status(lines[: body_line - 1], remarks)
    outline = read_outline(lines, body_line, remarks)
    plan_format, sections = find_sections(outline, has_status=status_line is not None, remarks=remarks)
    title = header.get("title")
    title = title if isinstance(title, str) else ""
    return Layout(document, title, status_line, outline, plan_format, sections, remarks, body_line)
