"""What one command may reach, in terms that every back end understands."""

import hashlib
import json
import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, NamedTuple, Protocol

Right = Literal["read", "write", "overlay", "hidden"]
_FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
_NOT_REPOINTED = ("PATH", "PWD", "OLDPWD")


class Rule(NamedTuple):
    """A right on an absolute path and all under it. With a `source`, the command finds that file or folder there.

    An overlay shows the path itself, and sends the command's writes to the folder `source`. `work` is the empty
    folder that the kernel needs for that, on the same file system.
    """

    path: Path
    right: Right
    source: Path | None = None
    work: Path | None = None

    @property
    def shows(self) -> bool:
        """Whether the command sees what the machine has at the path."""
        return self.right == "overlay" or (self.right != "hidden" and self.source is None)


class Rules:
    """The deepest rule decides, and of two on one path, the later. Where there is none, a command may read."""

    def __init__(self, rules: Iterable[Rule] = ()) -> None:
        self._by_path = {rule.path.parts: rule for rule in rules}

    def copy(self) -> "Rules":
        return Rules(self._by_path.values())

    def add(self, *rules: Rule) -> None:
        self._by_path |= {rule.path.parts: rule for rule in rules}

    def deciding(self, path: Path) -> Rule:
        above = (path.parts[:depth] for depth in range(len(path.parts), 0, -1))
        return next((self._by_path[parts] for parts in above if parts in self._by_path), Rule(Path("/"), "read"))

    def shows(self, path: Path) -> bool:
        return self.deciding(path).shows

    def uncover(self, paths: Iterable[Path]) -> None:
        """Let the command read whichever of these it could not see."""
        for path in sorted(paths):
            if not self.shows(path):
                self.add(Rule(path, "read"))

    def cover(self, rules: Iterable[Rule]) -> None:
        """Hide or replace whichever of these the command could see."""
        self.add(*(rule for rule in rules if self.shows(rule.path)))

    def from_the_top(self) -> list[Rule]:
        return [self._by_path[parts] for parts in sorted(self._by_path, key=len)]


@dataclass(frozen=True)
class Policy:
    """`scratch` is a folder for the back end's own files, which the command cannot write.

    A back end that sees each write creates the file `journal`, and lists there the paths that the command may change.
    """

    rules: Rules
    cwd: Path
    env: Mapping[str, str]
    network: bool
    scratch: Path
    journal: Path | None = None


class Launch(NamedTuple):
    """With `ends_itself`, all its processes end with the command or with its standard input, so none needs watching."""

    words: Sequence[str]
    env: Mapping[str, str]
    ends_itself: bool = False


class Backend(Protocol):
    """`overlays` says whether a policy may have such rules, and `mounts` whether a `source` appears at its path."""

    @property
    def name(self) -> str: ...
    @property
    def overlays(self) -> bool: ...
    @property
    def mounts(self) -> bool: ...

    def launch(self, words: Sequence[str], policy: Policy) -> Launch:
        """How to start `words` under `policy`. The process is started in `policy.cwd`."""
        ...


def without_mounts(policy: Policy) -> Policy:
    """Restate a policy for a back end that cannot mount: what it replaces is hidden, and links lead to the stand-in.
    The result has only real paths, and no rule of it has a source.

    Under Landlock and Seatbelt, `/tmp` is closed, and `HOME` and `TMPDIR` lead to private folders, so Java needs
    `-Duser.home="$HOME" -Djava.io.tmpdir="$TMPDIR"`. Package caches start empty, and a hidden file's size and dates are
    visible. With the network off, a command cannot reach even a server that it started.
    """
    git = replaced_in_git(policy.rules)
    # The index holds only names and ids, so the real one will do.
    plain = {rule.path: Rule(rule.path, "read" if rule.path.name == "index" else "hidden") for rule in git}
    given = Rules(plain.get(rule.path, rule) for rule in policy.rules.from_the_top())
    places = _Places(given, policy.scratch / "views")
    for rule in given.from_the_top():
        above = given.deciding(rule.path.parent)
        if above.source and above.right == "write" and rule.right != "hidden" and above.path != rule.path:
            _link(above.source, rule.path.relative_to(above.path), places.of(rule.path))
    env = dict(policy.env)
    for name, value in policy.env.items():
        if value.startswith("/") and name not in _NOT_REPOINTED and not places.is_plain(Path(value)):
            env[name] = str(places.of(Path(value)))
    # Git looks there too, once it cannot read its own.
    if objects := [json.dumps(str(rule.source), ensure_ascii=False) for rule in git if rule.path.name == "objects"]:
        env["GIT_ALTERNATE_OBJECT_DIRECTORIES"] = os.pathsep.join(objects)
    rules = _on_real_paths(given, places.views)
    rules.add(*(Rule(_real(rule.source), "read") for rule in git if rule.source))
    return replace(policy, rules=rules, env=env)


def replaced_in_git(rules: Rules) -> list[Rule]:
    """Git finds these by the project's path, where no link can be put."""
    replaced = (rule for rule in rules.from_the_top() if rule.source and rule.right == "read")
    return [rule for rule in replaced if (rule.path.parent / "HEAD").exists()]


def _on_real_paths(given: Rules, views: Path) -> Rules:
    rules, linked = Rules([Rule(_real(views), "read")]), []
    for rule in given.from_the_top():
        real = Rule(_real(rule.path), "hidden" if rule.source else rule.right)
        if real.right == "read" and real.path != rule.path:
            linked.append(real.path)
        else:
            rules.add(real)
    rules.add(*(Rule(_real(rule.source), rule.right) for rule in given.from_the_top() if rule.source))
    rules.uncover(path for path in linked if rules.deciding(path).path != path)
    return rules


class _Places:
    """Where a command finds what the rules put at a path."""

    def __init__(self, rules: Rules, views: Path) -> None:
        self._rules, self.views = rules, views
        self._replaced = [rule.path for rule in rules.from_the_top() if rule.source]
        self._above = {folder for path in self._replaced for folder in path.parents}

    def is_plain(self, path: Path) -> bool:
        rule = self._rules.deciding(path)
        return not rule.source and not (rule.right == "read" and path in self._above and path != path.parent)

    def of(self, path: Path) -> Path:
        rule = self._rules.deciding(path)
        if rule.source:
            return rule.source / path.relative_to(rule.path)
        return path if self.is_plain(path) else self._view(path)

    def _view(self, folder: Path) -> Path:
        """A folder of links, for one such as CARGO_HOME that is shown but for the caches in it."""
        view = self.views / hashlib.sha256(os.fsencode(folder)).hexdigest()[:16]
        view.mkdir(parents=True, exist_ok=True)
        with suppress(OSError):
            for entry in folder.iterdir():
                if self._rules.deciding(entry).right != "hidden":
                    _link(view, Path(entry.name), self.of(entry))
        return view


def _link(folder: Path, name: Path, target: Path) -> None:
    """Commands write in `folder`, so no link in it is followed, and what they put in the way stays."""
    with suppress(OSError), ExitStack() as stack:
        stack.callback(os.close, parent := os.open(folder, _FOLDER))
        for part in name.parent.parts:
            with suppress(FileExistsError):
                os.mkdir(part, dir_fd=parent)
            stack.callback(os.close, parent := os.open(part, _FOLDER, dir_fd=parent))
        with suppress(FileNotFoundError):
            if os.readlink(name.name, dir_fd=parent) == str(target):
                return
            os.unlink(name.name, dir_fd=parent)
        os.symlink(target, name.name, dir_fd=parent)


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))
