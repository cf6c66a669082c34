"""A test's syntax tree without what a formatter may change: spacing, comments, quotes, commas and parentheses."""

import re
from collections.abc import Collection, Iterator
from functools import cached_property
from typing import TYPE_CHECKING, TypeAlias

from groundwire.verdicts.evidence import Case, SharedEdit
from groundwire.verdicts.identity import function_name
from groundwire.verdicts.languages.language import Definition, Language, leaves, span
from groundwire.verdicts.languages.registry import language_of

if TYPE_CHECKING:
    from ast_grep_py import SgNode

Shape: TypeAlias = "str | tuple[Shape, ...]"

MAX_BYTES = 2_000_000
"""Bytes in a file whose tests are compared."""
MAX_DEPTH = 150
BLOCKS = frozenset(("block", "statement_block", "statement_list", "statements", "function_body"))
IMPORTS = ("import_statement", "import_from_statement", "import_declaration", "import_header", "use_declaration")
_LAYOUT = frozenset((",", ";", "(", ")", "", "\\"))
_NUMBERS = ("number", "integer", "float", "int_literal", "float_literal")
# Ways to declare a test that say nothing of what it does.
_STYLE = ("async", "function", "=>", "->", "it", "test", ())
_STRING = re.compile(r"""([a-zA-Z]{0,2})(\"\"\"|'''|["'`])(.*)\2""", re.S)


class _Assertion(tuple[Shape, ...]):
    """A statement that only checks a value."""


class Source:
    """One version of a file that holds tests."""

    def __init__(self, path: str, content: bytes, language: Language) -> None:
        self.path, self.content, self.language = path, content, language
        self.root = language.parse(path, content)
        self.tests = list(language.tests(self.root))

    @classmethod
    def of(cls, path: str, content: bytes | None) -> "Source | None":
        """None if the file is absent, too large, or in no language that the gate reads."""
        language = language_of(path)
        return cls(path, content, language) if language and content is not None and len(content) <= MAX_BYTES else None

    @cached_property
    def named(self) -> dict[str, Definition]:
        return {test.name: test for test in self.tests}

    def test_of(self, case: Case) -> Definition | None:
        """A case that only JUnit reported has no node, so its own name has to do."""
        if not case.node:
            alike = [test for test in self.tests if test.names[-1] == function_name(case)]
            return alike[0] if len(alike) == 1 else None
        name = case.node.partition("::")[2]
        known = self.named.get(name) or self.named.get(name.partition("[")[0])
        return known or next((test for test in self.tests if test.defines(case)), None)

    def shape(self, test: Definition, rows: Collection[str] = ()) -> Shape:
        """Without the test's own name, and without the strings that name its `rows`. The body comes last."""
        hint = test.node.field("return_type") if test.node.kind() == "function_definition" else None
        whole = _Shaper(self.language, {span(node) for node in (test.body, hint) if node}, rows)
        head = (*map(whole.of, test.marks), _without_style(whole.of(test.node)))
        own = test.names[-1].strip("`")
        return _without(head, (own, f'"{own}')), _Shaper(self.language, (), rows).of(test.body)

    @cached_property
    def strings(self) -> list["SgNode"]:
        return [leaf for leaf in leaves(self.root) if leaf.kind().endswith(("_fragment", "_content"))]

    @cached_property
    def shared(self) -> list[str]:
        """The tokens outside the tests and the imports."""
        tests = (node for test in self.tests for node in (*test.marks, test.node))
        skipped = {span(node) for node in (*imports_under(self.root), *tests)}
        return list(flat(_Shaper(self.language, skipped).of(self.root)))


