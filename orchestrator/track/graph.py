"""The track.

begin → next_stage → prepare → work → validate ─ green → review → step_done → commit → next_stage … → finalize → close
                                ↑        ├─ blocked → stop  │
                                │        └─ defect → brake ←┘ objection
                                └─ located ─ diagnose ←┴─ last pass → post_mortem → stop

An objection that the worker disputed, and that is made again, goes to a person in `settle`. A step that is `heeding`
goes back to the worker if the person has said or amended something since.

Every call ends in `end`. The edges say how a track moves on. Two moves are not edges: a stopped run takes up the step
that was cut off, and a step that cannot go on skips to `end`.
"""

from collections.abc import Callable, Hashable, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import Annotated, Any, cast

import msgspec
from langchain_core.tools import BaseTool
from langgraph.channels import EphemeralValue
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import END, START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.runtime import get_runtime
from langgraph.types import Checkpointer, Send
from typing_extensions import TypedDict  # Before Python 3.12, pydantic makes no schema of typing's.

from groundwire.base.errors import GroundwireError
from groundwire.modes.channel import Channel
from groundwire.orchestrator.graphs import compile_public, drive, event_writer, node
from groundwire.orchestrator.models.models import Models
from groundwire.orchestrator.project import Project
from groundwire.orchestrator.runs.result import RunResult, result_of
from groundwire.orchestrator.runs.run import Listener
from groundwire.orchestrator.track import cycle, disputes, landing, review
from groundwire.orchestrator.track.call import Call
from groundwire.orchestrator.track.job import Job, job_from
from groundwire.orchestrator.track.orders import Step, heeding
from groundwire.orchestrator.track.preflight import OWN_NAMES
from groundwire.orchestrator.track.reviewers import Reviewer, check_reviewers
from groundwire.orchestrator.track.state import Progress, Signal, TrackState, own_part

Steps = dict[str, tuple[Step, dict[Signal, str]]]

NEXT = "the row below"

# Each step, and where each of its signals leads. A new row takes its place in the order.
STEPS: Steps = {
    # Code takes the plan's next open stage.
    "next_stage": (cycle.next_stage, {"go on": NEXT, "plan done": "finalize"}),
    # A subagent that only reads finds the relevant files, symbols and notes. Code checks that they exist.
    "prepare": (cycle.prepare, {"go on": NEXT}),
    # The worker makes the change. If it runs out of turns or time, or keeps repeating a call, that costs a pass.
    "work": (cycle.work, {"go on": NEXT, "deferred": "consult", "question": "consult", "unfinished": "brake"}),
    # The gate judges the change.
    "validate": (
        heeding(cycle.validate),
        {
            "answered": "work",
            "green": NEXT,
            "failing tests": "brake",
            "remedy known": "brake",
            "needs permission": "permit",
            "blocked": "stop",
        },
    ),
    # The reviewers read the diff, and may send it back. If one of them cannot answer, the run is blocked.
    "review": (
        heeding(review.review),
        {
            "answered": "work",
            "green": NEXT,
            "objection": "brake",
            "disputed": "settle",
            "regate": "validate",
            "blocked": "stop",
        },
    ),
    # A subagent drafts notes, if the stage took several passes, needed an answer or had stopped.
    "step_done": (landing.step_done, {"green": NEXT}),
    # Code makes one commit of the change, the ticked box and the notes. A single task stays uncommitted.
    "commit": (
        heeding(landing.commit),
        {
            "answered": "work",
            "go on": "next_stage",
            "all done": "end",
            "regate": "validate",
            "remedy known": "brake",
            "brake": "stop",
        },
    ),
    # At the end of a plan, a subagent drafts notes and proposes a patch to the specs.
    "finalize": (landing.finalize, {"go on": NEXT}),
    # Code commits the plan's new status and the last notes. The steps below run only when something needs them.
    "close": (landing.close, {"all done": "end"}),
    # In an attended run, the worker's questions are put to the person.
    "consult": (cycle.consult, {"answered": "work", "go on": "validate", "question": "stop"}),
    # The person rules on an objection that the worker disputed, and that the reviewer made again.
    "settle": (disputes.settle, {"answered": "work", "regate": "validate", "question": "stop"}),
    # In an attended run, the person is asked whether an old test may change.
    "permit": (cycle.permit, {"regate": "validate", "failing tests": "brake", "remedy known": "brake"}),
    # After a failed pass, code checks whether the stage has passes left.
    "brake": (cycle.brake, {"failing tests": "diagnose", "go on": "work", "brake": "post_mortem"}),
    # A subagent whose edits do not last looks for why a test fails. Its answer is `located`, with a file and a line,
    # or `inconclusive`, which stops the run.
    "diagnose": (cycle.diagnose, {"go on": "work", "inconclusive": "stop"}),
    # A subagent drafts notes on a stage that used up its passes.
    "post_mortem": (landing.step_done, {"brake": NEXT}),
    # The work stays in the tree. Unless a gate or a review was blocked, a task in the memory says what is needed.
    "stop": (landing.stop, dict.fromkeys(("question", "blocked", "brake", "inconclusive"), "end")),
}

# A new run starts at the top. One that stopped goes on with the worker, or with the gate if the tree is new to it.
ENTRIES: dict[Hashable, str] = {"go on": "next_stage", "answered": "work", "regate": "validate"}


