"""Which commands need no question. Whatever the shell could read in another way than this does, a person is asked.

A prefix in `workspace.approved` matches whole words, and each command of a list or a pipe must be covered. A line with
a variable, a substitution, `&` or a redirect to or from a file always needs approval. If the sandbox is broken, no
prefix counts.
"""

import re
import shlex
from collections.abc import Sequence
from typing import NamedTuple

QUESTION = "Run this command?"
QUESTION_WITH_NO_SANDBOX = "Run this command with no sandbox, and all your rights?"

# Nothing in a word is expanded but a glob or `~`: no variable, substitution, brace or escape outside quotes.
_WORD = r"""(?:[\w@%+=:,./~^*?\[\]-]|'[^'\0]*'|"(?:[^"$`\\\0]|\\[^$`\n\0])*")++"""
_HARMLESS_REDIRECT = r"(?:2>&1|[12]?> ?/dev/null)(?=[ \t\n;|&]|\Z)"
_TOKEN = re.compile(rf"[ \t]*(?:(?P<end>&&|\|\||[;|\n])|{_HARMLESS_REDIRECT}|(?P<word>{_WORD})(?![<>]))")
_READERS = frozenset(
    """cat head tail wc ls pwd cd echo true sleep grep egrep fgrep cut tr nl tac diff cmp comm stat du
    basename dirname realpath readlink which""".split()  # noqa: SIM905
)
_GIT_READERS = ("status", "log", "show", "diff", "blame", "grep", "ls-files", "ls-tree", "rev-parse", "merge-base")
# program: an argument with which it writes, or starts another
_READERS_UNLESS = {
    "find": r"-(exec|ok|delete|fp|fls)",
    "rg": r"--(pre|hostname|search-zip)|-\w*z",
    "sort": r"--(o|co|t)|-\w*[oT]",
    "git": r"--(ou|ext|op|textc|show-sig|help)|-\w*O",
}
_SED_PRINTS = re.compile(r"\d+(,(\d+|\$))?p")
_RUNS_ANYTHING = re.compile(
    r"(ba|z|da)?sh|python[\d.]*|node|deno|bun|ruby|perl|php|awk|sed|find|git|sudo|env|xargs|eval|exec|source|\.|command"
    r"|time|timeout|nohup|nice|watch|npx|uvx|rm|mv|curl|wget|ssh|docker|run|-m"
)


class _Simple(NamedTuple):
    """`is_plain` is false if a glob could turn into an option, or git could obey settings that a worker wrote."""

    words: list[str]
    is_plain: bool


def only_reads(command: str) -> bool:
    parts = _parts(command)
    return bool(parts) and all(map(_reads, parts))


def is_approved(command: str, prefixes: Sequence[str], *, sandboxed: bool) -> bool:
    """Each command of a list or a pipe must start with the words of a prefix or, in the sandbox, only read."""
    starts = [parts[0].words for parts in map(_parts, prefixes) if len(parts) == 1]
    parts = _parts(command)
    return bool(parts) and all(
        any(part.words[: len(start)] == start for start in starts) or (sandboxed and _reads(part)) for part in parts
    )


def prefix_to_offer(command: str) -> str:
    """The program with its subcommand, such as `npm run build`. None if that would allow anything, or too little."""
    offers = {_start_of(part.words) for part in _parts(command) if not _reads(part)}
    return offers.pop() if len(offers) == 1 else ""


def _start_of(words: list[str]) -> str:
    count = 1
    while count < min(len(words), 3) and re.fullmatch(r"-m|[a-z][\w:-]*", words[count]):
        count += 1
    if _RUNS_ANYTHING.fullmatch(words[count - 1].rpartition("/")[2]):
        if count == len(words) or words[count].startswith("-"):
            return ""
        count += 1
    return "" if "=" in words[0] else shlex.join(words[:count])


def _parts(command: str) -> list[_Simple]:
    """The simple commands that it consists of. None if it has any other syntax."""
    groups: list[list[str]] = [[]]
    command, at = command.strip(" \t\n"), 0
    while at < len(command):
        if not (token := _TOKEN.match(command, at)):
            return []
        if token["end"]:
            groups.append([])
        elif token["word"]:
            groups[-1].append(token["word"])
        at = token.end()
    lines = [([shlex.split(word)[0] for word in words], words) for words in groups if words]
    has_moved = any(words[0] == "cd" for words, _ in lines)  # Any folder can be made to look like a bare repository.
    return [
        _Simple(words, not (any(map(_may_become_an_option, written)) or (has_moved and words[0] == "git")))
        for words, written in lines
    ]


def _may_become_an_option(word: str) -> bool:
    unquoted = re.sub(r"""'[^']*'|"(?:[^"\\]|\\.)*["]""", "", word)
    return bool(re.search(r"[*?\[]", unquoted)) and not re.match(r"[\w./]", word)


def _reads(part: _Simple) -> bool:
    program, *arguments = part.words
    if program in _READERS or not part.is_plain:
        return program in _READERS
    if program == "sed":
        script, files = "".join(arguments[1:2]), arguments[2:]
        return arguments[:1] == ["-n"] and bool(_SED_PRINTS.fullmatch(script)) and not any(f[:1] == "-" for f in files)
    if program == "git" and next((word for word in arguments if word != "--no-pager"), "") not in _GIT_READERS:
        return False
    return program in _READERS_UNLESS and not any(re.match(_READERS_UNLESS[program], word) for word in arguments)
