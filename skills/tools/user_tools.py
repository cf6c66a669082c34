"""A program's own LangChain tools: checked before a run, held to the mode, with their output masked and capped."""

import asyncio
import concurrent.futures
import threading
from collections.abc import Awaitable, Callable, Iterable, Mapping
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

from langchain_core.messages import ToolCall, ToolMessage
from langchain_core.tools import BaseTool, InjectedToolCallId
from langchain_core.utils.function_calling import convert_to_openai_function
from langgraph.errors import GraphBubbleUp
from pydantic import PydanticUserError, ValidationError

from groundwire.base.cancellation import check_cancelled
from groundwire.base.errors import Blocked, UsageError
from groundwire.skills.tools.tool import Json, Tool, ToolResult
from groundwire.skills.tools.toolbox import CHANGING, RESERVED_NAMES
from groundwire.skills.tools.workspace_tools import Workspace

MAX_OUTPUT = 1_000_000
MAX_NAME = 64  # Providers refuse more.

CALLERS_LOOP: ContextVar[asyncio.AbstractEventLoop | None] = ContextVar("callers_loop", default=None)
"""The event loop that awaits this work. An async tool runs there, since its clients may belong to it."""

_LONGEST_SECRET = 10_000
_POLL_SECONDS = 0.05
_CLEAN_UP_SECONDS = 5


@dataclass(frozen=True)
class UserTool(Tool):
    """It runs in the program's process, outside the sandbox. What it raises goes to the model.

    With no declared effect, it is trusted to read in a subagent that only reads, and audited in any other.
    """

    @cached_property
    def parameters(self) -> Json:
        parameters: Json = convert_to_openai_function(self.declared)["parameters"]
        return parameters

    def _invoke(self, call: ToolCall, injected: Mapping[str, Any]) -> ToolResult:
        workspace: Workspace = injected["workspace"]
        # A reader takes no lock on the tree, so an audit there would undo the work of whoever has it.
        audited = self.effect in CHANGING or (self.effect is None and workspace.may_change)
        if audited:
            workspace.grounding.require_clear(f"{self.name} did not run.")
        if self.effect != "read":
            injected["begin"]()

        def run() -> tuple[str, bool]:
            text, ok = self._output(call, workspace.shell.seconds)
            shown = workspace.mask(text[: MAX_OUTPUT + _LONGEST_SECRET].encode(errors="replace").decode())
            if len(text) > MAX_OUTPUT + _LONGEST_SECRET:  # The cut may have left half a secret, which no mask knows.
                shown = f"{shown[:-_LONGEST_SECRET]}\n[The rest of {len(text):,} characters is dropped.]"
            return shown.strip() or "There was no output.", ok

        outcome = workspace.shell.run_function(run, audited=audited)
        return workspace.settle(outcome) if audited else ToolResult(text=outcome.text, ok=outcome.exit_code == 0)

    def _output(self, call: ToolCall, seconds: float) -> tuple[str, bool]:
        tool = self.declared
        try:
            answer = await_here(lambda: tool.ainvoke(call), seconds) if _is_async(tool) else tool.invoke(call)
        except GraphBubbleUp:
            raise Blocked(f"The tool `{self.name}` called interrupt(). Ask outside the tool instead.") from None
        except (Exception, SystemExit) as error:  # noqa: BLE001 - the model can often go on without the tool
            if isinstance(error, ValidationError) and error.title == tool.get_input_schema().__name__:
                return self._invalid(error), False
            return f"{self.name} failed: {type(error).__name__}: {error}", False
        if not isinstance(answer, ToolMessage):
            raise Blocked(f"The tool `{self.name}` returned a {type(answer).__name__}. Return text or data instead.")
        return _text_of(answer), answer.status != "error"


