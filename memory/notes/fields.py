"""Turn a header's strings into typed values, and name each value that cannot be read."""

import re
from collections.abc import Callable, Iterator, Mapping
from difflib import get_close_matches
from functools import lru_cache
from typing import Any, TypeVar, get_args

from groundwire.base.header import key_blocks, split_header
from groundwire.memory.anchors import parse_anchor
from groundwire.memory.notes.dates import parse_date
from groundwire.memory.notes.note import CHECK_KINDS, Check, Hook, Link, LinkType, Priority, TaskState, Verification

T = TypeVar("T")

# What people write in a template's field that they have nothing for.
NOTHING = r"none|nothing|nil|n/a|not applicable|tbd|нет|немає|无|[-–—]+"
MAX_PATTERN_CHARACTERS = 1_000
GUARDS = ("anchors", "checks", "expires")
LINK_TYPES: dict[str, LinkType] = {name: name for name in get_args(LinkType)} | {
    "relates_to": "related_to",
    "related": "related_to",
    "related_docs": "related_to",
    "requires": "depends_on",
}
VERIFICATIONS: dict[str, Verification] = {name.replace("-", "_"): name for name in get_args(Verification)}
TASK_STATES: dict[str, TaskState] = {name: name for name in get_args(TaskState)} | {
    "todo": "open",
    "to_do": "open",
    "in_progress": "doing",
    "completed": "done",
    "closed": "done",
    "canceled": "cancelled",
}
PRIORITIES: dict[str, Priority] = {name: name for name in get_args(Priority)} | {
    "critical": "high",
    "urgent": "high",
    "p0": "high",
    "p1": "high",
    "medium": "normal",
    "p2": "normal",
    "p3": "low",
}
_ESCAPES = dict(zip("\0\a\b\v\f\x1b\x85\u2028\u2029", "0abvfeNLP", strict=True))
_UNMATCHABLE = {
    r"\\(?![\[\]{} !#?])": "Write it as a line of .gitignore, with forward slashes",
    r"^!?(~/|[A-Za-z]:/)|(^|/)\.\.(/|$)|//": "Give a path from the project's root",
    r"^[#^]|\$$|[|;]": "Write it as a line of .gitignore, and several globs as a list",
}
_CHECK_ENTRY = re.compile(
    r"""(?:^|[{,])[ \t-]*["']?(?:forbid|never_import)["']?\s*:|(?:^[ \t]*-[ {]+|\[\s*\{\s*)run\s*:""", re.M
)
_CHECKS_IN_TEXT = re.compile(
    r"^[ \t]*+(?:checks?:[\s\[{-]*+(?:run|in|pattern)|c\w++:[\s\[{-]*+(?:forbid\w*+|never_import))\s*+:",
    re.M,
)


@lru_cache(maxsize=4096)
def word_key(word: str) -> str:
    """One spelling for `Created At`, `created-at`, `createdAt` and `created_at`."""
    if word[:1].islower() and not word.islower():
        word = re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", "_", word)
    return word.strip().lower().replace("-", "_").replace(" ", "_").replace("\xa0", "_")


class Fields:
    """A header's values. What is malformed is left out and listed in `faults`, as a key and a message."""

    def __init__(self, raw: Mapping[str, Any]) -> None:
        self._raw = {word_key(key): value for key, value in raw.items() if value}
        self.faults: list[tuple[str, str]] = []

    def __contains__(self, key: str) -> bool:
        return key in self._raw

    def find_misspellings(self) -> None:
        """Other keys are a person's own business, but `cheks` would switch a guard off without a sign."""
        for key in self._raw:
            if meant := _guard_like(key):
                self.faults.append((key, f"this key is not read. Rename it if you meant `{meant}`"))

    def one(self, key: str, read: Callable[[Any], T], default: T) -> T:
        if key not in self._raw:
            return default
        try:
            return read(self._raw[key])
        except ValueError as error:
            self.faults.append((key, str(error)))
            return default

    def text(self, key: str) -> str:
        return self.one(key, as_text, "")

    def date(self, *keys: str) -> str:
        """The first of `keys` that is set."""
        key = next((key for key in keys if key in self._raw), "")
        return self.one(key, lambda value: parse_date(as_text(value)), "")

    def many(
        self, key: str, read: Callable[[Any], T], split: Callable[[Any], list[Any]] | None = None
    ) -> tuple[T, ...]:
        """A list, a single value, or values between commas."""
        if key not in self._raw:
            return ()
        values = []
        for item in (split or as_list)(self._raw[key]):
            try:
                values.append(read(item))
            except ValueError as error:
                self.faults.append((key, str(error)))
        return tuple(dict.fromkeys(values))

    def targets(self, key: str) -> tuple[str, ...]:
        """The notes that a key names."""
        return tuple(name for name in self.many(key, as_target) if not re.fullmatch(NOTHING, name, re.I))


