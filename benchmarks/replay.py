"""Replay real commits through `groundwire validate`, to count false alarms.

python -m benchmarks.replay --results FILE [--commits 20 | --only FILE] [--permit] CLONE...

Each commit is gated against its first parent, in a temporary clone that has no submodules, with the suites that the
gate finds. The tests use the given clone's installed packages and its `.venv`, which should hold the project's
dependencies but not the project. For another test command, leave an untracked groundwire.toml in that clone. The
results get one JSON line a commit, and a commit that they have is not run again.

The commits are the last on the clone's main line. One that adds a test or an assertion with its code gets `--kind`,
so it must show proof. That kind is a guess, and can be wrong. With `--permit`, one that is stopped for changing an old
test is gated again with the suggested permission. The published figures use the default settings, except that
dacite's benchmarks were turned off.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from argparse import ArgumentParser
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

from groundwire.base.errors import Blocked
from groundwire.base.git import Git
from groundwire.base.globs import Globs
from groundwire.base.state import STATE_FOLDER
from groundwire.settings.file import SETTINGS_FILE
from groundwire.verdicts.languages.registry import language_of
from groundwire.verdicts.runners.registry import CONFIGURATION, SOURCES_WITH_TESTS, USUAL_TESTS

NOT_PRODUCT = Globs(
    (*USUAL_TESTS, *CONFIGURATION, "/doc*/", "/examples/", "/benchmark*/", "/scripts/", "/setup.py", "/noxfile.py")
)
TESTS = Globs(USUAL_TESTS)
TEST_OR_ASSERTION = re.compile(
    rb"^[ \t]*(?:(?:async )?def test|func Test|#\[test|@Test|(?:it|test|expect)\(|(?:self\.|t\.)?assert)", re.MULTILINE
)
INSTALLED = ("node_modules/", ".py")  # such as the version file that a build backend writes
FIX = re.compile(r"\b(?:(?:hot|bug)?fix|bugs?\b|regression)", re.IGNORECASE)

Row = dict[str, Any]


def kind_of(git: Git, commit: str, subject: str) -> str:
    """`fix` or `feature` if the commit changes product code and ends with more tests and assertions than it found."""
    changed = git.paths("diff-tree", "-r", "-z", "--name-only", f"{commit}^", commit)
    sources = [path for path in changed if language_of(path)]
    holders = [path for path in sources if TESTS.matches(path) or path.endswith(SOURCES_WITH_TESTS)]

    def count_tests(revision: str) -> int:
        contents = (git.file_at(revision, path) or b"" for path in holders)
        return sum(len(TEST_OR_ASSERTION.findall(content)) for content in contents)

    if all(map(NOT_PRODUCT.matches, sources)) or count_tests(commit) <= count_tests(f"{commit}^"):
        return ""
    return "fix" if FIX.search(subject) else "feature"


@dataclass(frozen=True)
class Checkout:
    """A temporary clone, and the variables under which Groundwire runs in it."""

    git: Git
    env: dict[str, str]
    installed: Sequence[str] = ()

    @classmethod
    def of(cls, clone: Path, scratch: Path) -> "Checkout":
        root = scratch / "checkouts" / clone.name
        Git(scratch).output("clone", "--quiet", "--no-hardlinks", "--template=", str(clone), str(root))
        # The person's own settings must not count, and the consent given here must not last.
        env = os.environ | {f"XDG_{name}_HOME": str(scratch / name.lower()) for name in ("CONFIG", "STATE", "DATA")}
        if (venv := clone / ".venv").is_dir():
            env |= {"VIRTUAL_ENV": str(venv), "PATH": f"{venv / 'bin'}{os.pathsep}{env['PATH']}"}
        ignored = Git(clone).paths("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
        installed = [path for path in ignored if path.endswith(INSTALLED) and not path.startswith(".venv/")]
        for path in (path for path in installed if (root / path).parent.is_dir() and not (root / path).exists()):
            subprocess.run(["cp", "-a", clone / path, root / path], check=True)
        checkout = cls(Git(root), env, installed)
        if (clone / SETTINGS_FILE).exists():
            shutil.copyfile(clone / SETTINGS_FILE, root / SETTINGS_FILE)
            checkout.groundwire("trust", "--yes")
        return checkout

    def groundwire(self, *words: str) -> Row:
        command = [sys.executable, "-P", "-m", "groundwire", *words, "--json"]
        done = subprocess.run(
            command, cwd=self.git.root, env=self.env, stdin=subprocess.DEVNULL, capture_output=True, text=True
        )
        answer: Row = json.loads(done.stdout) if done.stdout else {"error": {"message": done.stderr}}
        return answer

    def switch(self, commit: str) -> None:
        """The gate's cache stays, as it does for a person who gates one commit after another."""
        self.git.output("checkout", "--quiet", "--force", "--detach", commit)
        kept = (f"/{STATE_FOLDER}", f"/{SETTINGS_FILE}", *(f"/{path}" for path in self.installed))
        self.git.output("clean", "-ffdxq", *(f"--exclude={name}" for name in kept))

    def validate(self, kind: str, permitted: Sequence[str] = ()) -> Row:
        """Gate the commit that is checked out. Its verdict is `error` if the gate gave none."""
        options = [f"--kind={kind}"] if kind else []
        options += [f"--tests-may-change={glob}" for glob in permitted]
        began = time.time()
        answer = self.groundwire("validate", "--base=HEAD^", *options)
        seconds = time.time() - began
        runs = runs_since(began, self.git.root / answer["report"]) if "report" in answer else []
        return {
            "verdict": answer.get("verdict", "error"),
            "error": answer.get("error", {}).get("message", ""),
            "findings": answer.get("findings", []),
            "needs_approval": answer.get("needs_approval", False),
            "flags": answer.get("flags", []),
            "proof": answer.get("proof", ""),
            "import_only": answer.get("import_only", False),
            "tests": answer.get("tests", {}),
            "remarks": answer.get("remarks", []),
            "permitted": permitted,
            "seconds": round(seconds, 2),
            "starts": len(runs),
            "runs": runs,
        }


