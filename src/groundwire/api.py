"""The public Python API. Each function does what the command of its name does.

`root` is any folder in the project. `model` is a LangChain chat model, a `provider:name`, or a mapping from skill to
either with its own `default`; left out, the settings decide. `on_progress` gets each line of progress.
Bad input raises `UsageError` before anything is changed. A defect, a question or a provider's failure is not raised,
but comes back as the result's `outcome`. Results are frozen pydantic models.

`tools` are LangChain tools, which run in your process, outside the sandbox. The `effect` in a tool's metadata says who
gets it: every subagent for `read`, and otherwise the worker, if its mode can edit files (`write`), has a shell (`run`)
or can do either (no effect). Changes that the mode forbids are undone, but a `read` tool is trusted, and only it is
repeated when a run resumes.

A tool gets your config and callbacks, but not LangGraph's runtime `context` or store. Its output is masked and cut like
a command's, and images are left out. Calling `interrupt()` or returning a `Command` blocks the run. An async tool is
cancelled with the run or after `limits.command_seconds`. A sync tool cannot be stopped, so give it a time-out.
"""

import os
import time
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from groundwire.base.display import shorten
from groundwire.base.errors import UsageError
from groundwire.orchestrator.models.models import Models
from groundwire.orchestrator.project import Project
from groundwire.orchestrator.runs.events import AnyEvent, Event, Gated, GateStarted
from groundwire.orchestrator.runs.lines import lines_for
from groundwire.orchestrator.runs.result import GateResult, MemoryHit, RunResult, SkillResult
from groundwire.orchestrator.runs.run import Listener
from groundwire.orchestrator.track.job import Job, check_kind
from groundwire.orchestrator.track.reviewers import Reviewer, check_reviewers
from groundwire.skills.brief import Brief
from groundwire.skills.subagent import Subagent

if TYPE_CHECKING:
    from langchain_core.language_models import BaseChatModel
    from langchain_core.runnables import Runnable
    from langchain_core.tools import BaseTool
    from langgraph.graph.state import CompiledStateGraph
    from langgraph.types import Checkpointer

Folder: TypeAlias = str | os.PathLike[str]
ModelChoice: TypeAlias = "BaseChatModel | str | Mapping[str, BaseChatModel | str] | None"
OnProgress: TypeAlias = Callable[[str], None] | None


def autopilot(
    plan: Folder | None = None,
    *,
    root: Folder = ".",
    model: ModelChoice = None,
    tools: Sequence["BaseTool"] = (),
    reviewers: Sequence[Reviewer] = (),
    tests_may_change: Sequence[str] = (),
    keep_edits: bool = False,
    answer: str = "",
    on_progress: OnProgress = None,
) -> RunResult:
    """Take `plan`, by default the active one, to its end, with one commit for each green stage.

    Call it again to go on after a stop. `answer` replies to a question, or steers the worker. `tests_may_change` takes
    globs or ids of old tests, and `keep_edits` makes your uncommitted edits part of the stage.
    """
    path = None if plan is None else os.fspath(plan)
    job = Job(plan=path, tests_may_change=_several(tests_may_change), keep_edits=keep_edits, answer=answer)
    return _run(root, job, model, tools, reviewers, on_progress)


def work(
    task: str = "",
    *,
    plan: Folder | None = None,
    root: Folder = ".",
    model: ModelChoice = None,
    tools: Sequence["BaseTool"] = (),
    reviewers: Sequence[Reviewer] = (),
    kind: str = "",
    tests_may_change: Sequence[str] = (),
    keep_edits: bool = False,
    answer: str = "",
    on_progress: OnProgress = None,
) -> RunResult:
    """Take `task` through the whole cycle and leave it uncommitted, or take and commit the next stage of `plan`.

    `kind` is `feature`, `fix`, `refactor`, `docs` or `check`. The first two need a test that fails without the change.
    The other arguments are those of `autopilot`. The call blocks its thread, and cancelling an async graph around it
    does not stop it. Use `track_graph` for that.
    """
    job = Job(
        task=task,
        plan=None if plan is None else os.fspath(plan),
        kind=kind,
        one_stage=True,
        tests_may_change=_several(tests_may_change),
        keep_edits=keep_edits,
        answer=answer,
    )
    return _run(root, job, model, tools, reviewers, on_progress)


