"""The mode graph. A turn enters at the mode that the conversation is in.

in_ask ──────── stay ─→ ask ⇄ review_ask ─────────────────→ end
   │                     │        │
   └─ how ─→ ground ←─ how ───────┘      (the person's words, /architect, a skill, or the model's own turn)
                │
in_architect ───┴─ stay ─→ architect ⇄ review_architect ──→ end
   │
   └─ build ─→ code ──────────────────────────────────────→ end      (only the person's line leads here)
"""

from collections.abc import Callable
from functools import cache
from typing import Any, TypedDict

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import END, START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.runtime import Runtime

from groundwire.orchestrator.chat import coding, hearing, replying
from groundwire.orchestrator.chat.state import ARCHITECT, ASK, CODE
from groundwire.orchestrator.chat.turn import Signal, Turn
from groundwire.orchestrator.graphs import drive

Node = Callable[[Turn], Signal]

# Each step, and where each of its signals leads.
STEPS: dict[str, tuple[Node, dict[Signal, str]]] = {
    "in_ask": (hearing.in_ask, {"what": "ask", "how": "ground", "build": "code"}),
    "in_architect": (hearing.in_architect, {"what": "ask", "stay": "architect", "how": "ground", "build": "code"}),
    "in_code": (hearing.in_code, {"what": "ask", "how": "ground", "build": "code"}),
    "ground": (hearing.ground, {"stay": "architect"}),
    "ask": (replying.ask, {"replied": "review_ask", "again": "ask", "how": "ground", "done": END}),
    "review_ask": (replying.review_ask, {"again": "ask", "how": "ground", "done": END}),
    "architect": (replying.architect, {"replied": "review_architect", "again": "architect", "done": END}),
    "review_architect": (replying.review_architect, {"again": "architect", "done": END}),
    "code": (coding.code, {"done": END}),
}
ENTRIES = {ASK: "in_ask", ARCHITECT: "in_architect", CODE: "in_code"}


class _State(TypedDict):
    signal: str


@cache
def mode_graph() -> CompiledStateGraph[_State, Turn, _State, _State]:
    graph = StateGraph(_State, context_schema=Turn)
    graph.add_conditional_edges(START, _signal, _paths(ENTRIES))
    for name, (node, routes) in STEPS.items():
        graph.add_node(name, _with_turn(node))
        graph.add_conditional_edges(name, _signal, _paths(routes))
    return graph.compile()


def take_turn(turn: Turn) -> None:
    """Checkpoints serve only `interrupt()`, and last for the turn: the conversation keeps its own record."""
    turn.chat.catch_up()
    mode = turn.chat.state.mode
    start = {"signal": mode if mode in ENTRIES else ARCHITECT}  # A project's own mode takes the Architect's place.
    drive(mode_graph().copy({"checkpointer": InMemorySaver()}), start, turn, turn)


def _signal(state: _State) -> str:
    return state["signal"]


def _paths(routes: dict[Any, str]) -> dict[Any, str]:
    return dict(routes)


def _with_turn(node: Node) -> Any:
    def run(state: _State, runtime: Runtime[Turn]) -> _State:
        return {"signal": node(runtime.context)}

    return run
