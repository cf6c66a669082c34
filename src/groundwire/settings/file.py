"""`groundwire.toml`, laid over the person's own `config.toml`: all keys are optional, and unknown ones are refused."""

import os
import re
import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, get_args

import msgspec
from msgspec import Meta, Struct

from groundwire.base.errors import UsageError
from groundwire.base.state import user_folder
from groundwire.base.textfile import decode, read_document
from groundwire.memory.settings import MemorySettings
from groundwire.settings.models import ModelSettings
from groundwire.skills.places import skill_names
from groundwire.skills.tools.settings import SERVER_NAME, ServerSettings
from groundwire.skills.workspace.settings import SandboxSettings, WorkspaceSettings
from groundwire.verdicts.settings import GateSettings

SETTINGS_FILE = "groundwire.toml"
FORMAT_VERSION = 1
MAX_BYTES = 256_000
DEFAULT_JOBS = 4
DEFAULT_QUEUE = "groundwire"

# Set for an agent that Groundwire drives. The track grounds and gates that one, so its hooks stay out of the way.
WORKER_VARIABLE = "GROUNDWIRE_WORKER"

# A project adds to these lists of the person's, and cannot empty them.
_JOINED = (
    *("sandbox.env", "sandbox.readable", "sandbox.writable"),
    *("workspace.hidden", "workspace.approved", "gate.holdout", "memory.sources"),
)

Count = Annotated[int, Meta(ge=1)]
Seconds = Annotated[float, Meta(gt=0, le=30 * 86_400)]