@lru_cache(maxsize=1024)
def _guard_like(key: str) -> str:
    if key in (*GUARDS, "anchor", "check"):
        return ""
    return next(iter(get_close_matches(key, GUARDS, n=1, cutoff=0.8)), "")


def as_text(value: Any) -> str:
    while isinstance(value, list) and len(value) == 1:  # YAML reads an unquoted [[link]] as nested lists
        value = value[0]
    if not isinstance(value, str):
        raise ValueError("expected one line of text. Put the value in quotes")
    return " ".join(value.split())


def as_list(value: Any) -> list[Any]:
    if isinstance(value, str):
        value = re.split(r",(?![^\[{]{0,200}[\]}])", value)
    return [item for item in (value if isinstance(value, list) else [value]) if item and item != " "]


def as_choice(choices: Mapping[str, T]) -> Callable[[Any], T]:
    def read(value: Any) -> T:
        if (key := word_key(as_text(value))) not in choices:
            raise ValueError(f"`{value}` is not one of {', '.join(map(str, dict.fromkeys(choices.values())))}")
        return choices[key]

    return read


def as_target(value: Any) -> str:
    target = as_text(value)
    if target.startswith("[["):
        target = re.split(r"[|#\]]", target[2:])[0].strip()
    if not target:
        raise ValueError("a link needs a target")
    return target


def as_anchor(value: Any) -> str:
    if isinstance(value, dict) and len(value) == 1:  # `- file: app.py`, with a space
        value = next(f"{kind}:{as_text(name)}" for kind, name in value.items())
    return parse_anchor(as_text(value))


def one_link_each(value: Any) -> list[Any]:
    """The entries of `links`, with `{T: [ID, ID], T: ID}` spelt out."""
    if not isinstance(value, dict) or not all(word_key(key) in LINK_TYPES for key in value):
        return as_list(value)
    return [{kind: target} for kind, targets in value.items() for target in as_list(targets)]


def as_link(value: Any) -> Link:
    """`{type: T, target: ID}`, `{T: ID}`, `T:ID`, or an id alone."""
    if isinstance(value, dict):
        entry = {word_key(key): item for key, item in value.items()}
        if "target" in entry:
            kind, target = entry.get("type") or "related_to", entry["target"]
        elif len(entry) == 1 and "type" not in entry:
            [(kind, target)] = entry.items()
        else:
            raise ValueError("a link needs a target, as in {type: depends_on, target: ID}")
    else:
        kind, colon, target = as_text(value).partition(":")
        if not colon or not re.fullmatch(r"[\w-]+", kind):
            kind, target = "related_to", value
    return Link(as_choice(LINK_TYPES)(kind), as_target(target))


def as_check(value: Any) -> Check:
    entry = {word_key(key): item for key, item in value.items()} if isinstance(value, dict) else {}
    for text in (*map(entry.get, CHECK_KINDS), *as_list(entry.get("in", ""))):
        if isinstance(text, str) and (sign := next((sign for sign in text if sign in _ESCAPES), None)):
            raise ValueError(f"in double quotes, \\{_ESCAPES[sign]} is a control character. Use single quotes")
    kind = next((kind for kind in CHECK_KINDS if kind in entry), "")
    text, keys = entry.get(kind), {kind} if kind == "run" else {kind, "in"}
    if kind == "never_import" and isinstance(text, list):
        raise ValueError("`never_import` takes one module in each check. Write a check for each")
    if set(entry) - keys or not isinstance(text, str) or not (text if kind == "forbid" else text.strip()):
        raise ValueError(
            "a check is {forbid: PATTERN, in: GLOB} or {run: COMMAND}, "
            "or has `pattern: 'CODE'` or `never_import: MODULE` in the place of `forbid`"
        )
    if kind == "run":
        return Check(run=text.strip())
    globs = tuple(as_text(glob) for glob in as_list(entry.get("in", "")))
    _require_matchable(globs)
    if kind == "forbid":
        return Check(_as_regex(text), globs)
    if kind == "never_import":
        return Check(paths=globs, never_import=_as_module(text.strip()))
    if len(text) > MAX_PATTERN_CHARACTERS:
        raise ValueError(f"the pattern is over the limit of {MAX_PATTERN_CHARACTERS:,} characters. Shorten it")
    return Check(paths=globs, pattern=text.strip())


