"""Memory, tasks and verdicts over the Model Context Protocol. A tool's docstring is what the model reads of it."""

import functools
import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import Field

from groundwire.base.errors import GroundwireError, Refusal
from groundwire.base.secrets import Masker
from groundwire.base.version import VERSION
from groundwire.base.worktrees import linked_worktrees
from groundwire.hosts.hooks.answer import is_set_up
from groundwire.hosts.variables import missing_variables
from groundwire.memory.notes.note import Hook, Link, Priority, TaskState
from groundwire.memory.pages import fields_of
from groundwire.memory.tasks import UNFINISHED
from groundwire.memory.usage import record_use
from groundwire.memory.writing.draft import Author, NoteChange, NoteDraft, WriteResult
from groundwire.orchestrator.gating.gate import failure_brief
from groundwire.orchestrator.gating.validation import describe, validate_for
from groundwire.orchestrator.models.models import Models
from groundwire.orchestrator.project import Project, find_root
from groundwire.orchestrator.reflection.explore import explore
from groundwire.orchestrator.reflection.findings import describe_exploration
from groundwire.skills.lookup import read_notes, search_memory

MAX_TASKS = 50

Anchors = Annotated[tuple[str, ...], Field(description="Such as file:a/b.py, symbol:a/b.py::name, entity:Order")]
Related = Annotated[tuple[str, ...], Field(description="Ids of the notes that explain it or share its subject")]

_OUTCOMES = {
    "created": "Stored as a draft, until a person confirms it",
    "proposed": "Stored as a proposal to change an existing note, until a person confirms it",
    "unchanged": "Already known, so nothing changed",
}

_INSTRUCTIONS = (
    "This project records its decisions, invariants and traps. Search them before choosing an approach, and cite a "
    "note as [[id]]. A change is done when `validate` is green."
)
_LACKS_VARIABLES = (
    "blocked. The project's settings name variables that this server was not given: {}. No test was run. Run "
    "`groundwire validate` in your shell, or ask the person to set them (empty, if they are not needed), run "
    "`groundwire install` again and restart you."
)
_READS = ToolAnnotations(read_only_hint=True, open_world_hint=False)
_DRAFTS = ToolAnnotations(read_only_hint=False, destructive_hint=False, idempotent_hint=True, open_world_hint=False)
# The gate changes no file, but it runs the project's code, which a host should not allow as it does a read.
_RUNS_TESTS = ToolAnnotations(read_only_hint=False, destructive_hint=False, idempotent_hint=True)