def track_graph(
    *,
    model: ModelChoice = None,
    root: Folder = ".",
    tools: Sequence["BaseTool"] = (),
    reviewers: Sequence[Reviewer] = (),
    checkpointer: "Checkpointer" = None,
) -> "CompiledStateGraph[Any, Any, Any, Any]":
    """The graph behind `work` and `autopilot`. It takes `{"task": ...}` or `{"plan": ...}`, and gives `result`.

    The input may also hold `kind`, `tests_may_change`, `keep_edits` and `answer`, each for that call only. As a node of
    your graph, it reads those six keys from your state and writes only `result`, a `RunResult`. The steps' names are
    public, and the other keys of the state are private. `get_graph().draw_mermaid()` draws the steps.

    Your callbacks, tags, metadata and `configurable` values reach every model request and tool call, and are not
    stored. Under async code each step runs on a thread. If you cancel the task, leave the stream or drain the run with
    `RunControl`, it ends any running command and stops before its next write, command or commit.

    A run keeps its progress in its own folder, so the same input goes on in any process, as does `invoke(None, config)`
    with a checkpointer. That folder overrules the checkpoint: editing the state cannot skip the gate, and replaying an
    old checkpoint rewinds nothing. Set `LANGGRAPH_STRICT_MSGPACK=true` to end LangGraph's warning about restoring a
    `RunResult` or a `GateResult`: it then takes the allowed types from your state's schema.
    """
    from groundwire.orchestrator.track.call import Call
    from groundwire.orchestrator.track.graph import build_track
    from groundwire.orchestrator.track.preflight import OWN_NAMES
    from groundwire.skills.tools.user_tools import user_tools

    folder, checked = Path(root).resolve(), check_reviewers(reviewers, OWN_NAMES)
    offered = [tool.declared for tool in user_tools(tools, "`tools`")]

    def new_call() -> Call:
        project = Project.find(folder)
        return Call(project, _models(project, model), offered, checked)

    return build_track(new_call, checkpointer)


def gate_node(*, root: Folder = ".", base: str = "HEAD", kind: str = "") -> "Runnable[Any, dict[str, GateResult]]":
    """A node that does what `validate` does, and returns `{"gate": GateResult}`. It reads nothing of the state."""
    from groundwire.orchestrator.gating import validation
    from groundwire.orchestrator.graphs import caller_stream, node

    check_kind(kind)
    folder = Path(root).resolve()

    def write(event: Event) -> None:
        for listener in caller_stream():
            listener(event.model_copy(update={"at": time.time()}))

    def gate(_state: object) -> dict[str, GateResult]:
        project = Project.find(folder)
        write(GateStarted())
        report, path = validation.validate(project, base, kind=kind)
        write(Gated.of(report, path.relative_to(project.root).as_posix()))
        return {"gate": GateResult.of(report, path)}

    return node(gate, "gate")


def prepare(
    task: str = "", *, root: Folder = ".", model: ModelChoice = None, on_progress: OnProgress = None
) -> SkillResult:
    """Map the files and notes that `task` touches, or else those of the active plan's next stage."""
    from groundwire.orchestrator.track import standalone

    project = Project.find(Path(root))
    return standalone.prepare(project, task, models=_models(project, model), listeners=_listeners(on_progress))


def diagnose(
    symptom: str = "", *, root: Folder = ".", model: ModelChoice = None, on_progress: OnProgress = None
) -> SkillResult:
    """Run the gate, and find the cause of what fails or of `symptom`."""
    from groundwire.orchestrator.track import standalone

    project = Project.find(Path(root))
    return standalone.diagnose(project, symptom, models=_models(project, model), listeners=_listeners(on_progress))


def spawn(
    subagent: Subagent | str,
    task: str,
    *,
    root: Folder = ".",
    model: ModelChoice = None,
    on_progress: OnProgress = None,
) -> SkillResult:
    """Run a `Subagent`, or a skill by name, on `task`. No gate follows, and nothing is committed.

    `result` is an instance of the subagent's result model, or None if it has none or did not finish. Keep it in your
    state under a key of its own, since a checkpointer gives it back as a dict from inside a `SkillResult`.

    Inside a node of your graph, it passes your config down and writes its events to the `custom` stream. Like `work`,
    it blocks until it ends. Subagents that only read can run side by side, and any other needs the work tree to itself.
    """
    from groundwire.orchestrator.agent.launch import run_skill
    from groundwire.orchestrator.graphs import caller_stream

    if not isinstance(task, str) or not task.strip():
        raise UsageError("`spawn` needs a task, as text.")
    project, brief = Project.find(Path(root)), Brief(title=task.strip())
    title = f"{getattr(subagent, 'name', subagent)}: {shorten(task, 200)}"
    listeners = [*_listeners(on_progress), *caller_stream()]
    return run_skill(
        project, subagent, title, lambda _: brief, models=_models(project, model), listeners=listeners, typed=True
    )