class _Shaper:
    def __init__(
        self, language: Language, skipped: Collection[tuple[int, int]] = (), rows: Collection[str] = ()
    ) -> None:
        self._language, self._skipped, self._rows = language, skipped, rows

    def of(self, node: "SgNode", depth: int = 0) -> Shape:
        kind = node.kind()
        if self._skipped and span(node) in self._skipped:
            return ()
        if kind == "concatenated_string":
            pieces = [str(self.of(child)).partition('"') for child in significant(node)]
            if len({prefix for prefix, _, _ in pieces}) == 1:
                return f'{pieces[0][0]}"{"".join(value for _, _, value in pieces)}'
        if kind in _NUMBERS:
            return _number(node.text())
        if ("string" in kind or kind == "text_block") and (found := _STRING.fullmatch(node.text())):
            value = re.sub(r"""\\(["'`])""", r"\1", found[3])
            if value not in self._rows and _is_key(node):
                return value
            return (
                '"' if value in self._rows or value.replace(" ", "_") in self._rows else f'{found[1].lower()}"{value}'
            )
        if node.is_leaf() or depth > MAX_DEPTH:
            return node.text().strip("`")
        if kind in BLOCKS:
            return tuple(self._statement(child, depth) for child in statements(node))
        parts = tuple(self.of(child, depth + 1) for child in significant(node))
        return ("()", *parts) if kind.startswith("tuple") else parts[0] if len(parts) == 1 else parts

    def _statement(self, node: "SgNode", depth: int) -> Shape:
        shape = (self.of(node, depth + 1),)
        return _Assertion(shape) if self._language.is_assertion(node) else shape


def shared_edit(old: Source, new: Source) -> SharedEdit:
    """What became of the code around a file's tests."""
    if old.shared == new.shared:
        return "same"
    rest = iter(new.shared)
    return "grown" if all(word in rest for word in old.shared) else "altered"


def shape_of(node: "SgNode", language: Language) -> Shape:
    return _Shaper(language).of(node)


def significant(node: "SgNode") -> list["SgNode"]:
    children = (child for child in node.children() if "comment" not in child.kind())
    return [child for child in children if not (child.is_leaf() and child.text().strip() in _LAYOUT)]


def statements(block: "SgNode") -> list["SgNode"]:
    """Some grammars wrap a block's statements once more. A bare string is a docstring."""
    found: list[SgNode] = []
    for child in significant(block):
        if child.kind() in ("statement_list", "statements") or (block.kind(), child.kind()) == (
            "function_body",
            "block",
        ):
            found += statements(child)
        elif child.is_named() and [each.kind() for each in child.children()] != ["string"]:
            found.append(child)
    return found


def imports_under(node: "SgNode") -> Iterator["SgNode"]:
    """Those of a file, and of the modules in it."""
    for child in node.children():
        if child.kind() in IMPORTS:
            yield child
        elif child.kind() in ("import_list", "mod_item", "declaration_list"):
            yield from imports_under(child)


def flat(shape: Shape) -> Iterator[str]:
    if isinstance(shape, str):
        yield shape
    else:
        for part in shape:
            yield from flat(part)


def keeps(old: Shape, new: Shape) -> bool:
    """Whether the test `new` does all that `old` does. It may assert more anywhere, and do anything after the end."""
    return old[0] == new[0] and _keeps(old[1], new[1], may_go_on=bool(old[1]))


def _keeps(old: Shape, new: Shape, *, may_go_on: bool = False) -> bool:
    if old == new or isinstance(old, str) or isinstance(new, str):
        return old == new
    done = 0
    for part in new:
        if done < len(old) and _keeps(old[done], part):
            done += 1
        elif not (isinstance(part, _Assertion) or (may_go_on and done == len(old) and _is_late_statement(part))):
            return False
    return done == len(old)


def _is_late_statement(part: Shape) -> bool:
    """A declared function and a mock are hoisted above what comes before them."""
    words = list(flat(part))
    is_hoisted = words[:1] in (["function"], ["fn"], ["use"], ["macro_rules!"]) or "mock" in words
    return isinstance(part, tuple) and len(part) == 1 and not is_hoisted


def _is_key(string: "SgNode") -> bool:
    """JavaScript's formatters add and drop the quotes around an object's keys."""
    owners = string.ancestors()[:2]
    return [each.kind() for each in owners] == ["pair", "object"] and span(string)[0] == span(owners[0])[0]


def _number(text: str) -> str:
    """As formatters spell it, but `1.0` stays apart from `1`."""
    text = re.sub(r"^\.", "0.", text.lower().replace("_", ""))
    return text if text.startswith("0x") else re.sub(r"(\.\d*?)0*(?=e|$)", r"\1", text).replace("e+", "e")


def _without_style(shape: Shape) -> Shape:
    if isinstance(shape, str):
        return shape
    return tuple(part for part in map(_without_style, shape) if part not in _STYLE)


def _without(shape: Shape, names: Collection[str]) -> Shape:
    if isinstance(shape, str):
        return "" if shape in names else shape
    return tuple(_without(part, names) for part in shape)
