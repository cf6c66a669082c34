"""Run the repository's hooks as git would, but in the sandbox, and keep only the writes that the mode permits."""

import os
import re
import shlex
import tomllib
from collections.abc import Callable, Collection, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from groundwire.base.display import in_short
from groundwire.base.errors import Blocked
from groundwire.base.git import Git
from groundwire.base.snapshots import with_private_index
from groundwire.base.textfile import write_atomically
from groundwire.modes.channel import Channel
from groundwire.modes.permissions import Permissions
from groundwire.skills.workspace.auditing.audit import Audit
from groundwire.skills.workspace.commands import CommandResult, CommandRunner
from groundwire.skills.workspace.git_view import INDEX, GitView, git_view, stage_in, staged
from groundwire.skills.workspace.guard import Guard, Settled
from groundwire.skills.workspace.paths import following_links
from groundwire.skills.workspace.sandbox.machine import TEMPORARY_FOLDERS, home_folders, named_programs
from groundwire.skills.workspace.writes.authorship import Authorship, fingerprint
from groundwire.skills.workspace.writes.kept import SUFFIX
from groundwire.skills.workspace.writes.overlay import Overlay

_MAX_SCRIPT_BYTES = 100_000
HOOK_SECONDS = 900
"""Time for a git hook that a run calls."""
# Lets a push past the gate that `install` adds to the pre-push hook. What a run pushes has been gated.
SKIP_VARIABLE = "GROUNDWIRE_SKIP_GATE"
_BEFORE_COMMIT = ("pre-commit", "prepare-commit-msg", "commit-msg")
_MESSAGE = "COMMIT_EDITMSG"
_MAX_OUTPUT_CHARACTERS = 12_000
_MAX_NAMED_PATHS = 12


class Hook(NamedTuple):
    """`command` is for a shell, and takes the hook's arguments after it."""

    command: str
    needs: tuple[Path, ...]


class InstalledHooks:
    def __init__(self, git: Git) -> None:
        self._git = git
        self._settings = dict(git.settings(r"^(core\.hookspath|hook\..*)$"))
        self._common = git.location("--git-common-dir")
        self.folder = self._common / "hooks"
        if "core.hookspath" in self._settings:
            [named] = git.as_configured("config", "-z", "--type=path", "--get", "core.hooksPath")
            self.folder = Path(os.path.normpath(git.root / (named or os.devnull)))

    def of(self, event: str) -> list[Hook]:
        """In git's order: those of its settings, then the file."""
        file = self.folder / event
        has_file = os.access(file, os.X_OK) and file.is_file()
        return [*self._configured(event), *([self._from_file(file)] if has_file else [])]

    def _configured(self, event: str) -> list[Hook]:
        """Git says which of them count. One that is too old to know of such hooks lists none."""
        if not any(key.endswith(".command") for key in self._settings):
            return []
        names = self._git.as_configured("hook", "list", "-z", event)
        commands = filter(None, (self._settings.get(f"hook.{name}.command") for name in names))
        return [
            Hook(shlex.join(["/bin/sh", "-c", f'{command} "$@"', command]), self._program_of(command))
            for command in commands
        ]

    def _program_of(self, command: str) -> tuple[Path, ...]:
        program = self._git.root / os.path.expanduser(command.partition(" ")[0])  # noqa: PTH111
        return (program,) if os.access(program, os.X_OK) and self._is_covered(program) and program.is_file() else ()

    def _from_file(self, file: Path) -> Hook:
        if not self._is_persons(file):
            return Hook(shlex.quote(str(file)), ())
        folder, homes = self.folder.resolve(), home_folders(os.environ)
        file = folder / file.name
        script = Path(os.path.normpath(folder / file.readlink())) if file.is_symlink() else file
        holds_more = any(place.is_relative_to(folder) for place in (*homes, self._git.root, self._common))
        needs = [file if holds_more else folder]
        if self._is_persons(script):
            with script.open("rb") as stream:  # A hook manager writes the path of its own Python there.
                needs += [
                    script,
                    *named_programs(os.fsdecode(stream.read(_MAX_SCRIPT_BYTES)).replace("\0", " "), folder, homes),
                ]
        return Hook(shlex.quote(str(file)), tuple(filter(self._is_covered, needs)))

    def _is_covered(self, path: Path) -> bool:
        """Whether it lies where the sandbox shows nothing unasked."""
        covered = (*home_folders(os.environ), *TEMPORARY_FOLDERS)
        in_repository = path.is_relative_to(self._git.root) or path.is_relative_to(self._common)
        return not in_repository and path not in covered and any(map(path.is_relative_to, covered))

    def _is_persons(self, path: Path) -> bool:
        """What a worker can write, a link above all, must not decide what the sandbox shows."""
        return path.is_relative_to(self._common) or not path.is_relative_to(self._git.root)


