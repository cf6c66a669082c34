"""Which notes a query may return."""

from typing import NamedTuple

from msgspec import json

from groundwire.memory.notes.references import name_key

_IN_LIST = "IN (SELECT value FROM json_each(?))"


class Filters(NamedTuple):
    """A note must have one of the `types`, `statuses` and `hook_kinds` that are given, and every tag.

    `current` admits active notes and proposed records. `grounding` leaves out tasks, indexes and the rules.
    """

    types: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    statuses: tuple[str, ...] = ()
    hook_kinds: tuple[str, ...] = ()
    current: bool = False
    grounding: bool = False

    def sql(self, *, or_replaced: bool = False) -> tuple[str, list[str]]:
        """A condition on the `notes` table, and its parameters. `or_replaced` adds notes that lead to a successor."""
        status = [("(status = 'active' OR status = 'draft' AND origin != 'vault')", None)] if self.current else []
        conditions: list[tuple[str, str | None]] = [*status]
        if self.statuses:
            conditions.append((f"status {_IN_LIST}", as_list(self.statuses)))
        if or_replaced:
            conditions = [(f"({sql} OR key IN (SELECT old FROM successions))", value) for sql, value in conditions]
        if self.types:
            conditions.append((f"notes.type {_IN_LIST}", as_list(self.types)))
        if self.grounding:
            conditions.append(("grounds", None))
        facets = [("tag", (tag,)) for tag in self.tags] + ([("hook", self.hook_kinds)] if self.hook_kinds else [])
        for kind, values in facets:
            having = f"key IN (SELECT note FROM facets WHERE kind = '{kind}' AND facets.value {_IN_LIST})"
            conditions.append((having, as_list([name_key(value) for value in values])))
        return " AND ".join(sql for sql, _ in conditions) or "1", [value for _, value in conditions if value]


def as_list(values: object) -> str:
    """A collection as one SQL parameter for `json_each`, so that its length meets no limit."""
    return json.encode(values).decode()
