"""What one agent may call, read and write: its mode, narrowed by the project and opened by its stage or skill.

No mode can write decision records, the running plan, hidden paths or anything outside the project, even through a
symlink. What a mode says of `AGENTS.md` holds for every agent's rule files.
"""

import copy
import posixpath
import re
from collections.abc import Iterable, Mapping

from msgspec.structs import replace

from groundwire.base.dotenv import TEMPLATE_ENDINGS
from groundwire.base.errors import Refusal
from groundwire.base.globs import Globs, literal
from groundwire.base.rule_files import is_rule_path
from groundwire.base.state import STATE_FOLDER
from groundwire.modes.mode import PROJECT_MODES, Mode

SECRET_FILES = (
    *(".env", ".env.*", ".env-*", ".env_*", ".envrc", "*.env", "!.env/"),
    *(f"!{start}*{ending}" for start in (".env", "*.env") for ending in TEMPLATE_ENDINGS),
    *("!example.env", "!sample.env"),
    *("*.pem", "*.key", "*.p12", "*.pfx", "*.jks", "*.keystore", "*.ppk", "*.tfstate", "*.tfstate.backup"),
    *("id_rsa", "id_dsa", "id_ecdsa", "id_ed25519", ".netrc", ".pgpass", ".pypirc", ".git-credentials"),
    *(name + backup for name in ("*.env", ".envrc", "*.pem", "*.key") for backup in ("~", ".bak", ".old")),
    *(".ssh/", ".aws/", ".gnupg/"),
)

# No mode opens these, and no grant. Each comes with what to do instead.
_NEVER_WRITTEN = {
    ".git": "is git's own state. Groundwire makes the commits",
    STATE_FOLDER: "is Groundwire's own state",
    "/groundwire.toml": "holds the settings, which only a person changes",
    "/.memory": "is memory, which changes only through the write gate. Put what you learnt in your result",
    f"/{PROJECT_MODES}": "defines a mode, which only a person changes",
    "/.agents/skills": "defines a skill, which only a person changes",
}
_NEVER_WRITTEN_GLOBS = [(Globs([glob], ignore_case=True), why) for glob, why in _NEVER_WRITTEN.items()]
# What a mode says of this file holds for all files of rules.
STANDS_FOR_RULES = "AGENTS.md"
_READABLE_STATE = (".txt", ".log", ".md", ".xml", ".patch", ".diff")
_PRIVATE_STATE = r"holdout|transcript|(?:^|/)(?:checkpoints?|journal|cache|undone|kept|layers)(?:/|$)"


