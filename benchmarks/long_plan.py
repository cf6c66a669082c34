"""Run a long plan, and watch what grows: python -m benchmarks.long_plan [--stages N]

Each stage writes one small file, and the gate is a test run that does not grow with them. A stage's cost is the CPU
time of this process and its children. The state is the run's record of its progress.
Times are medians over groups of stages.
"""

import json
import os
import tempfile
from argparse import ArgumentParser
from pathlib import Path
from statistics import median

from groundwire.orchestrator.runs.events import StageEnded
from groundwire.orchestrator.track.progress import load_progress
from groundwire.testing import finish
from tests.support.parking import PARKING, PLAN, PLAN_HEAD, Cast, run, write
from tests.support.repo import Repo

GROUPS = 5


def state_size(root):
    (path,) = root.glob(".groundwire/runs/*/checkpoints.sqlite")
    return len(json.dumps(load_progress(path.parent).state))


def measure(root, stages):
    repo = Repo(root)
    repo.commit(PARKING | {PLAN: PLAN_HEAD + "".join(f"- [ ] Describe bay {number}\n" for number in range(stages))})
    cast = Cast(work=[step for n in range(stages) for step in (write(f"bays/{n}.txt", f"Bay {n}\n"), finish())])
    rows, clock = [], [sum(os.times()[:4])]

    def sample(event):
        if isinstance(event, StageEnded):
            clock.append(sum(os.times()[:4]))
            rows.append((clock[-1] - clock[-2], len(cast["work"].requests[-1].text), state_size(root)))

    assert run(repo, cast, listeners=[sample]).outcome == "green"
    return rows


def main():
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--stages", type=int, default=100)
    stages = parser.parse_args().stages
    with tempfile.TemporaryDirectory() as scratch:
        rows = measure(Path(scratch, "project"), stages)
    print("| Stages | Median CPU a stage | Worker's context | State |\n|---|---|---|---|")
    size = max(stages // GROUPS, 1)
    for start in range(0, stages, size):
        group = rows[start : start + size]
        _, context, state = group[-1]
        span, cost = f"{start + 1}-{start + len(group)}", median(row[0] for row in group)
        print(f"| {span} | {cost:.2f} s | {context:,} B | {state:,} B |")


if __name__ == "__main__":
    main()
