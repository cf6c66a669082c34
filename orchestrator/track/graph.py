"""The track.

next_stage → prepare → work → validate ─ green → step_done → commit → next_stage … → finalize → close
                        ↑        ├────── blocked ─────────────────────────────────→ stop
                        │        └────── defect → brake ── last pass → step_done ─→ stop
                        └─ located ── diagnose ←───┘       inconclusive ──────────→ stop
"""

from collections.abc import Callable
from typing import Any

from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import END, START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.runtime import Runtime

from groundwire.orchestrator.track import consulting, cycle, landing
from groundwire.orchestrator.track.state import Signal, TrackState
from groundwire.orchestrator.track.track import Track

Node = Callable[[Track, TrackState], TrackState]

# Each step, and where each of its signals leads.
STEPS: dict[str, tuple[Node, dict[Signal, str]]] = {
    "next_stage": (cycle.next_stage, {"go on": "prepare", "plan done": "finalize"}),
    "prepare": (cycle.prepare, {"go on": "work"}),
    "work": (cycle.work, {"go on": "validate", "deferred": "consult", "question": "consult", "unfinished": "brake"}),
    "consult": (consulting.consult, {"answered": "work", "go on": "validate", "question": "stop"}),
    "validate": (
        cycle.validate,
        {
            "green": "step_done",
            "failing tests": "brake",
            "remedy known": "brake",
            "needs permission": "permit",
            "blocked": "stop",
        },
    ),
    "permit": (consulting.permit, {"regate": "validate", "failing tests": "brake", "remedy known": "brake"}),
    "brake": (cycle.brake, {"failing tests": "diagnose", "go on": "work", "brake": "step_done"}),
    "diagnose": (cycle.diagnose, {"go on": "work", "inconclusive": "stop"}),
    "step_done": (landing.step_done, {"green": "commit", "brake": "stop"}),
    "commit": (
        landing.commit,
        {"go on": "next_stage", "all done": END, "regate": "validate", "remedy known": "brake", "brake": "stop"},
    ),
    "finalize": (landing.finalize, {"go on": "close"}),
    "close": (landing.close, {"all done": END}),
    "stop": (landing.stop, dict.fromkeys(("question", "blocked", "brake", "inconclusive"), END)),
}

# A new run starts at the top. One that stopped goes on with the worker, or with the gate if the tree is new to it.
ENTRIES: dict[Signal, str] = {"go on": "next_stage", "answered": "work", "regate": "validate"}


def build_track(saver: SqliteSaver) -> CompiledStateGraph[TrackState, Track, TrackState, TrackState]:
    graph = StateGraph(TrackState, context_schema=Track)
    graph.add_conditional_edges(START, _signal, _paths(ENTRIES))
    for name, (node, routes) in STEPS.items():
        graph.add_node(name, _with_track(node))
        graph.add_conditional_edges(name, _signal, _paths(routes))
    return graph.compile(checkpointer=saver)


def _signal(state: TrackState) -> Signal:
    return state["signal"]


def _paths(routes: dict[Signal, str]) -> dict[Any, str]:
    return dict(routes)


def _with_track(node: Node) -> Any:
    def run(state: TrackState, runtime: Runtime[Track]) -> TrackState:
        return node(runtime.context, state)

    return run
