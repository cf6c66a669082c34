"""Model-labelled turns: a `[how LANGUAGE]` or `[other LANGUAGE]` line, then one turn a line, with ¶ for a line end."""

from pathlib import Path
from typing import NamedTuple

DEVELOPMENT = Path(__file__).with_name("development.txt")
BATCHES = sorted(Path(__file__).with_name("training").glob("*.txt"))
HELD_OUT = Path(__file__).with_name("held_out.txt")


class Turn(NamedTuple):
    text: str
    language: str
    vertical: bool


def read_turns(file: Path) -> list[Turn]:
    turns, label, language = [], "", ""
    for line in file.read_text("utf-8").splitlines():
        if line.startswith(("[how ", "[other ")):
            label, language = line.strip("[]").split()
        elif line and not line.startswith("#"):
            turns.append(Turn(line.replace("¶", "\n"), language, label == "how"))
    return turns


def print_rates(title: str, fired: dict[Turn, bool]) -> None:
    def share(language: str, vertical: bool) -> str:
        group = [fired[turn] for turn in fired if turn.vertical == vertical and language in ("all", turn.language)]
        return f"{sum(group)}/{len(group)} ({sum(group) / max(len(group), 1):.1%})"

    print(f"{title}: {len(fired)} turns")
    for language in ["all", *sorted({turn.language for turn in fired})]:
        print(f"  {language:<4} caught {share(language, True):<20} false {share(language, False)}")