def user_tools(tools: Iterable[object], owner: str) -> list[UserTool]:
    """Raises `UsageError` for a tool that could not be offered or called. `owner` says where they were given."""
    if isinstance(tools, BaseTool) or not isinstance(tools, Iterable):
        raise UsageError(f"{owner} must be a list of LangChain tools.")
    checked: dict[str, UserTool] = {}
    for declared in tools:
        if not isinstance(declared, BaseTool):
            name = getattr(declared, "__name__", type(declared).__name__)
            raise UsageError(f"{owner}: `{name}` is not a LangChain tool. Make it one with langchain_core's `@tool`.")
        tool = checked.setdefault(declared.name, UserTool(declared))
        if fault := "shares its name with another. Rename one" if tool.declared is not declared else _fault(tool):
            raise UsageError(f"{owner}: the tool `{tool.name}` {fault}.")
    return list(checked.values())


def _fault(tool: UserTool) -> str:
    if tool.name in RESERVED_NAMES:
        return "has the name of a built-in tool. Rename it"
    if not (tool.name.isascii() and len(tool.name) <= MAX_NAME and f"_{tool.name}".replace("-", "_").isidentifier()):
        return f"needs a name of up to {MAX_NAME} letters, digits, - or _, as providers refuse any other"
    if tool.effect not in (None, "read", *CHANGING):
        return f"declares the effect {tool.effect!r}. The effects are read, write and run"
    try:
        shown = tool.parameters.get("properties", {})
    except (PydanticUserError, ValueError) as error:
        return f"has arguments that JSON cannot describe: {str(error).splitlines()[0]}"
    for name, field in getattr(tool.declared.args_schema, "model_fields", {}).items():
        if field.is_required() and {name, field.alias}.isdisjoint(shown) and InjectedToolCallId not in field.metadata:
            return f"needs `{name}` to be injected, which Groundwire cannot do. Take it from a RunnableConfig"
    return ""


def _text_of(message: ToolMessage) -> str:
    if isinstance(message.content, str):
        return message.content
    return "\n".join(
        block if isinstance(block, str) else block.get("text") or f"[A block of type {block.get('type')} is left out.]"
        for block in message.content
    )


def _is_async(tool: BaseTool) -> bool:
    """A subclass must define `_run` even if it cannot, so one that defines `_arun` is taken at its word."""
    if hasattr(tool, "func"):
        return tool.func is None
    return type(tool)._arun is not BaseTool._arun


def await_here(
    work: Callable[[], Awaitable[Any]], seconds: float, loop: asyncio.AbstractEventLoop | None = None
) -> Any:
    """Wait on this thread for async work. It is cancelled with the run, or after `seconds`."""
    ended = threading.Event()

    async def run() -> Any:
        try:
            async with asyncio.timeout(seconds) as limit:
                return await work()
        except TimeoutError as error:
            raise TimeoutError(f"it was stopped after {seconds:g} seconds") if limit.expired() else error from None
        finally:
            ended.set()

    loop = loop or CALLERS_LOOP.get() or own_loop()
    if _running_loop() is loop:
        raise RuntimeError("it is async, and this run blocks its event loop. Start the run with asyncio.to_thread")
    future = asyncio.run_coroutine_threadsafe(run(), loop)
    try:
        while not concurrent.futures.wait([future], _POLL_SECONDS).done:
            check_cancelled()
    except BaseException:
        future.cancel()
        ended.wait(_CLEAN_UP_SECONDS)
        raise
    return future.result()


def _running_loop() -> asyncio.AbstractEventLoop | None:
    try:
        return asyncio.get_running_loop()
    except RuntimeError:
        return None


@cache
def own_loop() -> asyncio.AbstractEventLoop:
    """One for all calls, since a client that a tool keeps works only on the loop that first used it."""
    loop = asyncio.new_event_loop()

    def serve() -> None:
        while True:
            with suppress(SystemExit, KeyboardInterrupt):  # One that a tool raises also ends its call.
                loop.run_forever()

    threading.Thread(target=serve, name="groundwire-tools", daemon=True).start()
    return loop
