"""The gate's cost against the bare suite's, on real repositories, with the base cached. It needs Linux.

    python -m benchmarks.gate.cost [--rounds N] CLONE:SOURCE:TESTS ...

Each clone has its packages installed and nothing to commit. Each round adds a function to its file SOURCE, and then
also a test to its file TESTS. No tree comes twice, so the change's own run is never reused. Both files are put back.

Beside the suite, the gate does its own work and runs a planted failure, and it tries a new test on the old code. That
extra work uses one core, so a suite that uses several has a worse ratio by the clock than by CPU time.
"""

import argparse
import contextlib
import ctypes
import os
import resource
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

from groundwire.orchestrator.gating.gate import gate_command
from groundwire.orchestrator.project import Project

_SET_CHILD_SUBREAPER = 36
# By suffix, a function and a test. N stands for a number that is new each time.
_ADDITIONS = {
    ".py": ("\n\ndef _added_N():\n    return N\n", "\n\ndef test_added_N():\n    assert int('N') == N\n"),
    ".js": (
        "\nfunction addedN () { return N }\n",
        "\nit('added N', function () {\n  if (parseInt('N') !== N) throw new Error('wrong')\n})\n",
    ),
    ".go": (
        "\nfunc AddedN() int { return N }\n",
        '\nfunc TestAddedN(t *testing.T) {\n\tif len("N") == 0 {\n\t\tt.Fatal("wrong")\n\t}\n}\n',
    ),
    ".rs": (
        "\n/// A number.\npub fn added_N() -> u64 {\n    N\n}\n",
        '\n#[test]\nfn added_N() {\n    assert_eq!("N".parse(), Ok(Nu64));\n}\n',
    ),
}
_CHANGES = (("code only", 1, 1.25), ("a test added", 2, 1.6))  # the name, how many files it edits, and the target
VALIDATE = (sys.executable, "-m", "groundwire", "validate")


class Cost(NamedTuple):
    cpu: float
    wall: float


def adopt_orphans() -> None:
    """A sandbox may end before its processes are reaped. They then fall to this one, so their time is counted."""
    ctypes.CDLL(None).prctl(_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def measure(root: Path, *words: str) -> Cost:
    before, started = _children_cpu(), time.perf_counter()
    env = {**os.environ, "GOFLAGS": "-count=1"}  # or the bare suite would not run Go's tests at all
    done = subprocess.run(words, cwd=root, env=env, capture_output=True, text=True, check=False)
    wall = time.perf_counter() - started
    with contextlib.suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    if done.returncode:
        raise SystemExit(f"`{' '.join(words)}` failed in {root}:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
    return Cost(_children_cpu() - before, wall)


def _children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def one_round(root: Path, files: list[Path], command: str) -> tuple[Cost, Cost]:
    """The bare suite and the gate, each on a change that neither has built before."""
    originals, number = [file.read_bytes() for file in files], str(time.time_ns() // 1_000_000)
    try:
        for file, original, addition in zip(files, originals, _ADDITIONS[files[0].suffix], strict=False):
            file.write_bytes(original + addition.replace("N", number).encode())
        return measure(root, "bash", "-c", command), measure(root, *VALIDATE)
    finally:
        for file, original in zip(files, originals, strict=True):
            file.write_bytes(original)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("clones", nargs="+", metavar="CLONE:SOURCE:TESTS")
    arguments = parser.parse_args()
    adopt_orphans()
    print("| Repository | Change | Bare CPU | Gate CPU | Ratio | Bare wall | Gate wall | Ratio | Target | Load |")
    print("|---" * 10 + "|")
    for clone, *names in (text.split(":") for text in arguments.clones):
        root = Path(clone).resolve()
        command = gate_command(Project.find(root))
        measure(root, "bash", "-c", command)  # these two fill the caches
        measure(root, *VALIDATE)
        for change, count, target in _CHANGES:
            rounds = [
                one_round(root, [root / name for name in names[:count]], command) for _ in range(arguments.rounds)
            ]
            bare, gate = (
                Cost(*map(statistics.median, zip(*costs, strict=True))) for costs in zip(*rounds, strict=True)
            )
            cells = (f"{b:.1f} s | {g:.1f} s | {g / b:.2f}" for b, g in zip(bare, gate, strict=True))
            print(f"| {root.name} | {change} | {' | '.join(cells)} | {target} | {os.getloadavg()[0]:.1f} |", flush=True)


if __name__ == "__main__":
    main()
