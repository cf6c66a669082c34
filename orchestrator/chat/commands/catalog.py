"""Every slash command: those that code runs, then one for each skill and for each mode of the project's own."""

from collections.abc import Callable
from difflib import get_close_matches
from functools import partial
from typing import NamedTuple

from groundwire.base.display import counted, shorten
from groundwire.base.errors import UsageError
from groundwire.modes.mode import builtin_modes
from groundwire.orchestrator.agent.session import Crew
from groundwire.orchestrator.chat.coding import take_back
from groundwire.orchestrator.chat.commands import looking, memory, model, track
from groundwire.orchestrator.chat.commands.track import gate_any_change, run_apart
from groundwire.orchestrator.chat.conversation import Conversation
from groundwire.orchestrator.chat.offers import offer_checks
from groundwire.orchestrator.chat.speaker import fits_inline, new_speaker
from groundwire.orchestrator.chat.state import ARCHITECT, ASK, CODE, Signal, Turn
from groundwire.orchestrator.chat.steps import enter
from groundwire.orchestrator.models.messages import Usage
from groundwire.skills.brief import Brief
from groundwire.skills.builtin.review import REVIEW, Objections
from groundwire.skills.places import PROJECT_FOLDER

_KEYS = (
    "@path attaches a file, [[id]] names a note, and !COMMAND runs in your shell.\n"
    "Tab completes. Alt-Enter adds a line. Ctrl-C stops a turn.\n"
    "While the worker runs, type a line to steer it."
)


class Slash(NamedTuple):
    takes: str
    summary: str
    run: Callable[[Conversation, str], Turn | Signal | None]
    """It may give a turn for the model to take."""


def _help(chat: Conversation, line: str) -> None:
    rows = {f"/{name} {slash.takes}": slash.summary for name, slash in commands(chat.session.crew).items()}
    chat.report("\n".join([*(f"{usage:<20} {shorten(text, 57)}" for usage, text in rows.items()), "", _KEYS]))


def _switch(mode: str, chat: Conversation, line: str) -> Turn:
    chat.state.set_skill("")
    return Turn(line, wanted=mode)


def _call_skill(name: str, chat: Conversation, line: str) -> Turn | None:
    """A skill joins the conversation, unless it needs a shell or a typed result: then it gets a context of its own."""
    skill, modes = chat.session.crew.skills[name], chat.session.crew.modes
    if skill.mode not in modes:
        where = f"{PROJECT_FOLDER}/{name}/SKILL.md"
        raise UsageError(f"{where}: there is no mode `{skill.mode}`. The modes are: {', '.join(modes)}.")
    if skill.result is None and skill.mode != CODE and fits_inline(modes[skill.mode]):
        chat.state.set_skill(name, writes=bool(skill.writes))
        return Turn(line or f"/{name}", wanted=skill.mode)
    with gate_any_change(chat):
        run_apart(chat, name, Brief(title=line or skill.description))
    return None


def _compact(chat: Conversation, line: str) -> None:
    if not chat.transcript.turns:
        chat.report("There is nothing to compact yet.")
        return
    chat.catch_up()
    chat.announce_mode()
    new_speaker(chat).compact()


def _cost(chat: Conversation, line: str) -> None:
    limits, spawned = chat.project.settings.limits, chat.state.spawned
    rows = {
        "conversation": _describe_usage(chat.usage),
        "its runs": _describe_usage(spawned) if spawned.requests else "",
        "budget": f"{chat.usage.charged_tokens:,} of {limits.tokens:,} tokens"
        + (f", {chat.usage.cost:.4f} of {limits.money:g} in money" if limits.money else ""),
    }
    if chat.transcript.turns:
        rows["context"] = f"{chat.transcript.tokens:,} of {chat.model.context_window:,} tokens, {chat.model.name}"
    chat.report("\n".join(f"{name:<14}{text}" for name, text in rows.items() if text))


def _describe_usage(usage: Usage) -> str:
    cached = f" ({usage.cached_tokens:,} cached)" if usage.cached_tokens else ""
    money = f", cost {usage.cost:.4f}" if usage.cost else ""
    requests = counted(usage.requests, "request")
    return f"{requests}, {usage.input_tokens:,} tokens in{cached}, {usage.output_tokens:,} out{money}"


