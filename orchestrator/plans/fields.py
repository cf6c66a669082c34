"""The `name: value` lines under a stage, as people and models write them.

A field's name may be in any case, with spaces, hyphens or underscores, in bold or in backticks. A field may be repeated
or hold a nested list. Commas separate paths, so a path that holds a comma goes in backticks.
"""

import json
import posixpath
import re
from collections.abc import Iterator, Sequence
from textwrap import dedent
from typing import NamedTuple

from groundwire.orchestrator.plans.outline import Item, Remarks
from groundwire.orchestrator.plans.plan import KINDS

# Each field, and the spellings that stand for it.
_NAMES = {
    # The kind of change. A `feature` or a `fix` needs a test that fails without it.
    # A stage of the kind `check` need not change anything.
    "kind": ("kind",),
    # The files that the stage is about.
    "files": ("files", "file"),
    # Existing tests that the stage may edit or remove, as globs or test ids.
    "tests may change": ("testsmaychange", "testmaychange", "teststhatmaychange", "testscanchange"),
    # Globs of specs or rule files that the stage may edit.
    "specs may change": ("specsmaychange", "specmaychange", "specsthatmaychange", "specscanchange"),
    # A shell command that must also succeed. It may be a fenced block, which stops at its first failing line.
    "check": ("check", "checks", "checkcommand"),
    # Stories that the gate also walks through in a browser.
    "story": ("story", "stories"),
}
_NAME_BY_SPELLING = {spelling: name for name, spellings in _NAMES.items() for spelling in spellings}
_KIND_BY_SPELLING = {kind: kind for kind in KINDS} | {
    "feat": "feature",
    "bug": "fix",
    "bugfix": "fix",
    "refactoring": "refactor",
    "doc": "docs",
    "documentation": "docs",
    "checkpoint": "check",
}
_FIELD = re.compile(
    r"(?P<open>[*_`]{0,3})(?P<name>[A-Za-z][A-Za-z _-]{1,30}?)(?P<shut>[*_`]{0,3})\s?[:：](?P<value>.*)"
)
_NOTHING = ("", "-", "—", "none", "n/a", "no", "[]")
_ENTRY = re.compile(r"""`[^`]++`|"[^"]++"|(?:\{[^{}]*+\}|\([^()]*+\)|[^,;，、`"])+""")
# A test's id: a JSON string, a code span, or bare up to a comma outside brackets.
_TEST = re.compile(
    r"""(?P<string>"(?:[^"\\]|\\.)*+")|(?P<ticks>`++)(?P<code>.+?)(?P=ticks)|\s#.*"""
    r"""|(?<![^\s,;\[])(?P<bare>[^\s,;:`"\[][^\s,;:`"]*+::(?:\[[^\[\]]*+\]|\([^()]*+\)|(?!\s#)[^,;\]])++)"""
)
_LINK = re.compile(r"\[\[([^\[\]|#]++)[^\[\]]*+\]\]|\[([^\[\]]++)\]\([^()]*+\)")
_QUOTED_COMMANDS = re.compile(r"(?:[Rr]un )?(`[^`]++`(?:[\s,;]*+(?:and |then |and then |&& )?`[^`]++`)*)")


class Field(NamedTuple):
    name: str
    value: str
    item: Item


def as_field(item: Item) -> Field | None:
    """The field that an item states, in any case, spacing or emphasis."""
    found = None if item.box else _FIELD.fullmatch(item.text)
    if not found or not (name := _NAME_BY_SPELLING.get(_letters(found["name"]))):
        return None
    value = found["value"].strip()
    if (emphasis := found["open"]) and not found["shut"]:
        value = value.removeprefix(emphasis) if value.startswith(emphasis) else value.removesuffix(emphasis)
    return Field(name, value.strip(), item)


def lines_under_boxes(task: Item) -> Iterator[Item]:
    """The places where a field may stand: directly under a stage's box, or under a subtask's."""
    return (child for item in task.walk() if item.box for child in item.children if not child.box)


def resembled_field(item: Item) -> str | None:
    """The field whose name this item seems to misspell."""
    if not (found := _FIELD.fullmatch(item.text)):
        return None
    from difflib import get_close_matches

    word = _letters(found["name"])
    if word == "type" and kind_of(found["value"]):
        return "kind"
    shuffled = [spelling for spelling in _NAME_BY_SPELLING if sorted(spelling) == sorted(word)]
    close = shuffled or get_close_matches(word, _NAME_BY_SPELLING, n=1, cutoff=0.85)
    if len(word) == len("check"):  # one wrong letter
        close = close or get_close_matches(word, ["check"], cutoff=0.8)
    return _NAME_BY_SPELLING[close[0]] if close else None


def kind_of(value: str) -> str | None:
    return _KIND_BY_SPELLING.get(_letters(re.split(r"[#(]", value)[0]))


def read_kind(fields: Sequence[Field], remarks: Remarks) -> str:
    chosen = ""
    for field in fields:
        for line, value in _values(field):
            if not (kind := kind_of(value)):
                raise remarks.error(line, f"`{value[:60]}` is not a kind. Use one of: {', '.join(KINDS)}.")
            if chosen not in ("", kind):
                raise remarks.error(line, f"the stage is already of kind {chosen}. Keep one kind, or split the stage.")
            chosen = kind
    return chosen


