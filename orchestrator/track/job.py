"""What a person asked the track to do."""

from msgspec import Struct


class Job(Struct, frozen=True, kw_only=True):
    """Either a `task`, which stays uncommitted, or a plan: the one at `plan`, or the active one.

    `attended` asks the person about everything past an obvious default. `inline` also lets the worker itself ask,
    and has its commands approved. `answer` is a reply to the question at which the last call stopped, and `context`
    is what the person agreed before the run, for every stage.
    """

    task: str = ""
    plan: str | None = None
    kind: str = ""
    one_stage: bool = False
    tests_may_change: tuple[str, ...] = ()
    keep_edits: bool = False
    attended: bool = False
    inline: bool = False
    answer: str = ""
    context: str = ""
