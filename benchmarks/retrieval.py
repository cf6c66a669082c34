"""Measure retrieval on labelled sets of decision records: python -m benchmarks.retrieval FOLDER

FOLDER holds one folder a project, each with `docs/` and `queries.jsonl`. A line of the latter has `query`,
`relevant` (file names in docs/) and optionally `clean`, which marks the queries whose labels are most reliable.
`benchmarks.decisions queries` makes such a folder from a clone. Its queries are commit messages and its records are
those of the last commit, so both may have been written after the work.

The baseline is FTS5's BM25 over whole files, with its Porter tokenizer and every word of the query.
A project's queries also serve as unrelated text for the others, to show how often grounding stays silent.

Search's weights were tuned on 242 model-filtered queries of JabRef, cosmos-sdk, fullsend and ai-agents, so a score on
those is no result. In a one-off trial on them, fusing all-MiniLM-L6-v2 with the ranking gained 0.004 ± 0.010 at best,
which is why no embeddings are shipped.
"""

import json
import re
import shutil
import sqlite3
import tempfile
from argparse import ArgumentParser
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from groundwire.memory.search.library import Library
from groundwire.memory.settings import MemorySettings

K = 5
Finder = Callable[[str], list[str]]


class Case(NamedTuple):
    project: str
    query: str
    relevant: frozenset[str]
    clean: bool


def read_cases(folder: Path) -> list[Case]:
    rows = map(json.loads, (folder / "queries.jsonl").read_text().splitlines())
    return [Case(folder.name, row["query"], frozenset(row["relevant"]), row.get("clean", True)) for row in rows]


def plain_bm25(docs: Path) -> Finder:
    database = sqlite3.connect(":memory:")
    database.execute("CREATE VIRTUAL TABLE docs USING fts5 (name UNINDEXED, text, tokenize=porter)")
    database.executemany("INSERT INTO docs VALUES (?, ?)", [(f.name, f.read_text()) for f in docs.rglob("*.md")])

    def find(query: str) -> list[str]:
        words = " OR ".join(f'"{word}"' for word in dict.fromkeys(re.findall(r"[^\W_]+", query.lower())))
        rows = database.execute("SELECT name FROM docs WHERE docs MATCH ? ORDER BY rank LIMIT ?", (words, K))
        return [name for (name,) in rows]

    return find


def finders(folder: Path, scratch: Path) -> dict[str, Finder]:
    root = scratch / folder.name
    shutil.copytree(folder / "docs", root / "records", copy_function=shutil.copyfile)
    library = Library(root, MemorySettings(sources=("records",)))
    recall = partial(library.recall, limit=K)
    return {
        "BM25": plain_bm25(folder / "docs"),
        "search": lambda query: [Path(hit.note.path).name for hit in library.search(query, limit=K, include_all=True)],
        "task's start": lambda query: [Path(each.note.path).name for each in recall(query, eager=True)],
        "later shift": lambda query: [Path(each.note.path).name for each in recall(query)],
    }


def score(cases: Sequence[Case], found: dict[Case, list[str]]) -> str:
    recall = fmean(len(case.relevant.intersection(found[case])) / len(case.relevant) for case in cases)
    ranks = ([rank for rank, name in enumerate(found[case], 1) if name in case.relevant] for case in cases)
    return f"{recall:.3f} ({fmean(1 / rank[0] if rank else 0 for rank in ranks):.3f})"


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folders = sorted(path.parent for path in parser.parse_args().folder.glob("*/queries.jsonl"))
    if not folders:
        parser.error("no */queries.jsonl was found there")
    cases = [case for folder in folders for case in read_cases(folder)]
    with tempfile.TemporaryDirectory() as scratch:
        projects = {folder.name: finders(folder, Path(scratch)) for folder in folders}
        methods = list(projects[folders[0].name])
        found = [{case: projects[case.project][method](case.query) for case in cases} for method in methods]
        print(f"{f'recall@{K} (MRR)':<26}", *(f"{method:<14}" for method in methods))
        for label, chosen in (("clean", [case for case in cases if case.clean]), ("all", cases)):
            for project in [*projects, "together"]:
                if group := [case for case in chosen if project in (case.project, "together")]:
                    print(f"{f'{project}, {len(group)} {label}':<26}", *(f"{score(group, each):<14}" for each in found))
        for name, own in projects.items():
            if foreign := [case.query for case in cases if case.project != name]:
                silent = (fmean(not own[method](query) for query in foreign) for method in methods)
                print(f"{f'{name}, silent on others':<26}", *(f"{share:<14.2f}" for share in silent))


if __name__ == "__main__":
    main()
