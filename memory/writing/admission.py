"""The first half of the write gate: schema, secrets and links.

A person's mistake is refused, since they can mend it. An unattended agent cannot, so its lesson is kept, with the
faulty part masked or left out, and flagged.
"""

import re
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

import msgspec
from msgspec.structs import replace

from groundwire.base.errors import UsageError
from groundwire.memory.anchors import parse_anchor
from groundwire.memory.notes.dates import parse_date
from groundwire.memory.notes.layout import is_personal
from groundwire.memory.notes.markdown import without_blocks, without_colours
from groundwire.memory.notes.note import Link, Note
from groundwire.memory.writing.draft import Author, Flag, NoteDraft

MAX_TITLE_CHARACTERS = 200
"""Characters in a title that is given to `mem add`."""
MAX_BODY_CHARACTERS = 100_000
"""Characters in a body that is given to `mem add`, or that the panel renders as Markdown."""
PERSONAL_CHECK = "The gate reads checks from git, so one in a personal note would never run."

Mask = Callable[[str], str]
Lookup = Callable[[str], Note | None]
Record = TypeVar("Record", bound=msgspec.Struct)

_UNSTORABLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")

_ACTOR = (
    r"\b(?:users?|customers?|members?|buyers?|sellers?|guests?|subscribers?|visitors?|employees?|managers?|admins?"
    r"|пользовател\w+|покупател\w+|користувач\w*|покуп(?:ець|ці))\b(?!-)|用户|顾客|会员"
)
_DUTY = (
    r"\b(?:must|shall|may|can only|cannot|(?:is|are) (?:not )?(?:entitled|allowed|charged|eligible)"
    r"|gets?|receives?|pays?|долж\w+|мо(?:жет|гут|же|жуть)|получа[ею]т|повин\w+|отриму\w+)\b|必须|可以|不得|不能"
)
# It starts with the mark before the sentence, which lets the engine skip ahead.
_RULE = re.compile(
    rf"[\n.!?。]([ *+-]{{0,8}}(?:\w{{1,20}} ){{0,2}}(?:{_ACTOR})[^.`\n]{{0,40}}?(?:{_DUTY})[^.。\n]{{0,200}})",
    re.I,
)
_CODE_SIGN = re.compile(r"`|\w\(\)|\w_\w|\w/\w")
_DETAIL = re.compile(
    r"^ *(?:```|~~~) *(?:python|py|js|javascript|jsx|ts|typescript|tsx|go|java|kotlin|rust|ruby|c|cpp|csharp|sql)\b"
    r"|\b[\w-]{1,40}/[\w/-]{1,120}\.(?:py|js|jsx|ts|tsx|go|java|kt|rs|rb|cs|cpp|sql)\b|`[\w.]{1,80}\(\)`"
    r"|\b(?:CREATE|ALTER) (?:TABLE|INDEX)\b"
    r"|\b(?i:implemented (?:with|using|in|as)|реализован\w* (?:на|через)|реалізован\w* (?:на|через))\b",
    re.M,
)


def admit(draft: NoteDraft, author: Author, lookup: Lookup, mask: Mask) -> tuple[NoteDraft, list[Flag]]:
    """The draft in canonical form, with its links pointing at ids."""
    strict = author.kind == "person"
    draft, masked = screen(draft, mask, refuse=strict)
    flags = [Flag("secret", "A secret was masked.")] if masked else []
    if len(draft.body) > MAX_BODY_CHARACTERS:
        raise UsageError(f"The body is over the limit of {MAX_BODY_CHARACTERS:,} characters. Split the note.")
    if draft.checks and draft.personal:
        raise UsageError(PERSONAL_CHECK)
    anchors, links = [], []
    for anchor in draft.anchors:
        try:
            anchors.append(clean_anchor(anchor))
        except UsageError as error:
            if strict:
                raise
            flags.append(Flag("anchor", f"Left out: {error}"))
    for link in (*draft.links, *([Link("supersedes", draft.supersedes)] if draft.supersedes else [])):
        try:
            links.append(resolve_link(link, lookup, personal=draft.personal))
        except UsageError as error:
            if strict:
                raise
            flags.append(Flag("link", f"Left out: {error}"))
    cleaned = replace(
        draft,
        title=clean_title(draft.title if strict else draft.title[:MAX_TITLE_CHARACTERS]),
        body=draft.body.strip("\n").rstrip(),
        anchors=tuple(dict.fromkeys(anchors)),
        links=tuple(dict.fromkeys(links)),
        tags=clean_tags(draft.tags),
        supersedes="",
        checks=draft.checks if strict else (),
        expires=clean_date(draft.expires),
    )
    return cleaned, flags


