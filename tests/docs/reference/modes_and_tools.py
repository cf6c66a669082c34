"""Modes, tools and the sandbox, from their definitions and the docstrings of their modules."""

import inspect

import msgspec

from groundwire.base import secrets, textfile
from groundwire.modes import permissions
from groundwire.modes.mode import Mode, builtin_modes
from groundwire.skills import loader
from groundwire.skills.tools import mcp_tools
from groundwire.skills.tools.toolbox import BUILTIN, offers
from groundwire.skills.workspace import approvals, search
from groundwire.skills.workspace.auditing import audit
from groundwire.skills.workspace.sandbox import hidden, probe
from groundwire.skills.workspace.sandbox.policy import without_mounts
from groundwire.skills.workspace.writes import overlay
from tests.docs.reference.source import codes, details, docstrings, table, terms


def mode_row(mode):
    return f"`{mode.name}`", mode.description, *map(codes, (mode.writable, mode.protected, mode.grantable))


def tool_row(tool):
    modes = [name for name, mode in builtin_modes().items() if offers(mode, tool)]
    summary = tool.declared.description.partition(". ")[0].removesuffix(".").replace("*", r"\*")
    return f"`{tool.name}`", summary, "All" if len(modes) == len(builtin_modes()) else codes(modes)


def page():
    meanings, fields = docstrings(Mode), [field for field in msgspec.structs.fields(Mode) if field.name != "name"]
    yield "## Modes\n\nA mode's file has these keys."
    yield terms("Key", {field.name: "Required. " * field.required + meanings[field.name] for field in fields})
    yield table(
        ["Built-in mode", "Purpose", "Writable", "Protected", "Grantable"], map(mode_row, builtin_modes().values())
    )
    yield f"{details(permissions)}\nThese are never written either: {codes(permissions._NEVER_WRITTEN)}."
    yield "## Tools"
    yield table(["Tool", "What the model is told", "Modes"], map(tool_row, BUILTIN))
    yield f"### Approvals\n\n{details(approvals)}"
    yield f"### Encodings\n\n{details(textfile)}\n{details(search)}"
    yield f"### MCP servers\n\n{details(mcp_tools)}"
    yield f"## Skill files\n\n{details(loader)}\nThe built-in skills are {codes(loader.builtin_skills())}."
    yield f"## Hidden paths\n\n{details(hidden)}"
    yield f"The secret files are {codes(glob for glob in permissions.SECRET_FILES if glob[0] != '!')}."
    yield f"## Secrets\n\n{details(secrets)}"
    yield "## Sandbox back ends\n\nGroundwire uses the first that passes a short trial on your machine."
    backends = (probe.Bubblewrap, probe.Landlock, probe.Seatbelt)
    yield table(["Back end", "Needs and limits"], [(kind.name, details(inspect.getmodule(kind))) for kind in backends])
    yield details(without_mounts)
    yield f"### How writes reach the project\n\n{details(overlay)}\n\n{details(audit)}"
