"""The line editor: history, completion and several lines."""

from collections.abc import Callable
from pathlib import Path

from prompt_toolkit import PromptSession
from prompt_toolkit.completion import Completer, ThreadedCompleter
from prompt_toolkit.history import FileHistory
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.styles import Style

_STYLE = Style.from_dict(
    {
        "mode": "bold ansiyellow",
        "mode.ask": "ansicyan",
        "mode.architect": "ansimagenta",
        "mode.code": "ansigreen",
        "quiet": "ansibrightblack",
        "completion-menu": "bg:default fg:default",
        "completion-menu.completion": "bg:default fg:ansicyan",
        "completion-menu.completion.current": "bg:default fg:ansicyan reverse",
        "completion-menu.meta.completion": "bg:default fg:ansibrightblack",
        "completion-menu.meta.completion.current": "bg:default fg:default",
    }
)


class MaskedHistory(FileHistory):
    """A pasted key is not written to disk."""

    def __init__(self, path: Path, mask: Callable[[str], str]) -> None:
        super().__init__(path)
        self._mask = mask

    def store_string(self, string: str) -> None:
        super().store_string(self._mask(string.encode(errors="replace").decode()))


class Prompt:
    def __init__(self, history: FileHistory, completer: Completer) -> None:
        self._session: PromptSession[str] = PromptSession(
            history=history,
            completer=ThreadedCompleter(completer),
            key_bindings=_keys(),
            style=_STYLE,
            multiline=True,
            prompt_continuation=lambda width, _line, wrapped: [("class:quiet", ("" if wrapped else "· ").rjust(width))],
            reserve_space_for_menu=6,
        )
        self._answers: PromptSession[str] = PromptSession(style=_STYLE)

    def line(self, label: str) -> str:
        """`label` starts with the mode. Raises `EOFError` on Ctrl-D, and `KeyboardInterrupt` on Ctrl-C."""
        return self._session.prompt([(f"class:mode.{label.split()[0]}", label), ("class:quiet", " › ")])

    def answer(self, label: str) -> str:
        return self._answers.prompt([("class:mode", label)])


def _keys() -> KeyBindings:
    keys = KeyBindings()

    @keys.add("enter")
    def _send(event: KeyPressEvent) -> None:
        buffer = event.current_buffer
        if buffer.complete_state and buffer.complete_state.current_completion and not buffer.text.startswith("/"):
            buffer.complete_state = None
        elif buffer.document.text_before_cursor.endswith("\\"):
            buffer.delete_before_cursor()
            buffer.insert_text("\n")
        else:
            buffer.validate_and_handle()

    @keys.add("escape", "enter")
    @keys.add("c-j")
    def _new_line(event: KeyPressEvent) -> None:
        event.current_buffer.insert_text("\n")

    return keys
