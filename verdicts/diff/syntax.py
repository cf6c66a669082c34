"""Whether a file parses. The gate asks it of a change, and the file tools of each edit."""

import ast
import json
import re
import tomllib
import warnings
from collections.abc import Callable
from typing import NamedTuple
from xml.parsers import expat

from groundwire.base.grammars import suffix_of, syntax_tree

MAX_CHARACTERS = 10_000_000
"""Characters in a file whose syntax is checked."""

# The project may run on a newer Python than Groundwire does.
_NEWER_PYTHON = re.compile(
    r"""^\s*(?:type\s+\w|(?:async\s+)?def\s+\w+\[|class\s+\w+\[|except\b.*,|lazy\s)|\b(?:[ft]r?|r[ft])["']""", re.I
)
_BEYOND_THE_GRAMMAR = re.compile(r"^\s*(?:lazy\s+(?:import|from)\b|(?:type|def|async def|class)\s+\w+\[[^\]]*=)", re.M)
_JSON_WITH_COMMENTS = re.compile(
    r"(?:^|/)(?:\.(?:vscode|devcontainer|zed)/.*|[tj]sconfig.*|\.\w+rc|\.?devcontainer|deno|biome|turbo|tslint|typedoc"
    r"|\.?cspell|\.?renovate|pyrightconfig|appsettings.*|launchSettings|api-extractor|rush|language-configuration)\.json$"
)
_JSON_STRING = r'("(?:[^"\\\n]|\\.)*+")'
_TEMPLATE_TAG = re.compile(r"(?<!\$)\{\{[- ]*[.\w]|\{%|<%")
_LFS_POINTER = "version https://git-lfs."


class Broken(NamedTuple):
    """Where a parser stopped. It is not `certain` if the file may be in a dialect that the parser lacks."""

    line: int
    cause: str
    certain: bool = True


def has_parser(path: str) -> bool:
    return suffix_of(path) in _PARSERS


def newly_broken(path: str, before: str | None, after: str) -> Broken | None:
    """The fault of `after`, unless `before` had one too. Both have line feeds only, and None is for a new file."""
    if not (broken := _fault(path, after)) or (before is not None and _fault(path, before)):
        return None
    nearby = after.split("\n")[max(broken.line - 2, 0) : broken.line + 1]
    is_template = any(_TEMPLATE_TAG.search(line) and line not in (before or "") for line in nearby)
    # Only its old version shows that a script is not in a dialect such as Flow.
    is_dialect = before is None and _PARSERS[suffix_of(path)] is _by_grammar
    return broken._replace(certain=False) if is_dialect or (is_template and before is None) else broken


def _fault(path: str, text: str) -> Broken | None:
    if not has_parser(path) or len(text) > MAX_CHARACTERS or text.startswith(_LFS_POINTER):
        return None
    try:
        return _PARSERS[suffix_of(path)](path, text)
    except (RecursionError, MemoryError):
        return Broken(1, "it is nested too deeply to be checked", certain=False)


def _python(path: str, text: str) -> Broken | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            compile(text, path, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)
    except SyntaxError as error:
        line = error.lineno or 1
        source = "".join(text.split("\n")[line - 1 : line])
        if isinstance(error, IndentationError) or not ("f-string" in error.msg or _NEWER_PYTHON.search(source)):
            return Broken(line, error.msg)
        return None if _BEYOND_THE_GRAMMAR.search(text) else _by_grammar(path, text)
    except ValueError as error:
        return Broken(1, str(error))
    return None


def _json(path: str, text: str) -> Broken | None:
    if suffix_of(path) == ".jsonc" or _JSON_WITH_COMMENTS.search(path):
        text = re.sub(rf"{_JSON_STRING}|//.*|/\*[\s\S]*?(?:\*/|\Z)", _kept_if_string, text)
        text = re.sub(rf"{_JSON_STRING}|,(?=\s*[\]}}])", _kept_if_string, text).rstrip() or "{}"
    try:
        value = json.loads(text, parse_int=str)
    except json.JSONDecodeError as error:
        is_one_a_line = error.msg == "Extra data" and error.colno == 1 and error.lineno == 2
        return Broken(error.lineno, error.msg, certain=not is_one_a_line)
    if suffix_of(path) == ".ipynb" and not (isinstance(value, dict) and value.keys() & {"cells", "worksheets"}):
        return Broken(1, "a notebook needs `cells`")
    return None


def _kept_if_string(found: re.Match[str]) -> str:
    return found[1] or "\n" * found[0].count("\n")


def _toml(path: str, text: str) -> Broken | None:
    try:
        tomllib.loads(text)
    except ValueError as error:
        import tomlkit  # It is slower, and also reads TOML 1.1.

        try:
            tomlkit.parse(text)
        except (ValueError, tomlkit.exceptions.TOMLKitError):
            line = re.search(r"\(at line (\d+)", str(error))
            return Broken(int(line[1]) if line else text.count("\n") or 1, str(error).partition(" (at ")[0])
    return None


def _yaml(path: str, text: str) -> Broken | None:
    """Nothing is built from the events, so any tag will do and no alias is expanded."""
    import yaml

    try:
        for _ in yaml.parse(text, Loader=getattr(yaml, "CBaseLoader", yaml.BaseLoader)):
            pass
    except yaml.MarkedYAMLError as error:
        return Broken(error.problem_mark.line + 1 if error.problem_mark else 1, str(error.problem))
    except yaml.YAMLError:
        return Broken(1, "it holds a character that YAML does not allow")
    return None


def _xml(path: str, text: str) -> Broken | None:
    try:
        expat.ParserCreate().Parse(text, True)
    except expat.ExpatError as error:
        cause = expat.ErrorString(error.code)  # A fragment gets its entities and its root from another file.
        is_fragment = cause in (expat.errors.XML_ERROR_UNDEFINED_ENTITY, expat.errors.XML_ERROR_JUNK_AFTER_DOC_ELEMENT)
        return Broken(error.lineno, cause, certain=not is_fragment)
    return None


def _by_grammar(path: str, text: str) -> Broken | None:
    node = syntax_tree(path, text.encode())
    if not node.has_error:
        return None
    while inner := next((child for child in node.children if child.has_error), None):
        node = inner
    return Broken(node.start_point[0] + 1, f"`{node.type}` is missing" if node.is_missing else "invalid syntax")


def _typescript(path: str, text: str) -> Broken | None:
    """The grammar lags behind the compiler."""
    broken = _by_grammar(path, text)
    return broken and broken._replace(certain=False)


_PARSERS: dict[str, Callable[[str, str], Broken | None]] = {
    **dict.fromkeys((".py", ".pyi"), _python),
    **dict.fromkeys((".json", ".jsonc", ".ipynb"), _json),
    ".toml": _toml,
    **dict.fromkeys((".yaml", ".yml"), _yaml),
    ".xml": _xml,
    **dict.fromkeys((".js", ".jsx", ".mjs", ".cjs", ".go"), _by_grammar),
    **dict.fromkeys((".ts", ".mts", ".cts", ".tsx"), _typescript),
}
