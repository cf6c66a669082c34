"""How often the record that a real commit cited reaches an agent, and how much else does.

    python -m benchmarks.decisions label CLONE > labels.jsonl
    python -m benchmarks.decisions replay CLONE labels.jsonl
    python -m benchmarks.decisions queries CLONE labels.jsonl --into FOLDER

Each commit is replayed on its parent as one conversation of Claude Code's hooks: its subject is the prompt, and the
lines that it added to each source file are an edit. Citations and comment lines are taken out of both. A label is a
line such as {"commit": "...", "cited": "docs/adr/0007-queues.md"}, and an ordinary commit cites nothing. The clone
is only read. The hooks run in this process, in a scratch copy whose index is kept from commit to commit.
Tokens count all that the hooks add to one conversation, rule files included. A hold shows as a denied edit.

`label` samples commits that cite one record which was already there, and change no record, and as many ordinary ones.
Nobody filters them. It reads only the last 2,000 commits, which in agoric-labs/cosmos-sdk give ten citing ones.

`queries` adds the clone to a FOLDER for `benchmarks.retrieval`: its records as they are now, and the first 50 words
of each citing commit's message, without the citation.

These were tuned on, so their scores are no result: 2002Bishwajeet/yantra, 3MagicLabs/Grandplan, fullsend-ai/fullsend
and rjmurillo/ai-agents. Of the last one's 60 labels, 27 are two project-wide conventions, on thin workflows and on
exit codes.
"""

import json
import random
import re
import shutil
import tempfile
from argparse import ArgumentParser
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

from groundwire.base.git import Git
from groundwire.hosts.catalog import HOSTS
from groundwire.hosts.hooks.answer import answer
from groundwire.memory.notes.records import find_records
from groundwire.memory.search.excerpts import count_tokens
from groundwire.memory.search.history import read_commits
from groundwire.orchestrator.project import Project
from groundwire.settings.file import SETTINGS_FILE

SOURCE_FILES = (".py", ".go", ".rs", ".java", ".kt", ".ts", ".tsx", ".js", ".jsx", ".mjs", ".css", ".proto", ".sql")
# A larger commit is a sweep, and no agent's one task.
MOST_FILES = 12
QUERY_WORDS = 50

_CITED_NUMBER = re.compile(r"\badrs?[-_ #/]{0,2}(\d{1,4})\b", re.I)
_CITED_PATH = re.compile(r"\S*(?:adr|decisions)/\S+", re.I)
_RECORD_NUMBER = re.compile(r"(?:.*/)?(?:adr[-_]?)?(\d{1,4})[-_][^/]*\.md", re.I)
_NOTE_SHOWN = re.compile(r"^\[\[(.+?)\]\]", re.M)


class Label(NamedTuple):
    commit: str
    cited: str


class Outcome(NamedTuple):
    label: Label
    reached: bool
    denied: bool
    notes: int
    tokens: int


def without_citations(text: str) -> str:
    return _CITED_NUMBER.sub("", _CITED_PATH.sub("", text))


def make_labels(git: Git, sources: Sequence[str], count: int) -> list[Label]:
    """Up to `count` commits that cite one record which was there before and which they leave alone, and as many
    that cite none. All are of the time since the first such citation."""
    citing, ordinary = list[Label](), list[Label]()
    for commit in reversed(read_commits(git, "HEAD")):
        changes_record = any(path.startswith(tuple(f"{source}/" for source in sources)) for path in commit.paths)
        if changes_record or not 0 < sum(path.endswith(SOURCE_FILES) for path in commit.paths) <= MOST_FILES:
            continue
        numbers = {int(number) for number in _CITED_NUMBER.findall(commit.message)}
        if len(numbers) == 1:
            paths = git.paths("ls-tree", "-r", "-z", "--name-only", f"{commit.id}^", "--", *sources)
            records = [path for path in paths if (named := _RECORD_NUMBER.fullmatch(path)) and int(named[1]) in numbers]
            citing += [Label(commit.id, records[0])] if len(records) == 1 else []
        elif citing and without_citations(commit.message) == commit.message:
            ordinary.append(Label(commit.id, ""))
    chance = random.Random(0)
    return [label for labels in (citing, ordinary) for label in chance.sample(labels, min(count, len(labels)))]


def added_lines(git: Git, commit: str) -> Iterator[tuple[str, str]]:
    """Each source file that a commit changed, with the code that it added there."""
    for path in git.paths("show", "--no-renames", "--name-only", "--format=", "-z", commit):
        if path.endswith(SOURCE_FILES):
            hunks = git.text("show", "--format=", "--unified=0", commit, "--", path).partition("\n@@")[2]
            lines = [line[1:] for line in hunks.splitlines() if line.startswith("+")]
            code = [line for line in lines if not line.lstrip().startswith(("#", "//", "/*", "*"))]
            yield path, without_citations("\n".join(code))


