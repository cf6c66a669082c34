"""Find the secrets that a change would bring into the repository.

To excuse a made-up key, put `groundwire:allow`, `gitleaks:allow` or `pragma: allowlist secret` in a comment on its
line, or on the line before a private key. To excuse a whole file, list it in `.groundwire-allow`, in `.gitignore`
syntax. The values of a file such as `.env.test` count as known until both it and that entry are committed. A value that
the base already holds is no finding.
"""

import os
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from groundwire.base.dotenv import env_files, read_variables
from groundwire.base.errors import Blocked
from groundwire.base.git import Git
from groundwire.base.globs import Globs
from groundwire.base.secret_shapes import certain_spans, private_keys
from groundwire.base.secrets import Spelling, if_certain, occurrences, secret_variables
from groundwire.verdicts.evidence import Leak, LeakKind
from groundwire.verdicts.rules.leaks import ALLOW_FILE, MARKER, messages
from groundwire.verdicts.trees import SYMLINK, Tree, as_text

_MARKERS = re.compile(rf"{MARKER}|gitleaks:allow|pragma: ?allowlist[ -]secret")
# Names such as `.env.test` or `*.pem` are often committed on purpose, so only their content counts.
_SECRET_FILES = Globs(
    (
        *(".env", "!.env/", ".env.local", ".env.*.local", ".env.prod", ".env.production"),
        *("id_rsa", "id_dsa", "id_ecdsa", "id_ed25519", "*.p12", "*.pfx", "*.ppk", "*.jks", "*.key"),
        *("*.tfstate", "*.tfstate.backup", ".netrc", ".pgpass", ".git-credentials"),
    ),
    ignore_case=True,
)


class _Suspect(NamedTuple):
    value: str
    leak: Leak


def require_no_secret(git: Git, parents: Sequence[str], tree: str) -> None:
    """Raise `Blocked` if a commit of `tree` would add a secret that none of its `parents` holds."""
    new, known = Tree(git, tree), known_secrets(git)
    first, *others = (new_leaks(Tree(git, parent), new, known) for parent in parents)
    if found := messages([leak for leak in first if all(leak in other for other in others)]):
        raise Blocked(f"Nothing was committed in {git.root}. {' '.join(found)}")


def without_secrets(git: Git, parent: str, tree: str) -> str:
    """`tree`, with each file that adds a secret as `parent` has it. For unfinished work that leaves the machine."""
    base, new = Tree(git, parent), Tree(git, tree)
    paths = {leak.path for leak in new_leaks(base, new, known_secrets(git)) if not leak.excused}
    return new.edited({path: base.entries.get(path) for path in paths}).id if paths else tree


def known_secrets(git: Git, readable: Sequence[str] = ()) -> set[Spelling]:
    """The person's own values. A `.env` file that they have committed and listed as made up holds none."""
    variables = secret_variables()
    if files := {os.path.relpath(file, git.root): file for file in env_files(git.root, readable)}:
        made_up = _listed(git.file_at("HEAD", ALLOW_FILE))
        for path, file in files.items():
            if not (git.resolve(f"HEAD:{path}") and made_up.matches(path)):
                variables += read_variables(file)
    return {spelling for variable in variables for spelling in if_certain(*variable)}


def new_leaks(base: Tree, tree: Tree, known: set[Spelling]) -> list[Leak]:
    """A value that the base holds anywhere is not new, so a line that moves or is reformatted is no leak."""
    old_blobs = {entry.id for entry in base.entries.values()}
    paths = [path for path, entry in tree.entries.items() if entry.id not in old_blobs]
    suspects: list[_Suspect] = []
    files = []
    for path, content in tree.read_all(paths):
        is_new_file = path not in base.entries and tree.entries[path].mode != SYMLINK
        if is_new_file and content.strip() and _SECRET_FILES.matches(path):
            files.append(Leak(path, 1, "file"))
        suspects += _suspects(path, _searchable(content, path), known)
    if not (suspects or files):
        return []
    old = _held_by(base, tree, {suspect.value for suspect in suspects})
    found = {*files, *(suspect.leak for suspect in suspects if suspect.value not in old)}
    listed = _listed(tree.read(ALLOW_FILE))
    certain = {(leak.path, leak.line) for leak in found if leak.kind == "known"}
    return [
        Leak(leak.path, leak.line, leak.kind, leak.kind != "known" and (leak.excused or listed.matches(leak.path)))
        for leak in sorted(found, key=lambda leak: (leak.path, leak.line, leak.kind))
        if leak.kind == "known" or (leak.path, leak.line) not in certain
    ]


def _suspects(path: str, text: str, known: set[Spelling]) -> Iterator[_Suspect]:
    def suspect(kind: LeakKind, value: str, start: int, marked: str = "") -> _Suspect:
        return _Suspect(value, Leak(path, text.count("\n", 0, start) + 1, kind, bool(_MARKERS.search(marked))))

    for start, end in occurrences(text, known):
        yield suspect("known", text[start:end], start)
    for start, end in certain_spans(text):
        yield suspect("shaped", text[start:end], start, _lines(text, start, end))
    for (start, end), body in private_keys(text):
        line_before = max(text.rfind("\n", 0, start), 0)  # a marker inside the block would spoil the key
        yield suspect("shaped", body, start, _lines(text, line_before, end))


def _lines(text: str, start: int, end: int) -> str:
    stop = text.find("\n", end)
    return text[text.rfind("\n", 0, start) + 1 : stop if stop >= 0 else len(text)]


def _held_by(base: Tree, tree: Tree, values: set[str]) -> set[str]:
    """Git cannot search UTF-16, so the files that changed are read here. The values stay off its command line."""
    left = set(values)
    changed = (path for path, entry in base.entries.items() if tree.entries.get(path) != entry)
    for path, content in base.read_all(changed if left else ()):
        text = _searchable(content, path)
        left = {value for value in left if value not in text}
    if left:
        search = ("grep", "--no-color", "--text", "--fixed-strings", "--only-matching", "-h", "-f", "-", base.at_hand)
        output = base.git.attempt(*search, stdin="\n".join(left).encode(errors="replace")).stdout
        left = {value for value in left if value.encode(errors="replace") not in output}
    return values - left


def _listed(content: bytes | None) -> Globs:
    lines = (line.strip() for line in as_text(content or b"", ALLOW_FILE).splitlines())
    return Globs([line for line in lines if line and not line.startswith("#")])


def _searchable(content: bytes, path: str) -> str:
    """With the UTF-16 that has no mark, or lies inside a binary file, spelt out."""
    text = as_text(content, path)
    return re.sub(r"(?:[\t-~]\0){4,}+", lambda run: run[0][::2], text + "\0") if "\0" in text else text
