"""What a file of rules says about itself: when it applies, and which files it imports."""

import re
from typing import Literal, NamedTuple

from groundwire.base.errors import UsageError
from groundwire.base.globs import Globs
from groundwire.base.header import header_span, key_blocks
from groundwire.memory.notes.markdown import without_blocks

When = Literal[
    # The rule covers the whole project, or the folder that it lies in. Cursor's `alwaysApply` asks for this.
    "always",
    # It is sent with a file that matches its `paths`, `globs`, `applyTo` or `fileMatchPattern`.
    "by path",
    # The model gets its `description`, and may read the rest. With no description, it is not sent.
    "on request",
    # It is never sent. Kiro's `inclusion` can ask for this.
    "manual",
]

# Claude Code, Cursor, Copilot and Kiro, in that order.
_GLOB_KEYS = ("paths", "globs", "applyto", "filematchpattern")
_INCLUSIONS: dict[str, When] = {"always": "always", "manual": "manual", "auto": "on request"}
_EVERYTHING = frozenset({"*", "**", "**/*", "**/*.*"})
_ITEM = re.compile(r"(?:\{[^{}\n]*\}|[^,\n])+")
_NOT_LITERAL = re.compile(r"^!?\./|^!|\{.*\}|\[.*\]|[*?/\\]")
_CODE_SPAN = re.compile(r"(`+)[^`\n].{0,400}?\1")
_IMPORT = re.compile(r"(?<![^\s(*])@((?:\\ |[^\s()*,;<>\"'`]){1,300})|#\[\[file:([^\]\n]{1,300})\]\]")
_PROSE = re.compile(r"(?:^|/)[^./]+$|\.(?:md|mdc|mdx|markdown|txt|rst|adoc)$", re.I)
_ABOUT_THE_PROJECT = re.compile(r"(?:^|/)(?:readme|change(?:log|s)|requirements[\w-]*\.txt)[^/]*$", re.I)


class Header(NamedTuple):
    when: When
    globs: tuple[str, ...]
    description: str
    body: str


def read_header(text: str, default: When = "always") -> Header:
    """Cursor writes `globs: *.ts,*.tsx`, which is not YAML, so each value is read as text."""
    span = header_span(text)
    source = text[span.start : span.end] if span else ""
    values = {key.lower(): source[start:end].partition(":")[2] for key, start, end in key_blocks(source)}
    globs = tuple(glob for key in _GLOB_KEYS for glob in _globs(values.get(key, "")))
    description = " ".join(values.get("description", "").split()).lstrip(">|- ").strip("\"'")
    when = _INCLUSIONS.get(_word(values.get("inclusion", "")))
    if _word(values.get("alwaysapply", "")) == "true":
        when = "always"
    elif not when and globs:
        is_narrow = _EVERYTHING.isdisjoint(globs) or any(glob.startswith("!") for glob in globs)
        when = "by path" if is_narrow else "always"
    when = when or default
    body = text[span.body :] if span else text
    return Header("manual" if when == "on request" and not description else when, globs, description, body.strip())


def _word(value: str) -> str:
    return value.partition("#")[0].strip().strip("\"'").lower()


def _globs(value: str) -> list[str]:
    """From a YAML list of either kind, or from one string with commas, quoted or not."""
    value = re.sub(r"(?m)(?:^|\s)#.*", "", value).strip()
    if value.startswith("[") and value.endswith("]"):
        value = value[1:-1]
    items = (item.strip().removeprefix("- ").strip(" \t\"'") for item in _ITEM.findall(value))
    return [item for item in items if item not in ("", "null", "~", "|", ">", "|-", ">-")]


def matches(globs: tuple[str, ...], path: str) -> bool:
    """The last glob that matches decides, as in `.gitignore`. A malformed one matches nothing."""
    for glob in reversed(globs):
        # Compiling the globs of hundreds of rules would take a hook's whole time.
        if all(part in path for part in _NOT_LITERAL.split(glob)):
            try:
                if Globs([glob.removeprefix("!")]).matches(path):
                    return not glob.startswith("!")
            except UsageError:
                continue
    return False


def imports_in(body: str) -> list[str]:
    """The prose that `@path` or Kiro's `#[[file:path]]` brings in, outside code.

    Code and data, such as `@package.json`, are no rules and must stay open to work. Nor is a README that a sentence
    points to. An agent reads those when it needs them.
    """
    if "@" not in body and "#[[" not in body:
        return []
    found = []
    for line in without_blocks(body).split("\n"):
        for match in _IMPORT.finditer(_CODE_SPAN.sub("", line)):
            name = (match[1] or match[2]).replace("\\ ", " ").partition("#")[0].rstrip(".:!?").strip()
            stands_alone = line.strip(" \t-*+") == match[0]
            if _PROSE.search(name) and (stands_alone or not _ABOUT_THE_PROJECT.search(name)):
                found.append(name)
    return list(dict.fromkeys(found))


def only_imports(body: str) -> bool:
    return all(word.startswith("@") for word in body.split())
