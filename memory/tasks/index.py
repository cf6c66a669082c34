"""The order of tasks, and the page that lists them."""

from collections.abc import Sequence
from typing import get_args

from groundwire.memory.notes.layout import GENERATED
from groundwire.memory.notes.note import Note, Priority, TaskFields, TaskState
from groundwire.memory.notes.references import wikilink
from groundwire.memory.search.library import Library

TASK_INDEX = f"{GENERATED}/tasks.md"
GENERATED_NOTICE = "Groundwire generates this page and keeps it out of git. Edit the notes, not the page."

_STATE_ORDER: tuple[TaskState, ...] = ("doing", "blocked", "open", "done", "cancelled")


def fields_of(task: Note) -> TaskFields:
    return task.task or TaskFields()


def all_tasks(library: Library) -> list[Note]:
    """The tasks that are not archived: by state, then priority, then age."""

    def order(task: Note) -> tuple[int, int, str, str]:
        fields = fields_of(task)
        return _STATE_ORDER.index(fields.state), get_args(Priority).index(fields.priority), task.created_at, task.id

    tasks = library.browse(0, library.count(types=("task",)), types=("task",), statuses=("active", "draft"))
    return sorted(tasks, key=order)


def task_index(tasks: Sequence[Note]) -> bytes | None:
    """None when there are no tasks."""
    lines = ["# Tasks", "", GENERATED_NOTICE]
    for state in _STATE_ORDER:
        if entries := [_entry(task) for task in tasks if fields_of(task).state == state]:
            lines += ["", f"## {state.capitalize()}", "", *entries]
    return "\n".join([*lines, ""]).encode() if tasks else None


def _entry(task: Note) -> str:
    fields = fields_of(task)
    details = [fields.priority, fields.owner, fields.next_action and f"next: {fields.next_action}"]
    return f"- {wikilink(task)} ({', '.join(filter(None, details))})"
