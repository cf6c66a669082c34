"""Find the notes that ban or reject a name which an edit writes."""

import re
from collections.abc import Iterator

from groundwire.memory.anchors import covers, without_code_comments
from groundwire.memory.codebase import Codebase
from groundwire.memory.notes.clause import is_written
from groundwire.memory.search.anchored import Tie
from groundwire.memory.search.catalog import Catalog, as_list
from groundwire.memory.search.terms import terms

_WORD = re.compile(r"[^\W_]+")
_LONGEST_EDIT = 200_000
_MOST_BANS = 200
_PROSE = (".md", ".mdx", ".mdc", ".rst", ".txt", ".adoc")
_MANIFEST = re.compile(
    r"(?:^|/)(?:package\.json|pyproject\.toml|Cargo\.toml|go\.mod|requirements[^/]*\.(?:txt|in)|Pipfile|Gemfile"
    r"|setup\.(?:py|cfg)|pom\.xml|build\.gradle(?:\.kts)?|composer\.json|[^/]*\.csproj)$"
)
# The last form is a line of Go's import block.
_IMPORT = re.compile(
    r"""^\s*(?:import|from|use|using|extern crate|require|#\s*include)\s.*|(?:\bfrom |\brequire\(|\bimport\()["'].*"""
    r"""|^\s*(?:[\w.]+ )?"\w+\.\w+/[^"\s]+"\s*$""",
    re.M,
)
# These are code wherever they stand outside a string.
_KEYWORDS = frozenset({"any", "assert", "enum", "global", "goto", "lambda", "namespace", "unsafe", "var"})
_STRING = re.compile(r"""(["'`]).*?\1""")
# A name that more notes than this use, and a larger share of them, is the project's everyday vocabulary.
_COMMON_NOTES, _COMMON_SHARE = 5, 0.1


def ban_key(name: str) -> str:
    """The word by which a banned name is looked up."""
    return max((word for word in _WORD.findall(name.lower()) if len(word) > 1), key=len, default="")


def ban_ties(catalog: Catalog, files: Codebase, path: str, added: str) -> Iterator[Tie]:
    """A name holds where it is imported or used as code, within the places that its clause names.

    It only informs if it is common: many notes use it, or the file already does.
    """
    is_manifest = bool(_MANIFEST.search(path))
    if not added or (path.endswith(_PROSE) and not is_manifest):
        return
    code = without_code_comments(added[:_LONGEST_EDIT])
    rows = catalog.connection.execute(
        "SELECT note, name, clause, places, rejects FROM bans WHERE word IN (SELECT value FROM json_each(?)) LIMIT ?",
        (as_list(set(_WORD.findall(code.lower()))), _MOST_BANS),
    ).fetchall()
    if not rows:
        return
    imports = code if is_manifest else "\n".join(_IMPORT.findall(code))
    names = {row[1] for row in rows}
    imported = {name for name in names if is_written(name, imports) or _is_module(name, imports)}
    written = imported | {name for name in names if is_written(name, code)}
    new = set(map(str.strip, added.splitlines()))
    before = files.text(path).splitlines() if written else []
    rest = without_code_comments("\n".join(line for line in before if line.strip() not in new))
    for key, name, clause, places, rejects in rows:
        if name in written and (not places or any(_is_within(place, path) for place in places.split("\n"))):
            is_used = name in imported or _is_code(name, clause, code)
            reason = f"the edit writes `{name}`, which it {'rejects' if rejects else 'bans'}"
            if is_used:
                holds = not (_is_common(catalog, name) or _is_code(name, clause, rest))
                yield Tie(key, "ban" if holds else "text", reason, holds=holds, clause=clause if holds else "")


def _is_within(place: str, path: str) -> bool:
    return covers(place, path) or f"/{place}/" in f"/{path}/"


def _is_module(name: str, imports: str) -> bool:
    """Whether the package is imported under another name, as Pillow is under `PIL`."""
    from groundwire.base.packages import imported_as

    module = re.escape(imported_as(name))
    return bool(re.search(rf"""(?:^\s*(?:import|from) {module}\b(?!.*["'])|["']{module}["'/])""", imports, re.I | re.M))


def _is_code(name: str, clause: str, code: str) -> bool:
    """Spelt as the clause's code spells it, or called, or asked for a member."""
    if f"`{name}`" in clause and (not name.isidentifier() or "_" in name) and name.partition("(")[0] in code:
        return True
    if f"`{name}`" in clause and name in _KEYWORDS:
        return bool(re.search(rf"(?<![\w.]){name}\b", _STRING.sub("", code)))
    return bool(re.search(rf"(?<![\w.]){re.escape(name)}(?:\(|\.\w|::|!\()", code, re.I))


def _is_common(catalog: Catalog, name: str) -> bool:
    rarest = catalog.connection.execute(
        "SELECT min(coalesce(body, 0)) FROM json_each(?) LEFT JOIN terms ON term = value", (as_list(terms(name)),)
    ).fetchone()[0]
    return (rarest or 0) > max(_COMMON_NOTES, _COMMON_SHARE * catalog.sizes().notes)
