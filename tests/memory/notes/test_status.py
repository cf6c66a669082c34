import pytest

from tests.support.notes import parsed


def record(text):
    return parsed(text, "adr/0002-labels.md", "adopted")[0]


@pytest.mark.parametrize(
    ("text", "status"),
    [
        ("# T\n\nNo word of it.", "active"),
        ("---\nstatus: Proposed\n---\n# T", "draft"),
        ("# T\n\n* Status: rejected\n* Deciders: all", "archived"),
        ("# T\n\n**Status**: ⚠️ Deprecated", "deprecated"),
        ("# T\n\n| Field | Value |\n|---|---|\n| **Status** | Proposed |", "draft"),
        ("# T\n\n| Date | Status | Owner |\n|---|---|---|\n| 2024 | Withdrawn | ops |", "archived"),
        ("# T\n\n## Changelog\n\n- one\n\n## Status\n\n> DRAFT Not Implemented", "draft"),
        ("# T\n\n## Status: Proposed", "draft"),
        ("# T\n\n## Status\n\n~~Accepted~~ Deprecated", "deprecated"),
        ("# T\n\n## Статус\n\nЗаменено", "superseded"),
        ("# T\n\nСтатус: відхилено", "archived"),
        ("# T\n\n状态：已废弃", "deprecated"),
        ("# T\n\n## Context\n\nStatus: rejected is what the API returns.", "active"),
        ("# T\n\n```\nstatus: draft\n```", "active"),
        ("# T\n\n## Status\n\n<!-- Proposed | Accepted -->\nAccepted", "active"),
    ],
)
def test_the_status_is_read_wherever_it_is_kept(text, status):
    assert record(text).status == status


@pytest.mark.parametrize(
    ("text", "successor"),
    [
        ("---\nstatus: superseded by ADR-0009\n---", "ADR-0009"),
        ("---\nsuperseded-by: ADR-9\n---", "ADR-9"),
        ("# T\n\n## Status\n\nSuperceded by [9. Print](0009-print.md)", "adr/0009-print.md"),
        ("# T\n\n## Status\n\nAccepted\n\nSuperseded by [[print]]", "print"),
        ("# T\n\n- Status: accepted\n- Superseded by: ADR 9", "ADR 9"),
    ],
)
def test_a_replaced_record_names_its_successor(text, successor):
    note = record(text)
    assert (note.status, note.superseded_by) == ("superseded", (successor,))


@pytest.mark.parametrize(
    "status",
    [
        "Partially superseded by ADR-9",
        "Superseded in part by ADR-9",
        "Superseded by ADR-9 (partially)",
        "Accepted (the retry rule is superseded by ADR-9)",
        "Section 2 is superseded by ADR-9",
    ],
)
def test_a_record_that_is_superseded_in_part_stays_active(status):
    note = record(f"# T\n\n## Status\n\n{status}")
    assert (note.status, note.superseded_by) == ("active", ())


@pytest.mark.parametrize(
    ("status", "replaced"),
    [
        ("Accepted\n\nSupercedes [1. Cron](0001-cron.md)", ("adr/0001-cron.md",)),
        ("Accepted (supersedes ADR-1 and ADR-3)", ("ADR-1", "ADR-3")),
        ("Accepted. Partly supersedes ADR-1", ()),
        ("Accepted. Supersedes the retry rule of ADR-1", ()),
    ],
)
def test_only_a_whole_supersession_is_a_supersedes_link(status, replaced):
    assert record(f"# T\n\n## Status\n\n{status}").supersedes == replaced
