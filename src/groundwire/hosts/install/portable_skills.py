"""A built-in skill as an Agent Skills file that works in another agent."""

import hashlib
import json
import re
import shlex
from collections.abc import Sequence

from groundwire.hosts.install.entries import NAME
from groundwire.modes.mode import Mode
from groundwire.skills.builtin.review import REVIEW
from groundwire.skills.loader import GENERATED_KEY, builtin_skills, result_name
from groundwire.skills.subagent import Subagent

_DIGEST_LINE = re.compile(r'^  digest: "(\w+)"\n', re.MULTILINE)

_TOOLS = (
    "Read, search, edit and ask with your own tools. The `groundwire` MCP server has `memory_search`, `memory_get`, "
    "`remember`, `task_add`, `task_list`, `task_update`, `mem_explore` and `validate`. Without it, use "
    "`groundwire mem search`, `groundwire mem show`, `groundwire mem-explore` and `groundwire validate`. "
    "`groundwire mem add` carries a person's authority, so run it only when they ask."
)
_FINISH = "There is no `finish` tool: your last reply is the result, with a heading for each field named above."
_NOTES = "Store each note with `remember`, which makes it a draft for a person to confirm."
_BY_RESULT = {
    "change": (
        "No gate follows by itself. Call `validate` before you end, and report its verdict as it is. "
        "An edit that is denied as HELD goes through when you send it again, changed as its notes require."
    ),
    "diagnosis": "Call `validate` to get the failure. Nothing is undone for you, so leave no change behind.",
    "lessons": f"The record is this conversation and `git diff`. {_NOTES}",
    "closing": f"Show the edits to the specs, and leave them to the person. {_NOTES}",
}
_GATE = (
    "Code gives the verdict, not you. Call `validate`, or run `groundwire validate`, and report the verdict, the "
    "findings and the report's path as they are. Only a person may let an existing test change."
)
# Where a built-in prompt is a part of the job that code calls up, the whole job stands in its place.
_WHOLE_JOBS = {"validate": _GATE}
# Codex's sandbox keeps .git read-only.
_NEEDS_GIT = "The command writes under `.git`. If your sandbox forbids that, ask the person to approve it."
_BY_NAME = {
    "autopilot": _NEEDS_GIT,
    "validate": f"Prefer the tool. {_NEEDS_GIT}",
    "mem-explore": "Call `mem_explore` with the last few proposals first: that is the search by code.",
    "blueprint": "Check that the plan reads as you meant with `groundwire plan show PLAN`.",
    "mem-enforce": "Run `groundwire mem enforce`. With no model, give the person `mem update ID --check YAML` to run.",
    "dream": f"Run `groundwire mem dream`. If it has no model, take this conversation as the events. {_NOTES}",
    "mem-onboard": f"Run `groundwire mem onboard`. If it has no model, read the README and the docs yourself. {_NOTES}",
}


def portable_skills() -> dict[str, Subagent]:
    """An agent cannot review its own work in a fresh context, and most have a `/review` that must stay theirs."""
    return {name: skill for name, skill in builtin_skills().items() if name != REVIEW}


def portable_skill(skill: Subagent, mode: Mode, program: Sequence[str]) -> str:
    """The same for every host, since a project may link their skill folders together.

    A copy in `.agents/skills/` overrides the built-in skill only once a person deletes its `generated-by` line.
    """
    hints = [_BY_NAME.get(skill.name), _BY_RESULT.get(result_name(skill)), _TOOLS, _limit(skill, mode)]
    prompt = _WHOLE_JOBS.get(skill.name, skill.instructions)
    if re.search(r"(?i)\bfinish\b", prompt):
        hints.append(_FINISH)
    if list(program) != [NAME]:
        hints.append(f"If `groundwire` is not on PATH, it is `{shlex.join(program)}`.")
    header = (
        f"---\nname: {skill.name}\ndescription: {json.dumps(skill.description, ensure_ascii=False)}\n"
        f"metadata:\n  {GENERATED_KEY}: groundwire\n"
    )
    body = f"---\n{prompt}\n\n## In this agent\n\n" + "".join(f"- {hint}\n" for hint in hints if hint)
    return f'{header}  digest: "{_digest(header + body)}"\n{body}'


def is_untouched(text: str) -> bool:
    """Whether an install wrote this skill, and nobody has edited it since."""
    stated = _DIGEST_LINE.search(text)
    return bool(stated and stated[1] == _digest(_DIGEST_LINE.sub("", text, count=1)))


def _limit(skill: Subagent, mode: Mode) -> str:
    """Nothing enforces a mode in another agent, so it is at least said."""
    if skill.writes:
        return f"Write only under {', '.join(glob.lstrip('/') for glob in skill.writes)}."
    if mode.writable:
        return "Leave `specs/`, `plans/`, `.memory/` and `groundwire.toml` as they are."
    return "Edit no file."


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]