class Permissions:
    """Paths are relative to the project, with symlinks resolved. What forbids ignores case; what allows does not.

    `protected` is never lifted. `hidden` can be neither read nor written. `granted` opens only what the mode lists as
    grantable.
    """

    def __init__(
        self, mode: Mode, *, protected: Iterable[str] = (), hidden: Iterable[str] = (), granted: Iterable[str] = ()
    ) -> None:
        self.mode = mode
        self.protected, self.hidden, self.granted = tuple(protected), tuple(hidden), tuple(granted)
        self._records = Globs(map(_from_root, self.protected), ignore_case=True)
        self._hidden = Globs(SECRET_FILES + self.hidden, ignore_case=True)
        self._granted = Globs(self.granted)
        self._grantable = Globs(mode.grantable)
        self._writable = Globs(mode.writable)
        self._protected = Globs(mode.protected, ignore_case=True)
        self.links: dict[str, str] = {}

    def with_links(self, links: Mapping[str, str]) -> "Permissions":
        """A copy that knows which of `protected_roots` are symlinks, as {target: link}, and guards their targets."""
        aware = copy.copy(self)
        aware.links = self.links | dict(links)
        return aware

    def hiding(self, globs: Iterable[str]) -> "Permissions":
        narrower = copy.copy(self)
        narrower.hidden = (*self.hidden, *globs)
        narrower._hidden = Globs(SECRET_FILES + narrower.hidden, ignore_case=True)
        return narrower

    @property
    def protected_roots(self) -> list[str]:
        """The files and folders that a protecting rule names outright, but for git's and Groundwire's state."""
        globs = (*_NEVER_WRITTEN, *self._records.patterns, *self.mode.protected, *self.hidden)
        anchored = [glob.removesuffix("/**").rstrip("/") for glob in globs if "/" in glob.rstrip("/")]
        named = {posixpath.normpath(glob.lstrip("/")) for glob in anchored if not re.search(r"^!|[*?\\]", glob)}
        return sorted(path for path in named.union(self.links) if path != "." and _is_inside(path))

    def is_sealed(self, root: str) -> bool:
        """Whether nothing under one of `protected_roots` may be written."""
        has_exceptions = any(glob.startswith("!") for glob in self.mode.protected + self._records.patterns)
        name = self._other_name(root) or root
        if any(globs.matches(f"{name}/") for globs, _ in _NEVER_WRITTEN_GLOBS):
            return True
        may_be_opened = self._granted and any(
            _may_overlap(glob, name) for glob in self.mode.grantable if not glob.startswith("!")
        )
        return not has_exceptions and (self._records.matches(f"{name}/") or not may_be_opened)

    def check_tool(self, name: str) -> None:
        if name not in self.mode.tools:
            raise Refusal(f"{name} is not available in {self.mode.name} mode.")

    def check_read(self, path: str) -> None:
        if why := self._why_unreadable(posixpath.normpath(path) + _slash(path)):
            raise Refusal(f"{path} cannot be read: it {why}.")

    def check_write(self, path: str) -> None:
        if why := self._why_unwritable(path):
            raise Refusal(f"{path} cannot be changed: it {why}.")

    def may_read(self, path: str) -> bool:
        return self._why_unreadable(posixpath.normpath(path) + _slash(path)) is None

    def may_write(self, path: str) -> bool:
        return self._why_unwritable(path) is None

    def _why_unreadable(self, path: str) -> str | None:
        parts = path.casefold().split("/")
        if not _is_inside(path):
            return "is outside the project"
        if ".git" in parts:
            return "is git's own state"
        if STATE_FOLDER in parts and not self._is_artifact(parts):
            return "is Groundwire's own state. Only the reports and outputs that you were pointed to can be opened"
        if self._hidden.matches(path):
            return "is hidden, as secrets and held-out tests are. Work without it"
        return None

    def _is_artifact(self, parts: list[str]) -> bool:
        """The state folder also holds copies of the project, in which hidden paths stay hidden."""
        inside = parts[parts.index(STATE_FOLDER) + 1 :]
        if not inside or not inside[-1].endswith(_READABLE_STATE) or re.search(_PRIVATE_STATE, "/".join(inside)):
            return False
        return not any(self._hidden.matches("/".join(inside[start:])) for start in range(len(inside)))

    def _why_unwritable(self, path: str) -> str | None:
        path = posixpath.normpath(path) + _slash(path)
        if other := self._other_name(path):
            return self._why_closed(other) or self._why_reserved(path)
        return self._why_closed(path)

    def _why_closed(self, path: str) -> str | None:
        if why := self._why_reserved(path):
            return why
        names = (path, STANDS_FOR_RULES) if is_rule_path(path) else (path,)
        is_grantable = any(map(self._grantable.matches, names))
        if is_grantable and self._granted.matches(path):
            return None
        if self._writable.matches(path) and not any(map(self._protected.matches, names)):
            return None
        if is_grantable and self.mode.writable:
            return (
                f"is protected in {self.mode.name} mode. If it has to change, stop and say so: "
                f"a person can add `specs may change: {path}` to the stage"
            )
        return f"is not open to this task in {self.mode.name} mode"

    def _why_reserved(self, path: str) -> str | None:
        """What holds in every mode."""
        if self._records.matches(path):
            return "is a decision record, the running plan or a trusted script. If it is wrong, say so in your result"
        return next((why for globs, why in _NEVER_WRITTEN_GLOBS if globs.matches(path)), self._why_unreadable(path))

    def _other_name(self, path: str) -> str | None:
        for target, link in self.links.items():
            if f"{path}/".startswith(f"{target}/"):
                return link + path.removeprefix(target)
        return None


def guarding_rules(mode: Mode, paths: Iterable[str]) -> Mode:
    """`mode`, with `paths` treated as files of rules are."""
    globs = tuple(map(literal, paths))

    def extended(own: tuple[str, ...]) -> tuple[str, ...]:
        return own + globs if Globs(own).matches(STANDS_FOR_RULES) else own

    return replace(mode, protected=extended(mode.protected), grantable=extended(mode.grantable)) if globs else mode


def _from_root(glob: str) -> str:
    """A plain name means that file or folder at the root, not every one so named."""
    return glob if re.search(r"^[!/]|^\./|[*?]", glob) else f"/{glob}"


def _may_overlap(glob: str, root: str) -> bool:
    start = re.split(r"[*?\[]", glob.lstrip("/"))[0] if "/" in glob.rstrip("/") else ""
    return start.startswith(root) or f"{root}/".startswith(start)


def _is_inside(path: str) -> bool:
    return not f"{path}/".startswith(("/", "../"))


def _slash(path: str) -> str:
    return "/" if path.endswith("/") else ""
