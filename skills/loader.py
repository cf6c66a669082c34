"""Skills are `SKILL.md` files: the built-in ones, and a project's own, which win by name.

`.agents/skills/NAME/SKILL.md` is in the Agent Skills format, and needs a `description`. Under `metadata`, `mode` limits
the skill (`architect` by default), `writes` opens some of that mode's `grantable` globs, and `result: lessons` makes it
draft notes. A skill joins the conversation until you switch mode. One with a shell or a `result` runs in a fresh
context instead, and the gate runs if it changed a file.

A skill with a built-in's name replaces its instructions and keeps the fields that it leaves out. What code checks is
still checked, and overriding `prime`, `handoff` or `autopilot` changes nothing in the chat, where code runs them. To
replace `review`, state `result: objections`. A copy that `install codex` wrote overrides nothing until you delete its
`generated-by` line.
"""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from groundwire.base.errors import UsageError
from groundwire.base.header import split_header
from groundwire.base.textfile import read_document
from groundwire.skills.builtin.diagnose import Diagnosis
from groundwire.skills.builtin.dream import Recollections
from groundwire.skills.builtin.finalize import Closing
from groundwire.skills.builtin.mem_enforce import Proposals
from groundwire.skills.builtin.mem_explore import Review
from groundwire.skills.builtin.mem_onboard import Extracts
from groundwire.skills.builtin.prepare import Map
from groundwire.skills.builtin.review import REVIEW, Objections
from groundwire.skills.builtin.step_done import Lessons
from groundwire.skills.builtin.validate import Sighting
from groundwire.skills.builtin.work import Change
from groundwire.skills.places import PROJECT_FOLDER, builtin_files, skill_files
from groundwire.skills.results import Result
from groundwire.skills.subagent import Subagent

GENERATED_KEY = "generated-by"
MAX_BYTES = 100_000

RESULTS: dict[str, type[Result] | None] = {
    "summary": None,
    "map": Map,
    "change": Change,
    "diagnosis": Diagnosis,
    "sighting": Sighting,
    "lessons": Lessons,
    "closing": Closing,
    "review": Review,
    "objections": Objections,
    "recollections": Recollections,
    "extracts": Extracts,
    "proposals": Proposals,
}

_NAME = re.compile(r"[^\W_]+(-[^\W_]+)*")


def builtin_skills() -> dict[str, Subagent]:
    return {name: skill for name, path in builtin_files().items() if (skill := _read(name, path, str(path), None))}


def load_skills(root: Path, warn: Callable[[str], None]) -> dict[str, Subagent]:
    """A broken override is an error. Any other broken skill may be another tool's, and is skipped with a warning."""
    skills = builtin_skills()
    for path in skill_files(root / PROJECT_FOLDER):
        builtin = skills.get(path.parent.name)
        try:
            if skill := _read(path.parent.name, path, path.relative_to(root).as_posix(), builtin):
                skills[skill.name] = skill
        except UsageError as error:
            if builtin and builtin.name != REVIEW:
                raise
            warn(f"{error} The skill is skipped.")
    return skills


def result_name(skill: Subagent) -> str:
    """What `metadata.result` calls the skill's result."""
    return next((name for name, model in RESULTS.items() if model is skill.result), "summary")


def _read(name: str, path: Path, where: str, builtin: Subagent | None) -> Subagent | None:
    """None for a copy that `groundwire install` made for another agent."""
    fields, body, _, problems = split_header(read_document(path, max_bytes=MAX_BYTES, name=where).text, where)
    metadata: dict[str, Any] = fields["metadata"] if isinstance(fields.get("metadata"), dict) else {}
    if metadata.get(GENERATED_KEY) == "groundwire":
        return None
    if name == REVIEW and str(metadata.get("result")).lower() != "objections":
        builtin = None  # Many projects have a skill of this name, which was not written for the track.
    description = fields.get("description") or (builtin and builtin.description)
    if not description or not isinstance(description, str):
        raise UsageError(f"{problems[0]}" if problems else f"{where}:1: the header needs a `description`.")
    if not _NAME.fullmatch(name):
        raise UsageError(f"{where}: name the folder with letters, digits and single hyphens.")
    if not body.strip():
        raise UsageError(f"{where}: there are no instructions under the header.")
    default = builtin or Subagent(name, instructions=body, mode="architect")
    result = str(metadata.get("result", result_name(default))).lower()
    if result not in RESULTS or (builtin and result != result_name(builtin)):
        allowed = result_name(builtin) if builtin else ", ".join(RESULTS)
        raise UsageError(f"{where}: `metadata.result` is `{result}`, and can be: {allowed}.")
    writes = metadata.get("writes", default.writes)
    return Subagent(
        name=name,
        description=description.strip(),
        instructions=body.strip(),
        mode=str(metadata.get("mode", default.mode)).lower(),
        result=RESULTS[result],
        writes=tuple(writes.replace(",", " ").split() if isinstance(writes, str) else map(str, writes)),
    )