def validate(
    base: str = "HEAD",
    *,
    root: Folder = ".",
    kind: str = "",
    tests_may_change: Sequence[str] = (),
    stories: Sequence[str] = (),
    review: bool = False,
    task: str = "",
    model: ModelChoice = None,
) -> GateResult:
    """Gate all that changed since HEAD parted from `base`, committed or not. Only a `review` needs a model."""
    from groundwire.orchestrator.gating import validation

    check_kind(kind)
    if task and not review:
        raise UsageError("`task` is for the reviewer. Pass `review=True`, which calls a model.")
    project = Project.find(Path(root))
    gate = partial(
        validation.validate,
        project,
        base,
        kind=kind,
        tests_may_change=_several(tests_may_change),
        stories=_several(stories),
    )
    if not review:
        return GateResult.of(*gate())
    from groundwire.orchestrator.track.reviewed_gate import gate_and_review

    reviewed = gate_and_review(project, gate, task, models=_models(project, model))
    return GateResult.of(reviewed.report, reviewed.path, reviewed.grade)


def verify(report: Folder, *, root: Folder = ".") -> bool:
    """Whether `report` is an intact green for the tree as it is now."""
    from groundwire.orchestrator.gating.gate import verify_report

    found = verify_report(Project.find(Path(root)), Path(report))
    return bool(found.report and found.report.verdict == "green" and found.intact and found.current)


def chat_graph(
    *,
    model: ModelChoice = None,
    root: Folder = ".",
    tools: Sequence["BaseTool"] = (),
    checkpointer: "Checkpointer" = None,
) -> "CompiledStateGraph[Any, Any, Any, Any]":
    """The graph behind `chat`. Each invocation takes the last of `messages` through one turn.

    Its state has `messages` and `mode`, and a question is an interrupt. `tools` with the effect `read` are offered to
    the conversation, and all of them to the worker. The settings are read once, when the graph is made.
    """
    from groundwire.orchestrator.agent.session import Crew
    from groundwire.orchestrator.chat.conversation import CHAT
    from groundwire.orchestrator.chat.graph import build_chat
    from groundwire.orchestrator.chat.threads import Conversations

    project = Project.find(Path(root))
    crew = Crew.gather(project, [CHAT], _models(project, model), tools)
    return build_chat(Conversations(project, crew).find, crew, checkpointer)


def search_memory(
    query: str = "", *, root: Folder = ".", anchors: Sequence[str] = (), limit: int = 5
) -> list[MemoryHit]:
    """The notes and specs that bear on `query` or `anchors`, best first."""
    hits = Project.find(Path(root)).library.search(query, anchors=_several(anchors), limit=limit)
    return [
        MemoryHit(id=hit.note.id, title=hit.note.title, path=hit.note.path, status=hit.note.status, reasons=hit.reasons)
        for hit in hits
    ]


def _run(
    root: Folder,
    job: Job,
    model: ModelChoice,
    tools: Sequence["BaseTool"],
    reviewers: Sequence[Reviewer],
    on_progress: OnProgress,
) -> RunResult:
    from groundwire.orchestrator.track.graph import run_track

    project = Project.find(Path(root))
    return run_track(
        project,
        job,
        models=_models(project, model),
        tools=tools,
        reviewers=reviewers,
        listeners=_listeners(on_progress),
    )


def _models(project: Project, model: ModelChoice) -> Models:
    return Models(project.require_consent().models, model)


def _listeners(on_progress: OnProgress) -> list[Listener]:
    if on_progress is None:
        return []

    def tell(event: AnyEvent) -> None:
        for line in lines_for(event):
            on_progress(str(line))

    return [tell]


def _several(given: Sequence[str]) -> tuple[str, ...]:
    """A lone string is one item. Taken letter by letter, its `*` would permit everything."""
    return (given,) if isinstance(given, str) else tuple(given)
