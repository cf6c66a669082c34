"""Whether an import loads a given module, in whichever way the file and the person each spell it."""

import posixpath
import re
from collections.abc import Collection, Iterator
from functools import lru_cache

from groundwire.verdicts.languages.imports import Import, imports_in
from groundwire.verdicts.languages.syntax import SCRIPTS, grammar_of, trees

Name = tuple[str, ...]

NODE_BUILT_INS = """
    assert async_hooks buffer child_process cluster console constants crypto dgram diagnostics_channel dns events fs
    http http2 https inspector module net os path perf_hooks process querystring readline stream string_decoder timers
    tls tty url util v8 vm worker_threads zlib
""".split()  # noqa: SIM905

_SCHEME = re.compile(r"(\w+:)\**")
_ENDING = re.compile(r"(?:/(?:__init__|index|mod))?\.(?:pyi?|[cm]?[jt]sx?|rs|java|kt|vue|svelte)$")
_SOURCE_ROOT = re.compile(r"(?:.*/)?(?:src|lib|java|kotlin)")


def importing(module: str, path: str, text: str, files: Collection[str]) -> list[Import]:
    """The file's imports of `module`, or of anything inside it. `files` are the paths of the project.

    `module` is a name in the language's own spelling, or the path of a file or folder from the project's root.
    A scheme alone, such as `node:*`, stands for all of its modules.
    """
    if scheme := _SCHEME.fullmatch(module):
        found = imports_in(path, text) if grammar_of(path) in SCRIPTS else ()
        return [each for each in found if _with_scheme(each.module).startswith(scheme[1])]
    wanted, known = _spellings(module, grammar_of(path)), frozenset(files)

    def loads(found: Import) -> bool:
        names = list(_full_names(found, path, known))
        if any(name[: len(each)] == each for name in names for each in wanted):
            return True
        return any((*each[:-1], "*") in names and _uses(each[-1], path, text) for each in wanted)

    return list(filter(loads, imports_in(path, text)))


def _with_scheme(module: str) -> str:
    return f"node:{module}" if module.partition("/")[0] in NODE_BUILT_INS else module


def _uses(name: str, path: str, text: str) -> bool:
    """After `import java.util.*`, only a use tells which classes were meant."""
    nodes = (node for root in trees(path, text) for node in root.find_all(regex=f"^{name}$")) if name.isalnum() else ()
    return any(node.kind().endswith("identifier") for node in nodes)


def _spellings(module: str, grammar: str) -> set[Name]:
    module = module.removeprefix("node:").removeprefix("npm:").removeprefix("./").rstrip("/.:*")
    module = module.replace("-", "_") if grammar in ("python", "rust") and "/" not in module else module
    if "/" in module:
        return {(module,), _steps(module), _steps(_ENDING.sub("", module))}
    return {(module,), tuple(re.split(r"\.|::", module))}


def _steps(path: str) -> Name:
    return tuple(step for step in path.split("/") if step not in ("", "."))


def _full_names(found: Import, path: str, files: frozenset[str]) -> Iterator[Name]:
    grammar = grammar_of(path)
    read = _script if grammar in SCRIPTS else {"python": _python, "go": _go, "rust": _rust}.get(grammar, _dotted)
    for name in read(found.module, _steps(path), files):
        yield name
        yield from ((*name, taken) for taken in found.names if name)


def _roots(file: Name) -> list[Name]:
    """The folders above the file that names are likely to be counted from."""
    return [file[:end] for end in range(len(file)) if not end or _SOURCE_ROOT.fullmatch("/".join(file[:end]))]


def _dotted(module: str, file: Name, files: frozenset[str]) -> Iterator[Name]:
    return ((*root, *module.split(".")) for root in _roots(file) if not root or _has(root, module, files))


def _has(root: Name, module: str, files: frozenset[str]) -> bool:
    start = "/".join((*root, module.partition(".")[0]))
    return f"{start}.py" in files or start in _folders(files)


@lru_cache(maxsize=2)
def _folders(files: frozenset[str]) -> set[str]:
    holders = {posixpath.dirname(path) for path in files}
    return {folder[: end.start()] for folder in holders for end in re.finditer("/|$", folder)}


def _python(module: str, file: Name, files: frozenset[str]) -> Iterator[Name]:
    """Any folder that is no package may be on Python's path."""
    tops = [end for end in range(len(file)) if not end or "/".join((*file[:end], "__init__.py")) not in files]
    if not (dots := len(module) - len(module.lstrip("."))):
        yield from ((*file[:end], *module.split(".")) for end in tops if not end or _has(file[:end], module, files))
        return
    package, rest = file[:-dots], _steps(module[dots:].replace(".", "/"))
    yield from ((*package[top:], *rest) for top in tops if not top or top < len(package))


def _script(module: str, file: Name, files: frozenset[str]) -> Iterator[Name]:
    module = module.partition("?")[0].removeprefix("node:").removeprefix("npm:")
    if module.startswith("."):
        targets = [_steps(posixpath.normpath(posixpath.join(*file[:-1], _ENDING.sub("", module))))]
    else:
        yield _steps(module)
        if not module.startswith(("@/", "~/", "#/")):
            return
        targets = [(*root, *_steps(_ENDING.sub("", module[2:]))) for root in _roots(file)[-1:]]
    for target in targets:
        yield target
        # Under `src`, a lone word stays the name of a package: `./axios` is the project's own wrapper.
        for root in _roots(target)[1:]:
            if len(rest := target[len(root) :]) > 1:
                yield from ((separator.join(rest[:end]),) for end in range(2, len(rest) + 1) for separator in "./")


def _go(module: str, file: Name, files: frozenset[str]) -> Iterator[Name]:
    """A package of the project is also known by its folder."""
    steps = _steps(module)
    yield steps
    home = next((file[:end] for end in reversed(range(len(file))) if "/".join((*file[:end], "go.mod")) in files), ())
    folders = _folders(files)
    if own := next((steps[at:] for at in range(1, len(steps)) if "/".join((*home, *steps[at:])) in folders), ()):
        yield from (own, (*home, *own))


def _rust(module: str, file: Name, files: frozenset[str]) -> Iterator[Name]:
    steps = tuple(module.split("::"))
    if steps[0] not in ("crate", "self", "super"):
        yield steps
        return
    root = _roots(file)[-1]
    here = (*file[len(root) : -1], *({file[-1].removesuffix(".rs")} - {"mod", "lib", "main"}))
    inside = () if steps[0] == "crate" else here[: max(len(here) - steps.count("super"), 0)]
    inside += tuple(step for step in steps if step not in ("crate", "self", "super"))
    yield from (("crate", *inside), (*root, *inside))
