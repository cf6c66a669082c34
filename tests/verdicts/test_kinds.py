"""The manual lists the kinds in `verdicts/kinds.py`, so the code must give each. mypy refuses any other kind."""

import ast
from pathlib import Path
from typing import get_args

from groundwire.verdicts import kinds
from groundwire.verdicts.evidence import CheckKind

ROOT = Path(__file__).parents[2]
SOURCES = [
    *ROOT.glob("verdicts/rules/*.py"),
    *ROOT.glob("verdicts/diff/*.py"),
    ROOT / "orchestrator/gating/rejections.py",
    ROOT / "orchestrator/track/reviewed_gate.py",
]


def given(maker):
    """The strings that are passed to `maker` as its kind, directly or by way of a helper or a variable."""
    for node in (node for path in SOURCES for node in ast.walk(ast.parse(path.read_text()))):
        match node:
            case ast.Call(ast.Name(name), [kind, *_]) if name == maker:
                pass
            case (
                ast.Call(ast.Name("_finding"), [_, kind, *_])
                | ast.Assign([ast.Name("_KIND")], kind)
                | ast.AnnAssign(ast.Name("kind" | "_KIND"), _, ast.expr() as kind)
            ) if maker == "Finding":
                pass
            case _:
                continue
        yield from (part.value for part in ast.walk(kind) if isinstance(part, ast.Constant))


def test_the_code_gives_every_kind_of_finding():
    listed = get_args(kinds.DefectKind) + get_args(kinds.BlockingKind) + get_args(kinds.EitherKind)
    certain_flags = ("syntax", "test-detection")  # They become findings under their own names.
    assert set(listed) - {*given("Finding"), *get_args(CheckKind), *certain_flags} == set()


def test_the_code_gives_every_kind_of_flag():
    assert set(get_args(kinds.KnownFlagKind)) - set(given("Flag")) == set()
