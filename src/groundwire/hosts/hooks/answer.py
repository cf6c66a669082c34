"""From a host's payload to its answer. Whatever goes wrong, the host goes on."""

import os
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any, BinaryIO

from groundwire.hosts.catalog import Host, Moment
from groundwire.hosts.hooks.event import HookEvent, parse_event, project_paths
from groundwire.hosts.hooks.reply import Reply, to_json
from groundwire.orchestrator.project import Project, find_root
from groundwire.settings.file import SETTINGS_FILE, WORKER_VARIABLE, load_settings

MAX_PAYLOAD_BYTES = 32_000_000

# By name, so that an event imports only what answers it.
_HANDLERS: dict[Moment, str] = {
    "start": "context:brief_context",
    "subagent": "context:brief_context",
    "prompt": "context:ground_prompt",
    "before tool": "hold:hold_edit",
    "after tool": "answer:record_tool",
    "after batch": "conversation:end_batch",
    "compacting": "stop:before_compaction",
    "stop": "stop:on_stop",
    "end": "stop:leave_handoff",
}


def is_set_up(root: Path) -> bool:
    return (root / SETTINGS_FILE).exists() or (root / ".memory").is_dir()


def read_payload(stream: BinaryIO) -> bytes:
    """Empty past the limit. The rest is still read, or the host's write would fail."""
    content = stream.read(MAX_PAYLOAD_BYTES + 1)
    while len(content) > MAX_PAYLOAD_BYTES and stream.read(1 << 20):
        continue
    return content if len(content) <= MAX_PAYLOAD_BYTES else b""


def answer(host: Host, payload: bytes, on_failure: Callable[[Exception], None]) -> dict[str, Any] | None:
    """The JSON to print, if any. A failure at the start or at a stop is also told to the person.

    Inside an outside agent, a hook does nothing: the run that started the agent holds and gates by itself.
    """
    event = parse_event(host, payload)
    if event is None or _is_idle(event) or os.environ.get(WORKER_VARIABLE):
        return None
    try:
        reply = _handle(host, event)
    except Exception as error:  # noqa: BLE001 - a hook never breaks its host
        on_failure(error)
        reply = Reply("notice", f"Groundwire's hook failed: {error}") if event.moment in ("start", "stop") else None
    return to_json(reply, event.name) if reply else None


def _is_idle(event: HookEvent) -> bool:
    return (event.moment == "prompt" and not event.prompt) or (event.moment == "before tool" and not event.edits)


def _handle(host: Host, event: HookEvent) -> Reply | None:
    # An event's folder follows the agent's shell, which may have gone into a submodule or out of the project.
    folders = [event.cwd, os.environ.get(host.root_variable, event.cwd)]
    root = next(filter(is_set_up, (find_root(Path(folder).resolve()) for folder in folders)), None)
    if root is None:
        return None
    module, name = _HANDLERS[event.moment].split(":")
    handler: Callable[[Project, Host, HookEvent], Reply | None] = getattr(
        import_module(f"{__package__}.{module}"), name
    )
    project = Project(root, load_settings(root))
    reply = handler(project, host, event)
    if event.moment == "before tool" or (event.name == "PostToolUse" and event.path and not event.edits):
        from groundwire.hosts.hooks.rules import with_rules

        reply = with_rules(project, host, event, reply)
    return Reply(reply.kind, project.mask(reply.text)) if reply else None


def record_tool(project: Project, _host: Host, event: HookEvent) -> None:
    """One event for each file of a patch. What a tool read is not kept, since the file may be a secret one."""
    output = event.output if event.command or event.ok is False else ""
    for path in project_paths(project.root, event.cwd, filter(None, event.edits or [event.path])) or [""]:
        facts = {"tool": event.tool, "path": path, "command": event.command, "ok": event.ok}
        details = {name: value for name, value in facts.items() if value not in ("", None)}
        project.journal.record("tool", output, session=event.session, **details)
