"""The `[memory]` section of the settings."""

from typing import Annotated

from msgspec import Meta, Struct


class MemorySettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """`sources` are folders or files of records that are read in place, relative to the project's root."""

    sources: tuple[Annotated[str, Meta(min_length=1)], ...] = ()
    stale_days: Annotated[int, Meta(ge=1, le=36_500)] = 365
