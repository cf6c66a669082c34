"""What a terminal and a pipe share: which of the conversation's events are shown, and as what."""

import json
from abc import ABC, abstractmethod
from pathlib import Path

from groundwire.base.errors import UsageError
from groundwire.orchestrator.chat.screen import Remarked, Replied, Reported, Screen, Shifted
from groundwire.orchestrator.runs import events as e
from groundwire.orchestrator.runs.lines import Line
from groundwire.terminal.shell_lines import lines_in_full

_STYLES = {"warning": "yellow", "shift": "magenta", "sent back": "dim", "cites": "dim", "code": "bold"}
_SILENT_TOOLS = ("shift", "ground", "ask_user", "remember")
_SILENT_TRIGGERS = ("shift", "acknowledged")


class ShiftLog:
    """The file of `--events`. A path that cannot be written is refused before the conversation starts."""

    def __init__(self, path: Path | None) -> None:
        self._path = path
        self._write("")

    def append(self, shift: Shifted, turn: int) -> None:
        """`--events FILE` appends one JSON line for each shift. Its `turn` counts this process's input lines from 1."""
        self._write(json.dumps({"event": "shift", "axis": shift.axis, "turn": turn, "notes": shift.notes}) + "\n")

    def _write(self, text: str) -> None:
        if self._path is None:
            return
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with self._path.open("a", encoding="utf-8") as file:
                file.write(text)
        except OSError as error:
            raise UsageError(f"--events {self._path} cannot be written: {error.strerror}. Name another file.") from None


class LineScreen(Screen, ABC):
    """`lines_read` counts every input line so far: commands, blank lines and answers too."""

    may_switch_models = True
    lines_read = 0
    shift_log = ShiftLog(None)

    def show(self, event: e.Event) -> None:
        match event:
            case Replied():
                self.answer(event.text)
            case Reported(is_diff=True):
                self.report_diff(event.text)
            case Reported():
                self.report(event.text)
            case Remarked():
                self.remark(Line(event.label, event.text, _STYLES.get(event.label, "")))
            case Shifted():
                self.shift_log.append(event, self.lines_read)
            case _ if isinstance(event, e.AnyEvent) and _is_worth_a_line(event):
                for line in lines_in_full(event):
                    self.remark(line)
        if isinstance(event, e.ToolUsed) and event.diff:
            self.diff(event.diff)

    def report_diff(self, diff: str) -> None:
        self.report(diff)

    @abstractmethod
    def read(self, prompt: str) -> str | None:
        """The person's next line, or None at the end of input."""

    @abstractmethod
    def answer(self, markdown: str) -> None: ...

    @abstractmethod
    def report(self, text: str) -> None: ...

    @abstractmethod
    def remark(self, line: Line) -> None: ...

    @abstractmethod
    def diff(self, diff: str) -> None: ...


def _is_worth_a_line(event: e.AnyEvent) -> bool:
    if isinstance(event, e.ToolUsed):
        return event.tool not in _SILENT_TOOLS or (not event.ok and event.tool != "ask_user")
    if isinstance(event, e.NotesShown):
        return event.trigger not in _SILENT_TRIGGERS
    return not isinstance(event, e.RunStarted)
