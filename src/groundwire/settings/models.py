"""One entry of `[models]`: which model, where it is served, and what it costs."""

import re
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

Price = Annotated[float, Meta(ge=0, le=1_000_000)]
Effort = Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"]
Api = Literal["chat_completions", "responses"]

WITH_TWO_APIS = ("openai", "azure_openai")
HEADER_VARIABLE = r"\$\{([A-Za-z_][A-Za-z0-9_]*)\}"
# These send a `base_url` no key but that of `key_variable`. Any other provider's package adds its usual credentials.
KEYLESS_AT_BASE_URL = ("openai", "anthropic", "ollama")


def is_loopback(url: str) -> bool:
    """Spelt out, since URL parsers disagree about odd addresses."""
    return bool(re.fullmatch(r"(?i)https?://(?:localhost|127\.0\.0\.1|\[::1\])(?::\d+)?(?:/[^@\\]*)?", url))


class Prices(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    input: Price
    """The price of a million input tokens. Your own prices replace the list prices."""
    output: Price
    """The price of a million output tokens."""
    cached: Price | None = None
    """The price of a million tokens read from the cache. Left out, it is that of `input`."""
    cache_write: Price | None = None
    """The price of a million tokens written to the cache. Left out, it is that of `input`."""


class ModelSettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    name: str
    """`PROVIDER:MODEL`, or `acp:COMMAND` for an outside agent. An entry with only this can be a plain string."""
    max_output: Annotated[int, Meta(ge=1)] | None = None
    """The most tokens in one reply. Left out, the server decides. Anthropic is asked for up to 32,000, or for 8,192 if
    the name is not Claude's.
    """
    context_window: Annotated[int, Meta(ge=1024)] | None = None
    """The size in tokens that a conversation is kept within. Left out, it is LangChain's figure, or else 128,000. For
    Ollama it is 32,768.
    """
    reasoning: Effort | Annotated[int, Meta(ge=1024)] | None = None
    """An effort: `none`, `minimal`, `low`, `medium`, `high`, `xhigh` or `max`. Claude up to 4.6 also takes a number of
    thinking tokens, from 1,024. Anthropic reads `none` as the model's default.
    """
    base_url: Annotated[str, Meta(pattern=r"^https?://\S+$")] | None = None
    """The server's address, if it is not the provider's own. An OpenAI-compatible one usually ends in `/v1`."""
    key_variable: Annotated[str, Meta(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")] | None = None
    """The environment variable that holds the key. Name it like a secret, as in `TEAM_API_KEY`, so that commands never
    get it.
    """
    key_command: Annotated[str, Meta(pattern=r"\S")] | None = None
    """A program that prints the key. It runs in your home folder with no shell and no sandbox, and again whenever the
    server refuses the key.
    """
    api: Api | None = None
    """`responses` or `chat_completions`, for `openai` and `azure_openai`. Left out, it follows the server."""
    headers: dict[str, str] = {}
    """More headers for every request. `${NAME}` stands for an environment variable that is named like a secret."""
    extra_body: dict[str, Any] = {}
    """More fields for every request. They cannot replace the model, the messages or the tools."""
    prices: Prices | None = None

    @property
    def provider(self) -> str:
        return self.name.partition(":")[0].strip().lower().replace("-", "_")

    @property
    def model(self) -> str:
        """The provider's own name for the model, which may hold colons. For `acp`, the command."""
        return self.name.partition(":")[2].strip()
