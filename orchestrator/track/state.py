"""What the track remembers between steps: a few numbers and pointers, however long the plan is."""

from typing import Literal, TypedDict

from groundwire.orchestrator.agent.pointer import Pointer

# What the last step came to. The routes read nothing else of a subagent or a gate.
Signal = Literal[
    "go on",
    "plan done",
    "question",
    "deferred",
    "answered",
    "unfinished",
    "green",
    "failing tests",
    "remedy known",
    "needs permission",
    "regate",
    "blocked",
    "brake",
    "inconclusive",
    "all done",
]


class TrackState(TypedDict, total=False):
    """`step` numbers the folders of the run."""

    signal: Signal
    reason: str
    step: int
    stage: int
    title: str
    passes: int
    map: Pointer | None
    work: Pointer | None
    diagnosis: Pointer | None
    lessons: Pointer | None
    report: str
    setback: str
    hook_edits: int
    applied: list[str]
    answers: list[str]
    permitted: list[str]
    escalation: str


def fresh_stage(number: int, title: str) -> TrackState:
    return TrackState(
        signal="go on",
        reason="",
        stage=number,
        title=title,
        passes=0,
        map=None,
        work=None,
        diagnosis=None,
        lessons=None,
        report="",
        setback="",
        hook_edits=0,
        applied=[],
        answers=[],
        permitted=[],
        escalation="",
    )
