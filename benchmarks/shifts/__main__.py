"""Score the move from what to how: python -m benchmarks.shifts [TURNS.txt ...] [--mistakes]

The default file has 480 turns in four languages. A model wrote and labelled them without sight of the detector, and
they are never trained or tuned on. benchmarks/shifts/turns.py gives the format for a file of your own.

For the figure on public issue threads, a model picked 177 English sentences and titles from GitHub issues and pull
requests of about 130 projects, by searching for feature requests and design discussions. It left out unclear ones, and
labelled the rest as designs or wishes before the detector saw them. They were split by project into a half for tuning
and a half of 87 for scoring. The sentences are other people's, so they are not in this repository.
"""

import statistics
import subprocess
import sys
import time
from argparse import ArgumentParser
from collections.abc import Callable
from pathlib import Path

from benchmarks.shifts.turns import HELD_OUT, print_rates, read_turns
from groundwire.modes.shifts.horizontal import horizontal_shift
from groundwire.modes.shifts.vertical import is_vertical_shift

# The standard modules come first, since the command line has loaded them before any hook runs.
FIRST_USE = """
import functools, pathlib, re, sys, time, typing
start = time.process_time()
from groundwire.modes.shifts.horizontal import horizontal_shift
from groundwire.modes.shifts.vertical import is_vertical_shift
is_vertical_shift(sys.argv[1]), horizontal_shift(sys.argv[1], set())
print(time.process_time() - start)
"""


def first_use_milliseconds(text: str) -> float:
    runs = (subprocess.check_output([sys.executable, "-c", FIRST_USE, text]) for _ in range(7))
    return 1000 * statistics.median(map(float, runs))


def long_turns(turns: str) -> dict[str, str]:
    units = {"varied": turns, "one word": "how ", "one letter": "a", "no spaces": "怎么用", "lines": "a.\n"}
    return {name: unit * (1_000_000 // len(unit)) for name, unit in units.items()}


def milliseconds(detect: Callable[[str], object], text: str) -> float:
    start = time.process_time()
    detect(text)
    return 1000 * (time.process_time() - start)


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, default=[HELD_OUT])
    parser.add_argument("--mistakes", action="store_true", help="list the wrong turns, and measure no time")
    arguments = parser.parse_args()
    samples = {}
    for file in arguments.files:
        fired = {turn: is_vertical_shift(turn.text) for turn in read_turns(file)}
        samples |= {turn.language: turn.text for turn in fired}
        print_rates(file.name, fired)
        for turn in fired:
            if arguments.mistakes and fired[turn] != turn.vertical:
                print(f"  {'missed' if turn.vertical else 'false'}: {turn.text!r}")
    if not arguments.mistakes:
        for language, text in samples.items():
            print(f"import and first turn, {language}: {first_use_milliseconds(text):.1f} ms of CPU")
        for name, text in long_turns(" ".join(turn.text for turn in fired)).items():
            vertical = milliseconds(is_vertical_shift, text)
            horizontal = milliseconds(lambda text: horizontal_shift(text, set()), text)
            print(f"a million characters, {name}: vertical {vertical:.1f} ms, horizontal {horizontal:.1f} ms of CPU")


if __name__ == "__main__":
    main()
