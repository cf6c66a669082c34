"""Try a check before it is stored: on examples, on the tree as it is, and on recent commits. No command is run."""

import re
from collections.abc import Iterator
from functools import cached_property, lru_cache, partial

from msgspec import Struct

from groundwire.base.display import one_line
from groundwire.base.errors import GroundwireError, UsageError
from groundwire.base.snapshots import Change, changes
from groundwire.memory.notes.note import Check
from groundwire.orchestrator.gating.invariants import as_invariant, require_files
from groundwire.orchestrator.project import Project
from groundwire.orchestrator.reflection.findings import matches_in_tree
from groundwire.orchestrator.reflection.reader import text_of, visible_files
from groundwire.verdicts.comparison.forbidden import Forbidden, Overdue, brought_in, can_read, covered
from groundwire.verdicts.comparison.misspelt import why_misspelt
from groundwire.verdicts.evidence import Invariant
from groundwire.verdicts.languages.modules import LIBRARY
from groundwire.verdicts.languages.patterns import words_of
from groundwire.verdicts.languages.syntax import is_code
from groundwire.verdicts.trees import Tree

RECENT_COMMITS = 50
_SHOWN = 5


class Caught(Struct, frozen=True):
    """A commit that the check would have stopped, with the first place as `path:line`."""

    commit: str
    subject: str
    place: str


class Trial(Struct, frozen=True):
    """`places` holds the first few of `matches` in the `files` that the check reads. `commits` were replayed.

    `unknown` is a word of the check that no file of the project has in its code or its path, as a misspelt one would.
    """

    files: int = 0
    matches: int = 0
    places: tuple[str, ...] = ()
    commits: int = 0
    caught: tuple[Caught, ...] = ()
    unknown: str = ""


class Trials:
    """Hidden files and those with secrets are not read, since a model may see what is found."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self.paths = visible_files(project)
        self._known = set(self.paths)
        self._tree = lru_cache(maxsize=2)(lambda commit: Tree(project.git, commit))

    def run(self, check: Check) -> Trial:
        """Raises `UsageError` if the check could not work."""
        if check.run:
            return Trial()
        require_files(check, self._known)
        invariant, project = as_invariant("", "", check), self._project
        if cause := why_misspelt(invariant, self._known):
            raise UsageError(cause)
        try:
            found = matches_in_tree([invariant], self.paths, partial(text_of, project.root), project.mask)
            caught = tuple(self._caught(invariant))
        except Overdue:
            raise _too_slow(check) from None
        files = sum(can_read(invariant, path) for path in covered(invariant, self.paths))
        matches, places = (found[0].count, found[0].places) if found else (0, ())
        unknown = "" if matches or caught or check.forbid else self._unknown_word(check.text.removeprefix(LIBRARY))
        return Trial(files, matches, places, len(self._history), caught, unknown)

    def _unknown_word(self, text: str) -> str:
        words = set(words_of(text)).difference(*(re.findall(r"\w+", path) for path in self.paths))
        for path in filter(is_code, self.paths):
            if not words:
                break
            code = text_of(self._project.root, path)
            words = {word for word in words if word not in code}
        return min(words, default="")

    def fires(self, check: Check, path: str, text: str) -> bool:
        """Whether the gate would stop a new file with this text. Raises `UsageError` if the check cannot tell."""
        invariant = as_invariant("", "", check)
        if not (covered(invariant, [path]) and can_read(invariant, path)):
            raise UsageError(f"the check does not read {path}, so the examples show nothing.")
        try:
            return bool(Forbidden(invariant, self._known, partial(text_of, self._project.root)).starts(text, path))
        except Overdue:
            raise _too_slow(check) from None

    @cached_property
    def _history(self) -> list[tuple[str, str, str, list[Change]]]:
        """Each recent commit that has one parent, with that parent, its subject and its changes."""
        try:
            git = self._project.git
            options = (f"-{RECENT_COMMITS}", "--no-merges", "--min-parents=1", "--no-show-signature")
            lines = git.paths("log", "-z", *options, "--format=%H %P %s")
        except GroundwireError:  # There is no repository, or no commit yet.
            return []
        commits = (line.split(" ", 2) for line in lines)
        return [(commit, parent, subject, changes(git, parent, commit)) for commit, parent, subject in commits]

    def _caught(self, check: Invariant) -> Iterator[Caught]:
        for commit, parent, subject, changed in self._history:
            paths = {path for change in changed for path in change.paths}
            if not any(can_read(check, path) for path in covered(check, paths)):
                continue
            renames = {change.old_path: change.path for change in changed if change.old_path}
            tree, base = self._tree(commit), self._tree(parent)
            found = brought_in(check, base, tree, paths, renames)
            if first := next((each for each in found if can_read(check, each.path)), None):
                yield Caught(commit[:7], one_line(self._project.mask(subject)), f"{first.path}:{first.line}")


def _too_slow(check: Check) -> UsageError:
    return UsageError(f"`{check.text}` ran out of time. Simplify it, or narrow its `in`.")


def describe_trial(check: Check, trial: Trial) -> str:
    if check.run:
        return "  It was not run here. The gate runs it in the sandbox, on a copy of the project."
    lines = [f"  Files that it reads: {trial.files}. Matches in them today: {trial.matches}."]
    lines += (f"    {place}" for place in trial.places)
    if trial.matches:
        lines.append("  Those stay allowed: the gate stops only new ones.")
    if trial.unknown:
        lines.append(f"  No code here has the word `{trial.unknown}`. If you expected some, check the spelling.")
    if trial.commits:
        lines.append(f"  Recent commits that it would have stopped: {len(trial.caught)} of {trial.commits}.")
        lines += (f"    {each.commit} {each.subject} ({each.place})" for each in trial.caught[:_SHOWN])
    return "\n".join(lines)