def runs_since(began: float, report: Path) -> list[str]:
    """The runs of the test command that a report keeps, which leaves out permission trials. A cached run is older."""
    endings = (file for file in sorted(report.parent.glob("*/run.json")) if file.stat().st_mtime >= began)
    return [file.parent.name for file in endings if json.loads(file.read_bytes()).get("expects_results")]


def last_commits(clone: Path, count: int) -> list[str]:
    """Oldest first, so that each green commit is the cached base of the next."""
    options = ("--first-parent", "--min-parents=1", "--reverse", f"--max-count={count}")
    return Git(clone).text("rev-list", *options, "HEAD").split()


def listed_commits(clone: Path, file: Path) -> list[str]:
    commits = (json.loads(line)["commit"] for line in file.read_bytes().splitlines())
    return [commit for commit in commits if Git(clone).resolve(f"{commit}^")]


def replay(clone: Path, commits: Collection[str], *, permit: bool) -> Iterator[Row]:
    if not commits:
        return
    with tempfile.TemporaryDirectory() as scratch:
        checkout = Checkout.of(clone, Path(scratch).resolve())
        for commit in commits:
            checkout.switch(commit)
            subject = checkout.git.text("log", "-1", "--format=%s")
            kind = kind_of(checkout.git, commit, subject)
            outcome = checkout.validate(kind)
            globs = sorted({glob for finding in outcome["findings"] for glob in finding["permit"]})
            if permit and globs:
                outcome = checkout.validate(kind, globs) | {"before_permit": outcome}
            yield {"repository": clone.name, "commit": commit, "subject": subject, "kind": kind, **outcome}


