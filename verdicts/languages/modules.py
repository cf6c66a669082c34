"""Whether an import loads a given module, in whichever way the file and the person each spell it."""

import posixpath
import re
import tomllib
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import lru_cache

from groundwire.base.packages import modules_of
from groundwire.verdicts.languages.imports import Import, imports_in, reads_imports
from groundwire.verdicts.languages.members import members_in
from groundwire.verdicts.languages.syntax import SCRIPTS, grammar_of, trees

Name = tuple[str, ...]

NODE_BUILT_INS = """
    assert async_hooks buffer child_process cluster console constants crypto dgram diagnostics_channel dns events fs
    http http2 https inspector module net os path perf_hooks process querystring readline stream string_decoder timers
    tls tty url util v8 vm worker_threads zlib
""".split()  # noqa: SIM905
# Go's own packages with a name of one word. `errors` means that one, and not `github.com/pkg/errors`.
_GO_BUILT_INS = """
    bufio bytes cmp context crypto embed encoding errors expvar flag fmt hash html image io iter log maps math mime net
    os path plugin reflect regexp runtime slices sort strconv strings sync syscall testing time unicode unique unsafe
""".split()  # noqa: SIM905
LIBRARY = "library:"

_SCHEME = re.compile(r"(\w+:)\**")
_ENDING = re.compile(r"(?:/(?:__init__|index|mod))?\.(?:pyi?|[cm]?[jt]sx?|rs|java|kt|vue|svelte)$")
_SOURCE_ROOT = re.compile(r"(?:.*/)?(?:src|lib|java|kotlin)")


def importing(
    module: str, path: str, text: str, files: Collection[str], read: Callable[[str], str] = lambda _: ""
) -> list[Import]:
    """The file's imports of `module`, or of anything inside it. `files` are the project's, to `read`.

    `module` is a name in the language's own spelling, or the path of a file or folder from the project's root.
    A scheme alone, such as `node:*`, stands for all of its modules.
    """
    if scheme := _SCHEME.fullmatch(module):
        found = imports_in(path, text) if grammar_of(path) in SCRIPTS else ()
        return [each for each in found if _with_scheme(each.module).startswith(scheme[1])]
    wanted, known = _spellings(module, grammar_of(path)), frozenset(files)
    is_rust = grammar_of(path) == "rust"
    if is_rust and (crate := _crate_name(path, known, read)):
        inside = [each[1:] for each in wanted if each[0] in (crate, "crate") and each[1:]]
        wanted |= {(first, *rest) for first in (crate, "crate") for rest in inside}

    def loads(found: Import) -> bool:
        names = list(_full_names(found, path, known))
        if any(name[: len(each)] == each for name in names for each in wanted):
            return True
        return any((*each[:-1], "*") in names and _uses(each[-1], path, text) for each in wanted)

    direct = list(filter(loads, imports_in(path, text)))
    # An import stands for all the uses of what it brings. A full path in Rust brings nothing.
    if any(not (is_rust and each.inline) for each in direct) or not any(
        each[1:] and each[-1] in text for each in wanted
    ):
        return direct
    uses = {each.line: each for each in (*filter(loads, members_in(path, text)), *direct)}
    return [uses[line] for line in sorted(uses)]


def missed_own_modules(module: str, readers: Iterable[str], files: Collection[str]) -> list[str]:
    """The full names of the project's modules that `module` is short for, in the languages of `readers`.

    `importing` does not match those, since it cannot tell `adapters` from a wrapper named after a library.
    """
    steps = tuple(re.split(r"[./]|::", _ENDING.sub("", module) if "/" in module else module.rstrip(".:*")))
    steps = tuple(step for step in steps if step.strip("*"))
    known, languages = frozenset(files), {_family(path) for path in readers if reads_imports(path)}
    missed = set()
    for path in (path for path in known if steps and steps[-1] in path and _family(path) in languages):
        file = _steps(posixpath.dirname(path) if _family(path) == "go" else _ENDING.sub("", path))
        for start in (start for start in range(len(file)) if file[start : start + len(steps)] == steps):
            if not start or not (name := _own_name(file[: start + len(steps)], start, _family(path), known)):
                return []
            missed.add(name)
    return sorted(missed - {module}, key=lambda name: (name.startswith("test"), len(name), name))


