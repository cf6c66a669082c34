"""The waiting list, kept in one JSON file."""

import json
from pathlib import Path

FILE = Path("waiting.json")


def load() -> list[dict]:
    return json.loads(FILE.read_text(encoding="utf-8")) if FILE.exists() else []


def save(waiting: list[dict]) -> None:
    scratch = FILE.with_suffix(".tmp")
    scratch.write_text(json.dumps(waiting), encoding="utf-8")
    scratch.replace(FILE)
