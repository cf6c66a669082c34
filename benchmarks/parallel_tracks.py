"""How long several tracks take beside one, through the command line, with a scripted model that is slow to reply.

python -m benchmarks.parallel_tracks [--tracks 8] [--reply-seconds 2] [--runs 3]

Each plan has one stage, which adds a module and its test. Git, pytest and the sandbox are real.
"""

import argparse
import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from groundwire.testing import call, finish
from tests.support.model_server import ModelServer
from tests.support.parking import PARKING, PYTEST_GATE, write
from tests.support.repo import GROUNDWIRE, Repo

TARGET = 2.0


class Timing(NamedTuple):
    wall: float
    cpu: float
    requests: int


def next_step(request):
    """Read a file, write a module, write its test, and finish: one reply each."""
    name = "lane" + request.messages[1].text.split("Open lane ")[1].split()[0]
    steps = [
        call("read_file", path="run_tests.py"),
        write(f"parking/{name}.py", "IS_OPEN = True\n"),
        write(
            f"tests/test_{name}.py", f"from parking import {name}\n\n\ndef test_open():\n    assert {name}.IS_OPEN\n"
        ),
        finish(),
    ]
    return steps[sum(message.role == "assistant" for message in request.messages)]


def children_cpu() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def measure(tracks: int, reply_seconds: float) -> Timing:
    script = {"work": [next_step] * 4 * tracks}
    with tempfile.TemporaryDirectory() as folder, ModelServer(script, delay=reply_seconds) as model:
        plans = {
            f"plans/lane{number}.md": f"---\nstatus: active\n---\n# Lanes\n\n- [ ] Open lane {number} to traffic\n"
            for number in range(tracks)
        }
        repo = Repo(Path(folder, "project"))
        repo.commit(PARKING | plans | {"groundwire.toml": model.settings("work") + PYTEST_GATE})
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        env = os.environ | {"PATH": path, "XDG_STATE_HOME": folder}
        words = [*GROUNDWIRE, "tracks", *plans, "--jobs", str(tracks), "--json"]
        began, cpu = time.monotonic(), children_cpu()
        done = subprocess.run(words, cwd=repo.root, env=env, capture_output=True, text=True)
        timing = Timing(time.monotonic() - began, children_cpu() - cpu, len(model.requests))
    if done.returncode or len(json.loads(done.stdout)["tracks"]) != tracks:
        sys.exit(f"The tracks did not end green:\n{done.stderr}")
    return timing


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tracks", type=int, default=8)
    parser.add_argument("--reply-seconds", type=float, default=2)
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    print(f"{os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}, medians of {options.runs}")
    walls = []
    for tracks in (1, options.tracks):
        timings = [measure(tracks, options.reply_seconds) for _ in range(options.runs)]
        wall, cpu, requests = map(statistics.median, zip(*timings, strict=True))
        print(f"{tracks:>3} tracks: {wall:5.1f} s, {cpu:5.1f} s of CPU, {requests:.0f} requests")
        walls.append(wall)
    ratio = walls[1] / walls[0]
    print(f"ratio {ratio:.2f}: the target of at most {TARGET:g} is {'met' if ratio <= TARGET else 'missed'}")


if __name__ == "__main__":
    main()