def _family(path: str) -> str:
    return "script" if (grammar := grammar_of(path)) in SCRIPTS else grammar.replace("kotlin", "java")


def _own_name(own: Name, start: int, family: str, files: frozenset[str]) -> str:
    """The full name of the module at the path `own`. Empty if its steps from `start` on already name it."""
    top = len(_roots(own)[-1])
    if family == "rust":
        return "::".join(("crate", *own[top:])) if top else "/".join(own)
    if family == "go":
        return "" if "/".join((*own[:start], "go.mod")) in files else "/".join(own)
    if family == "script":
        return "" if start == top and own[start + 1 :] else "/".join(own)
    packages = (at for at in range(len(own)) if "/".join((*own[: at + 1], "__init__.py")) in files)
    top = next(packages, top) if family == "python" else top
    return ".".join(own[top:]) if top < start else ""


def _crate_name(path: str, files: frozenset[str], read: Callable[[str], str]) -> str:
    file = _steps(path)
    manifests = ("/".join((*file[:end], "Cargo.toml")) for end in reversed(range(len(file))))
    try:
        manifest = tomllib.loads(next((read(each) for each in manifests if each in files), ""))
        return str(manifest.get("lib", {}).get("name") or manifest["package"]["name"]).replace("-", "_")
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        return ""


def _with_scheme(module: str) -> str:
    return f"node:{module}" if module.partition("/")[0] in NODE_BUILT_INS else module


def _uses(name: str, path: str, text: str) -> bool:
    """After `import java.util.*`, only a use tells which classes were meant."""
    nodes = (node for root in trees(path, text) for node in root.find_all(regex=f"^{name}$")) if name.isalnum() else ()
    return any(node.kind().endswith("identifier") for node in nodes)


def _spellings(module: str, grammar: str) -> set[Name]:
    module = module.removeprefix(LIBRARY).removeprefix("node:").removeprefix("npm:").removeprefix("./").rstrip("/.:*")
    if grammar == "python" and re.fullmatch(r"[\w-]+", module):
        return {tuple(name.split(".")) for name in (module, *modules_of(module))}
    module = module.replace("-", "_") if grammar in ("python", "rust") and "/" not in module else module
    if "/" in module:
        with_member = re.sub(r"\.(?=\w+$)", "/", module)  # as in `net/http.Get`
        return {(module,), _steps(module), _steps(_ENDING.sub("", module)), _steps(with_member)}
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
    """A package of the project is also known by its folder, and any other by the end of its path."""
    steps = _steps(module)
    yield steps
    home = next((file[:end] for end in reversed(range(len(file))) if "/".join((*file[:end], "go.mod")) in files), ())
    folders = _folders(files)
    if own := next((steps[at:] for at in range(1, len(steps)) if "/".join((*home, *steps[at:])) in folders), ()):
        yield from (own, (*home, *own))
    else:
        steps = _steps(re.sub(r"[/.]v\d+(?=/|$)", "", module))
        yield from (steps[at:] for at in range(len(steps)) if steps[at] not in _GO_BUILT_INS)


def _rust(module: str, file: Name, files: frozenset[str]) -> Iterator[Name]:
    steps = tuple(module.split("::"))
    root = _roots(file)[-1]
    here = (*file[len(root) : -1], *({file[-1].removesuffix(".rs")} - {"mod", "lib", "main"}))
    if steps[0] not in ("crate", "self", "super"):
        yield steps
        child = "/".join((*root, *here, steps[0]))  # A child module needs no `self::`.
        if not {f"{child}.rs", f"{child}/mod.rs"} & files or file[-1] == f"{steps[0]}.rs":
            return
    inside = () if steps[0] == "crate" else here[: max(len(here) - steps.count("super"), 0)]
    inside += tuple(step for step in steps if step not in ("crate", "self", "super"))
    yield from (("crate", *inside), (*root, *inside))