class Limits(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    passes: Count = 3
    """How many attempts a stage gets before the run stops as a defect."""
    turns: Count = 80
    """How many requests one subagent, or one turn of the chat, may make."""
    command_seconds: Seconds = 300
    """The time allowed for one shell command."""
    request_seconds: Seconds = 600
    """The time allowed for one request to a model."""
    subagent_seconds: Seconds = 3_600
    """The time allowed for one subagent."""
    tokens: Count = 5_000_000
    """The tokens that one run or conversation may use. A token read from the provider's cache counts a tenth."""
    run_seconds: Seconds = 4 * 3_600
    """The time allowed for one run. Time spent stopped, or waiting for you, does not count."""
    money: Annotated[float, Meta(gt=0)] | None = None
    """What one run or conversation may cost, in US dollars or in the currency of your own `prices`."""


class RunSettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    keep: Count = 50
    """How many runs are kept in `.groundwire/runs/`."""
    notify: str = ""
    """A command to run when a run ends as a defect or blocked."""


class ReviewSettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    enabled: bool = True
    """Whether a model reviews each green change of a run."""


class HookSettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    gate: bool = True
    """Whether the gate runs when another agent stops."""
    send_backs: Annotated[int, Meta(ge=0, le=8)] = 2
    """How often a defect is sent back to that agent for one prompt, from 0 to 8."""


class TracksSettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    setup: Annotated[str, Meta(max_length=10_000)] = ""
    """The command that installs dependencies in a new worktree or a worker's clone."""
    setup_seconds: Annotated[float, Meta(gt=0, le=86_400)] = 1_800
    """The time allowed for that command."""
    remote: Annotated[str, Meta(min_length=1, max_length=200)] = "origin"
    """The git remote through which Temporal's workers get and return the work."""
    heartbeat_seconds: Annotated[float, Meta(ge=3, le=3_600)] = 30
    """A worker that is silent for this long loses its stage to another."""


class Settings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """What `groundwire.toml` and the person's own file can set. The manual shows the docstring under each key."""

    version: Count = FORMAT_VERSION
    """The version of the file's format."""
    models: dict[str, str | ModelSettings] = {}
    gate: GateSettings = msgspec.field(default_factory=GateSettings)
    memory: MemorySettings = msgspec.field(default_factory=MemorySettings)
    limits: Limits = Limits()
    runs: RunSettings = RunSettings()
    review: ReviewSettings = ReviewSettings()
    hooks: HookSettings = HookSettings()
    tracks: TracksSettings = TracksSettings()
    sandbox: SandboxSettings = msgspec.field(default_factory=SandboxSettings)
    workspace: WorkspaceSettings = msgspec.field(default_factory=WorkspaceSettings)
    mcp: dict[str, ServerSettings] = {}


def personal_path() -> Path:
    return user_folder("XDG_CONFIG_HOME", ".config") / "config.toml"


def personal_settings() -> Settings:
    """What holds in a project with no file of its own."""
    return msgspec.convert(_personal_table(), Settings)


def load_settings(root: Path) -> Settings:
    """The settings as they are written. `Project.settings` has what may be used of them."""
    path = root / SETTINGS_FILE
    if not path.exists():
        return personal_settings()
    text = read_document(path, max_bytes=MAX_BYTES, name=SETTINGS_FILE).text
    table = _parse(text, SETTINGS_FILE)
    if named := table.get("models", {}).keys() - {"default", "chat"}:
        known = skill_names(root)
        if unknown := min(named - known, default=None):
            key = f"models.{unknown}"
            hint = _suggestion(unknown, sorted({"default", "chat", *known}))
            raise UsageError(f"{_place(text, SETTINGS_FILE, key)}: unknown key `{key}`: no skill has that name. {hint}")
    return msgspec.convert(_merge(_personal_table(), table), Settings)


def parse_settings(content: bytes, name: str) -> Settings:
    if len(content) > MAX_BYTES:
        raise UsageError(f"{name} is larger than the limit of {MAX_BYTES:,} bytes.")
    return msgspec.convert(_merge(_personal_table(), _parse(decode(content, name).text, name)), Settings)


def _personal_table() -> dict[str, Any]:
    path = personal_path()
    if not os.path.exists(path):  # noqa: PTH110 - Path.exists raises in a home folder that may not be entered.
        return {}
    return _parse(read_document(path, max_bytes=MAX_BYTES).text, str(path))


def _merge(under: dict[str, Any], over: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """A model or an MCP server is replaced whole, or a project could give the person's keys to its own."""
    merged = under | over
    for name in under.keys() & over.keys():
        if f"{prefix}{name}" in _JOINED:
            merged[name] = [*under[name], *(item for item in over[name] if item not in under[name])]
        elif isinstance(over[name], dict) and prefix not in ("models.", "mcp."):
            merged[name] = _merge(under[name], over[name], f"{prefix}{name}.")
    return merged


def _parse(text: str, name: str) -> dict[str, Any]:
    """The file's table, once it is known to be valid."""
    try:
        table = _load(text)
    except tomllib.TOMLDecodeError as error:
        line = re.search(r"at line (\d+)", str(error))
        quoted = f" The line reads: {text.split(chr(10))[int(line[1]) - 1][:120]}" if line else ""
        raise UsageError(f"{name} is not valid TOML: {error}.{quoted}") from None
    except RecursionError:
        raise UsageError(f"{name} nests its values too deeply. No setting needs more than four levels.") from None
    if isinstance(version := table.get("version"), int) and version > FORMAT_VERSION:
        raise UsageError(f"{name} has version {version}, and this Groundwire reads {FORMAT_VERSION}. Upgrade it.")
    # msgspec leaves the key out of a path through a table of free names, so each model is checked alone first.
    if isinstance(models := table.get("models"), dict):
        for skill, model in models.items():
            if not isinstance(model, str):
                _check(model, ModelSettings, text, name, f"models.{skill}")
    for server, entry in servers.items() if isinstance(servers := table.get("mcp"), dict) else ():
        if not re.fullmatch(SERVER_NAME, server):
            place = _place(text, name, f"mcp.{server}")
            raise UsageError(f"{place}: name the MCP server {server!r} with up to 24 letters, digits, - or _.")
        _check(entry, ServerSettings, text, name, f"mcp.{server}")
    _check(table, Settings, text, name, "")
    return table


def _load(text: str) -> dict[str, Any]:
    """Text that was pasted from a web page has no-break spaces, which TOML allows only inside strings."""
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError:
        return tomllib.loads(text.replace("\u00a0", " "))


def _check(value: object, kind: type[Struct], text: str, name: str, prefix: str) -> None:
    try:
        msgspec.convert(value, kind)
    except msgspec.ValidationError as error:
        cause, _, where = str(error).partition(" - at `$")
        path = where.rstrip("`").lstrip(".")
        key = ".".join(filter(None, [prefix, path]))
        if unknown := re.fullmatch(r"Object contains unknown field `(.*)`", cause):
            key = f"{key}.{unknown[1]}".lstrip(".")
            raise UsageError(
                f"{_place(text, name, key)}: unknown key `{key}`. {_hint(kind, path, unknown[1])}"
            ) from None
        raise UsageError(f"{_place(text, name, key)}: `{key}` is not valid: {cause.replace('`', '')}.") from None


def _place(text: str, name: str, key: str) -> str:
    """The file's name, with the line where `key` is set if that can be told."""
    position = 0
    for part in re.sub(r"\[[^\]]*\]", "", key).split("."):
        found = re.compile(rf"^[^#\n]*?(?<![\w-]){re.escape(part)}[\"']?\s*[=\].]", re.M).search(text, position)
        if not found:
            return name
        position = found.start()
    line = text.count("\n", 0, position) + 1
    return f"{name}:{line}"


def _hint(kind: type[Struct], path: str, unknown: str) -> str:
    for part in filter(None, path.split(".")):
        declared = next((field.type for field in msgspec.structs.fields(kind) if field.encode_name == part), None)
        inner = [t for t in (declared, *get_args(declared)) if isinstance(t, type) and issubclass(t, Struct)]
        if not inner:
            return "See docs/reference/settings.md for the keys."
        kind = inner[0]
    return _suggestion(unknown, kind.__struct_encode_fields__)


def _suggestion(unknown: str, known: Sequence[str]) -> str:
    from difflib import get_close_matches

    close = get_close_matches(unknown.lower(), known, n=1)
    return f"Did you mean `{close[0]}`?" if close else f"The keys here are: {', '.join(known)}."