class Tools:
    """Every call reads the settings and the notes as they are on disk at that moment."""

    def __init__(self, root: Path) -> None:
        self._root = root
        # One server is one conversation, so saying a thing twice in it corroborates nothing.
        self._author = Author("agent", "MCP", f"mcp:{os.urandom(6).hex()}")

    def memory_search(self, query: str = "", anchors: Anchors = ()) -> str:
        """Search the project's decisions, invariants, traps and specs. Do so before you choose an approach:
        describe the problem, or anchor the search to code."""
        notes, text = search_memory(self._project().library, query, list(anchors))
        record_use(self._root, [note.id for note in notes], "shown", self._author.run)
        return text

    def memory_get(self, ids: list[str]) -> str:
        """Read up to five whole notes by id."""
        return read_notes(self._project().library, ids)[1]

    def remember(
        self,
        title: Annotated[str, Field(description="The lesson as a short statement. Reuse a title to add to its note")],
        body: Annotated[
            str, Field(description="Markdown, under the headings Decision, Rejected, Invariants, Pitfalls")
        ],
        type: Literal["decision", "concept", "context", "entity", "note"] = "note",
        anchors: Anchors = (),
        related: Related = (),
        supersedes: Annotated[str, Field(description="Id of a decision that this replaces")] = "",
        challenge: Annotated[str, Field(description="The problem, as one who has not solved it would put it")] = "",
        technique: Annotated[str, Field(description="The general idea that solved it")] = "",
        expires: Annotated[str, Field(description="YYYY-MM-DD, for a workaround")] = "",
    ) -> str:
        """Record one decision, invariant or trap in the project's memory. Search first. It is stored as a draft,
        which binds nobody until a person confirms it."""
        links, hook = tuple(Link("related_to", id) for id in related), Hook(challenge=challenge, technique=technique)
        draft = NoteDraft(type, title, body, anchors, links, hook=hook, supersedes=supersedes, expires=expires)
        return _described(self._writable_project().vault.add(draft, self._author))

    def task_add(
        self, title: str, body: str = "", next_action: str = "", priority: Priority = "normal", related: Related = ()
    ) -> str:
        """Record work that must outlive this conversation. An unfinished task with the same title is not made twice."""
        tasks = self._writable_project().tasks
        return _described(
            tasks.add(title, body=body, next_action=next_action, priority=priority, links=related, author=self._author)
        )

    def task_list(self, states: tuple[TaskState, ...] = UNFINISHED) -> str:
        """List the project's tasks, the most pressing first."""
        tasks, lines = self._project().tasks.list(states or UNFINISHED), []
        for task in tasks[:MAX_TASKS]:
            fields = fields_of(task)
            facts = [fields.state, fields.priority, fields.owner, "draft" if task.status == "draft" else ""]
            step = f" Next: {fields.next_action}" if fields.next_action else ""
            lines.append(f"[[{task.id}]] {task.title} ({', '.join(filter(None, facts))}).{step}")
        more = [f"And {len(tasks) - MAX_TASKS} more."] if len(tasks) > MAX_TASKS else []
        return "\n".join(lines + more) or "There are no such tasks."

    def task_update(
        self, id: str, state: TaskState | None = None, next_action: str | None = None, priority: Priority | None = None
    ) -> str:
        """Change a task that is still an agent's draft. A person's task is changed only by a person."""
        project = self._writable_project()
        task = next((note for note in project.library.all_named(id.strip("[] ")) if note.task), None)
        if task is None:
            raise Refusal(f"There is no task `{id}`. Call task_list for the ids.")
        if task.status != "draft":
            raise Refusal(f"`{task.id}` is a person's task. Ask them to run `groundwire task update {task.id}`.")
        change = NoteChange(state=state, next_action=next_action, priority=priority)
        return _described(project.tasks.update(task.path, change, task.digest))

    def mem_explore(self, proposal: Annotated[str, Field(description="What you intend to do, and how")]) -> str:
        """The emergency brake. Set a proposal against the project's rules and decisions, and get the contradictions,
        the confirmations and what the memory does not cover. It writes nothing."""
        # The caller is the model that judges, so none of the project's is paid to.
        return describe_exploration(explore(self._project(), [proposal], models=Models({})))

    def validate(
        self,
        base: Annotated[str, Field(description="A branch or commit from before your changes")] = "HEAD",
        kind: Annotated[
            Literal["feature", "fix", "refactor", "docs", "check"] | None,
            Field(description="A feature or a fix needs a test that fails without the change"),
        ] = None,
        folder: Annotated[str, Field(description="Your working folder, as an absolute path")] = "",
    ) -> str:
        """Run the gate on the work tree: the tests, the base's tests in their old form, and the notes' checks.
        The verdict is green, defect or blocked. Report it as it is."""
        project = work_tree(self._project(), folder)
        if missing := missing_variables(project.written):  # A test that needs one may skip, and so hide a defect.
            return _LACKS_VARIABLES.format(", ".join(missing))
        report, path = validate_for(project, self._author.run, base, kind or "")
        parts = [describe(report, path), f"Compared with commit {report.base[:10]}."]
        if report.verdict == "defect":
            parts.append(failure_brief(project, path))
        decisions = [{"id": each.id, "state": each.state} for each in report.decisions]
        data = {"needs_approval": report.needs_approval, "permit": report.permit, "decisions": decisions}
        parts.append(json.dumps(data, ensure_ascii=False))
        if report.permit:
            parts.append("You cannot permit a change to existing tests. If it is intended, tell the person.")
        return "\n\n".join(parts)

    def _project(self) -> Project:
        return Project.find(self._root)

    def _writable_project(self) -> Project:
        if not is_set_up(self._root):
            raise Refusal(f"{self._root} has no Groundwire memory. Ask the person to run `groundwire init` there.")
        return self._project()


def _described(result: WriteResult) -> str:
    outcome = _OUTCOMES.get(result.action, result.action.capitalize())
    return "\n".join([f"{outcome}: [[{result.id}]] in {result.path}", *(flag.message for flag in result.flags)])


def work_tree(project: Project, folder: str) -> Project:
    """The tree of this repository that holds `folder`. It never guesses, since an untouched tree would be green."""
    project.require_commit()
    linked = [tree for tree in linked_worktrees(project.git) if tree.root.is_dir()]
    if not Path(folder).is_absolute():
        if folder or any(not tree.mark for tree in linked):
            raise Refusal("Say which work tree to gate: give your working folder as `folder`, as an absolute path.")
        return project
    root = find_root(Path(folder).resolve())
    shares_git = (root / ".git").resolve() == project.git.location("--git-common-dir").resolve()
    if not (shares_git or root in (project.root, *(tree.root for tree in linked))):
        raise Refusal(f"{folder} is in no work tree of {project.root}. Run `groundwire validate` there instead.")
    return Project.find(root)


def build_server(root: Path) -> MCPServer[Any]:
    """A host may offer these tools to its model only from its second request on."""
    server: MCPServer[Any] = MCPServer("groundwire", instructions=_INSTRUCTIONS, version=VERSION, log_level="WARNING")
    tools = Tools(root)
    table: list[tuple[Callable[..., str], ToolAnnotations]] = [
        (tools.memory_search, _READS),
        (tools.memory_get, _READS),
        (tools.mem_explore, _READS),
        (tools.task_list, _READS),
        (tools.remember, _DRAFTS),
        (tools.task_add, _DRAFTS),
        (tools.task_update, _DRAFTS),
        (tools.validate, _RUNS_TESTS),
    ]
    for tool, hints in table:
        description = " ".join((tool.__doc__ or "").split())
        server.add_tool(_for_a_model(tool, root), description=description, annotations=hints, structured_output=False)
    return server


def _for_a_model(tool: Callable[..., str], root: Path) -> Callable[..., str]:
    """Mask what goes out. The SDK passes on the text of a `ToolError` alone."""

    @functools.wraps(tool)
    def call(**arguments: Any) -> str:
        mask = Masker.for_project(root)
        try:
            return mask(tool(**arguments))
        except (GroundwireError, OSError) as error:
            raise ToolError(mask(str(error))) from None

    return call