class TrackInput(TypedDict, total=False):
    """Either `task` or `plan`. Only `begin` sees these, so that none lingers into the thread's next call."""

    task: Annotated[str, EphemeralValue]
    plan: Annotated[str, EphemeralValue]
    kind: Annotated[str, EphemeralValue]
    tests_may_change: Annotated[Sequence[str], EphemeralValue]
    keep_edits: Annotated[bool, EphemeralValue]
    answer: Annotated[str, EphemeralValue]


class TrackOutput(TypedDict):
    result: RunResult | None


class _State(TrackState, total=False):
    """`job` and `run` let a call that a checkpointer resumes find its run. `skip_to` overrides the edges."""

    result: RunResult | None
    job: dict[str, Any]
    run: str
    skip_to: str


def run_track(
    project: Project,
    job: Job,
    *,
    models: Models | None = None,
    tools: Sequence[BaseTool] = (),
    reviewers: Sequence[Reviewer] = (),
    person: Channel | None = None,
    listeners: Sequence[Listener] = (),
) -> RunResult:
    """Raises `UsageError` before anything is changed, and `KeyboardInterrupt`. Every other ending is a result."""
    with Call(project, models, tools, check_reviewers(reviewers, OWN_NAMES), person, listeners) as call:
        session = call.open(job).session
        # The run's folder holds its progress. These checkpoints only carry a step across a question to the person.
        graph = build_track(lambda: nullcontext(call), InMemorySaver())
        drive(graph, {}, None, session.patient(person))
    return result_of(session.run)


def build_track(
    new_call: Callable[[], AbstractContextManager[Call]], checkpointer: Checkpointer, steps: Steps = STEPS
) -> CompiledStateGraph[Any, Any, Any, Any]:
    """Each invocation of the graph runs within a `new_call()`."""
    graph = StateGraph(_State, input_schema=TrackInput, output_schema=TrackOutput)
    graph.add_node("begin", node(_begin, "begin"), input_schema=TrackInput)
    graph.add_edge(START, "begin")
    graph.add_conditional_edges("begin", _route, ENTRIES)
    for (name, (step, targets)), below in zip(steps.items(), [*steps, "end"][1:], strict=True):
        routes: dict[Hashable, str] = {signal: below if to == NEXT else to for signal, to in targets.items()}
        graph.add_node(name, node(partial(_enter, name, partial(_take, step, routes)), name))
        graph.add_conditional_edges(name, _route, routes)
    graph.add_node("end", node(partial(_enter, "end", _end), "end"))
    graph.add_conditional_edges("end", lambda state: _route(state) if state["skip_to"] else END, [END])
    for guard in ("validate", "review"):
        require_green_before_commit(graph, guard)
    return compile_public(graph, checkpointer, "track", new_call)


def require_green_before_commit(graph: StateGraph[Any, Any, Any, Any], guard: str) -> None:
    """Raise unless every path to `commit`, from the start, the worker or a commit, leaves `guard` as green."""
    edges = set(graph.edges) | {
        (source, target)
        for source, branches in graph.branches.items()
        for branch in branches.values()
        for signal, target in (branch.ends or {name: name for name in graph.nodes}).items()
        if (source, signal) != (guard, "green")
    }
    paths = [["commit"]]
    for path in paths:
        for source in sorted(source for source, target in edges if target == path[0]):
            if source in (START, "work", "commit"):
                raise AssertionError(f"This path commits with no green from `{guard}`: {' → '.join([source, *path])}")
            if all(source != known[0] for known in paths):
                paths.append([source, *path])


def _route(state: _State) -> Any:
    if state["skip_to"] == END:
        return []
    return Send(state["skip_to"], state) if state["skip_to"] else state["signal"]


def _call() -> Call:
    call = cast(Call, get_runtime().context)
    call.write = event_writer()
    return call


def _begin(given: TrackInput) -> dict[str, Any]:
    call = _call()
    if not call.is_open:
        call.open(job_from(given))
    state, step = _start(call)
    return state | {"skip_to": "" if ENTRIES.get(state["signal"]) == step else step}


def _start(call: Call) -> tuple[dict[str, Any], str]:
    """The whole state with which a call that was just opened starts, and its first step."""
    track, start = call.track, call.start
    known = {"job": msgspec.to_builtins(track.job), "run": track.session.run.id, "result": None}
    return {**start.state, **known}, start.next_step


def _enter(name: str, act: Callable[[Call, TrackState], dict[str, Any]], state: _State) -> dict[str, Any]:
    """A call that begins in mid-graph comes from a caller's checkpoint. The run's own record overrules that."""
    call = _call()
    if call.is_open:
        return act(call, own_part(state))
    if ended := call.green_run(state["run"]):
        return {"result": result_of(ended), "skip_to": END}
    call.open(msgspec.convert(state["job"], Job))
    recorded, step = _start(call)
    return recorded | (act(call, own_part(recorded)) if step == name else {"skip_to": step})


def _take(step: Step, routes: dict[Hashable, str], call: Call, state: TrackState) -> dict[str, Any]:
    try:
        update = step(call.track, state)
        call.record(Progress(state | update, routes[update["signal"]]))
    except GroundwireError as error:
        call.ending = "blocked", str(error)
        return {"skip_to": "end"}
    return {**update, "skip_to": ""}


def _end(call: Call, state: TrackState) -> dict[str, Any]:
    return {"result": call.end(state), "skip_to": ""}
