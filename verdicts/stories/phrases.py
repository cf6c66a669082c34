"""Read one sentence of a story: as steps that code can run if it spells them out, and otherwise as prose."""

import re
from urllib.parse import urlsplit

from groundwire.verdicts.stories.story import KEYS, Action, Kind, Step, Verb

_QUOTED = re.compile(
    r'"([^"]*)"|`([^`]*)`|“([^”]*)”|„([^“”]*)[“”]|«([^»]*)»|\*\*([^*]+)\*\*'
    r"|(?<!\w)['‘](.*?)['’](?!\w)"
    r"|(?<!\S)((?:https?:/)?/\S*?)(?=[.,;]?(?:\s|$))"  # an address needs no quotes
)
_JOINT = re.compile(r"\s*(?:[;,.]|→|[-=]>|\bthen\b|\band\b)\s*", re.I)
_LEAD_IN = re.compile(r"(?:(?:given|when|but|now) )?(?:(?:i|we|you|they|(?:the )?(?:user|visitor)) )?")
_OBSERVATION = re.compile(
    r"^(?:then|expect|verify|ensure|assert|observe|notice|see|make sure|(?:check|confirm) (?:that|if|whether))\b"
    r"|\b(?:should|must|sees?|shows|appears?|(?:is|are) (?:\w+ )?(?:shown|displayed|visible|listed))\b",
    re.I,
)
_ORDINALS = {"first": 1, "second": 2, "third": 3, "fourth": 4, "fifth": 5, "last": -1}
_KEYS = {key.lower(): key for key in KEYS} | {"return": "Enter", "esc": "Escape"}
_LOOPBACK = ("localhost", "127.0.0.1", "::1")

# In these patterns, each quotation has been replaced by its number between NULs, which no text file holds.
_NOUN = r"(?:button|link|tab|field|input|box|checkbox|option|list|menu|dropdown|page|text|message|heading|error)"
_TARGET = rf"(?:the |an? )?(?:(?P<nth>{'|'.join(_ORDINALS)}) )?(?:{_NOUN}:? )?\0(?P<target>\d+)\0(?: {_NOUN})?"
_VALUE = r"\0(?P<value>\d+)\0"
_PAGE = r"(?:the )?(?:page|screen) (?:should )?"
_SHOW = r"(?:shows?|says?|contains?|displays?)"
_SHOWN = r"(?:shown|displayed|visible)(?: on the page)?"
_ACTIONS: dict[Verb, tuple[str, ...]] = {
    "go": (rf"(?:go(?:es)? to|opens?|visits?|(?:navigates?|browses?) to):? {_TARGET}",),
    "click": (rf"(?:clicks?|taps?|press(?:es)?)(?: on)?:? {_TARGET}",),
    "fill": (
        rf"fills?(?: in| out)?:? {_TARGET} with {_VALUE}",
        rf"(?:types?|enters?) {_VALUE} (?:in|into|as) {_TARGET}",
        rf"clears? {_TARGET}",
    ),
    "select": (rf"(?:selects?|chooses?|picks?) {_VALUE} (?:in|from|as|for) {_TARGET}",),
    "check": (rf"(?:checks?|ticks?) {_TARGET}",),
    "uncheck": (rf"(?:unchecks?|unticks?) {_TARGET}",),
}
_EXPECTATIONS: dict[Kind, tuple[str, ...]] = {
    "expect": (
        rf"(?:expects?(?: to see)?|(?:should )?sees?|{_PAGE}{_SHOW}):? {_TARGET}",
        rf"{_TARGET} (?:appears|(?:is|should be) {_SHOWN})",
    ),
    "expect no": (
        rf"(?:expects? (?:no|not to see)|(?:do|does|should) not see|{_PAGE}(?:does )?not {_SHOW}):? {_TARGET}",
        rf"{_TARGET} (?:is gone|disappears|does not appear|(?:is not|is no longer|should not be) {_SHOWN})",
    ),
}


def spelled_out(text: str, line: int, *, is_result: bool = False) -> list[Step]:
    """The steps of a sentence, or none unless every part of it is spelled out. `ValueError` says what cannot run."""
    quotes: list[str] = []

    def set_aside(found: re.Match[str]) -> str:
        quotes.append(found[found.lastindex or 0])
        return f"\0{len(quotes) - 1}\0"

    parts = [part for part in _JOINT.split(_QUOTED.sub(set_aside, text).rstrip("!")) if part]
    steps = [_step(part, quotes, text if len(parts) == 1 else "", line, is_result) for part in parts]
    return [step for step in steps if step] if all(steps) else []


def in_prose(text: str, line: int, *, is_result: bool = False) -> Step:
    return Step(
        text, line, "prose result" if is_result else "prose check" if _OBSERVATION.search(text) else "prose action"
    )


def key_named(name: str) -> str | None:
    return _KEYS.get(name.lower().replace(" ", ""))


def _step(part: str, quotes: list[str], text: str, line: int, is_result: bool) -> Step | None:
    text = text or re.sub(r"\0(\d+)\0", lambda found: f'"{quotes[int(found[1])]}"', part)
    phrase = _LEAD_IN.sub("", " ".join(part.lower().split()), count=1)
    if action := _key_press(phrase, quotes) or _action(phrase, quotes):
        return Step(text, line, "action", action)
    for kind, patterns in _EXPECTATIONS.items():
        bare = (_TARGET,) if is_result and kind == "expect" else ()
        if (found := _match((*patterns, *bare), phrase)) and not found["nth"]:
            return Step(text, line, kind, words=_filled(quotes[int(found["target"])]))
    return None


def _key_press(phrase: str, quotes: list[str]) -> Action | None:
    """`Press "Delete"` could mean a button, so only the keys that no button is named after may be quoted."""
    found = re.fullmatch(r"(?:press(?:es)?|hits?) (?:the )?(?:\0(\d+)\0|([a-z ]+?))( key)?", phrase)
    key = found and key_named(found[2] or quotes[int(found[1])])
    if not found or not key or (found[1] and not found[3] and key in ("Delete", "Home", "End")):
        return None
    return Action("press", key)


def _action(phrase: str, quotes: list[str]) -> Action | None:
    for verb, patterns in _ACTIONS.items():
        if found := _match(patterns, phrase):
            target, value = _filled(quotes[int(found["target"])]), found.groupdict().get("value")
            if verb == "go":
                return Action(verb, path) if (path := _path(target)) else None
            return Action(verb, target, quotes[int(value)] if value else "", _ORDINALS.get(found["nth"], 1))
    return None


def _match(patterns: tuple[str, ...], phrase: str) -> re.Match[str] | None:
    return next((found for pattern in patterns if (found := re.fullmatch(pattern, phrase))), None)


def _filled(quote: str) -> str:
    if not quote.strip():
        raise ValueError("the quotes are empty. Put the words of the page between them")
    return quote.strip()


def _path(address: str) -> str:
    """The gate chooses the port, so of a local address only the path counts. Nothing for what is no address."""
    parts = urlsplit(address)
    if not parts.netloc:
        return address if address.startswith("/") else ""
    if parts.hostname not in _LOOPBACK:
        raise ValueError(f'{address} is outside the app. Give a path, as in `Go to "/"`')
    return parts._replace(scheme="", netloc="", path=f"/{parts.path.lstrip('/')}").geturl()
