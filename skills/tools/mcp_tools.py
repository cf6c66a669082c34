"""The tools of the MCP servers that the settings name. A model's call takes the same path as one of a user's tool.

A server runs outside the sandbox with your rights, so it can read hidden files, and nobody is asked about each call.
Its forbidden writes to the project are undone, but the tools that you list under `read` are not checked. Prefer a
program outside the project, because a launcher such as `npx` or `uv run` can pick up code that the worker wrote.
"""

import asyncio
import concurrent.futures
import os
import re
import tempfile
import weakref
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path
from typing import Any

from langchain_core.messages import ToolCall
from langchain_core.tools import StructuredTool
from mcp import Client, StdioServerParameters, stdio_client, types

from groundwire.base.cancellation import check_cancelled
from groundwire.base.errors import Blocked
from groundwire.base.programs import outside_path
from groundwire.skills.tools.settings import ServerSettings
from groundwire.skills.tools.tool import Json
from groundwire.skills.tools.user_tools import MAX_NAME, UserTool, await_here, own_loop
from groundwire.skills.workspace.process import SUPERVISOR

START_SECONDS = 60
MAX_TOOLS = 100  # With the built-in ones, providers refuse many more.
MAX_DESCRIPTION = 1000

_STOP_SECONDS = 8


@dataclass(frozen=True, kw_only=True)
class ServerTool(UserTool):
    send: Callable[[Json], Awaitable[types.CallToolResult]]

    def _output(self, call: ToolCall, seconds: float) -> tuple[str, bool]:
        try:
            result = await_here(lambda: self.send(call["args"]), seconds, own_loop())
        except Exception as error:  # noqa: BLE001 - the model can often go on without the tool
            return f"{self.name} failed: {_cause(error)}", False
        data = "" if result.structured_content is None else str(result.structured_content)
        return "\n".join(map(_text_of, result.content)) or data, not result.is_error


class Server:
    """It runs outside the sandbox, until `close` or until Groundwire dies. Whatever it started ends with it."""

    def __init__(
        self, name: str, words: Sequence[str], settings: ServerSettings, root: Path, mask: Callable[[str], str]
    ) -> None:
        self._name, self._settings = name, settings
        env = {variable: os.environ[variable] for variable in settings.env if variable in os.environ}
        # `python -m NAME` would find a module that a worker left in the project.
        env |= {"PATH": outside_path(root)} | ({"PYTHONSAFEPATH": "1"} if "-m" in words else {})
        parameters = StdioServerParameters(
            command=SUPERVISOR[0], args=[*SUPERVISOR[1:], "--serve", *words], env=env, cwd=root
        )
        ready: concurrent.futures.Future[tuple[Client, list[types.Tool]]] = concurrent.futures.Future()
        self._ended: concurrent.futures.Future[None] = concurrent.futures.Future()
        serving = asyncio.run_coroutine_threadsafe(_serve(parameters, ready, self._ended), own_loop())
        self._cancel = weakref.finalize(self, serving.cancel)
        try:
            while not concurrent.futures.wait([ready], 0.05).done:
                check_cancelled()
            if error := ready.exception():
                raise Blocked(mask(f"The MCP server `{name}` did not start: {error}"))
            self.tools = self._tools(*ready.result())
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._cancel()
        concurrent.futures.wait([self._ended], _STOP_SECONDS)

    def _tools(self, client: Client, listed: list[types.Tool]) -> list[UserTool]:
        settings, key = self._settings, f"mcp.{self._name}"
        for pattern in (*settings.tools, *settings.read):
            if not any(fnmatchcase(tool.name, pattern) for tool in listed):
                names = ", ".join(tool.name for tool in listed) or "none"
                raise Blocked(f"[{key}] names the tool `{pattern}`, which the server lacks. Its tools: {names}.")
        tools: list[UserTool] = []
        for tool in listed:
            reads = any(fnmatchcase(tool.name, pattern) for pattern in settings.read)
            if reads or any(fnmatchcase(tool.name, pattern) for pattern in settings.tools or ["*"]):
                declared = StructuredTool(
                    name=re.sub(r"[^A-Za-z0-9_-]", "_", f"{self._name}__{tool.name}")[:MAX_NAME],
                    description=(tool.description or tool.name).strip()[:MAX_DESCRIPTION],
                    args_schema={"properties": {}, **tool.input_schema},
                    metadata={"effect": "read"} if reads else {},
                )
                tools.append(ServerTool(declared, send=partial(client.call_tool, tool.name)))
        if len(tools) > MAX_TOOLS or len({tool.name for tool in tools}) < len(tools):
            raise Blocked(
                f"The MCP server `{self._name}` has over {MAX_TOOLS} tools, or two whose names are too alike. "
                f"Choose some with `{key}.tools`."
            )
        return tools


async def _serve(
    parameters: StdioServerParameters,
    ready: "concurrent.futures.Future[tuple[Client, list[types.Tool]]]",
    ended: "concurrent.futures.Future[None]",
) -> None:
    """One task must enter and leave the client. What the server logs is not masked, so its file has no name."""
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        try:
            async with asyncio.timeout(START_SECONDS) as limit, Client(stdio_client(parameters, log)) as client:
                page = await client.list_tools()
                listed = list(page.tools)
                while page.next_cursor:
                    listed += (page := await client.list_tools(cursor=page.next_cursor)).tools
                limit.reschedule(None)
                ready.set_result((client, listed))
                with suppress(asyncio.CancelledError):
                    await asyncio.Event().wait()
        except Exception as error:  # noqa: BLE001 - after the start, each call reports its own failure
            if not ready.done():
                log.seek(0)
                cause = f"no answer in {START_SECONDS} seconds" if isinstance(error, TimeoutError) else _cause(error)
                ready.set_exception(RuntimeError("\n".join([f"{cause}.", *log.read().splitlines()[-10:]])))
        finally:
            ended.set_result(None)


def _cause(error: BaseException) -> str:
    return _cause(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else str(error) or type(error).__name__


def _text_of(block: Any) -> str:
    inner = getattr(block, "resource", block)
    return str(getattr(inner, "text", getattr(inner, "uri", f"[A block of type {block.type} is left out.]")))
