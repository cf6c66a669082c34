"""The other ways to write what the author of a pattern means. Each is a pattern too, and may be no valid code."""

import builtins
import re
import sys
from collections.abc import Iterator
from functools import lru_cache

from groundwire.verdicts.languages.imports import imports_in
from groundwire.verdicts.languages.syntax import SCRIPTS, grammar_of

_STRING = r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'"""
_VARIABLE = r"\$(?:\$\$)?[A-Za-z_]\w*"
# Not in a subscript, where `Callable[..., T]` and `tuple[int, ...]` mean just that.
_DOTS = r"(?<=[(,{:])\s*\.\.\.(?=\s*(?:[)}]|$|,(?![^(\[]*\])))|(?<=!\[)\.\.\.(?=\])"
_GUESSED_HOLE = re.compile(f"{_STRING}|({_DOTS})|({_VARIABLE})")
# Where names may start with `$`, these are a framework's. As holes, they would match nearly any call.
_DOLLAR_NAME = re.compile(
    r"(?<=\.)\$\w\w|\$\w\w+\(|^\$\w+$"
    r"|\$(?:this|http|scope|rootScope|wpdb|store|state|router?|refs|log|timeout|window|location|effect)\b"
)
# Where `$name` is an ordinary variable, it is a hole only as a whole argument.
_DOLLAR_LANGUAGES = ("php", "ruby", "bash")
_ARGUMENT = re.compile(r"(?:(?<=[(,])|(?<=, ))\$\w+\s*[,)]")
_NAME = re.compile(r"(?<![\w.$])(?:::)?[A-Za-z_]\w*(?:(?:\.|::)[A-Za-z_]\w*)*")
_NAME_IN_PATTERN = re.compile(f"{_STRING}|(?<!::)(?<!->)({_NAME.pattern})")
_HEADER = re.compile(r"(?:catch|if|for|while|switch|with)\s*\([^{}]*\)")
_SEPARATOR = re.compile(r"\.|::")
_OBJECTS = ("self", "this", "cls", "super", "Self")
_GLOBAL = ("builtins.", "window.", "globalThis.", "global.", "java.lang.", "kotlin.io.", "std::")
# Names that are whole as they stand: `random.random` is not NumPy's. `datetime` is also the class in that module.
_PYTHON_OWN = {*sys.stdlib_module_names, *dir(builtins)} - {"datetime"}
_SCRIPT_OWN = "Array Date Error Function JSON Map Math Object Promise RegExp Set String console process".split()  # noqa: SIM905
_RUST_ITEM = re.compile(r"(?:(?:async|unsafe|const) )*(?:fn|struct|enum|trait|type|static|const|mod) ")
_RUST_MODIFIERS = r"\b(?:(?:pub(?:\([\w: ]+\))?|async|unsafe|const) ){1,4}"
_MOST_SPELLINGS = 128


@lru_cache(maxsize=1024)
def meanings(pattern: str, grammar: str) -> tuple[str, ...]:
    """The pattern as it is written, and with what people take for ast-grep's syntax put right."""
    written = pattern.strip()
    if re.match(r"\.[A-Za-z_]", written):
        written = "$_" + written
    found = [written, _GUESSED_HOLE.sub(lambda guess: _hole(guess, grammar), written)]
    found += [each[:-1] for each in found if each.endswith((");", "];"))]  # A call need not be a statement.
    if grammar == "python":
        found += [f"{each} $$$" for each in found if each.endswith(":")]
        found += [re.sub(r"^(except (?!.* as )[^:]+):", r"\1 as $_:", each) for each in found]
    else:
        found += [each + " { $$$ }" for each in found if _HEADER.fullmatch(each)]
    return tuple(dict.fromkeys(found))


def _hole(guess: re.Match[str], grammar: str) -> str:
    pattern, start = guess.string, guess.start()
    if guess[1]:  # Whoever writes `def $F($$$): ...` knows the hole, and means the dots.
        return guess[1] if "$$$" in pattern and pattern[:start].endswith(":") else guess[1].replace("...", "$$$")
    is_variable = grammar in _DOLLAR_LANGUAGES and not _ARGUMENT.match(pattern, start)
    is_code = is_variable or (grammar in (*SCRIPTS, "php") and _DOLLAR_NAME.match(pattern, start))
    return guess[0].upper() if guess[2] and not is_code else guess[0]