_OWN = {
    ASK: Slash("[TEXT]", "Talk about what is wanted", partial(_switch, ASK)),
    ARCHITECT: Slash("[TEXT]", "Consult the memory, then design", partial(_switch, ARCHITECT)),
    CODE: Slash("[TASK]", "Build what was agreed; a later line follows it up", partial(_switch, CODE)),
    "prime": Slash("[HANDOFF]", "Load the rules, the plan, the entities and a handoff", memory.prime),
    "grill": Slash("[IDEA]", "Be questioned until an approach is agreed", partial(_call_skill, "grill")),
    "story": Slash("[TEXT]", "Write a user story in specs/stories/", partial(_call_skill, "story")),
    "blueprint": Slash("[TEXT]", "Write or amend a plan in plans/", partial(_call_skill, "blueprint")),
    "mem-explore": Slash("[TEXT]", "Test recent proposals against the decisions", memory.mem_explore),
    "mem": Slash("[TEXT]", "Record a note through the write gate", memory.mem),
    "keep": Slash("", "Offer what you decided or corrected here as draft notes", memory.keep_decisions),
    "work": Slash("[TASK]", "Take a task or the next stage through the gate, attended", track.work),
    "autopilot": Slash("[PLAN]", "Run every open stage, with a commit for each", track.autopilot),
    "undo": Slash("", "Take back the last task or stage; your own edits stay", take_back),
    "prepare": Slash("[TASK]", "Map the files and notes that a task touches", track.prepare),
    "validate": Slash("", "Gate the work tree", track.validate),
    "diagnose": Slash("[SYMPTOM]", "Find the cause of a failure", track.diagnose),
    "step-done": Slash("[TEXT]", "Draft notes on what the last change taught", track.step_done),
    "finalize": Slash("[PLAN]", "Close a plan whose stages are done", track.finalize),
    "dream": Slash("", "Draft notes from the journal's recent events", memory.dream),
    "mem-onboard": Slash("[PATH]", "Draft notes from the project's documents", memory.mem_onboard),
    "mem-enforce": Slash("[ID]", "Propose checks for decisions and rules", offer_checks),
    "handoff": Slash("[TEXT]", "Leave what worked, failed and is left for next time", memory.handoff),
    "diff": Slash("[PATH]", "Show what is not committed", looking.diff),
    "status": Slash("", "Show the mode, branch, changes, plan and last run", looking.status),
    "model": Slash("[NAME]", "Show the models, or switch one for this conversation", model.model),
    "compact": Slash("", "Shorten the context; rules and invariants stay whole", _compact),
    "cost": Slash("", "Show tokens, money and the size of the context", _cost),
    "clear": Slash("", "Start a new conversation", lambda chat, line: "clear"),
    "help": Slash("", "Show this list", _help),
    "exit": Slash("", "Leave; `groundwire chat --continue` comes back", lambda chat, line: "exit"),
}
_ALIASES = {"quit": "exit", "": "help"}
RESERVED = frozenset({*_OWN, *_ALIASES})


def commands(crew: Crew) -> dict[str, Slash]:
    """Where names collide, a built-in command wins over a skill, and a skill over a mode."""
    found = dict(_OWN)
    if crew.skills[REVIEW].result is Objections:  # Otherwise the project has a `/review` of its own.
        found[REVIEW] = Slash("[TASK]", "Gate the work tree, then review it against a task", track.review)
    for name, skill in crew.skills.items():
        found.setdefault(name.lower(), Slash("[TEXT]", skill.description, partial(_call_skill, name)))
    for name, mode in crew.modes.items():
        if name not in builtin_modes() and fits_inline(mode):
            found.setdefault(name, Slash("[TEXT]", mode.description, partial(_switch, name)))
    return found


def run_command(chat: Conversation, turn: Turn) -> Signal:
    """An unknown command raises `UsageError`, and never reaches the model."""
    called, *words = turn.line.split(maxsplit=1)
    known, name = commands(chat.session.crew), called[1:].lower()
    slash = known.get(name) or known.get(_ALIASES.get(name, name))
    if slash is None:
        close = get_close_matches(name, known, n=1)
        hint = f"Did you mean /{close[0]}?" if close else "/help lists them."
        raise UsageError(f"There is no command /{shorten(name, 60)}. {hint}")
    outcome = slash.run(chat, "".join(words))
    if not isinstance(outcome, Turn):
        return outcome or "done"
    turn.line, turn.wanted, turn.aside = outcome.line, outcome.wanted, outcome.aside
    return enter(chat)