def screen(record: Record, mask: Mask, *, refuse: bool) -> tuple[Record, bool]:
    """`record` checked against its schema, without control characters or secrets, and whether it held a secret."""
    holders: list[str] = []

    def visit(value: Any, field: str) -> Any:
        if isinstance(value, dict):
            return {key: visit(item, field or key) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [visit(item, field) for item in value]
        if not isinstance(value, str):
            return value
        text = _UNSTORABLE.sub("", without_colours(value).replace("\r\n", "\n").replace("\r", "\n"))
        if (safe := mask(text)) != text:
            holders.append(field)
        return safe

    values = visit(msgspec.to_builtins(record), "")
    if holders and refuse:
        raise UsageError(f"`{holders[0]}` holds a secret, so nothing was stored. Say where it is kept instead.")
    try:
        return msgspec.convert(values, type(record)), bool(holders)
    except msgspec.ValidationError as error:
        raise UsageError(f"The note is not valid: {error}.") from None


def clean_title(title: str) -> str:
    title = " ".join(title.split())
    if not 0 < len(title) <= MAX_TITLE_CHARACTERS:
        raise UsageError(f"A title needs 1 to {MAX_TITLE_CHARACTERS} characters. Put the detail in the body.")
    return title


def clean_anchor(anchor: str) -> str:
    try:
        return parse_anchor(anchor)
    except ValueError as error:
        raise UsageError(f"{error}.") from None


def clean_date(text: str) -> str:
    try:
        return parse_date(text) if text else ""
    except ValueError as error:
        raise UsageError(f"{error}.") from None


def clean_tags(tags: Iterable[str]) -> tuple[str, ...]:
    """Obsidian's tags hold no spaces."""
    names = ("-".join(name.replace("#", " ").split()) for tag in tags for name in tag.split(","))
    return tuple(dict.fromkeys(filter(None, names)))


def require_note(reference: str, lookup: Lookup) -> Note:
    if (note := lookup(reference)) is None:
        raise UsageError(f"There is no note `{reference}`. Find its id with `groundwire mem search --all`.")
    return note


def resolve_link(link: Link, lookup: Lookup, *, personal: bool) -> Link:
    target = require_note(link.target, lookup)
    if is_personal(target.path) and not personal:
        raise UsageError(f"`{target.id}` is personal, so a link to it would be broken for everybody else.")
    if link.type == "supersedes" and (target.origin == "spec" or is_personal(target.path) != personal):
        raise UsageError(f"`{target.id}` cannot be superseded by this note. Edit {target.path} instead.")
    # Records in two folders can share an id; a path is always exact.
    return Link(link.type, target.id if lookup(target.id) == target else target.path)


def business_rule(body: str) -> str:
    """A hint if a note says what a user may or must do, in words with no code in them."""
    text, reached = f"\n{without_blocks(body)}", 0
    while rule := _RULE.search(text, reached):
        if not _CODE_SIGN.search(rule[1]):
            return f'"{rule[1].strip(" *+-")}" reads like a business rule. Consider moving it to specs/.'
        reached = rule.end() - 1
    return ""


def implementation_detail(body: str) -> str:
    """A hint if a spec names source files, functions or schemas, or holds code."""
    detail = _DETAIL.search(body)
    return f'"{detail[0].strip()}" is implementation detail. Consider moving it to a note.' if detail else ""
