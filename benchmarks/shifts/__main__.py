"""python -m benchmarks.shifts [TURNS.txt ...] [--mistakes]"""

import statistics
import subprocess
import sys
from argparse import ArgumentParser
from pathlib import Path

from benchmarks.shifts.turns import DEVELOPMENT, HELD_OUT, Turn, read_turns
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


def rates(fired: dict[Turn, bool], language: str) -> str:
    def share(vertical: bool) -> str:
        group = [fired[turn] for turn in fired if turn.vertical == vertical and language in ("all", turn.language)]
        return f"{sum(group)}/{len(group)} ({sum(group) / max(len(group), 1):.1%})"

    return f"  {language:<4} caught {share(True):<18} false {share(False)}"


def first_use_milliseconds(text: str) -> float:
    runs = (subprocess.check_output([sys.executable, "-c", FIRST_USE, text]) for _ in range(7))
    return 1000 * statistics.median(map(float, runs))


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, default=[DEVELOPMENT, HELD_OUT])
    parser.add_argument("--mistakes", action="store_true", help="list the wrong turns, and measure no time")
    arguments = parser.parse_args()
    samples = {}
    for file in arguments.files:
        fired = {turn: is_vertical_shift(turn.text) for turn in read_turns(file)}
        samples |= {turn.language: turn.text for turn in fired}
        print(f"{file.name}: {len(fired)} turns")
        for language in ["all", *sorted({turn.language for turn in fired})]:
            print(rates(fired, language))
        for turn in fired:
            if arguments.mistakes and fired[turn] != turn.vertical:
                print(f"  {'missed' if turn.vertical else 'false'}: {turn.text!r}")
    if not arguments.mistakes:
        for language, text in samples.items():
            print(f"import and first turn, {language}: {first_use_milliseconds(text):.1f} ms of CPU")


if __name__ == "__main__":
    main()
