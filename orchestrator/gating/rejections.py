"""Flag a new import or dependency that a note rejects or bans. It takes no check and no model.

A rejected package is only a flag, because the ban is read from prose. The note's words set the scope: "`core/` must not
import `django`" flags an import only under `core/`.
"""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from groundwire.base.display import shorten
from groundwire.base.packages import MODULES, PREFIX, module_of, spelling_of
from groundwire.memory.anchors import covers, named_paths
from groundwire.memory.notes.clause import Clause, is_written
from groundwire.memory.notes.clauses import clauses_of
from groundwire.memory.notes.note import Note
from groundwire.verdicts.diff.dependencies import added_dependencies, is_manifest
from groundwire.verdicts.diff.files import File, texts
from groundwire.verdicts.languages.imports import Import, added_imports, imports_in, reads_imports
from groundwire.verdicts.report import Flag
from groundwire.verdicts.trees import Tree

MAX_CLAUSE = 400
MAX_USERS_READ = 30

_HOSTS = re.compile(r"^(?:(?:github|gitlab)\.com|bitbucket\.org)/([^/]+)/([^/]+)")
_EXCEPTION = re.compile(r"\b(?:outside|except|other than|apart from|but in|кроме|крім|вне|поза)\b", re.I)
# An import does not show how a package is used, as in "never use `subprocess` with a shell".
_CONDITION = re.compile(r"[`*]* (?:with|without|when|if|unless|before|after)\b")
_PURPOSE = re.compile(r"[`*]* (?:for|to|as|для)\b")
_OF_USE = re.compile(
    r"\b(?:us(?:e|ing)|import|depend|banned|forbidden|prohibited|использ|використ|[иі]мпорт)|使用|导入", re.I
)
_WITHIN = re.compile(r"\b(?:in|under|inside|within|from|в|у)\s+(?:the\s+)?(`[^`]+`(?:(?:,|,? or|,? and) `[^`]+`)*|\S+)")
_IMPORT_LINE = re.compile(r"import|require|\buse\b|\bfrom\b|::|crate|^[\w. ]*\"[\w./-]+\"$")


class Addition(NamedTuple):
    """A package that a file newly imports or declares. `spellings` are the names that a record may know it by."""

    path: str
    line: int
    package: str
    spellings: frozenset[str]


def additions(files: Iterable[File]) -> Iterator[Addition]:
    for file in (file for file in files if file.new and not file.is_raw):
        old, new = file.old or "", file.new or ""
        if is_manifest(file.path):
            for name, line in added_dependencies(file.path, old, new).items():
                yield Addition(file.path, line, name, frozenset(_of_dependency(name)))
        if reads_imports(file.path) and any(map(_IMPORT_LINE.search, file.added.values())):
            had = {found.module for found in imports_in(file.path, old)}
            for found in added_imports(file.path, old, new):
                known = _of_import(found._replace(names=()), file.path) if found.module in had else set()
                if names := _of_import(found, file.path) - known:
                    yield Addition(file.path, found.line, found.module, frozenset(names))


def rejections(note: Note, amending: Sequence[Clause], added: Sequence[Addition], base: Tree) -> list[Flag]:
    """One flag for each file and package, with the first clause that speaks against it there.

    A clause of an amendment that names the package has the last word on it.
    """
    flags: dict[tuple[str, str], Flag] = {}
    for clause, name in ((each, name) for each in clauses_of(note) for name in each.names):
        key = spelling_of(name)
        matching = [each for each in added if key in each.spellings]
        if not matching or any(is_written(name, each.text) for each in amending):
            continue
        is_in_use = _is_imported(key, matching[0].package, base)
        for each in matching:
            if reaches(note, clause, name, each.path, base.entries, is_in_use=is_in_use):
                flags.setdefault((each.path, key), _flag(note, clause, each))
    return list(flags.values())


def reaches(note: Note, clause: Clause, name: str, path: str, files: Collection[str], *, is_in_use: bool) -> bool:
    """Whether the clause's word against `name` holds for this file.

    A package that the project already imports was rejected for one purpose or place, and not everywhere. Its name,
    which may be the project's own, also stands in sentences that are not about code at all.
    """
    rule, *exceptions = _EXCEPTION.split(clause.quoted, maxsplit=1)
    if any(_is_within(place, path) for place in _places(" ".join(exceptions), clause, files)):
        return False
    subject, _, rest = rule.partition(name)
    if clause.kind != "rejected" and _CONDITION.match(rest):
        return False
    places = _places(" ".join([subject, *_WITHIN.findall(rule)]), clause, files)
    if places and clause.kind != "rejected":
        return any(_is_within(place, path) for place in places)
    if not is_in_use:
        return True
    is_of_code = f"`{name}`" in rule or _OF_USE.search(rule) or clause.lead or clause.kind == "rejected"
    if is_manifest(path) or not is_of_code:
        return False
    anchored = [uri.partition(":")[2].partition("#")[0] for uri in note.anchors if uri.startswith(("file:", "symbol:"))]
    if anchored or clause.kind != "never" or _PURPOSE.match(rest):
        named = (place for place in named_paths(note.decision) if f"/{path}".endswith(f"/{place}"))
        return any(_is_within(place, path) for place in (*anchored, *named))
    folders = {folder.lower() for file in files if reads_imports(file) for folder in file.split("/")[:-1]}
    layers = folders.intersection(re.findall(r"\w+", " ".join([subject, *_WITHIN.findall(rule)]).lower()))
    return not layers or not layers.isdisjoint(path.lower().split("/"))