class Confinement(NamedTuple):
    """`person` is asked if there is no working sandbox."""

    runner: CommandRunner
    permissions: Permissions
    authorship: Authorship
    person: Channel | None = None


class Hooked(NamedTuple):
    """`edited` are the files of the commit that a hook changed, and those that it staged."""

    message: str = ""
    rejection: str = ""
    edited: tuple[str, ...] = ()
    message_rejected: bool = False


class CommitHooks:
    """`confine` is called only if there is a hook to run. A write that the mode forbids raises `Blocked`."""

    def __init__(self, git: Git, confine: Callable[[], Confinement]) -> None:
        self.git, self._confine = git, confine

    def has(self, *events: str) -> bool:
        return any(map(self._installed.of, events))

    def require_sandbox(self) -> None:
        if self.has(*_BEFORE_COMMIT, "post-commit"):
            self._confinement.runner.require_sandbox()

    def before_commit(self, index: Path, message: str) -> Hooked:
        self._require_consent(*_BEFORE_COMMIT, "post-commit")
        hooked = Hooked(message)
        for event in filter(self.has, _BEFORE_COMMIT):
            hooked = self._run_for_commit(event, index, hooked.message)
            if hooked.rejection or hooked.edited:
                return hooked._replace(message_rejected=event != "pre-commit" and not hooked.edited)
        return hooked

    def after_commit(self, index: Path, message: str) -> Hooked:
        return self._run_for_commit("post-commit", index, message) if self.has("post-commit") else Hooked()

    def before_push(self, remote: str, url: str, updates: str) -> str:
        """Why the push is rejected, or nothing. Git LFS is told to upload nothing, since it has no login here."""
        self._require_consent("pre-push")
        with git_view(self.git, self._confinement.runner) as view:
            env = {"GIT_LFS_SKIP_PUSH": "1", SKIP_VARIABLE: "1"}
            result, settled = self._run("pre-push", [remote, url], view, env, updates)
        self._take_reformatting(settled, {})
        return _rejection(result)

    @cached_property
    def _installed(self) -> InstalledHooks:
        return InstalledHooks(self.git)

    @cached_property
    def _confinement(self) -> Confinement:
        confinement = self._confine()
        return confinement._replace(permissions=following_links(confinement.runner.root, confinement.permissions))

    def _require_consent(self, *events: str) -> None:
        hooks = [hook for event in events for hook in self._installed.of(event)]
        if hooks and (obstacle := self._confinement.runner.obstacle):
            person, question = self._confinement.person, "Run git's hooks with no sandbox, and all your rights?"
            if not (person and person.approve(question, "\n".join(hook.command for hook in hooks))):
                raise obstacle

    def _run_for_commit(self, event: str, index: Path, message: str) -> Hooked:
        runner, entries = self._confinement.runner, staged(self.git, index)
        papers = self._papers(index, event)
        with git_view(self.git, runner) as view:
            stage_in(view, self.git, index, runner)
            (view.folder / _MESSAGE).write_bytes(self.git.output("stripspace", stdin=message.encode(errors="replace")))
            file = str(view.inside / _MESSAGE)
            arguments = {"prepare-commit-msg": [file, "message"], "commit-msg": [file]}.get(event, [])
            env = {"GIT_INDEX_FILE": str(view.inside / INDEX), "GIT_EDITOR": ":", **self._identity()}
            result, settled = self._run(event, arguments, view, env)
            after = staged(self.git, left) if (left := view.file(INDEX)) else entries
            if arguments:
                message = left.read_text(errors="replace").replace("\0", "") if (left := view.file(_MESSAGE)) else ""
        written = {*settled.changed, *self._take_reformatting(settled, papers)}
        restaged = {path for path, _ in entries.items() ^ after.items()} if event != "post-commit" else set()
        rejection = _rejection(result) or ("" if message.strip() else "A commit hook left the message empty.")
        return Hooked(message, rejection, tuple(sorted(written.intersection(entries) | restaged)))

    def _run(
        self, event: str, arguments: Sequence[str], view: GitView, env: dict[str, str], stdin: str = ""
    ) -> tuple[CommandResult, Settled]:
        runner, permissions, authorship, _ = self._confinement
        hooks, tools = self._installed.of(event), self.git.text("--exec-path")
        authorship.folder.mkdir(parents=True, exist_ok=True)
        denied = runner.hidden_paths if runner.sandboxed else list
        # Where a hook can reach git's own folder, it has the person's leave to, so that goes unwatched.
        guard: Guard = (
            Overlay(permissions, authorship, authorship.folder)
            if runner.overlays
            else Audit(permissions, authorship, authorship.folder, confined=True, denied=denied)
        )
        layer = guard.begin()
        try:
            result = runner.run(
                f"{view.set_up}\n{_script(hooks, arguments, stdin)}",
                seconds=HOOK_SECONDS,
                env={"GIT_PREFIX": "", "GIT_EXEC_PATH": tools, **view.env, **env},
                read_only=[path for hook in hooks for path in hook.needs],
                writable=[] if layer else [runner.root, view.folder],
                layer=layer,
                git_layer=view.layer,
            )
        finally:
            settled = guard.finish()
        if result.timed_out:
            raise Blocked(f"The {event} hook did not end in {HOOK_SECONDS} seconds. Its output:\n{_rejection(result)}")
        return result, settled

    def _identity(self) -> dict[str, str]:
        """Git exports the author. The committer's name may be in a file that the sandbox does not show."""
        env: dict[str, str] = {}
        for role in ("AUTHOR", "COMMITTER"):
            if found := re.fullmatch(r"(.*) <(.*)> (.*)", self.git.text("var", f"GIT_{role}_IDENT")):
                env |= {f"GIT_{role}_NAME": found[1], f"GIT_{role}_EMAIL": found[2], f"GIT_{role}_DATE": f"@{found[3]}"}
        return env

    def _papers(self, index: Path, event: str) -> dict[str, bytes]:
        """The files being committed that the mode may not write, such as the plan and notes, as they are now."""
        git, permissions = with_private_index(self.git, index), self._confinement.permissions
        parent = git.resolve("HEAD^" if event == "post-commit" else "HEAD") or git.text("mktree")
        paths = git.paths("diff-index", "--cached", "--name-only", "-z", parent, "--")
        closed = (path for path in paths if permissions.may_read(path) and not permissions.may_write(path))
        return {path: content for path in closed if (content := _content(git.root / path)) is not None}

    def _take_reformatting(self, settled: Settled, papers: dict[str, bytes]) -> list[str]:
        """Of the writes that the mode refused, make those that change only the layout of one of `papers`."""
        root, authorship = self._confinement.runner.root, self._confinement.authorship
        taken, forbidden = [], list(settled.unrestored)
        for path in settled.undone:
            proposed, now = _set_aside(settled, path), _content(root / path)
            if proposed is None or not (
                proposed == now or (path in papers and _says_same(path, papers[path], proposed))
            ):
                forbidden.append(path)
            elif proposed != now and now == papers[path]:  # Or else a person has edited it meanwhile.
                authorship.claim({path: fingerprint(root / path, proposed)})
                write_atomically(root / path, proposed)
                authorship.done()
                taken.append(path)
        if forbidden:
            kept = f", and kept in {os.path.relpath(settled.kept, root)}" if settled.kept else ""
            raise Blocked(f"A commit hook changed {_named(forbidden)}. That was undone{kept}. Check the hook.")
        return taken


