"""Time the memory on a generated vault: python -m benchmarks.memory_scale [--notes N] [--words N]

Words follow Zipf's law, so that a query mixes terms that nearly every note holds with rare ones.
A noisy query has 10 words of its note among 50.
Times are CPU seconds. A process is measured whole, from the interpreter's start.
"""

import os
import random
import subprocess
import sys
import tempfile
import time
from argparse import ArgumentParser
from collections.abc import Callable, Sequence
from functools import partial
from itertools import accumulate, product
from pathlib import Path
from statistics import median, quantiles
from typing import NamedTuple

from groundwire.memory.search.library import Library
from groundwire.memory.settings import MemorySettings

VOCABULARY = 30_000
QUERIES = 100
PROCESSES = 7
SEARCH = (sys.executable, "-m", "groundwire", "mem", "search", "--json")
NOTE = """\
---
id: note-{number}
type: decision
title: {title}
status: active
updated_at: 2026-03-02
tags: [area-{area}]
anchors: ["file:src/area_{area}/module_{number}.py", "entity:Thing{area}"]
links: [{{type: depends_on, target: note-{earlier}}}]
---
## Context

{context} See `src/area_{area}/module_{earlier}.py`.

## Decision

{decision}

## Rejected

- {rejected}
"""


class Sample(NamedTuple):
    id: str
    title: str
    path: str
    passage: str


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def write_vault(root: Path, notes: int, words: int) -> list[Sample]:
    chance = random.Random(0)
    syllables = [consonant + vowel for consonant in "bdfgklmnprtvz" for vowel in "aiou"]
    vocabulary = chance.sample(["".join(parts) for parts in product(syllables, repeat=3)], VOCABULARY)
    weights = list(accumulate(1 / (rank + 10) for rank in range(VOCABULARY)))

    def text(length: int) -> str:
        return " ".join(chance.choices(vocabulary, cum_weights=weights, k=length))

    samples = []
    for number in range(notes):
        area, title, context = number // 100, text(5), text(words // 2)
        parts = {"context": context, "decision": text(words * 2 // 5), "rejected": text(words // 10)}
        file = root / f".memory/decisions/note-{number}.md"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(NOTE.format(number=number, title=title, area=area, earlier=number // 2, **parts))
        passage = f"{' '.join(context.split()[-10:])}\n{text(40)}"
        samples.append(Sample(f"note-{number}", title, f"src/area_{area}/module_{number}.py", passage))
    return chance.sample(samples, min(QUERIES, notes))


def process_cost(root: Path, command: Sequence[str]) -> Cost:
    process = subprocess.Popen(command, cwd=root, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"{' '.join(command)} exited with {process.returncode}")
    return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def report_processes(name: str, costs: Sequence[Cost]) -> None:
    seconds, megabytes = median(cost.seconds for cost in costs), max(cost.megabytes for cost in costs)
    print(f"{name:<34}{seconds:8.3f} s   {megabytes:.0f} MB")


def report_calls(name: str, samples: Sequence[Sample], find: Callable[[Sample], list[str]]) -> None:
    """Time `find`, and count how often it returns the note that the sample came from."""
    times, found = [], 0
    for sample in samples:
        started = time.process_time()
        found += sample.id in find(sample)
        times.append((time.process_time() - started) * 1000)
    slow = quantiles(times, n=20)[-1]
    print(f"{name:<34}{median(times):8.1f} ms  p95 {slow:.1f} ms  found {found}/{len(samples)}")


def measure(root: Path, samples: Sequence[Sample]) -> None:
    cost = partial(process_cost, root)
    report_processes("first index", [cost([*SEARCH, samples[0].title])])
    report_processes("mem search", [cost([*SEARCH, sample.title]) for sample in samples[:PROCESSES]])
    after_edits = []
    for sample in samples[:PROCESSES]:
        with (root / f".memory/decisions/{sample.id}.md").open("a") as note:
            note.write("- One more option.\n")
        after_edits.append(cost([*SEARCH, sample.title]))
    report_processes("mem search after an edit", after_edits)
    library = Library(root, MemorySettings())
    library.refresh()
    started = time.process_time()
    library.refresh()
    print(f"{'check for changed files':<34}{(time.process_time() - started) * 1000:8.1f} ms")
    report_calls("search, a title of 5 words", samples, lambda s: [hit.note.id for hit in library.search(s.title)])
    report_calls("search, 10 words among 50", samples, lambda s: [hit.note.id for hit in library.search(s.passage)])
    report_calls("recall, a title", samples, lambda s: [found.note.id for found in library.recall(s.title)])
    report_calls("governing, a path", samples, lambda s: [note.id for note in library.governing(s.path)])
    print(f"{'index on disk':<34}{(root / '.groundwire/index.sqlite').stat().st_size / 1e6:8.0f} MB")


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--notes", type=int, default=10_000)
    parser.add_argument("--words", type=int, default=200, help="words in each note, none of them a stopword")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        print(f"{arguments.notes:,} notes of {arguments.words} words")
        measure(Path(folder), write_vault(Path(folder), arguments.notes, arguments.words))


if __name__ == "__main__":
    main()
