"""Compare overheads: python -m benchmarks.overhead PEERS_FOLDER [--peer NAME] [--turns N] [--files N] [--repeats N]

Every agent talks to one scripted model on loopback, with a fresh home folder and a made-up key. The meters are read
from /proc, so this needs Linux. Groundwire runs as `groundwire work`, with its transcript, overlay and sandbox on, and
its first request is the worker's, after `prepare` has run. deepagents has no checkpointer, which is its default.
mini-swe-agent has only a shell, so its read is `cat`. Neither peer confines a command.

CPU time includes child processes. The first four rows come from repeated runs of 50 turns, in which the agents take
turns. The others are single runs, and the last two come from the long one. The small repository has 20 files. For the
published figures, Groundwire and deepagents ran from one environment with every extra installed.

No callback listens. With one, or with another provider than `openai:` or `anthropic:`, LangChain converts the whole
history at each turn, so a turn's cost grows.
"""

import shutil
import sys
import tempfile
from argparse import ArgumentParser
from functools import partial
from pathlib import Path
from statistics import median

from benchmarks.overhead import agents
from benchmarks.overhead.probe import measure
from tests.support.repo import Repo

SHORT = 50
SMALL = 20
WINDOW = 50


def project(root, files):
    sources = {
        f"src/part{n // 100}/unit{n}.py": f"def step_{n}(value):\n    return value + {n}\n" for n in range(files)
    }
    repo = Repo(root)
    repo.git("config", "gc.auto", "0")
    repo.commit(sources | {"groundwire.toml": agents.SETTINGS})
    return root


def reads(agent, turns):
    return [(agent.read(f"src/part0/unit{n % SMALL}.py"), f"step_{n % SMALL}(") for n in range(turns)]


def commands(agent, turns):
    return [(agent.shell(f"echo turn-$(({n} + 1))"), f"turn-{n + 1}") for n in range(turns)]


def per_turn(samples, end):
    """Milliseconds of CPU a turn, over the turns up to `end`."""
    start = max(end - WINDOW, 0)
    return (samples[end].cpu - samples[start].cpu) / (end - start) * 1000


def run(agent, root, steps):
    shutil.rmtree(root / ".groundwire", ignore_errors=True)
    return measure(agent, root, steps)


def column(agent, short, small, large, turns):
    shell = partial(commands, agent, SHORT)
    long = run(agent, small, reads(agent, turns))
    return {
        "CPU to first request": f"{median(samples[0].cpu for samples in short):.2f} s",
        "First request": f"{short[0][0].request / 1000:.1f} KB",
        "CPU per read turn": f"{median(per_turn(samples, SHORT) for samples in short):.1f} ms",
        f"Peak memory at {SHORT} turns": f"{median(samples[-1].peak for samples in short) / 1e6:.0f} MB",
        "CPU per shell turn": f"{per_turn(run(agent, small, shell()), SHORT):.0f} ms",
        "CPU per shell turn, large repository": f"{per_turn(run(agent, large, shell()), SHORT):.0f} ms",
        f"CPU per read turn at 100, and at {turns:,}": f"{per_turn(long, 100):.1f}, {per_turn(long, turns):.1f} ms",
        f"Peak memory at 100, and at {turns:,}": f"{long[100].peak / 1e6:.0f}, {long[-1].peak / 1e6:.0f} MB",
    }


def main():
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("peers", type=Path, nargs="?", help="where the peers are, or get, installed; else none is run")
    parser.add_argument("--peer", action="append", choices=agents.PEERS, help="run only this peer")
    parser.add_argument("--turns", type=int, default=1_000, help="of the long run; at least 100")
    parser.add_argument("--files", type=int, default=20_000, help="of the large repository")
    parser.add_argument("--repeats", type=int, default=3, help="of the short run, whose median counts")
    parser.add_argument("--python", default=sys.executable, help="of the environment that Groundwire is run from")
    arguments = parser.parse_args()
    compared = [
        agents.groundwire(arguments.python),
        *(agents.peers(arguments.peers.absolute(), arguments.peer or agents.PEERS) if arguments.peers else ()),
    ]
    with tempfile.TemporaryDirectory() as scratch:
        small, large = project(Path(scratch, "small"), SMALL), project(Path(scratch, "large"), arguments.files)
        # The agents take turns, so that a change in the machine's load meets them all.
        rounds = [[run(agent, small, reads(agent, SHORT)) for agent in compared] for _ in range(arguments.repeats)]
        columns = [
            column(agent, [runs[place] for runs in rounds], small, large, max(arguments.turns, 100))
            for place, agent in enumerate(compared)
        ]
    print("| |", " | ".join(agent.name for agent in compared), "|\n|---|" + "---|" * len(compared))
    for row in columns[0]:
        print(f"| {row} |", " | ".join(figures[row] for figures in columns), "|")


main()
