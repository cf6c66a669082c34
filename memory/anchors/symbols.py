"""The symbols that a Python, JavaScript, TypeScript or Go file defines."""

import posixpath
from collections.abc import Iterator
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from tree_sitter import Language, Node

_GRAMMARS = {
    **dict.fromkeys((".py", ".pyi"), ("tree_sitter_python", "language")),
    **dict.fromkeys((".js", ".jsx", ".mjs", ".cjs"), ("tree_sitter_javascript", "language")),
    **dict.fromkeys((".ts", ".mts", ".cts"), ("tree_sitter_typescript", "language_typescript")),
    ".tsx": ("tree_sitter_typescript", "language_tsx"),
    ".go": ("tree_sitter_go", "language"),
}
# Definitions whose members are symbols too.
_OWNERS = frozenset(
    [
        "abstract_class_declaration",
        "class",
        "class_declaration",
        "class_definition",
        "enum_declaration",
        "interface_declaration",
        "internal_module",
        "type_spec",
    ]
)
# Definitions whose insides are local, with the field that holds their names.
_DEFINITIONS = {
    **dict.fromkeys(
        [
            "abstract_method_signature",
            "const_spec",
            "enum_assignment",
            "field_declaration",
            "function_declaration",
            "function_definition",
            "function_signature",
            "generator_function_declaration",
            "method_declaration",
            "method_definition",
            "method_elem",
            "method_signature",
            "property_signature",
            "public_field_definition",
            "type_alias",
            "type_alias_declaration",
            "var_spec",
            "variable_declarator",
        ],
        "name",
    ),
    "assignment": "left",
    "assignment_expression": "left",
    "field_definition": "property",
}
_LOCAL_SCOPES = frozenset({"arrow_function", "call", "call_expression", "function_expression", "lambda", "object"})


class Symbol(NamedTuple):
    """A member is named with its owner, as `Cart.total`. Lines count from 1."""

    name: str
    line: int


def has_grammar(path: str) -> bool:
    return _suffix(path) in _GRAMMARS


def defined_symbols(path: str, content: bytes) -> list[Symbol] | None:
    """Top-level definitions and their members, or None for another language. Broken code gives what can be read."""
    if not has_grammar(path):
        return None
    from tree_sitter import Parser

    tree = Parser(_language(*_GRAMMARS[_suffix(path)])).parse(content)
    symbols: list[Symbol] = []
    pending = [(tree.root_node, "")]
    while pending:
        node, owner = pending.pop()
        names = [owner + _receiver(node) + name for name in _names(node)]
        symbols += (Symbol(name, node.start_point[0] + 1) for name in names)
        if node.type not in _DEFINITIONS and node.type not in _LOCAL_SCOPES:
            pending += ((child, f"{names[0]}." if names else owner) for child in reversed(node.named_children))
    return symbols


def _suffix(path: str) -> str:
    return posixpath.splitext(path)[1].lower()


@cache
def _language(module: str, function: str) -> "Language":
    from tree_sitter import Language

    return Language(getattr(import_module(module), function)())


def _names(node: "Node") -> Iterator[str]:
    if field := "name" if node.type in _OWNERS else _DEFINITIONS.get(node.type):
        for target in node.children_by_field_name(field):
            if target.type == "member_expression":
                owner, _, name = _text(target).rpartition(".")
                if owner in ("exports", "module.exports"):
                    yield name
            else:
                parts = target.named_children if "pattern" in target.type else [target]
                yield from (_text(part) for part in parts if "identifier" in part.type)


def _receiver(node: "Node") -> str:
    """`Cart.` for a Go method declared on `(c *Cart[T])`."""
    receiver = node.child_by_field_name("receiver") if node.type == "method_declaration" else None
    if receiver is None:
        return ""
    words = _text(receiver).partition("[")[0].strip("()").replace("*", " ").split()
    return f"{words[-1]}." if words else ""


def _text(node: "Node") -> str:
    return (node.text or b"").decode(errors="replace")
