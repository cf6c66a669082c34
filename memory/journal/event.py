"""One thing that happened in a session."""

from datetime import datetime
from typing import Any

from msgspec import Struct


class Event(Struct, frozen=True, kw_only=True):
    """Ids rise with time, and an expired event's id is not given again.

    | kind    | text                | details                        |
    |---------|---------------------|--------------------------------|
    | prompt  | what a person said  |                                |
    | reply   | what a model said   |                                |
    | tool    | the result          | tool, path or command, ok      |
    | verdict | what was gated      | verdict, findings, run, report |
    | shift   | what was grounded   |                                |
    """

    id: int
    at: datetime
    kind: str
    session: str
    text: str = ""
    details: dict[str, Any] = {}
