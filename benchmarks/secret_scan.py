"""Replay real commits through the secret scan, and print each place where it would have stopped one.

python -m benchmarks.secret_scan [--commits 300] REPOSITORY...

The commits are spread over each history. The replay has no `.env` file, so it cannot show false alarms on known
values. Nor does it show missed secrets.
"""

import argparse
import time
from pathlib import Path

from groundwire.base.git import Git
from groundwire.base.secret_shapes import shaped_spans
from groundwire.verdicts.comparison.leaks import new_leaks
from groundwire.verdicts.trees import Tree


def replay(root: Path, count: int) -> None:
    git = Git(root)
    commits = git.text("rev-list", "--min-parents=1", "--max-parents=1", "HEAD").split()
    chosen = commits[:: max(len(commits) // count, 1)][:count]  # spread over the whole history
    stopped = maskable = lines = 0
    seconds = 0.0
    for commit in chosen:
        diff = git.text("diff-tree", "-r", "--patch", "--unified=0", f"{commit}^", commit).splitlines()
        added = [line[1:] for line in diff if line.startswith("+") and not line.startswith("+++")]
        lines += len(added)
        maskable += any(shaped_spans("\n".join(added)))
        base, tree, began = Tree(git, f"{commit}^"), Tree(git, commit), time.perf_counter()
        leaks = [leak for leak in new_leaks(base, tree, set()) if not leak.excused]
        seconds += time.perf_counter() - began
        stopped += bool(leaks)
        for leak in leaks:
            print(f"  {commit[:10]} {leak.kind} {leak.place}")
    print(
        f"{root}: {len(chosen)} commits, {lines} added lines, {stopped} stopped, "
        f"{maskable} with something to mask, {seconds / len(chosen) * 1000:.0f} ms a commit"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repositories", type=Path, nargs="+")
    parser.add_argument("--commits", type=int, default=300)
    arguments = parser.parse_args()
    for repository in arguments.repositories:
        replay(repository, arguments.commits)