def _places(text: str, clause: Clause, files: Collection[str]) -> list[str]:
    """The paths in `text`, and the folders and modules of the project that it names in code spans."""
    modules = (span.replace(".", "/") for span in re.findall(r"`([\w.-]+)`", text) if span not in clause.names)
    own = (name for name in modules if any(_is_within(name, file) for file in files))
    spelt = (place for place in named_paths(text) if place not in clause.names)
    return [*(place for place in spelt if "/" in place or any(_is_within(place, file) for file in files)), *own]


def _is_within(place: str, path: str) -> bool:
    return covers(place, path) or any(f"/{place}{end}" in f"/{path}/" for end in "/.")


def _is_imported(key: str, package: str, base: Tree) -> bool:
    word = next((word for word in re.findall(r"[a-z\d]{3,}", package.lower()) if word in key), key)
    found = base.git.attempt("grep", "--no-color", "-lIiFz", "-e", word, base.id).stdout.decode(errors="replace")
    paths = filter(reads_imports, (name.removeprefix(f"{base.id}:") for name in found.split("\0")))
    users = texts(base, list(paths)[:MAX_USERS_READ])
    return any(key in _of_import(each, path) for path, text in users.items() for each in imports_in(path, text))


def _flag(note: Note, clause: Clause, added: Addition) -> Flag:
    deed = "depends on" if is_manifest(added.path) else "imports"
    stance = "bans" if clause.kind == "never" else "rejects"
    message = (
        f"The change {deed} `{added.package}`, which [[{note.id}]] {stance}: "
        f'"{shorten(clause.quoted, MAX_CLAUSE)}" Do without it, or have a person change {note.path}.'
    )
    return Flag("rejected-dependency", added.path, added.line, message)


def _of_dependency(name: str) -> set[str]:
    group, is_jvm, artifact = name.partition(":")
    if is_jvm:
        return {spelling_of(name), spelling_of(artifact), *_of_dotted(group)}
    module = module_of(name)
    return _of_path(name) | ({spelling_of(module), *_known_as(module)} if module else set())


def _of_import(found: Import, path: str) -> set[str]:
    if found.module.startswith((".", "crate::", "self::", "super::")):
        return set()
    if path.endswith((".java", ".kt", ".kts")):
        return _of_dotted(found.module)
    if not path.endswith((".py", ".pyi", ".rs")):
        return _of_path(found.module.removeprefix("node:"))
    steps = re.split(r"\.|::", found.module)
    return _starts(steps) | {spelling_of(f"{found.module}.{name}") for name in found.names} | _known_as(steps[0])


def _known_as(module: str) -> set[str]:
    return {spelling_of(name) for name, own in MODULES.items() if own == module}


def _of_dotted(name: str) -> set[str]:
    """On the JVM, the product's name follows the reversed domain, as in `org.apache.kafka`."""
    steps = name.split(".")
    if steps[0] in ("java", "javax", "kotlin"):
        return _starts(steps) - {steps[0]}
    product = next((step for step in steps[1:] if step not in ("apache", "google", "github", "eclipse")), steps[0])
    return _starts(steps) | {spelling_of(product.removesuffix("framework").removeprefix("project"))}


def _of_path(name: str) -> set[str]:
    """As in `lodash/fp`, `@prisma/client`, `gorm.io/gorm` and `github.com/gin-gonic/gin`."""
    steps = PREFIX.sub("", name).split("/") if name.startswith("@") else name.split("/")
    if hosted := _HOSTS.match(name):
        owner, project = hosted.groups()
        return _starts(steps) | {
            spelling_of(project),
            spelling_of(f"{owner}/{project}"),
            spelling_of(f"{owner} {project}"),
        }
    if "." in steps[0] and steps[1:]:
        return _starts(steps) | {spelling_of(steps[1].partition(".")[0])}
    return _starts(steps) | {spelling_of(steps[0].removeprefix("@"))}


def _starts(steps: Sequence[str]) -> set[str]:
    return {spelling_of("/".join(steps[:end])) for end in range(1, len(steps) + 1)}
