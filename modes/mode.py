"""Modes as data: the built-in ones and a project's own."""

import re
import tomllib
from functools import cache
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from groundwire.base.errors import UsageError
from groundwire.base.globs import Globs
from groundwire.base.textfile import read_document

PROJECT_MODES = ".agents/modes"
FORMAT_VERSION = 1

# These come with the way that a skill is run. A mode may list them, to no effect.
_CHANNEL_TOOLS = ("ask_user", "finish")
_MAX_BYTES = 64_000


class Mode(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A ceiling on what a model may do. Paths are globs in the style of `.gitignore`."""

    name: str
    description: Annotated[str, Meta(min_length=1, max_length=1024)]
    """One line for people."""
    instructions: str = ""
    """Text for the model."""
    tools: tuple[str, ...]
    """The tools that it may call. A mode that edits or runs commands needs `ground`."""
    writable: tuple[str, ...] = ()
    """Globs that may be written, as in `.gitignore`."""
    protected: tuple[str, ...] = ()
    """Exceptions to `writable`."""
    grantable: tuple[str, ...] = ()
    """Globs that stay closed until a stage or a skill opens a part of them. Nothing else can be opened."""
    version: Annotated[int, Meta(ge=1)] = FORMAT_VERSION
    """The version of the file's format."""


@cache
def builtin_modes() -> dict[str, Mode]:
    tables = tomllib.loads(Path(__file__).with_name("builtin.toml").read_text(encoding="utf-8"))
    return {name: msgspec.convert({"name": name, **table}, Mode) for name, table in tables.items()}


def nameable_tools() -> tuple[str, ...]:
    """The tools that a mode has only by listing them."""
    return tuple(dict.fromkeys(tool for mode in builtin_modes().values() for tool in mode.tools))


def load_modes(root: Path) -> dict[str, Mode]:
    """The built-in modes and the project's, by name. A faulty file raises `UsageError`."""
    modes = dict(builtin_modes())
    for path in sorted((root / PROJECT_MODES).glob("[!.]*.toml")):
        file = f"{PROJECT_MODES}/{path.name}"
        modes[path.stem] = parse_mode(read_document(path, max_bytes=_MAX_BYTES, name=file).text, path.stem, file)
    return modes


def parse_mode(text: str, name: str, file: str) -> Mode:
    """A project's mode. One with a built-in's name may reword it and narrow it, but never widen it."""
    if not re.fullmatch(r"[a-z0-9]+(-[a-z0-9]+)*", name):
        raise UsageError(f"{file}: a mode is named by its file. Use small letters, digits and single hyphens.")
    table = _parse_table(text, file)
    builtin = builtin_modes().get(name)
    try:
        mode = msgspec.convert((msgspec.structs.asdict(builtin) if builtin else {"name": name}) | table, Mode)
    except msgspec.ValidationError as error:
        key = re.search(r"\$\.(\w+)|unknown field `(.+?)`", str(error))
        keys = ", ".join(Mode.__struct_fields__)
        raise _fault(file, text, key[1] or key[2] if key else "", f"{error}. The keys are: {keys}.") from None
    mode = msgspec.structs.replace(mode, tools=tuple(t for t in dict.fromkeys(mode.tools) if t not in _CHANNEL_TOOLS))
    if problem := _problem(mode, name) or (builtin and _widening(mode, builtin)):
        raise _fault(file, text, *problem)
    return msgspec.structs.replace(mode, protected=_all_protected(mode, builtin)) if builtin else mode


def _parse_table(text: str, file: str) -> dict[str, Any]:
    try:
        table = tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise UsageError(f"{file} is not valid TOML: {error}. Correct it.") from None
    if isinstance(version := table.get("version"), int) and version > FORMAT_VERSION:
        raise _fault(file, text, "version", f"version {version} is newer than this Groundwire reads. Upgrade it.")
    return table


def _problem(mode: Mode, name: str) -> tuple[str, str] | None:
    if mode.name != name:
        return "name", f"the name {mode.name!r} differs from the file's. Remove it, or rename the file."
    if unknown := [tool for tool in mode.tools if tool not in nameable_tools()]:
        return "tools", f"there is no tool {unknown[0]!r}. Choose from: {', '.join(nameable_tools())}."
    if "ground" not in mode.tools and not set(mode.tools) <= set(builtin_modes()["ask"].tools):  # Ask only reads.
        return "tools", 'a held change goes on only after "ground". Add it to tools.'
    for key in ("writable", "protected", "grantable"):
        try:
            Globs(getattr(mode, key)).validate()
        except UsageError as error:
            return key, str(error)
    return None


def _widening(mode: Mode, builtin: Mode) -> tuple[str, str] | None:
    added = {
        "tools": [tool for tool in mode.tools if tool not in builtin.tools],
        "writable": [] if "**" in builtin.writable else _beyond(mode.writable, builtin.writable),
        "grantable": _beyond(mode.grantable, builtin.grantable),
        "protected": [glob for glob in mode.protected if glob.startswith("!")],
    }
    for key, entries in added.items():
        if entries:
            return key, f"{entries[0]!r} would widen the built-in mode {mode.name}. Remove it, or use a new name."
    return None


def _beyond(globs: tuple[str, ...], ceiling: tuple[str, ...]) -> list[str]:
    return [glob for glob in globs if not glob.startswith(("!", *ceiling))]


def _all_protected(mode: Mode, builtin: Mode) -> tuple[str, ...]:
    return tuple(dict.fromkeys(builtin.protected + mode.protected))


def _fault(file: str, text: str, key: str, message: str) -> UsageError:
    lines = (number for number, line in enumerate(text.split("\n"), 1) if line.partition("=")[0].strip() == key)
    return UsageError(f"{file}:{next(lines, 1) if key else 1}: {message}")
