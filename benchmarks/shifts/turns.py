"""Model-labelled turns: a `[how LANGUAGE]` or `[other LANGUAGE]` line, then one turn a line, with ¶ for a line end."""

from pathlib import Path
from typing import NamedTuple

DEVELOPMENT = Path(__file__).with_name("development.txt")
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