def unqualified(pattern: str) -> str:
    """With only the last part of each dotted name, which all of its spellings keep."""
    return _NAME.sub(lambda name: _SEPARATOR.split(name[0])[-1], pattern)


def spellings(pattern: str, path: str, text: str) -> list[str]:
    """The pattern, and the same with its names qualified and its Rust item modified as they are in this file.

    Raises `TimeoutError` if there are too many to try, since a search cannot be interrupted.
    """
    found = [pattern]
    names = sorted(set(_NAME.findall(text)))
    for name in reversed([each for each in _NAME_IN_PATTERN.finditer(pattern) if each[1]]):
        start, end = name.span()
        is_new = pattern[:start].endswith("new ")
        others = [*_longer(name[1], names, grammar_of(path), is_new), *_shorter(name[1], names, path, text)]
        found += [each[:start] + other + each[end:] for each in found for other in others]
        if len(found) > _MOST_SPELLINGS:
            raise TimeoutError
    if grammar_of(path) == "rust" and (item := _RUST_ITEM.match(pattern)):
        modifiers = sorted(set(re.findall(f"({_RUST_MODIFIERS}){item[0]}", text)))
        found += [modifier + each for each in found for modifier in modifiers]
    return found


def _longer(name: str, names: list[str], grammar: str, is_new: bool) -> Iterator[str]:
    """A lone name after a dot is a method, as in `model.eval()`, unless it is a type or its owner is global."""
    is_type = is_new or (name[0].isupper() and grammar not in ("go", "csharp"))
    own = _PYTHON_OWN if grammar == "python" else _SCRIPT_OWN if grammar in SCRIPTS else ()
    is_whole = name.partition(".")[0] in own
    endings = (f".{name}", f"::{name}")
    for other in (each for each in names if each.endswith(endings)):
        prefix = other.removesuffix(name)
        is_module = prefix.endswith("::") and prefix.islower()
        is_same = prefix in _GLOBAL or is_module or (not is_whole and (is_type or _SEPARATOR.search(name)))
        if is_same and _SEPARATOR.split(prefix)[0] not in _OBJECTS:
            yield other


def _shorter(name: str, names: list[str], path: str, text: str) -> Iterator[str]:
    """The file's imports say whether `Instant::now` is `std::time::Instant::now`. Without one, its looks do."""
    for separator in _SEPARATOR.finditer(name):
        prefix, rest = name[: separator.end()], name[separator.end() :]
        if not any(each == rest or each.startswith((f"{rest}.", f"{rest}::")) for each in names):
            continue
        first, *further = _SEPARATOR.split(rest)
        imported = _imported(path, text)
        owner = tuple(_SEPARATOR.split(prefix)[:-1])
        if sources := {each[:-1] for each in imported if each[-1] == first}:
            is_same = owner in sources
        else:
            is_path = separator[0] == "::" or (first[0].isupper() and owner[0] not in _OBJECTS)
            is_global = prefix in _GLOBAL and not _may_bind(first, text)
            is_same = is_global or (*owner, "*") in imported or bool(further and is_path)
        if is_same:
            yield rest


def _may_bind(name: str, text: str) -> bool:
    """Whether the file seems to have its own `name`, as after `const location = useLocation()`."""
    return bool(re.search(rf"\b(?:function|def|class) {name}\b|(?<![\w.$:]){name}\s*(?:[,;)}}\]]|=(?!=)|:(?!:))", text))


@lru_cache(maxsize=1)
def _imported(path: str, text: str) -> frozenset[tuple[str, ...]]:
    """The full name, in parts, of all that the file's import statements bring in. `import os.path` binds no `path`."""
    return frozenset(
        tuple(_SEPARATOR.split(each.module.removeprefix("node:") + (name and f".{name}")))
        for each in imports_in(path, text)
        if not each.inline and (each.names or grammar_of(path) != "python")
        for name in each.names or ("",)
    )
