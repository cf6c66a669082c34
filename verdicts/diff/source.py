"""A source file's functions and comments, in the same shape for every language."""

import re
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from groundwire.base.grammars import suffix_of
from groundwire.base.long_comments import long_comments, without_long_comments

if TYPE_CHECKING:
    from ast_grep_py import SgNode

MAX_CHARACTERS = 500_000
"""Characters in a file whose functions and comments are read for flags."""


class Language(NamedTuple):
    """`grammar` is ast-grep's name for it, and the next three are kinds of nodes there.

    `private` matches the start of a definition that only its own file or package may call.
    """

    grammar: str
    functions: tuple[str, ...]
    classes: tuple[str, ...]
    comments: tuple[str, ...]
    private: str


PYTHON = Language("python", ("function_definition",), ("class_definition",), ("comment",), r"(async )?def _\w*[^\W_]\(")
JAVASCRIPT = Language(
    "javascript",
    ("function_declaration", "method_definition", "arrow_function", "function_expression"),
    ("class_declaration", "class"),
    ("comment",),
    r"private (?!constructor)|(static |async )*(function )?[#_]\w",
)
_TYPESCRIPT = JAVASCRIPT._replace(grammar="typescript", classes=(*JAVASCRIPT.classes, "abstract_class_declaration"))
_SLASHES = ("line_comment", "block_comment")
_LANGUAGES = {
    ".py": PYTHON,
    **dict.fromkeys((".js", ".jsx", ".mjs", ".cjs"), JAVASCRIPT),
    **dict.fromkeys((".ts", ".mts", ".cts"), _TYPESCRIPT),
    ".tsx": _TYPESCRIPT._replace(grammar="tsx"),
    ".go": Language(
        "go", ("function_declaration", "method_declaration"), (), ("comment",), r"func (?!main\(|init\()[a-z]"
    ),
    ".rs": Language("rust", ("function_item",), ("impl_item", "trait_item"), _SLASHES, r"(async )?fn (?!main\()"),
    ".java": Language(
        "java",
        ("method_declaration",),
        ("class_declaration", "interface_declaration", "enum_declaration"),
        _SLASHES,
        r"private (?!.*\b(read|write)(Object|Resolve|Replace)\()",
    ),
}
_RECEIVER = re.compile(r"(&\s*)?(mut )?(self|cls|this)\b")


class Function(NamedTuple):
    """`head` is the text before the body, and `owner` that of the class. `statements` leave out a docstring.

    `context` has its decorators or attributes, and the condition that it is defined under.
    """

    name: str
    line: int
    end: int
    head: str
    owner: str
    context: str
    nested: bool
    takes_arguments: bool
    statements: tuple[str, ...]


def language_of(path: str) -> Language | None:
    return _LANGUAGES.get(suffix_of(path))


class Source:
    """Lines count from 1. A file in another language, or one that is too large, has no functions or comments."""

    def __init__(self, path: str, text: str) -> None:
        self.language = language_of(path) if 0 < len(text) <= MAX_CHARACTERS else None
        self._text = text

    @cached_property
    def functions(self) -> list[Function]:
        if not (language := self.language):
            return []
        return list(filter(None, (_function(node, language) for node in self.find(*language.functions))))

    @cached_property
    def comments(self) -> list[tuple[int, str]]:
        """Each line of each comment, with its number."""
        nodes = self.find(*self.language.comments) if self.language else []
        lines = [line for node in nodes for line in enumerate(node.text().splitlines(), line_of(node))]
        return sorted([*lines, *long_comments(self._text).items()]) if self.language is PYTHON else lines

    @cached_property
    def code(self) -> list[str]:
        """The file's lines without comments, and without those strings of Python that hold a text and not a name."""
        if not self.language:
            return []
        edits = [node.replace("\n" * node.text().count("\n")) for node in self.find(*self.language.comments)]
        if self.language is PYTHON:
            texts = (
                node for node in self._root.find_all(kind="string", regex=r"\s") if not node.find(kind="interpolation")
            )
            edits += (node.replace('""' + "\n" * node.text().count("\n")) for node in texts)
        code = self._root.commit_edits(edits)
        return [""] * (line_of(self._root) - 1) + code.split("\n")  # The root starts at the first token.

    def find(self, *kinds: str) -> "list[SgNode]":
        return self._root.find_all(any=[{"kind": kind} for kind in kinds]) if self.language else []

    @cached_property
    def _root(self) -> "SgNode":
        from ast_grep_py import SgRoot

        assert self.language
        text = without_long_comments(self._text) if self.language is PYTHON else self._text
        return SgRoot(text, self.language.grammar).root()


def line_of(node: "SgNode") -> int:
    return node.range().start.line + 1


def _function(node: "SgNode", language: Language) -> Function | None:
    """None if it has no name or no body."""
    ancestors, body = node.ancestors(), node.field("body")
    name = node.field("name") or next(filter(None, map(ancestors[0].field, ("name", "left", "key"))), None)
    if not (name and body):
        return None
    scope = next((outer for outer in ancestors if outer.kind() in (*language.functions, *language.classes)), None)
    is_method = scope is not None and scope.kind() in language.classes
    parameters = node.field("parameters")
    names = [each.text() for each in _parts(parameters, language)] if parameters else []
    return Function(
        name=name.text().rpartition(".")[2],
        line=line_of(node),
        end=node.range().end.line + 1,
        head=_head(node),
        owner=_head(scope) if scope and is_method else "",
        context=_context(node, ancestors),
        nested=any(outer.kind() in language.functions for outer in ancestors),
        takes_arguments=bool(node.field("parameter")) or not all(map(_RECEIVER.match, names)),
        statements=_statements(body, language),
    )


def _statements(body: "SgNode", language: Language) -> tuple[str, ...]:
    if not body.kind().endswith("block"):
        return (f"return {body.text()}",)
    parts = _parts(body, language)
    if parts and parts[0].kind() == "statement_list":
        parts = _parts(parts[0], language)
    texts = [part.text().strip().removesuffix(";") for part in parts]
    if language is PYTHON and texts and re.match(r"""[rRuU]?["']""", texts[0]):
        del texts[0]
    if language.grammar == "rust" and texts and not parts[-1].text().endswith(";"):
        texts[-1] = f"return {texts[-1].removeprefix('return ')}"
    return tuple(texts)


def _parts(node: "SgNode", language: Language) -> "list[SgNode]":
    return [child for child in node.children() if child.is_named() and child.kind() not in language.comments]


def _head(node: "SgNode") -> str:
    body = node.field("body")
    return " ".join(node.text().removesuffix(body.text() if body else "").split())


def _context(node: "SgNode", ancestors: "list[SgNode]") -> str:
    marks = []
    for marked in (node, *(outer for outer in ancestors if outer.kind() == "mod_item")):
        before = marked.prev()
        while before and before.kind() in ("decorator", "attribute_item", "comment", *_SLASHES):
            marks += [] if before.kind().endswith("comment") else [before.text()]
            before = before.prev()
    conditions = (outer.field("condition") for outer in ancestors if outer.kind() == "if_statement")
    marks += (f"if {condition.text()}" for condition in conditions if condition)
    marks += ("except" for outer in ancestors if outer.kind() == "except_clause")
    return "\n".join(marks)
