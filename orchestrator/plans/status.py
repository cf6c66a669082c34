"""The `status` line of a plan's header."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from groundwire.orchestrator.plans.plan import Status
from groundwire.orchestrator.plans.remarks import Remarks

_LINE = re.compile(r"""["']?status["']?\s*+:\s*+["']?(?P<value>[^\s"'#]++(?: [^\s"'#]++)*)""", re.IGNORECASE)
_SPELLINGS: dict[Status, tuple[str, ...]] = {
    "draft": ("draft", "proposed", "planned", "paused", "on hold"),
    "active": ("active", "in progress", "wip", "open", "ready", "approved"),
    "completed": ("completed", "complete", "done", "finished", "closed", "archived", "cancelled", "abandoned"),
}


class StatusLine(NamedTuple):
    """`value` is as written, from `column` of the 1-based `line`."""

    line: int
    column: int
    value: str

    @property
    def status(self) -> Status | None:
        word = re.sub(r"[-_]", " ", self.value.lower())
        return next((status for status, spellings in _SPELLINGS.items() if word in spellings), None)


def find_status(header: Sequence[str], remarks: Remarks) -> StatusLine | None:
    found = [
        StatusLine(number, match.start("value"), match["value"])
        for number, line in enumerate(header, 1)
        if (match := _LINE.match(line))
    ]
    if len(found) > 1:
        raise remarks.error(found[1].line, f"the status is already given on line {found[0].line}. Keep one.")
    return found[0] if found else None