def converse(git: Git, commit: str) -> Iterator[dict[str, Any]]:
    """What the hooks answer, from the prompt to the last edit."""

    def fail(error: Exception) -> None:
        raise error

    def send(name: str, **fields: object) -> dict[str, Any]:
        event = {"session_id": commit, "cwd": str(git.root), "hook_event_name": name, **fields}
        return dict((answer(HOSTS["claude"], json.dumps(event).encode(), fail) or {}).get("hookSpecificOutput", {}))

    yield send("UserPromptSubmit", prompt=without_citations(git.text("show", "--no-patch", "--format=%s", commit)))
    for path, added in added_lines(git, commit):
        yield send("PreToolUse", tool_name="Edit", tool_input={"file_path": path, "new_string": added})
        send("PostToolBatch")


def go_before(git: Git, commit: str, sources: Sequence[str]) -> None:
    """A partial clone may lack a large file, which git reports and goes on without."""
    git.attempt("checkout", "--quiet", "--force", f"{commit}^")
    if git.resolve("HEAD") != git.resolve(f"{commit}^"):
        raise SystemExit(f"The parent of {commit} cannot be checked out.")
    present = [source for source in sources or find_sources(git) if (git.root / source).exists()]
    (git.root / SETTINGS_FILE).write_text(f"[memory]\nsources = {json.dumps(present)}\n")


def replay(git: Git, label: Label, sources: Sequence[str]) -> Outcome:
    go_before(git, label.commit, sources)
    answers = list(converse(git, label.commit))
    told = "\n".join(each.get("permissionDecisionReason") or each.get("additionalContext", "") for each in answers)
    shown = set(_NOTE_SHOWN.findall(told))
    record = Project.find(git.root).library.get(label.cited) if label.cited else None
    denied = any(each.get("permissionDecision") == "deny" for each in answers)
    return Outcome(label, bool(record and record.id in shown), denied, len(shown), count_tokens(told))


def replay_all(clone: Path, labels: Sequence[Label], sources: Sequence[str]) -> list[Outcome]:
    """The oldest commit goes first, so that each step changes few files."""
    with tempfile.TemporaryDirectory() as folder:
        Git(Path(folder)).text("clone", "--quiet", "--shared", "--no-checkout", str(clone), ".")
        git = Git(Path(folder).resolve())
        ordered = sorted(labels, key=lambda label: int(git.text("show", "--no-patch", "--format=%ct", label.commit)))
        return [replay(git, label, sources) for label in ordered]


def summary(outcomes: Sequence[Outcome]) -> dict[str, float]:
    citing = [each for each in outcomes if each.label.cited]
    ordinary = [each for each in outcomes if not each.label.cited]
    return {
        "citing": len(citing),
        "reached": sum(each.reached for each in citing),
        "ordinary": len(ordinary),
        "denied": sum(each.denied for each in ordinary),
        "median notes": median(each.notes for each in outcomes),
        "median tokens": median(each.tokens for each in outcomes),
    }


def write_queries(git: Git, labels: Sequence[Label], sources: Sequence[str], folder: Path) -> None:
    """A commit whose record has since been moved or deleted is left out."""
    records = [path for path in git.paths("ls-files", "-z", "--", *sources) if path.endswith(".md")]
    (folder / "docs").mkdir(parents=True)
    for path in records:
        shutil.copyfile(git.root / path, folder / "docs" / Path(path).name)
    with (folder / "queries.jsonl").open("w") as file:
        for commit, cited in labels:
            if cited in records:
                words = without_citations(git.text("show", "--no-patch", "--format=%B", commit)).split()
                print(json.dumps({"query": " ".join(words[:QUERY_WORDS]), "relevant": [Path(cited).name]}), file=file)


def find_sources(git: Git) -> list[str]:
    return find_records(git.root, git.paths("ls-files", "-z"))


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=["label", "replay", "queries"])
    parser.add_argument("clone", type=Path)
    parser.add_argument("labels", type=Path, nargs="?")
    parser.add_argument("--source", action="append", default=[], help="a folder of records; by default, as init finds")
    parser.add_argument("--count", type=int, default=60, help="commits of each kind to label")
    parser.add_argument("--into", type=Path, default=Path("sets"), help="the folder that `queries` adds to")
    arguments = parser.parse_args()
    git = Git(arguments.clone.resolve())
    if arguments.action == "label":
        for label in make_labels(git, arguments.source or find_sources(git), arguments.count):
            print(json.dumps(label._asdict()))
        return
    rows = [json.loads(line) for line in arguments.labels.read_text().splitlines()] if arguments.labels else []
    if not rows:
        parser.error(f"{arguments.action} needs a file with at least one label")
    labels = [Label(row["commit"], row["cited"] or "") for row in rows]
    if arguments.action == "queries":
        write_queries(git, labels, arguments.source or find_sources(git), arguments.into / git.root.name)
        return
    print(json.dumps(summary(replay_all(git.root, labels, arguments.source))))


if __name__ == "__main__":
    main()