def read_paths(fields: Sequence[Field], remarks: Remarks) -> tuple[str, ...]:
    """Paths or globs, relative to the project and with forward slashes, each once."""
    found = (
        _inside_project(entry, line, remarks)
        for field in fields
        for line, value in _values(field)
        for entry in _entries(value)
    )
    return tuple(dict.fromkeys(found))


def read_permissions(fields: Sequence[Field], remarks: Remarks) -> tuple[str, ...]:
    """Paths, globs and ids of tests. After its file, an id is taken as it is spelt."""
    found: list[str] = []
    for line, value in (each for field in fields for each in _values(field)):
        tests, rest = _without_tests(value)
        found += [_inside_project(entry, line, remarks) for entry in _entries(rest) if entry]
        for file, _, name in (test.partition("::") for test in tests):
            found.append(f"{_inside_project(file, line, remarks)}::{name}")
    return tuple(dict.fromkeys(found))


def _without_tests(value: str) -> tuple[list[str], str]:
    tests = []

    def take(found: re.Match[str]) -> str:
        test = _unquoted(found["string"]) if found["string"] else (found["code"] or found["bare"] or "").strip()
        if "::" not in test:
            return found[0]
        tests.append(test)
        return ","

    rest = _TEST.sub(take, value)
    return tests, re.sub(r"(?<![^,])\s*(?:and\b|\.)?\s*(?:,|$)", "", rest) if tests else value


def _unquoted(string: str) -> str:
    try:
        return str(json.loads(string))
    except ValueError:
        return string[1:-1]


def read_check(fields: Sequence[Field]) -> str:
    """One shell command that succeeds only if every command given does."""
    commands: list[str] = []
    for field in fields:
        found = [command for _, value in _values(field) for command in _commands(value)]
        if script := dedent("\n".join(field.item.code)).strip():
            found.append(f"set -e\n{script}" if "\n" in script else script)
        commands += found
    return all_of(commands)


def all_of(commands: Sequence[str]) -> str:
    """One shell command that succeeds only if each of `commands` would by itself."""
    if len(commands) == 1:
        return commands[0]
    if any(re.search(r"\bset\s+-", command) for command in commands):  # A shell ignores `set -e` to the left of `&&`.
        return "\n".join(f"( {command}\n); [ $? = 0 ] || exit 1" for command in commands)
    return " && ".join(map(_grouped, commands))


def _letters(text: str) -> str:
    return re.sub(r"[\W_]", "", text.lower())


def _values(field: Field) -> Iterator[tuple[int, str]]:
    """The value on the field's own line, then those of a list nested under it."""
    for item in field.item.walk():
        value = field.value if item is field.item else item.text
        if not item.box and not value.startswith("#") and value.strip("`*_(). ").lower() not in _NOTHING:
            yield item.line, value


def _entries(value: str) -> Iterator[str]:
    value = re.split(r"\s(?:#|—|–|- )", value)[0].strip()
    value = _LINK.sub(lambda link: link[1] or link[2], value)
    if value.startswith("[") and value.endswith("]"):
        value = value[1:-1]
    for entry in _ENTRY.findall(value):
        if entry[0] in '`"':
            yield entry.strip('`" ')
        else:
            words = re.sub(r"(?:^|\s)\([^()]*+\)(?=[\s.]|$)", "", entry)
            bare = (name for part in re.split(r"(?:^|\s)and(?:\s|$)", words) for name in _bare_names(part))
            # Beside quoted paths, plain words are remarks about them.
            yield from (name for name in bare if "`" not in value or re.search(r"\w[./]\w", name))


def _bare_names(text: str) -> list[str]:
    """Spaces part names only where each word is a whole path, since a file's name may hold a space."""
    text = re.sub(r"^\*\*([^*/][^*]*)\*\*$", r"\1", text.strip().strip("'“”‘’"))
    text = text if text.endswith("..") else text.removesuffix(".")
    words = text.split()
    return words if all(re.search(r"\.\w+$|[*/]$", word) for word in words) else [text]


def _inside_project(entry: str, line: int, remarks: Remarks) -> str:
    written = re.sub(r"\\(?=_)", "", entry) if "/" in entry else entry
    written = written.replace("\\", "/")
    path = posixpath.normpath(written)
    if re.match(r"/|~(/|$)|[A-Za-z]:/|\.\.(/|$)", path):
        raise remarks.error(line, f"`{entry[:200]}` is outside the project. Give a path relative to its root.")
    return path + "/" * written.endswith("/")


def _commands(value: str) -> list[str]:
    if value.startswith("``") and value.endswith("``"):
        return [value.strip("`").strip()]
    if quoted := _QUOTED_COMMANDS.match(value):
        return [command.strip() for command in re.findall(r"`([^`]+)`", quoted[1])]
    return [value]


def _grouped(command: str) -> str:
    """Without a subshell, `;`, `||`, `cd` or a comment in one command would decide for its neighbours."""
    if re.search(r"[#\n]", command):
        return f"( {command}\n)"
    return f"( {command} )" if re.search(r"[;&|]|^(cd|exit|exec)\b", command) else command
