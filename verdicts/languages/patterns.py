"""Match a piece of code with holes, in ast-grep's syntax, against a source file."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import product
from typing import TYPE_CHECKING, Any

from groundwire.verdicts.languages.imports import imports_in
from groundwire.verdicts.languages.language import leaves, span
from groundwire.verdicts.languages.spellings import meanings, spellings, unqualified
from groundwire.verdicts.languages.syntax import SCRIPTS, grammar_of, parse, trees

if TYPE_CHECKING:
    from ast_grep_py import SgNode

_HOLE = re.compile(r"\$\$\$[A-Z_0-9]*|\$\$?[A-Z_][A-Z_0-9]*")
_LIST_HOLE = re.compile(r"(,\s*\$\$\$[A-Z_0-9]*(?=\s*[)\]}])|\$\$\$[A-Z_0-9]*\s*,\s*(?!\s*\$\$\$))")
_MOST_LIST_HOLES = 4
_FILLER = "a_hole"
_MACRO = re.compile(r"(?<=\w)!(?=[(\[])")
_CLASS = ("class C { void f() { var v = %; } }", "class C { void f() { % } }", "class C { void f() { try {} % } }")
_MEMBERS = ("class C { % }", "% class C {}", "class C { % v; }")
_C = ("void f() { v = %; }", "void f() { % }", "void f() { %; }")
# Alone, a fragment is often no valid file, or means something else: Go reads `fmt.Println(x)` as a conversion.
# So it is read in each of these places that takes it.
_PLACES = {
    "python": ("f(%)", "v: %", "try:\n  pass\n%", "%\ndef f(): pass"),
    **dict.fromkeys(SCRIPTS, ("v = %", "try {} %", "v = {%}", "class C { % }", "% class C {}", "let v: %", "<a % />")),
    "go": ("package p\nfunc f() {\n_ = %\n}\n", "package p\nfunc f() {\n%\n}\n", "package p\nvar v %\n", "%\n"),
    "rust": ("fn f() { % }", "fn f() { %; }", "type T = %;", "% fn f() {}"),
    **dict.fromkeys(("java", "csharp"), (*_CLASS, "class C { void f() { %; } }", *_MEMBERS, "%;")),
    "kotlin": ("val v = %\n", "%\nclass C\n", "val v: %\n"),
    **dict.fromkeys(("c", "cpp"), _C),
}


def words_of(pattern: str) -> list[str]:
    """Code that spells its names as the pattern does has all of these."""
    return re.findall(r"\w+", re.sub(r"\$\w*", " ", pattern))


def parses(pattern: str, grammar: str) -> bool:
    return _is_name(pattern) or any(_readings(meaning, grammar) for meaning in meanings(pattern, grammar))


def imported_by(pattern: str, path: str) -> str:
    """The module, if the pattern is an import of one. A ban on a form, such as `import *`, has none."""
    if re.match(r"\s*(?:export\b|import [._] \")", pattern) or not parses(pattern, grammar_of(path)):
        return ""
    for found in imports_in(path, _HOLE.sub(_FILLER, meanings(pattern, grammar_of(path))[-1]) + "\n"):
        if found.module.strip(".") and not (found.inline or "*" in pattern or _FILLER in found.module):
            names = [name for name in found.names if name != _FILLER and grammar_of(path) == "python"]
            return f"{found.module}.{names[0]}" if len(names) == 1 else found.module
    return ""


def matching_lines(pattern: str, path: str, text: str) -> list[int]:
    """The line of each match, from 1. A file whose language does not take the pattern has none."""
    grammar = grammar_of(path)
    if not _has_words(text, unqualified(pattern)) or not parses(pattern, grammar):
        return []
    if _is_name(pattern):
        nodes = [node for root in trees(path, text) for node in _named(pattern, root)]
    else:
        spelled = (each for meaning in meanings(pattern, grammar) for each in spellings(meaning, path, text))
        nodes = list(_matches([each for each in spelled if _has_words(text, each)], path, text))
    # A call and the statement that it makes are one match.
    lines = {(span(node)[0], len(node.text().rstrip("; "))): node.range().start.line + 1 for node in nodes}
    return sorted(lines.values())


def _has_words(text: str, pattern: str) -> bool:
    return all(word in text for word in words_of(pattern))


def _is_name(pattern: str) -> bool:
    return pattern.isidentifier()


def _matches(patterns: list[str], path: str, text: str) -> Iterator["SgNode"]:
    grammar = grammar_of(path)
    for root in trees(path, text) if patterns else ():
        yield from _found(patterns, root, grammar)
    if grammar == "rust" and (calls := [_as_calls(each) for each in patterns if _MACRO.search(each)]):
        yield from _found(calls, parse(_as_calls(text), grammar), grammar)


def _as_calls(rust: str) -> str:
    """A macro's arguments are mere tokens. With a letter for its `!`, it is a call that no function shares."""
    return _MACRO.sub("\N{LATIN LETTER RETROFLEX CLICK}", rust)


