"""What a request costs: by the settings' prices, or else by the list that genai-prices ships.

List prices are looked up by the server's address. At an unknown address, only closed models such as Claude, GPT and
Gemini get their maker's price, so a model that you serve yourself has none.
"""

import re
from contextlib import suppress
from typing import NamedTuple

from groundwire.settings.models import ModelSettings, Prices, is_loopback

# Nobody can serve these for free, so behind a gateway they cost what their makers ask.
_CLOSED_MODEL = re.compile(r"(?:.*/)?((?:claude-|gpt-\d|o\d\b|codex-|gemini-\d|grok-\d).*)", re.I)
_LISTED_AS = {
    "azure_openai": "azure",
    "bedrock": "aws",
    "bedrock_converse": "aws",
    "google_genai": "google",
    "google_vertexai": "google",
}


class Tokens(NamedTuple):
    """`read` includes those read from the cache, which are `cached`, and those `stored` in it."""

    read: int
    cached: int
    stored: int
    written: int


def cost(spec: ModelSettings, url: str, tokens: Tokens) -> float | None:
    """None for a model with no known prices. `url` is its server, or empty if its package finds that."""
    if spec.prices:
        return at_prices(spec.prices, tokens)
    places: list[tuple[str, dict[str, str]]] = []
    if not url and spec.provider != "ollama":
        places.append((spec.model, {"provider_id": _LISTED_AS.get(spec.provider, spec.provider)}))
    elif url and not is_loopback(url):
        places.append((spec.model, {"provider_api_url": url}))
    if closed := _CLOSED_MODEL.fullmatch(spec.model):
        places.append((closed[1], {}))
    for model, place in places:
        with suppress(LookupError):
            return _listed(model, place, tokens)
    return None


def at_prices(prices: Prices, tokens: Tokens) -> float:
    cached = prices.input if prices.cached is None else prices.cached
    stored = prices.input if prices.cache_write is None else prices.cache_write
    fresh = tokens.read - tokens.cached - tokens.stored
    return (
        fresh * prices.input + tokens.cached * cached + tokens.stored * stored + tokens.written * prices.output
    ) / 1e6


def _listed(model: str, place: dict[str, str], tokens: Tokens) -> float:
    from genai_prices import Usage, calc_price  # Its list takes a third of a second to load.

    usage = Usage(
        input_tokens=tokens.read,
        cache_read_tokens=tokens.cached,
        cache_write_tokens=tokens.stored,
        output_tokens=tokens.written,
    )
    return float(calc_price(usage, model, **place).total_price)  # type: ignore[call-overload]
