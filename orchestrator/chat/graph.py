"""The conversation as a graph. One invocation is one turn, and enters at the mode that the conversation is in.

listen ─→ in_ask ─────── what ─→ subject_ask ⇄ ask ⇄ review_ask ─────────────────────────→ end
  │         └─ how ─→ ground ←────────── how ───┴────────┘
  ├─────→ in_architect ─┴─ stay ─→ subject_architect ⇄ architect ⇄ review_architect ─────→ end
  │         └─ build ─→ code ────────────────────────────────────────────────────────────→ end
  └─────→ command ─→ a mode, or the end

`ground` is the vertical shift, and the `subject` steps are the horizontal one. Only the person's line leads to `code`.
A step that needs an answer goes to its own `question` node, which interrupts the graph and then leads back.
"""

from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import Annotated, Any

import msgspec
from langchain_core.messages import AIMessage, AnyMessage, HumanMessage, convert_to_messages
from langgraph.channels import DeltaChannel
from langgraph.graph import END, START, StateGraph, add_messages
from langgraph.graph.state import CompiledStateGraph
from langgraph.types import Checkpointer, interrupt
from typing_extensions import TypedDict  # Before Python 3.12, pydantic makes no schema of typing's.

from groundwire.base.cancellation import Cancelled
from groundwire.base.errors import UsageError
from groundwire.orchestrator.agent.session import Crew
from groundwire.orchestrator.chat import coding, steps
from groundwire.orchestrator.chat.commands.catalog import run_command
from groundwire.orchestrator.chat.commands.memory import end_mem
from groundwire.orchestrator.chat.commands.options import is_command
from groundwire.orchestrator.chat.conversation import Conversation
from groundwire.orchestrator.chat.screen import Paused, PausingChannel, Replied, Reported, Shifted
from groundwire.orchestrator.chat.speaker import fits_inline
from groundwire.orchestrator.chat.state import ASK, CODE, MAX_LINE, Signal, Turn
from groundwire.orchestrator.graphs import compile_public, event_writer, node
from groundwire.orchestrator.runs.events import Event


def _merge(messages: Any, updates: Sequence[Any]) -> Any:
    return add_messages(messages, [each for one in updates for each in (one if isinstance(one, list) else [one])])


class GraphState(TypedDict, total=False):
    # A checkpoint holds what was added, and not the whole list again.
    messages: Annotated[list[AnyMessage], DeltaChannel(_merge)]
    """The person's lines, the accepted replies, and the results of commands."""
    mode: str
    """The current mode. Pass another one to switch."""
    shifts: list[dict[str, Any]]
    """The shifts of this turn, each with its `axis`, `subject` and `notes`."""
    conversation: str
    """The id of the run whose folder holds the model's context. A forked thread gets a new one, with a new budget."""
    heard: int
    """How many of the messages that context has taken in."""
    signal: Signal
    turn: dict[str, Any]


Step = Callable[[Conversation, Turn], Signal]
# Finds the conversation of a state. The flag says that a turn begins, and so that a new conversation may.
Opener = Callable[[GraphState, bool], Conversation]

_ENTRIES: dict[Signal, str] = {"ask": "in_ask", "architect": "in_architect", "code": "in_code"}

# Each step, and where each of its signals leads.
STEPS: dict[str, tuple[Step, dict[Signal, str]]] = {
    "command": (run_command, {**_ENTRIES, "done": END, "exit": END, "clear": END}),
    "in_ask": (steps.in_ask, {"what": "subject_ask", "how": "ground", "build": "code"}),
    "in_architect": (
        steps.in_architect,
        {"what": "subject_ask", "stay": "subject_architect", "how": "ground", "build": "code"},
    ),
    "in_code": (steps.in_code, {"what": "subject_ask", "how": "ground", "build": "code"}),
    "ground": (steps.ground, {"stay": "subject_architect"}),
    "subject_ask": (steps.subject_in_ask, {"stay": "ask", "done": END}),
    "ask": (steps.reply, {"replied": "review_ask", "subject": "subject_ask", "how": "ground"}),
    "review_ask": (steps.review_ask, {"again": "ask", "how": "ground", "done": END}),
    "subject_architect": (steps.subject, {"stay": "architect", "done": END}),
    "architect": (steps.reply, {"replied": "review_architect", "subject": "subject_architect"}),
    "review_architect": (steps.review_architect, {"again": "architect", "done": END}),
    "code": (coding.code, {"done": END}),
}
_ASKING = ("command", "ask", "architect", "code")


def build_chat(find: Opener, crew: Crew, checkpointer: Checkpointer = None) -> CompiledStateGraph[Any, Any, Any, Any]:
    graph = StateGraph(GraphState)

    def add(name: str, work: Callable[[GraphState], GraphState], routes: dict[Signal, str]) -> None:
        paths: dict[Hashable, str] = {str(signal): target for signal, target in routes.items()}
        graph.add_node(name, node(work, name)).add_conditional_edges(name, lambda state: state["signal"], paths)

    graph.add_edge(START, "listen")
    add("listen", partial(_listen, find), {**_ENTRIES, "command": "command", "done": END})
    for name, (step, routes) in STEPS.items():
        if name in _ASKING:
            routes = routes | {"question": f"question_{name}"}
            add(f"question_{name}", partial(_question, find), {"again": name})
        add(name, partial(_take, find, step), routes)
    return compile_public(graph, checkpointer, "chat", admit=partial(_admit, crew))


