"""What a file uses of the modules that it imports, as `os.popen` after `import os`."""

import re
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from groundwire.verdicts.languages.imports import Import, imports_in
from groundwire.verdicts.languages.language import find, parts
from groundwire.verdicts.languages.syntax import SCRIPTS, grammar_of, trees

if TYPE_CHECKING:
    from ast_grep_py import SgNode

_REQUIRE = re.compile(r"""(?:await\s+)?\(?(?:require|import)\(\s*["'`]([^"'`]+)["'`]\s*\)\)?""")


def members_in(path: str, text: str) -> list[Import]:
    """Each use of a member, as the import that would name it. Scopes are not followed."""
    read = _READERS.get(grammar_of(path))
    return [each for root in trees(path, text) for each in read(root, imports_in(path, text))] if read else []


def _use(node: "SgNode", module: str, *names: str) -> Import:
    return Import(module, names, node.range().start.line + 1, inline=True)


def _text(node: "SgNode", field: str) -> str:
    return part.text() if (part := node.field(field)) else ""


def _python(root: "SgNode", _: list[Import]) -> Iterator[Import]:
    bound = {}
    for node in find(root, "import_statement", "import_from_statement"):
        source = _text(node, "module_name")
        for name in node.field_children("name"):
            full = _text(name, "name") or name.text().partition(".")[0]
            bound[_text(name, "alias") or full] = f"{source}.{full}" if source.strip(".") else source + full
    for node in root.find_all(kind="attribute", regex=r"^[\w.]+$"):
        first, _dot, rest = node.text().partition(".")
        if first in bound:
            yield _use(node, f"{bound[first]}.{rest}")


def _script(root: "SgNode", _: list[Import]) -> Iterator[Import]:
    bound = {}
    for node in find(root, "import_statement"):
        clause = next((part for part in parts(node) if part.kind() == "import_require_clause"), node)
        source = _text(clause, "source")[1:-1]
        for name in find(node, "identifier"):
            if (parent := name.parent()) and parent.kind() != "import_specifier":
                bound[name.text()] = source
    for node in find(root, "variable_declarator"):
        if (loaded := _REQUIRE.fullmatch(_text(node, "value"))) and (target := node.field("name")):
            bound[target.text()] = loaded[1]
            if taken := find(target, "shorthand_property_identifier_pattern", "property_identifier"):
                yield _use(node, loaded[1], *(name.text() for name in taken))
    for node in find(root, "member_expression"):
        owner = _text(node, "object")
        if module := loaded[1] if (loaded := _REQUIRE.fullmatch(owner)) else bound.get(owner):
            yield _use(node, module, _text(node, "property"))


def _go(root: "SgNode", _: list[Import]) -> Iterator[Import]:
    bound = {}
    for node in find(root, "import_spec"):
        module = _text(node, "path")[1:-1]
        bound[_text(node, "name") or re.sub(r"[/.]v\d+$", "", module).rpartition("/")[2]] = module
    for node in root.find_all(any=[{"kind": "selector_expression"}, {"kind": "qualified_type"}], regex=r"^\w+\.\w+$"):
        package, name = node.text().split(".")
        if package in bound:
            yield _use(node, bound[package], name)


def _rust(root: "SgNode", imports: list[Import]) -> Iterator[Import]:
    bound = {each.module.rpartition("::")[2]: each.module for each in imports if not (each.inline or each.names)}
    for node in find(root, "use_as_clause"):
        if module := bound.get(_text(node, "path").rpartition("::")[2]):
            bound[_text(node, "alias")] = module
    for each in imports:
        first, _, rest = each.module.partition("::")
        if rest and first in bound:
            yield each._replace(module=f"{bound[first]}::{rest}")


_READERS: dict[str, Callable[["SgNode", list[Import]], Iterator[Import]]] = {
    "python": _python,
    **dict.fromkeys(SCRIPTS, _script),
    "go": _go,
    "rust": _rust,
}
