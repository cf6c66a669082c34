"""The project's standing rules, and those that it keeps for other agents. Each reaches a model word for word."""

import os
import posixpath
import re
from collections.abc import Container, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from groundwire.base.errors import UsageError
from groundwire.base.rule_files import AGENT_FILES, Loaded, governed_folder, is_rule_path
from groundwire.base.rule_files import RULES_FILE as RULES_FILE
from groundwire.skills.rule_reader import Rule, RuleReader, digest_of
from groundwire.skills.rule_reader import RuleFile as RuleFile

STANDING_BYTES = 40_000
"""Bytes of rules for the whole project, besides `specs/RULES.md` and the first file such as `AGENTS.md`. A rule that
does not fit is only named."""
SCOPED_BYTES = 16_000
"""Bytes of rules for particular files that are sent at a time."""
LONG_BYTES = 2_000
"""Bytes of a rule for particular files, above which a hook sends only the most relevant sentences."""
MAX_DESCRIPTION = 200

_LIST_BYTES = 4_000
_LEFT_OUT = "These rules apply too, and did not fit. Read those that bear on your work:"
_FOR_THE_FILES = "The project has these rules for the files at hand. Any change to those files keeps to them."
_ON_REQUEST = "Read one of these rules when its subject comes up:"


class Fitted(NamedTuple):
    """`text` holds the rules in `sent`, and only names the others."""

    text: str
    sent: list[RuleFile]


class Inventory(NamedTuple):
    """`reached` are the files that an import or a symlink makes rules of."""

    rules: list[Rule]
    reached: list[str]
    problems: list[str]


def rules_path(root: Path) -> Path | None:
    return root / path if (path := RuleReader(root).find(RULES_FILE)) else None