def _script(hooks: Sequence[Hook], arguments: Sequence[str], stdin: str) -> str:
    """As with git, every hook runs, and one failure is enough."""
    calls = (f"printf %s {shlex.quote(stdin)} | {hook.command} {shlex.join(arguments)} || failed=1" for hook in hooks)
    return "\n".join(['PATH="$GIT_EXEC_PATH:$PATH"; failed=0', *calls, "exit $failed"])


def _rejection(result: CommandResult) -> str:
    if result.exit_code == 0:
        return ""
    return result.output.strip()[-_MAX_OUTPUT_CHARACTERS:] or "A hook failed and printed nothing."


def _content(file: Path) -> bytes | None:
    return file.read_bytes() if file.is_file() and not file.is_symlink() else None


def _set_aside(settled: Settled, path: str) -> bytes | None:
    """What the hook wanted the file to hold."""
    places = [settled.kept / name for name in (path + SUFFIX, path)] if settled.kept else []
    return next((content for content in map(_content, places) if content is not None), None)


def _says_same(path: str, old: bytes, new: bytes) -> bool:
    """In settings, one `#` changes no word and turns a rule off."""
    if not path.endswith(".toml"):
        return re.findall(rb"[\w\x80-\xff]+", old) == re.findall(rb"[\w\x80-\xff]+", new)
    try:
        return tomllib.loads(old.decode("utf-8-sig")) == tomllib.loads(new.decode("utf-8-sig"))
    except ValueError:
        return False


def _named(paths: Collection[str]) -> str:
    return in_short(sorted(paths), _MAX_NAMED_PATHS)
