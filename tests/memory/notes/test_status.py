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
        ("# T\n\nStatus: Proposed 2025-01-05, accepted on 2025-02-01", "active"),
        ("# T\n\nStatus: Proposed, accepted once the trial ends", "draft"),
        ("# [Deprecated] Print labels\n\nStatus: Accepted", "deprecated"),
        ("# 2. Print labels (SUPERSEDED)", "superseded"),
        ("# Remove the [deprecated] printers (obsolete)", "active"),
        ("---\nstatus: accepted\nsupersededBy: ADR-9\n---\n# T", "superseded"),
        ("# T\n\n## Status\n\n~~Accepted~~ Deprecated", "deprecated"),
        ("# T\n\n## Статус\n\nЗаменено", "superseded"),
        ("# T\n\nСтатус: відхилено", "archived"),
        ("# T\n\n状态：已废弃", "deprecated"),
        ("# T\n\n## Context\n\nStatus: rejected is what the API returns.", "active"),
        ("# T\n\n```\nstatus: draft\n```", "active"),
        ("# T\n\n## Status\n\n<!-- Proposed | Accepted -->\nAccepted", "active"),
        ("# T\n\n**Status**\n\nDeprecated\n\n## Context", "deprecated"),
        ("# T\n\n**Status:**\nProposed", "draft"),
        ("# T\n\n# Status\n\nRejected\n\n# Decision", "archived"),
        ("# Status\n\nRejected orders show in red.", "active"),
        ('+++\nstatus = "rejected"\n+++\n\n## Context', "archived"),
        ("# T\n\n## Status\n\n- [ ] Proposed\n- [x] Accepted", "active"),
        ("# T\n\n## Status\n\nProposed → Accepted", "active"),
        ("# T\n\n## Status\n\n- 2024-01-09: Proposed\n- 2024-02-01: Accepted", "active"),
        ("# T\n\n## Status\n\nDeprecated 2025-03-01\n\nAccepted 2024-02-01", "deprecated"),
        ("# T\n\n## Status\n\nAccepted 2024-02-01\n\n2024-05-01: we rejected a change to it.", "active"),
        ("# T\n\n**Date:** 2024-02-01 | **Status:** Proposed", "draft"),
        ("# T\n\n📌 **Decision status** — Rejected", "archived"),
        ("# T\n\n## Document information\n\n| Field | Value |\n|---|---|\n| Status | Deprecated |", "deprecated"),
        ("# T\n\n## Status\n\n| Date | Status |\n|---|---|\n| 2024-02-01 | Proposed |", "draft"),
        ("# T\n\n## Status\n\n2024-02-01: Deprecated", "deprecated"),
        ("# T\n\n## Status\n\n:no_entry: Deprecated", "deprecated"),
        ("# T\n\n## Status\n\n**Status:** Deprecated", "deprecated"),
        ("# T\n\n## Status\n\nNot yet accepted", "draft"),
        ("# T\n\n## Статус / Status\n\nНе принято", "archived"),
        ("# T\n\n**状态**：已被 [ADR-9](./0009-print.md) 取代", "superseded"),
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
        ("---\nstatus: superseded by 0009\n---", "0009"),
        ("# T\n\n## Status\n\nAccepted\n\nSuperseded by ./0009-print.md", "0009-print.md"),
        ("# T\n\n> **Note**: This ADR has been superseded by [Print](0009-print.md).", "adr/0009-print.md"),
        ("# T\n\nStatus: Accepted\n\n> ⚠️ **Superseded by ADR-9.**", "ADR-9"),
        ("# T\n\n## Status\n\nThis decision is superseded by ADR-9.", "ADR-9"),
        ("# T\n\n## Status\n\nAccepted, later superseded by ADR-9", "ADR-9"),
        ("# T\n\nStatus: Superseded on 2024-03-01 by ADR-9", "ADR-9"),
        ("# T\n\nStatus: Superseded (see ADR-9)", "ADR-9"),
        ("# T\n\n## Status\n\nSuperseded\n\n## Superseded by\n\n- ADR-9", "ADR-9"),
        ("# T\n\nStatus: Superseded by `0009-print.md`", "0009-print.md"),
        ("# T\n\n**Status:** superseded by\n[Print](0009-print.md)", "adr/0009-print.md"),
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
        "Accepted\n\n> The retry rule of this ADR has been superseded by ADR-9.",
        "Accepted\n\n> This ADR is superseded by ADR-9 for colour labels.",
        "Accepted, superseded by ADR-9 where labels are in colour",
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


def test_a_record_without_a_title_goes_by_its_file_name():
    assert record("## Context\n\nLabels jam.").title == "0002-labels"


def test_a_task_that_keeps_its_state_under_status_stays_on_the_list():
    task = parsed("---\nstatus: cancelled\n---\n# Oil the press", ".memory/tasks/oil.md")[0]
    assert (task.status, task.task.state) == ("active", "cancelled")


@pytest.mark.parametrize(
    "text",
    [
        "---\nsuperseded_by: none\nsupersedes: N/A\n---\n# T",
        "# T\n\nSupersedes: n/a\nSuperseded by: n/a",
        "# T\n\n- Status: Binding\n- **Superseded by:** None.",
        "# T\n\n| Superseded by | — |",
        "# T\n\n- Superseded by:\n- Owner: print shop",
        "# T\n\n## Status\n\n- Superseded by: none\n- Accepted",
        "# T\n\nSupersedes: the draft on the wiki",
    ],
)
def test_an_unfilled_field_replaces_nothing(text):
    note = record(text)
    assert (note.status, note.superseded_by, note.links) == ("active", (), ())


@pytest.mark.parametrize("value", ["./0009-print.md", "../adr/0009-print.md", "'[Print](0009-print.md)'"])
def test_a_header_may_name_a_record_by_a_relative_path_or_a_link(value):
    assert record(f"---\nsuperseded_by: {value}\n---").superseded_by == ("adr/0009-print.md",)
    assert record(f"---\nsupersedes: {value}\n---").supersedes == ("adr/0009-print.md",)


@pytest.mark.parametrize(
    "status", ["Superseded 2024-03-01", "Superseded. See also ADR-1", "Superseded, replaces ADR-1"]
)
def test_no_successor_is_made_up(status):
    assert record(f"# T\n\nStatus: {status}").superseded_by == ()


@pytest.mark.parametrize(("stated", "state"), [("Done", "done"), ("In progress", "doing")])
def test_a_task_without_a_header_has_the_state_that_its_text_gives(stated, state):
    assert parsed(f"# Oil the press\n\nStatus: {stated}", ".memory/tasks/oil.md")[0].task.state == state


@pytest.mark.parametrize("heading", ["# Title", "# Decision record\n\n## Title"])
def test_a_title_may_stand_in_a_section_of_its_own(heading):
    assert record(f"{heading}\n\nADR-2: Queue the labels\n\n## Status\n\nAccepted").title == "Queue the labels"