def _found(patterns: list[str], root: "SgNode", grammar: str) -> Iterator["SgNode"]:
    if rules := [rule for each in patterns if not _is_name(each) for rule in _readings(each, grammar)]:
        yield from root.find_all(any=rules)
    for name in filter(_is_name, patterns):  # What is left of `os.environ`, which `self.environ` is not.
        yield from (node for node in _named(name, root) if not ((dot := node.prev()) and dot.text() in (".", "::")))


def _named(name: str, root: "SgNode") -> list["SgNode"]:
    """A grammar has many kinds of names, and ast-grep would take the pattern for just one."""
    return [node for node in root.find_all(regex=f"^{name}$") if node.is_leaf() and not _is_prose(node)]


def _is_prose(leaf: "SgNode") -> bool:
    return bool(re.search("string_|_content|comment|text|char|regex|heredoc", leaf.kind()))


@lru_cache(maxsize=1024)
def _readings(pattern: str, grammar: str) -> tuple[Any, ...]:
    """ast-grep's rules for all that the pattern can mean in this language."""
    rules = {}
    for variant, place in product(_variants(pattern, grammar), ("%", *_PLACES.get(grammar, ()))):
        if kind := _kind(variant, place, grammar):
            rule: Any = {"pattern": {"context": place.replace("%", variant), "selector": kind}}
            if grammar == "php":  # It is code only after `<?php`, which ast-grep allows for by itself.
                rule = {"pattern": variant}
            if grammar == "go" and re.match(r"(?:\w+|\$\w+)\s*:?=", variant):  # Else `_ =` takes `_, err =` too.
                rule["not"] = {"has": {"field": "left", "has": {"nthChild": 2}}}
            try:
                parse("", grammar).find(**rule)
            except RuntimeError:
                continue
            rules[variant, place] = rule
    return tuple(rules.values())


def _variants(pattern: str, grammar: str) -> Iterator[str]:
    """ast-grep wants the comma of `f($$$, x)` even where the hole is empty, and tells one quote from the other."""
    pieces = _LIST_HOLE.split(pattern.strip(), maxsplit=_MOST_LIST_HOLES)
    for chosen in product(*((piece, "") if place % 2 else (piece,) for place, piece in enumerate(pieces))):
        yield (variant := "".join(chosen))
        if grammar in ("python", *SCRIPTS) and ('"' in variant) != ("'" in variant):
            yield variant.translate(str.maketrans("'\"", "\"'"))


def _kind(pattern: str, place: str, grammar: str) -> str:
    """The kind of the one node that the pattern is in this place. Empty if it is no valid code there."""
    before, _, after = ("<?php %;" if grammar == "php" else place).partition("%")
    filled = _HOLE.sub("hole", pattern)
    # In a block, a name alone may be no statement.
    for code in dict.fromkeys((filled, _HOLE.sub("hole", re.sub(r"(?<=[{;])\s*\$\$\$\w*", " ", pattern)))):
        root = parse(before + code + after, grammar)
        if not code or root.find(kind="ERROR") or any(not leaf.text() for leaf in leaves(root) if _is_token(leaf)):
            continue
        whole = (len(before), len(before) + len(code))
        exact = [node for node in root.find_all(regex="(?s).") if span(node) == whole and node.is_named()]
        if exact and exact[-1].parent() and (first := root.find(kind=exact[-1].kind())) and span(first) == whole:
            return exact[-1].kind()
    return ""


def _is_token(leaf: "SgNode") -> bool:
    """One with no text is a token that the parser had to make up, unless the language lets it be left out."""
    return not leaf.is_named() or leaf.kind().endswith("identifier")