def tally(name: str, rows: Sequence[Row]) -> str:
    verdicts = Counter(row["verdict"] for row in rows)
    counts = [len(rows), *(verdicts[verdict] for verdict in ("green", "defect", "blocked", "error"))]
    counts += [sum(bool(row[field]) for row in rows) for field in ("flags", "kind", "permitted")]
    costs = (f"{median(row[field] for row in rows):.1f}" for field in ("starts", "seconds"))
    return f"| {' | '.join((name, *map(str, counts), *costs))} |"


def by_kind(title: str, field: str, rows: Iterable[Row]) -> Iterator[str]:
    """A commit counts once for each kind that it has."""
    commits: dict[str, list[str]] = {}
    for row in rows:
        for kind in {each["kind"] for each in row[field]}:
            commits.setdefault(kind, []).append(f"{row['repository']}@{row['commit'][:8]}")
    yield f"\n| {title} | Commits | Which |\n|---|---|---|"
    yield from (f"| {kind} | {len(names)} | {', '.join(names)} |" for kind, names in sorted(commits.items()))


def summary(rows: Sequence[Row]) -> Iterator[str]:
    columns = ("Repository", "Commits", "Green", "Defect", "Blocked", "Error", "Flagged", "With a kind", "Permitted")
    yield f"| {' | '.join(columns)} | Median starts | Median seconds |\n|{'---|' * (len(columns) + 2)}"
    for name in dict.fromkeys(row["repository"] for row in rows):
        yield tally(name, [row for row in rows if row["repository"] == name])
    yield tally("All", rows)
    yield from by_kind("Finding", "findings", rows)
    yield from by_kind("Flag", "flags", rows)


def read_results(file: Path) -> dict[tuple[str, str], Row]:
    """A last line that was cut short is removed, so that its commit runs again."""
    content = file.read_bytes() if file.exists() else b""
    whole = content[: content.rfind(b"\n") + 1]
    rows = {(row["repository"], row["commit"]): row for row in map(json.loads, whole.splitlines())}
    if whole != content:
        os.truncate(file, len(whole))
    return rows


def main(words: Sequence[str] | None = None) -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("clones", nargs="+", type=lambda text: Path(text).resolve(), metavar="CLONE")
    parser.add_argument("--results", type=Path, required=True, metavar="FILE")
    parser.add_argument("--commits", type=int, default=20, help="of each clone")
    parser.add_argument("--only", type=Path, metavar="FILE", help="JSON lines, each with a `commit` to replay")
    parser.add_argument("--permit", action="store_true", help="gate again with the permissions that findings ask for")
    arguments = parser.parse_args(words)
    if arguments.commits < 1:
        parser.error("--commits must be at least 1.")
    if len({clone.name for clone in arguments.clones}) < len(arguments.clones):
        parser.error("Results go by the name of a clone's folder, so give each its own name.")
    try:
        wanted = {
            clone: listed_commits(clone, arguments.only) if arguments.only else last_commits(clone, arguments.commits)
            for clone in arguments.clones
        }
    except Blocked as error:
        parser.error(str(error))
    if empty := [str(clone) for clone, commits in wanted.items() if not commits]:
        parser.error(f"No commit has a parent in {', '.join(empty)}. Give a clone with its history.")
    rows = read_results(arguments.results)
    with arguments.results.open("a") as results:
        for clone, commits in wanted.items():
            missing = [commit for commit in commits if (clone.name, commit) not in rows]
            for row in replay(clone, missing, permit=arguments.permit):
                rows[clone.name, row["commit"]] = row
                print(json.dumps(row), file=results, flush=True)
                print(f"{clone.name}@{row['commit'][:8]} {row['verdict']} {row['error']}", file=sys.stderr)
    print(*summary([rows[clone.name, commit] for clone, commits in wanted.items() for commit in commits]), sep="\n")


if __name__ == "__main__":
    main()
