"""Time hooks on a generated vault, and run twenty at once: python -m benchmarks.hooks [--notes N] [--words N]

Times are CPU seconds of a whole process, from the interpreter's start, with the index already built. Each is the median
of 15 runs, for three kinds of prompt, two of a 40-line edit, a tool and a batch of tools. The gate at a stop is off;
with it, a prompt also asks git for `HEAD`. The hooks that run at once must lose no event.
"""

import json
import os
import resource
import subprocess
import sys
import tempfile
from argparse import ArgumentParser
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median
from typing import Any

from benchmarks.memory_scale import Sample, write_vault
from groundwire.orchestrator.project import Project

HOOK = (str(Path(sys.executable).with_name("groundwire")), "hook", "claude")
# An installed package has its bytecode, so compiling is no part of what a hook costs.
ENVIRONMENT = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
RUNS = 15
AT_ONCE = 20

Event = dict[str, Any]


def send(root: Path, event: Event) -> str:
    payload = json.dumps({"session_id": "benchmark", "cwd": str(root), **event})
    done = subprocess.run(HOOK, env=ENVIRONMENT, input=payload, capture_output=True, text=True, check=True)
    if done.stderr:
        raise SystemExit(done.stderr)
    return done.stdout


def children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(root: Path, name: str, events: Sequence[Event], target: float | None = None) -> None:
    costs, answered = [], 0
    for event in events:
        before = children_seconds()
        answered += bool(send(root, event))
        costs.append(children_seconds() - before)
    verdict = f"  target {target}: {'met' if median(costs) <= target else 'MISSED'}" if target else ""
    print(f"{name:<28}median {median(costs):.3f}  worst {max(costs):.3f}  answered {answered}/{len(events)}{verdict}")


def prompt(text: str) -> Event:
    return {"hook_event_name": "UserPromptSubmit", "prompt": text}


def before_edit(sample: Sample) -> Event:
    """Forty lines of code in the words of the notes, so that each has to be weighed."""
    words = sample.passage.split()
    lines = (f"{words[n % len(words)]}_{n} = {words[-n % len(words)]}.load({n})" for n in range(40))
    edit = {"file_path": sample.path, "new_string": "\n".join(lines)}
    return {"hook_event_name": "PreToolUse", "tool_name": "Edit", "tool_input": edit}


def after_command(command: str) -> Event:
    tool = {"tool_name": "Bash", "tool_input": {"command": command}, "tool_response": {"stdout": "ok\n" * 500}}
    return {"hook_event_name": "PostToolUse", **tool}


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--notes", type=int, default=10_000)
    parser.add_argument("--words", type=int, default=150, help="in each note")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder).resolve()
        samples = write_vault(root, arguments.notes, arguments.words)
        subprocess.run(["git", "init", "--quiet"], cwd=root, check=True)
        identity = ["-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.com"]
        subprocess.run(["git", "add", "--all"], cwd=root, check=True)
        subprocess.run(["git", *identity, "commit", "--quiet", "--message=Notes"], cwd=root, check=True)
        (root / "groundwire.toml").write_text('[gate]\ncommand = "true"\n')
        start = {"hook_event_name": "SessionStart", "source": "startup"}
        measure(root, "start, building the index", [start])
        measure(root, "start", [start] * 3)
        asked, named, edited = (samples[n * RUNS : (n + 1) * RUNS] for n in range(3))
        measure(root, "prompt on a new subject", [prompt(f"What about {each.title}?") for each in asked], 0.25)
        measure(root, "prompt that names a file", [prompt(f"Please tidy {each.path}") for each in named], 0.25)
        measure(root, "routine prompt", [prompt("Thanks, go on.")] * RUNS, 0.25)
        measure(root, "before an edit, held", [before_edit(each) for each in edited], 0.15)
        measure(root, "before an edit, repeated", [before_edit(each) for each in edited], 0.15)
        measure(root, "after a tool", [after_command("make test")] * RUNS, 0.12)
        measure(root, "after a batch of tools", [{"hook_event_name": "PostToolBatch"}] * RUNS, 0.12)
        together = [after_command(f"job {n}") | {"session_id": "together"} for n in range(AT_ONCE)]
        with ThreadPoolExecutor(AT_ONCE) as pool:
            list(pool.map(lambda event: send(root, event), together))
        kept = {event.details["command"] for event in Project.find(root).journal.since(session="claude:together")}
        print(f"{AT_ONCE} hooks at once: {len(kept)} events kept")


if __name__ == "__main__":
    main()
