"""A LangChain chat model, bare or wrapped, through its public interface.

Any `BaseChatModel` with `bind_tools` will do. Build it with `max_retries=0`, or its retries multiply with Groundwire's.
Wrappers such as `with_fallbacks` and `bind` are kept. Tools that are bound to the model are offered in every mode, but
only those that the provider runs itself will work, so pass a function in `tools=`. A model object has no prices, so
`limits.money` does not count it. A plain `ChatOpenAI` drops `reasoning_content`, so name a server that needs that field
in the settings instead.
"""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.runnables import (
    Runnable,
    RunnableBinding,
    RunnableConfig,
    RunnableSequence,
    RunnableWithFallbacks,
    ensure_config,
)
from langchain_core.runnables.base import RunnableBindingBase
from langchain_core.runnables.config import merge_configs
from langchain_core.runnables.configurable import DynamicRunnable
from langchain_core.runnables.retry import RunnableRetry

from groundwire.base.errors import UsageError
from groundwire.orchestrator.models.history import History
from groundwire.orchestrator.models.messages import Message

Json = dict[str, Any]
AnyRunnable = Runnable[Any, Any]

# Arguments that hold tools in a form which cannot be joined to ours.
_OTHER_TOOL_ARGUMENTS = ("functions", "toolConfig")


class Adapter:
    """`source` marks what is kept from a reply. `context_window` is None where the model's size is not known."""

    binds_thinking = True  # Whether signed thinking is valid only behind the conversation that it was made in.

    def __init__(self, model: AnyRunnable, source: str | None = None) -> None:
        self._model = model
        parts = list(_parts(model))
        chats = [part for part in parts if not _inside(part)]
        self._retries = [part for part in parts if isinstance(part, RunnableRetry)]
        self.source = source or type(chats[0]).__name__
        self.history = History(self.source)
        self._bound_names = {_name(tool) for part in parts for tool in _bound_tools(part)}
        names = (getattr(chats[0], attribute, None) for attribute in ("model_name", "model", "name"))
        self.name = next((name for name in names if name and isinstance(name, str)), self.source)
        self.profile: Json = dict(getattr(chats[0], "profile", None) or {})
        windows = ((getattr(chat, "profile", None) or {}).get("max_input_tokens") for chat in chats)
        self.context_window: int | None = min(filter(None, windows), default=None)  # A fallback must fit it too.

    def stream(
        self, messages: Sequence[Message], tools: Sequence[Json], seconds: float, *, afresh: bool
    ) -> Iterator[AIMessage]:
        """Make one attempt under the ambient RunnableConfig, and yield the reply in pieces."""
        return self._request(self.history.convert(messages, tools, afresh=afresh), tools, seconds)

    def look_up(self, seconds: float) -> Exception | None:
        """The provider's error if its list of models, which costs nothing, shows the key or the name to be wrong."""
        return None

    def warn_of_bound_calls(self, reply: Message, tools: Sequence[Json]) -> None:
        """Binding gives a model a tool's description, but not its code."""
        for name in {call.name for call in reply.calls} & self._bound_names - {tool["name"] for tool in tools}:
            warnings.warn(
                f"{self.name} called `{name}`, which is bound to the model but is not a tool of this step, so it was "
                "not run. Pass it in `tools=` instead of binding it.",
                stacklevel=1,
            )

    def attempts_for(self, error: Exception) -> int:
        """How many attempts the caller's `with_retry()` asks for. LangChain itself never retries a stream."""
        asked = (retry.max_attempt_number for retry in self._retries if _is_retried(retry, error))
        return max(asked, default=1)

    def _request(self, messages: list[BaseMessage], tools: Sequence[Json], seconds: float) -> Iterator[AIMessage]:
        return self._with_tools(tools).stream(messages)

    def _with_tools(self, tools: Sequence[Json]) -> Runnable[Any, AIMessage]:
        try:
            return _bind(self._model, [{"type": "function", "function": tool} for tool in tools], ensure_config())
        except NotImplementedError:
            raise UsageError(f"{self.name} cannot call tools. Use a chat model that has bind_tools.") from None


