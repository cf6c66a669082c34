"""The way to a person. A skill that has a channel is attended; one that has none is autonomous."""

from typing import Protocol


class Channel(Protocol):
    def ask(self, question: str, detail: str = "") -> str:
        """The person's answer, or an empty string if they gave none."""
        ...

    def approve(self, action: str, detail: str = "") -> bool:
        """Whether the person allows `action`. Silence is a no."""
        ...
