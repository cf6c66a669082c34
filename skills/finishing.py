"""The `finish` tool: the only way for a subagent to end with a result."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from groundwire.foundation.errors import Refusal
from groundwire.skills.grounding import Grounding
from groundwire.skills.results import Result
from groundwire.skills.tools.tool import Tool, ToolResult

MAX_REJECTIONS = 4


@dataclass
class Finish:
    """`keep` stores an accepted result before the model hears of it, so that a kill cannot lose it."""

    kind: type[Result]
    grounding: Grounding
    objections: Callable[[Result], list[str]]
    keep: Callable[[Result], None]
    result: Result | None = None
    rejections: int = 0

    @property
    def hopeless(self) -> bool:
        return self.rejections >= MAX_REJECTIONS

    @property
    def tool(self) -> Tool[Any]:
        return Tool("finish", "End your work and hand back the result.", self.kind, self._finish)

    def _finish(self, result: Result) -> ToolResult:
        self.grounding.require_clear("You have not finished.")
        if found := self.objections(result):
            self.rejections += 1
            raise Refusal(" ".join(["Not accepted.", *found[:10], "Call finish again."]))
        self.keep(result)
        self.result = result
        return ToolResult("Accepted.")