def check_model(model: object, skill: str) -> None:
    """Raise UsageError unless `model` ends in chat models."""
    if isinstance(model, type):
        raise UsageError(f"The model for {skill} is the class {model.__name__}. Pass an instance of it.")
    for part in _parts(model):
        _bound_tools(part)
        if not (_inside(part) or hasattr(part, "bind_tools")):
            relation = "is" if part is model else "ends in"
            raise UsageError(f"The model for {skill} {relation} a {type(part).__name__}. Pass a LangChain chat model.")


def _is_retried(retry: RunnableRetry[Any, Any], error: Exception) -> bool:
    kinds = retry.retry_exception_types
    return isinstance(error, kinds) if isinstance(kinds, tuple) else kinds(error)


def _inside(model: object) -> list[AnyRunnable]:
    """The runnables whose reply a wrapper passes on."""
    if isinstance(model, RunnableBindingBase):
        return [model.bound]
    if isinstance(model, RunnableWithFallbacks):
        return list(model.runnables)
    if isinstance(model, RunnableSequence):
        return [model.last]
    return [model.default] if isinstance(model, DynamicRunnable) else []


def _parts(model: object) -> Iterator[object]:
    yield model
    for inner in _inside(model):
        yield from _parts(inner)


def _bound_tools(model: object) -> list[Any]:
    """The tools that this one wrapper or model adds to a request."""
    tools: list[Any] = []
    for attribute in ("kwargs", "model_kwargs"):
        if isinstance(arguments := getattr(model, attribute, None), Mapping):
            if other := next((name for name in _OTHER_TOOL_ARGUMENTS if arguments.get(name)), None):
                raise UsageError(f"The model has `{other}` bound to it. Use bind_tools, or pass the tools as `tools=`.")
            tools += arguments.get("tools") or ()
    return tools


def _name(tool: Any) -> str | None:
    """A tool that the provider runs itself, such as its web search, may have none."""
    name: str | None = tool.get("function", tool).get("name") if isinstance(tool, dict) else getattr(tool, "name", None)
    return name


def _joined(tools: list[Any], bound: list[Any]) -> list[Any]:
    """Of two tools with one name, the first stays, since it is the one that will run."""
    names = {_name(tool) for tool in tools} - {None}
    return tools + [tool for tool in bound if _name(tool) not in names and tool not in tools]


def _bind(model: Any, tools: list[Any], config: RunnableConfig) -> AnyRunnable:
    """The same wrappers around models that have `tools` beside their own.

    A wrapper's own `bind_tools` would drop the wrapper, and the tools that it had.
    """
    if isinstance(model, DynamicRunnable):
        return _bind(model.prepare(config)[0], tools, config)
    if isinstance(model, RunnableWithFallbacks):
        first, *others = (_bind(each, tools, config) for each in model.runnables)
        return model.model_copy(update={"runnable": first, "fallbacks": others})
    if isinstance(model, RunnableSequence):
        return model.model_copy(update={"last": _bind(model.last, tools, config)})
    if isinstance(model, RunnableBindingBase):
        bound = _bind(model.bound, _joined(tools, _bound_tools(model)), merge_configs(config, model.config))
        kwargs = {name: value for name, value in model.kwargs.items() if name != "tools"}
        if isinstance(model, RunnableRetry):  # The client retries in its place, so that retries never multiply.
            return RunnableBinding(bound=bound, kwargs=kwargs, config=model.config)
        return model.model_copy(update={"bound": bound, "kwargs": kwargs})
    # A configurable model of init_chat_model shows what is bound to it only once it has its config.
    tools = _joined(tools, _bound_tools(model if isinstance(model, BaseChatModel) else model.with_config(config)))
    chat: AnyRunnable = model.bind_tools(tools) if tools else model
    return chat
