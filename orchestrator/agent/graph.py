"""The agent loop as a LangGraph subgraph. Its state is one word: the transcript holds the rest."""

from contextvars import Context, copy_context
from functools import cache
from typing import TypedDict, cast

from langgraph.graph import END, START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.runtime import Runtime

from groundwire.orchestrator.agent.loop import Agent, Ending, Step
from groundwire.orchestrator.graphs import NO_STEP_LIMIT


class _State(TypedDict):
    next: Step


def _think(state: _State, runtime: Runtime[Agent]) -> _State:
    return {"next": runtime.context.think()}


def _act(state: _State, runtime: Runtime[Agent]) -> _State:
    return {"next": runtime.context.act()}


def _route(state: _State) -> str:
    return state["next"] if state["next"] in ("think", "act") else END


@cache
def _graph() -> CompiledStateGraph[_State, Agent, _State, _State]:
    graph = StateGraph(_State, context_schema=Agent)
    graph.add_node("think", _think)
    graph.add_node("act", _act)
    graph.add_edge(START, "think")
    graph.add_conditional_edges("think", _route, ["think", "act", END])
    graph.add_conditional_edges("act", _route, ["think", "act", END])
    return graph.compile()


def run_agent(agent: Agent, *, attended: bool = False) -> Ending:
    """Run until the agent ends. An attended agent must run inside a node of a graph with checkpoints."""
    # Only `interrupt()` needs the parent graph and its checkpoints. An autonomous agent is cut off from both,
    # since its transcript is already durable.
    scope = copy_context() if attended else Context()
    start: _State = {"next": "think"}
    state = scope.run(lambda: _graph().invoke(start, {"recursion_limit": NO_STEP_LIMIT}, context=agent))
    return cast(Ending, state["next"])
