"""What the person has consented to for one repository. The record is kept outside it, so no clone brings one.

Consent holds for one repository and its worktrees, and a new or changed value needs it again. If a value names a script
or a link in the project, its content or target is part of the consent, even in your own file. The record is under
`$XDG_STATE_HOME/groundwire/trust/`.
"""

import os
from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path

import msgspec

from groundwire.base.errors import GroundwireError, UsageError
from groundwire.base.state import user_folder
from groundwire.base.textfile import write_atomically
from groundwire.settings.file import SETTINGS_FILE, Settings, personal_path, personal_settings
from groundwire.settings.pins import Pin, pins_of
from groundwire.settings.rights import Right, rights_of

TRUST_VARIABLE = "GROUNDWIRE_TRUST"

Asked = Mapping[Right, frozenset[Pin]]


class _Grant(msgspec.Struct, frozen=True):
    right: Right
    pins: frozenset[Pin]


class _Record(msgspec.Struct):
    """Grants are listed by the work tree in which they were given, and hold in all of them."""

    version: int = 1
    grants: dict[str, list[_Grant]] = {}


class ConsentNeeded(UsageError):
    def __init__(self, consent: "Consent", lacking: Asked) -> None:
        self.consent, self.lacking = consent, lacking
        super().__init__(
            f"{consent.describe(lacking)}\nThey lack your consent. Read them, then run `groundwire trust` in "
            f"{consent.root}. In CI, set {TRUST_VARIABLE}=1."
        )


def trusts_all() -> bool:
    return os.environ.get(TRUST_VARIABLE) == "1"


class Consent:
    """Settings with no widening value cost no look at git or at the record."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.personal = personal_settings()
        self._own = rights_of(self.personal, self.personal)

    def asked(self, settings: Settings) -> Asked:
        """The rights that need consent. One from the person's own file does if the project's files give it meaning."""
        pinned = {right: self.pins(right) for right in rights_of(settings, self.personal)}
        return {right: pins for right, pins in pinned.items() if pins or right not in self._own}

    def pins(self, right: Right) -> frozenset[Pin]:
        return pins_of(right, self.root, self._git_folder.parent if self._git_folder else self.root)

    def unrecorded(self, asked: Asked) -> Asked:
        grants = [grant for given in self._read().grants.values() for grant in given] if asked else []
        return {
            right: pins
            for right, pins in asked.items()
            if not any(grant.right == right and pins <= grant.pins for grant in grants)
        }

    def grant(self, asked: Asked, *, only: bool = False) -> None:
        """With `only`, whatever else was granted in this work tree is taken back."""
        from filelock import FileLock

        if (mark := self._mark) and not mark.exists():
            write_atomically(mark, os.urandom(16).hex().encode())
        path, tree = self._path(), ascii(str(self.root))
        path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        with FileLock(path.with_suffix(".lock")):
            record = self._read()
            kept = [] if only else [grant for grant in record.grants.get(tree, []) if grant.right not in asked]
            record.grants[tree] = [*kept, *(_Grant(right, pins) for right, pins in asked.items())]
            write_atomically(path, msgspec.json.format(msgspec.json.encode(record)))

    def revoke(self) -> None:
        self._path().unlink(missing_ok=True)

    def describe(self, asked: Asked) -> str:
        lines = [f"These settings of {SETTINGS_FILE} widen what the project may do on this machine:"]
        for right, pins in asked.items():
            remarks = [*_named(pins), *([f"set in {personal_path()}"] if right in self._own else [])]
            value = msgspec.json.encode(right.value).decode()
            lines.append(f"  {right.key}: {value}" + (f" ({'; '.join(remarks)})" if remarks else ""))
        return "\n".join(lines)

    @cached_property
    def _git_folder(self) -> Path | None:
        from groundwire.base.git import Git

        try:
            return Git(self.root).location("--git-common-dir")
        except GroundwireError:
            return None

    @property
    def _mark(self) -> Path | None:
        """A random name, which tells this repository from a later clone at the same path."""
        return self._git_folder / "groundwire" / "repository-id" if self._git_folder else None

    def _path(self) -> Path:
        import hashlib

        mark = self._mark.read_bytes() if self._mark and self._mark.exists() else b""
        name = hashlib.sha256(os.fsencode(self._git_folder or self.root) + b"\0" + mark).hexdigest()
        return user_folder("XDG_STATE_HOME", ".local/state") / "trust" / f"{name}.json"

    def _read(self) -> _Record:
        """A record that cannot be read grants nothing, so the person is asked again."""
        try:
            return msgspec.json.decode(self._path().read_bytes(), type=_Record)
        except (OSError, msgspec.DecodeError):
            return _Record()


def _named(pins: Iterable[Pin]) -> list[str]:
    return [
        f"{path!r} is {state}" if state.startswith("a link") else f"with {path!r} as it is now"
        for path, state in sorted(pins)
    ]