def _admit(crew: Crew, given: dict[str, Any]) -> dict[str, Any]:
    """Only a message object gets an id that lasts. A pair or a string would get a new one whenever it is read."""
    if mode := given.get("mode"):
        _check_mode(crew, mode)
    if not isinstance(said := given.get("messages"), str | tuple | list):
        return given
    messages = convert_to_messages(said if isinstance(said, list) else [said])
    if messages and len(messages[-1].text) > MAX_LINE:
        raise UsageError(f"The line is longer than {MAX_LINE:,} characters. Put it in a file, and attach that.")
    return given | {"messages": messages}


def _check_mode(crew: Crew, mode: str) -> None:
    known = [name for name, each in crew.modes.items() if name == CODE or fits_inline(each)]
    if mode not in known:
        raise UsageError(f"A conversation has no mode `{mode}`. The modes are: {', '.join(known)}.")


def _listen(find: Opener, state: GraphState) -> GraphState:
    messages = state.get("messages")
    if not messages or not isinstance(messages[-1], HumanMessage):
        raise UsageError('End the messages with the person\'s, as in {"messages": [("user", TEXT)]}.')

    def listen(chat: Conversation, turn: Turn) -> Signal:
        chat.begin_turn()
        turn.wanted = _switch(chat, state.get("mode") or chat.state.mode)
        for earlier in messages[chat.state.heard : -1]:
            chat.take_in(earlier.type, earlier.text)
        typed = messages[-1].text.encode(errors="replace").decode().strip()
        turn.line = chat.project.mask(typed)
        if turn.line != typed:
            chat.warn("A secret in your line was masked. The model does not get it, and Groundwire does not store it.")
        if not turn.line:
            return "done"
        chat.record("prompt", turn.line)
        return "command" if is_command(turn.line) else steps.enter(chat)

    return _run(find(state, True), listen, Turn(), {**state, "shifts": [], "heard": len(messages)})


def _switch(chat: Conversation, mode: str) -> str:
    """A mode in the input is the person's wish, and takes the same edges as its command."""
    if mode == chat.state.mode:
        return ""
    _check_mode(chat.session.crew, mode)
    chat.state.set_skill("")
    return mode


def _take(find: Opener, step: Step, state: GraphState) -> GraphState:
    return _run(find(state, False), step, msgspec.convert(state["turn"], Turn), state)


def _run(chat: Conversation, step: Step, turn: Turn, state: GraphState) -> GraphState:
    """However the step ends, the model's history stays valid, and another process can go on from the folder."""
    write, events = event_writer(), list[Event]()

    def follow(event: Event) -> None:
        events.append(event)
        write(event)

    chat.write, chat.questions = follow, PausingChannel(turn.questions, chat.project.mask)
    try:
        signal = _signal_of(step, chat, turn)
    except BaseException as error:
        chat.was_cancelled = isinstance(error, Cancelled)
        chat.end_turn()
        raise
    finally:
        chat.write = None
    told: list[AnyMessage] = [AIMessage(event.text) for event in events if isinstance(event, Replied | Reported)]
    shifts = [event.model_dump(exclude={"at", "event"}) for event in events if isinstance(event, Shifted)]
    chat.was_cancelled, chat.state.heard = False, state["heard"] + len(told)
    if signal in ("done", "question", "exit", "clear"):
        chat.save()
    update: GraphState = {
        "mode": chat.state.aside_from[0] if chat.state.aside_from else chat.state.mode,
        "shifts": state["shifts"] + shifts,
        "conversation": chat.session.run.id,
        "heard": chat.state.heard,
        "signal": signal,
        "turn": msgspec.to_builtins(turn),
    }
    if signal == "clear":
        update |= {"conversation": "", "mode": ASK}
    return update | {"messages": told} if told else update


def _signal_of(step: Step, chat: Conversation, turn: Turn) -> Signal:
    try:
        signal = step(chat, turn)
    except Paused as pause:
        chat.pause()
        turn.questions.append(pause.question)
        return "question"
    if signal == "done" and turn.aside:
        end_mem(chat, turn)
    return signal


def _question(find: Opener, state: GraphState) -> GraphState:
    """It runs again from its top once the person has answered, so it has no effect of its own.

    Another process can give the answer, if it has the checkpointer and the project's folder.
    """
    turn = msgspec.convert(state["turn"], Turn)
    given = interrupt(turn.questions[-1].prompt)
    given = given.get("answer") if isinstance(given, dict) else given
    answer = ("yes" if given else "no") if isinstance(given, bool) else "" if given is None else str(given)
    turn.questions[-1].answer = find(state, False).project.mask(answer.encode(errors="replace").decode().strip())
    return {"signal": "again", "turn": msgspec.to_builtins(turn)}
