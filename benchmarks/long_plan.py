"""Run a long plan, and watch what grows: python -m benchmarks.long_plan [--stages N]

Each stage writes one small file, and the gate is a test run that does not grow with them. A stage's cost is the CPU
time of this process and its children. The state is the track's newest checkpoint.
"""

import os
import sqlite3
import tempfile
from argparse import ArgumentParser
from contextlib import closing
from pathlib import Path
from statistics import median

from groundwire.orchestrator.runs.events import StageEnded
from groundwire.testing import finish
from tests.support.parking import PARKING, PLAN, PLAN_HEAD, Cast, run, write
from tests.support.repo import Repo

GROUPS = 5


def checkpoint_sizes(root):
    """Bytes of the newest checkpoint, and of the whole database."""
    (path,) = root.glob(".groundwire/runs/*/checkpoints.sqlite")
    with closing(sqlite3.connect(path)) as database:
        newest = database.execute("SELECT length(checkpoint) FROM checkpoints ORDER BY checkpoint_id DESC LIMIT 1")
        whole = database.execute("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size")
        return newest.fetchone()[0], whole.fetchone()[0]


def measure(root, stages):
    repo = Repo(root)
    repo.commit(PARKING | {PLAN: PLAN_HEAD + "".join(f"- [ ] Describe bay {number}\n" for number in range(stages))})
    cast = Cast(work=[step for n in range(stages) for step in (write(f"bays/{n}.txt", f"Bay {n}\n"), finish())])
    rows, clock = [], [sum(os.times()[:4])]

    def sample(event):
        if isinstance(event, StageEnded):
            clock.append(sum(os.times()[:4]))
            rows.append((clock[-1] - clock[-2], len(cast["work"].requests[-1].text), *checkpoint_sizes(root)))

    assert run(repo, cast, listeners=[sample]).outcome == "green"
    return rows


def main():
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--stages", type=int, default=100)
    stages = parser.parse_args().stages
    with tempfile.TemporaryDirectory() as scratch:
        rows = measure(Path(scratch, "project"), stages)
    print("| Stages | Median CPU a stage | Worker's context | State | All checkpoints |\n|---|---|---|---|---|")
    size = max(stages // GROUPS, 1)
    for start in range(0, stages, size):
        group = rows[start : start + size]
        _, context, state, database = group[-1]
        span, cost = f"{start + 1}-{start + len(group)}", median(row[0] for row in group)
        print(f"| {span} | {cost:.2f} s | {context:,} B | {state:,} B | {database / 1e6:.2f} MB |")


if __name__ == "__main__":
    main()
