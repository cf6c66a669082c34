"""Who waits at which bench."""

BENCHES = ("Bicycles", "Clothes", "Electronics")
PLACES = 3


class Refused(ValueError):
    """The message is for the visitor."""


def join(waiting: list[dict], item: str, bench: str) -> list[dict]:
    """The list with one more repair at its end."""
    if not item.strip():
        raise Refused("Say what is broken.")
    if bench not in BENCHES:
        raise Refused("Choose a bench.")
    if sum(repair["bench"] == bench for repair in waiting) >= PLACES:
        raise Refused(f"The {bench} bench is full for today.")
    return [*waiting, {"item": item.strip(), "bench": bench}]
