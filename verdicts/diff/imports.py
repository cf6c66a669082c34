"""Flag a new import of a package that the project does not declare. Go and Rust refuse to build with one."""

import json
import re
import sys
import tomllib
from collections.abc import Iterator
from typing import Any

from groundwire.base.globs import Globs
from groundwire.base.packages import MODULES
from groundwire.verdicts.diff.files import Diff, File, texts
from groundwire.verdicts.diff.source import JAVASCRIPT, PYTHON, language_of
from groundwire.verdicts.languages.imports import added_imports, imports_in
from groundwire.verdicts.languages.modules import NODE_BUILT_INS
from groundwire.verdicts.report import Flag

_PYTHON_MANIFESTS = Globs(
    (
        *("pyproject.toml", "setup.py", "setup.cfg", "Pipfile", "tox.ini", "noxfile.py", "pixi.toml", "hatch.toml"),
        *("*requirements*.{txt,in}", "**/requirements/*.{txt,in}", "environment*.{yml,yaml}"),
    )
)
_NODE_MANIFESTS = Globs(("package.json", "{ts,js}config*.json", "deno.json"))
# With the modules of other versions than the running one, and what every environment or type checker brings.
_PYTHON_OWN = sys.stdlib_module_names | {
    *("__main__", "annotationlib", "compression", "profiling", "distutils", "imp", "cgi", "_typeshed"),
    *("typing_extensions", "pip", "setuptools", "pkg_resources"),
}
# Modules that come with a package of another name, beside its own.
_BROUGHT_BY = {"bson": "mongo", "mpl_toolkits": "matplotlib", "pydantic_core": "pydantic", "botocore": "boto"}
_PACKAGE = re.compile(r"((?:@[\w.-]+/)?\w[\w.-]*)(?:/.*)?")


def undeclared_imports(diff: Diff) -> Iterator[Flag]:
    new = [(file, name, line) for file in diff.files if file.is_code for name, line in _new_imports(file).items()]
    if not new:
        return
    own = {part.partition(".")[0] for path in (*diff.tree.entries, *diff.base.entries) for part in path.split("/")}
    foreign = [(file, name, line) for file, name, line in new if name not in own]
    if not foreign:
        return
    python, node = _python_packages(diff), _node_packages(diff)
    missing = [
        (file, name, line)
        for file, name, line in foreign
        if not (_provides(python, name, file) if file.source.language is PYTHON else name in node)
    ]
    before = diff.mentions({name for _, name, _ in missing}, diff.base)
    told = set()
    for file, name, line in missing:
        users = texts(diff.base, filter(language_of, before[name]))
        known = (each.module for path, text in users.items() for each in imports_in(path, text))
        if name not in told and not any(f"{module}/".startswith((f"{name}/", f"{name}.")) for module in known):
            told.add(name)
            message = f"`{name}` is imported, and is not among the project's dependencies. Declare it, or do without."
            yield Flag("undeclared-import", file.path, line, message)


def _new_imports(file: File) -> dict[str, int]:
    """The packages on the added lines, each with a line. An import that may fail is optional, and does not count."""
    language = file.source.language
    if not language or not any("import" in line or "require" in line or "from" in line for line in file.added.values()):
        return {}
    added = added_imports(file.path, file.old or "", file.new or "")
    if language is PYTHON:
        found = {each.module.partition(".")[0]: each.line for each in added if not (each.guarded or each.inline)}
        built_in = {"", *_PYTHON_OWN, *(("pytest", "_pytest") if file.is_test else ())}
        return {name: line for name, line in found.items() if name not in built_in}
    if language.functions != JAVASCRIPT.functions:
        return {}
    found = {package[1]: each.line for each in added if (package := _PACKAGE.fullmatch(each.module))}
    return {name: line for name, line in found.items() if name not in NODE_BUILT_INS}


def _python_packages(diff: Diff) -> set[str]:
    manifests = texts(diff.tree, _PYTHON_MANIFESTS.filter(diff.tree.entries))
    return {name for path, text in manifests.items() for name in _names(_requirements(path, text))}


def _requirements(path: str, text: str) -> str:
    if not path.endswith("pyproject.toml"):
        return re.sub(r"(?m)(?:^|\s)#.*", "", text)
    try:
        return " ".join(_under_dependency_keys(tomllib.loads(text)))
    except (ValueError, RecursionError):
        return text


def _under_dependency_keys(table: dict[str, Any]) -> Iterator[str]:
    for key, value in table.items():
        if re.search("depend|^requires$|^deps$|^envs?$|^env_", key):
            yield str(value)
        elif isinstance(value, dict):
            yield from _under_dependency_keys(value)


def _names(text: str) -> set[str]:
    """Each distribution's name, and the names that its module is likely to have, as `yaml` for PyYAML."""
    whole = {re.sub(r"[-.]", "_", name) for name in re.findall(r"[a-z][\w.-]*", text.lower())}
    parts = {part for name in whole for part in (name, name.partition("_")[2], *name.split("_"))}
    trimmed = {re.sub(r"^py(thon)?_?|_?py(thon)?$|\d+$", "", part) for part in parts}
    return {name.replace("_", "") for name in parts | trimmed}


def _provides(packages: set[str], module: str, file: File) -> bool:
    script = re.search(r"(?ms)^# /// script$(.*?)^# ///$", file.new or "")
    known = packages | _names(script[1]) if script else packages
    makers = (name for name, own in MODULES.items() if own.lower().partition(".")[0] == module.lower())
    names = (module, _BROUGHT_BY.get(module, module), *makers)
    return any(re.sub(r"[-_ ]", "", name.lower()) in known for name in names)


def _node_packages(diff: Diff) -> set[str]:
    """The dependencies and own names of every package, and the aliases that a compiler's settings define."""
    names: set[str] = set()
    for path, text in texts(diff.tree, _NODE_MANIFESTS.filter(diff.tree.entries)).items():
        if not path.endswith("package.json"):
            names.update(re.findall(r'"([^"*]+?)(?:/\*?)?"\s*:', text))
            continue
        try:
            package = json.loads(text)
            names.add(package.get("name", ""))
            names.update(name for key, value in package.items() if key.endswith("ependencies") for name in value)
        except (ValueError, TypeError, AttributeError, RecursionError):
            continue  # That it does not parse is told elsewhere.
    return names | {name.removeprefix("@types/") for name in names}