def _as_regex(text: str) -> str:
    pattern = text.removesuffix("\n") or text  # YAML ends a block of text with one
    try:
        re.compile(pattern)
    except (re.error, RecursionError, OverflowError) as error:
        raise ValueError(f"`{pattern}` is not a regular expression ({error})") from None
    return pattern


def _as_module(name: str) -> str:
    if not re.fullmatch(r"(?:\./)?@?\w[\w.:/@~+-]*(?:(?<=[.:/])\*\*?)?", name):
        raise ValueError(f"`{name}` is not one module. Give its full name, or its path from the project's root")
    return name


def check_entry(check: Check) -> dict[str, Any]:
    """The check as a header states it."""
    is_single = len(check.paths) == 1 and as_list(check.paths[0]) == list(check.paths)
    where = {"in": check.paths[0] if is_single else list(check.paths)} if check.paths else {}
    return {check.kind: check.text} | where


def parse_checks(source: str) -> tuple[Check, ...]:
    """One check or a list of them, in YAML. They are read as a note's header is, and the same faults are refused."""
    header = "checks:\n" + "".join(f"  {line}\n" for line in source.splitlines())
    split = split_header(f"---\n{header}---\n", "--check")
    fields = Fields(split.fields)
    checks = fields.many("checks", as_check)
    faults = [
        *(cause for _, cause in stray_checks(header, "", 0)),
        *(problem.message for problem in split.problems),
        *(cause for _, cause in fields.faults),
    ]
    if faults or not checks:
        raise ValueError(faults[0].removesuffix(".") if faults else "it is empty")
    return checks


def _require_matchable(globs: tuple[str, ...]) -> None:
    for glob in globs:
        if advice := next((advice for sign, advice in _UNMATCHABLE.items() if re.search(sign, glob)), None):
            raise ValueError(f"the glob `{glob}` cannot match as it is typed. {advice}")
    if globs and all(glob.startswith("!") for glob in globs):
        raise ValueError("`in` has only exceptions, so it covers no file. Put `'*'` before them")


def stray_checks(header: str, prose: str, body_line: int) -> Iterator[tuple[int, str]]:
    """The line and the cause, for each check that is written where or how it will not be read."""
    for key, start, end in key_blocks(header) if any(kind in header for kind in CHECK_KINDS) else ():
        block, line = header[start:end], header.count("\n", 0, start) + 1
        if word_key(key) in ("check", "checks"):
            if re.search(r"\b(?:run|forbid|pattern)\s*:\s+!", block):
                yield line, "YAML drops a `!` that starts a value. Put the value in single quotes."
        elif _CHECK_ENTRY.search(block) or (
            _guard_like(word_key(key)) == "checks" and re.search("run:|pattern:", block)
        ):
            yield line, f"`{key}` holds a check, which is read only under `checks:` at the margin. Move or rename it."
    if any(kind in prose for kind in CHECK_KINDS) and (found := _CHECKS_IN_TEXT.search(prose)):
        cause = "these checks are outside the header. Start the file with the header, between two lines of ---."
        yield body_line + prose.count("\n", 0, found.start()), cause


def as_hook(value: Any) -> Hook:
    if not isinstance(value, dict):
        return Hook(challenge=as_text(value))
    entry = {word_key(key): item for key, item in value.items()}
    if unknown := set(entry) - {"challenge", "technique", "kinds", "kind"}:
        raise ValueError(f"`{min(unknown)}` is not challenge, technique or kinds. Quote a value that holds a comma")
    kinds = tuple(as_text(kind) for kind in as_list(entry.get("kinds") or entry.get("kind") or ""))
    return Hook(as_text(entry.get("challenge", "")), as_text(entry.get("technique", "")), kinds)


def as_provenance(value: Any) -> dict[str, str]:
    if not isinstance(value, dict):
        value = {"source": value}
    return {
        word_key(key): "; ".join(map(str, item)) if isinstance(item, list) else str(item) for key, item in value.items()
    }