def read_rules(root: Path, *, hidden: Sequence[str] = (), loaded: Loaded | None = None, room: int = 0) -> str:
    """The rules that always apply, read from disk now, but for those that a host has `loaded`. Empty if there are none.

    `specs/RULES.md` and the first agents' file come whole, or raise `UsageError`. The others come as far as they fit.
    """
    reader = RuleReader(root, hidden)
    rules = reader.rules_in("")
    main = [path for path in (reader.find(RULES_FILE), next(filter(None, map(reader.find, AGENT_FILES)), "")) if path]
    if cause := next((reader.problems[path] for path in main if path in reader.problems), None):
        raise UsageError(cause)
    standing = [rule for rule in rules if rule.header.when == "always"]
    files = _once(_files(reader, standing), _digests_loaded(reader, standing, loaded))
    first = [_tagged(file) for file in files if file.path in main]
    offers = list({rule.header.body: _offer(rule) for rule in rules if rule.header.when == "on request"}.values())
    offered = _listed(_ON_REQUEST, offers, min(_LIST_BYTES, (room or STANDING_BYTES) // 4))
    spare = room - _size("\n\n".join([*first, offered, ""])) if room else STANDING_BYTES
    rest = fit_rules([file for file in files if file.path not in main], max(spare, room // 8)).text
    return "\n\n".join(filter(None, [*first, rest, offered]))


def scoped_rules(
    root: Path, paths: Iterable[str], *, hidden: Sequence[str] = (), loaded: Loaded | None = None
) -> list[RuleFile]:
    """The rules for some files, the nearest first, without those that always apply or that a host has `loaded`."""
    reader = RuleReader(root, hidden)
    inside = (posixpath.normpath(path.removeprefix(f"{root}/")) for path in paths)
    wanted = [path for path in inside if not f"{path}/".startswith(("/", "../"))]
    if not wanted:
        return []
    folders = {path.rsplit("/", up)[0] for path in wanted for up in range(path.count("/") + 1)} - {"."}
    nested = [rule for folder in sorted(folders, key=lambda f: (-f.count("/"), f)) for rule in reader.rules_in(folder)]
    at_root = reader.rules_in("")
    narrow = [*nested, *(rule for rule in at_root if rule.header.when == "by path")]
    if not (found := [rule for rule in narrow if any(map(rule.covers, wanted))]):
        return []
    standing = [rule for rule in at_root if rule.header.when == "always"]
    known = {file.digest for file in _files(reader, standing)} | _digests_loaded(reader, found, loaded)
    return [file for file in _once(_files(reader, found), known) if file.path not in wanted]


def tell_once(rules: Sequence[RuleFile], told: Container[str], room: int | None = None) -> tuple[str, set[str]]:
    """The text of the rules that a context lacks, and the marks to add to `told` once it is sent.

    A rule that does not fit is named once and stays untold, so it comes with a later file if it can.
    """
    if not (new := [rule for rule in rules if rule.digest not in told]):
        return "", set()
    if room is None:  # With no host's cap to keep to, the nearest rule comes even if it is long.
        room = min(max(SCOPED_BYTES, _size(new[0].text) + 2 * _LIST_BYTES), STANDING_BYTES)
    fitted = fit_rules(new, room - _size(_FOR_THE_FILES) - 2)
    marks = {rule.digest if rule in fitted.sent else rule.named for rule in new}
    if not fitted.text or all(mark in told for mark in marks):
        return "", set()
    return f"{_FOR_THE_FILES}\n\n{fitted.text}", marks


def tell_nearest(
    rules: Sequence[RuleFile], told: Container[str], room: int, matter: str, *, again: bool = True
) -> tuple[str, set[str]]:
    """As `tell_once`, but the long files give only the clauses that are nearest to `matter`, and their names.

    Without `again`, a long file that was named before is not cut anew, which spares a hook the time.
    """
    text, marks = tell_once([rule for rule in rules if _size(rule.text) <= LONG_BYTES], told, room)
    long = [rule for rule in rules if _size(rule.text) > LONG_BYTES and (again or rule.named not in told)]
    if not long:
        return text, marks
    from groundwire.skills.rule_excerpts import excerpts

    opening = text or _FOR_THE_FILES
    parts, more = excerpts(long, told, room - _size(opening), matter)
    return ("\n\n".join([opening, *parts]) if parts else text), marks | more


def fit_rules(rules: Sequence[RuleFile], room: int = SCOPED_BYTES) -> Fitted:
    """Whole files within `room` bytes. Half a rule could say the opposite of the whole."""
    if _size(text := "\n\n".join(map(_tagged, rules))) <= room:
        return Fitted(text, list(rules))
    spare = room - min(_LIST_BYTES, room // 4)
    sent, left_out = [], []
    for rule in rules:
        if (size := _size(_tagged(rule)) + 2) <= spare:
            sent.append(rule)
            spare -= size
        else:
            left_out.append(rule.path)
    names = _listed(_LEFT_OUT, left_out, spare + min(_LIST_BYTES, room // 4))
    return Fitted("\n\n".join(filter(None, [*map(_tagged, sent), names])), sent)


def inventory(root: Path, *, hidden: Sequence[str] = ()) -> Inventory:
    """Every file of rules. Outside a repository, only those of the root."""
    from groundwire.base.git import Git

    listing = Git(root).attempt("ls-files", "-z", "--cached", "--others", "--exclude-standard").stdout
    reader, paths = RuleReader(root, hidden), os.fsdecode(listing).split("\0")
    folders = {"", *(governed_folder(path) for path in paths if is_rule_path(path))}
    rules = list({rule.path: rule for f in sorted(folders, reverse=True) for rule in reader.rules_in(f)}.values())
    for rule in rules:
        reader.files_of(rule)
    reached = sorted(path for path in reader.reached if not is_rule_path(path))
    return Inventory(sorted(rules), reached, list(reader.problems.values()))


def _files(reader: RuleReader, rules: Iterable[Rule]) -> list[RuleFile]:
    files = []
    for rule in rules:
        if rule.header.when == "on request":
            text = f"{_ON_REQUEST}\n- {_offer(rule)}"
            files.append(RuleFile(rule.path, text, digest_of(text)))
        else:
            files += reader.files_of(rule)
    return files


def _digests_loaded(reader: RuleReader, rules: Iterable[Rule], loaded: Loaded | None) -> set[str]:
    if loaded is None:
        return set()
    own = [rule for rule in rules if re.fullmatch(loaded.paths, rule.path)]
    if loaded.follows_imports:
        return {file.digest for file in _files(reader, own)}
    return {digest_of(rule.header.body) for rule in own}


def _once(files: Iterable[RuleFile], known: set[str]) -> list[RuleFile]:
    first: dict[str, RuleFile] = {}
    for file in files:
        first.setdefault(file.digest, file)
    return [file for digest, file in first.items() if digest not in known]


def _offer(rule: Rule) -> str:
    return f"{rule.path}: {rule.header.description[:MAX_DESCRIPTION]}"


def _listed(heading: str, entries: Sequence[str], room: int) -> str:
    """As many entries as fit in `room` bytes, and a count of the others."""
    lines = [heading]
    room -= _size(heading) + len("\n- and 10000 more")
    if not entries or room < 0:
        return ""
    for shown, entry in enumerate(entries):
        if (room := room - _size(entry) - 3) < 0:
            return "\n".join([*lines, f"- and {len(entries) - shown} more"])
        lines.append(f"- {entry}")
    return "\n".join(lines)


def _tagged(file: RuleFile) -> str:
    return f'<rules file="{file.path}">\n{file.text}\n</rules>'


def _size(text: str) -> int:
    return len(text.encode(errors="replace"))
