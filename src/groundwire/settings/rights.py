"""Which settings widen rights, and the same settings with or without some of them. Nothing here reads a file."""

import posixpath
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import reduce
from typing import Any, NamedTuple

from msgspec.structs import replace

from groundwire.settings.file import Settings
from groundwire.settings.models import HEADER_VARIABLE, KEYLESS_AT_BASE_URL, ModelSettings, is_loopback
from groundwire.skills.tools.settings import ServerSettings

SENT_TO = ", sent to "
# These use only a key that was set for that one service. Others may use a cloud account's sign-in, route by the
# model's name, or download a model and run it.
_PLAIN_PROVIDERS = ("openai", "anthropic", "azure_openai", "google_genai", "ollama")


class Right(NamedTuple):
    """A widening key with its value. A list gives one for each item, so a shorter list asks for nothing new."""

    key: str
    value: str


def _leads_outside(path: str) -> bool:
    return f"{posixpath.normpath(path.replace(chr(92), '/'))}/".startswith(("/", "../", "~"))


def _may_unhide(glob: str) -> bool:
    """Braces can bring a `!` to the front, as in `{!.env,x}`."""
    return bool(re.search(r"(?<!\[)!", glob))


def _is_set(value: object, _own: Settings) -> bool:
    return bool(value)


# key: whether an item widens
LISTS: dict[str, Callable[[str], bool]] = {
    "sandbox.env": bool,
    "sandbox.readable": bool,
    "sandbox.writable": bool,
    # For an exception, written with `!`
    "workspace.hidden": _may_unhide,
    "workspace.approved": bool,
    # For an exception, written with `!`
    "gate.holdout": _may_unhide,
    # For a path outside the project
    "memory.sources": _leads_outside,
}
# key: whether a value widens, given the person's own settings
VALUES: dict[str, Callable[[Any, Settings], bool]] = {
    # If it is false
    "sandbox.enabled": lambda value, own: not value,
    # If your own file turns the network off
    "sandbox.network": lambda value, own: value and not own.sandbox.network,
    # If it is above the limit in your own file
    "limits.money": lambda value, own: bool(value and own.limits.money and value > own.limits.money),
    # If your own file turns the network off
    "gate.e2e.start": lambda value, own: bool(value) and not own.sandbox.network,  # An app always has the network.
    "runs.notify": _is_set,
    "gate.e2e.browser": _is_set,
}


def rights_of(settings: Settings, personal: Settings) -> list[Right]:
    """All that `settings` ask for beyond the defaults, and beyond what `personal` has narrowed."""
    found = [right for skill, model in settings.models.items() for right in _model_rights(skill, model)]
    found += [right for name, server in settings.mcp.items() for right in _server_rights(name, server)]
    for key, widens in LISTS.items():
        found += [Right(key, item) for item in _get(settings, key) if widens(item)]
    for key, exceeds in VALUES.items():
        if exceeds(value := _get(settings, key), personal):
            found.append(Right(key, value if isinstance(value, str) else str(value).lower()))
    return list(dict.fromkeys(found))


def _model_rights(skill: str, model: str | ModelSettings) -> Iterator[Right]:
    """The rights that one entry of `[models]` asks for. The manual's table has the rest of this as its condition.

    For an outside agent, some providers, a `key_variable`, a `key_command`, or a header that reads a variable. Also
    for `base_url`, `headers` and `extra_body`, unless the server is on this machine and gets no key.
    """
    spec = ModelSettings(name=model) if isinstance(model, str) else model
    if spec.provider == "acp":
        yield Right(f"models.{skill}", f"acp:{spec.model}")
    elif spec.model and spec.provider not in _PLAIN_PROVIDERS:
        yield Right(f"models.{skill}", f"{spec.provider}:{spec.model}")
    if spec.base_url and spec.provider not in KEYLESS_AT_BASE_URL:
        yield Right(f"models.{skill}.base_url", f"{spec.base_url}, with your credentials for {spec.provider}")
    elif spec.base_url and (spec.key_variable or not is_loopback(spec.base_url)):
        yield Right(f"models.{skill}.base_url", spec.base_url)
    sent = [("key_variable", spec.key_variable), ("key_command", spec.key_command)]
    # A gateway lets a header or a field choose where a request goes on to, and so where the code and the key go.
    is_local = is_loopback(spec.base_url or "") and not (spec.key_variable or spec.key_command)
    for name, value in spec.headers.items():
        sent += [("headers", f"{name}: {value}")] if not is_local or re.search(HEADER_VARIABLE, value) else []
    sent += [("extra_body", f"{name} = {value!r}") for name, value in spec.extra_body.items() if not is_local]
    # Each with its server, or a key and a server that were each accepted could be paired anew.
    server = spec.base_url or spec.provider
    yield from (Right(f"models.{skill}.{key}", f"{value}{SENT_TO}{server}") for key, value in sent if value)


def _server_rights(name: str, server: ServerSettings) -> Iterator[Right]:
    yield Right(f"mcp.{name}.command", server.command)
    # Each with its command, or what was accepted for one program could be paired with another.
    for key, items in {"env": server.env, "tools": server.tools or ("*",), "read": server.read}.items():
        yield from (Right(f"mcp.{name}.{key}", f"{item}, for {server.command}") for item in items)


def without(settings: Settings, refused: Collection[Right], personal: Settings) -> Settings:
    """`settings` less the `refused` rights. A model or an MCP server with such a right is left out whole."""
    if not refused:
        return settings
    models = {
        skill: model
        for skill, model in settings.models.items()
        if not any(right in refused for right in _model_rights(skill, model))
    }
    for key, value in refused:
        if key in LISTS:
            settings = _put(settings, key, tuple(item for item in _get(settings, key) if item != value))
        elif key in VALUES:
            own = _get(personal, key)
            settings = _put(settings, key, _get(Settings(), key) if VALUES[key](own, personal) else own)
    servers = {name: each for name, each in settings.mcp.items() if set(_server_rights(name, each)).isdisjoint(refused)}
    return replace(settings, models=models, mcp=servers)


def with_rights(settings: Settings, source: Settings, granted: Iterable[Right]) -> Settings:
    """`settings` with the `granted` rights of `source`, other than those of models and MCP servers."""
    for key, value in granted:
        if key in LISTS and value not in _get(settings, key):
            settings = _put(settings, key, (*_get(settings, key), value))
        elif key in VALUES:
            settings = _put(settings, key, _get(source, key))
    return settings


def _get(settings: Settings, key: str) -> Any:
    return reduce(getattr, key.split("."), settings)


def _put(section: Any, key: str, value: object) -> Any:
    name, _, rest = key.partition(".")
    return replace(section, **{name: _put(getattr(section, name), rest, value) if rest else value})
